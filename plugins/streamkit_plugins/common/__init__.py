"""What several of the built-in learners share."""

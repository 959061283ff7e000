"""How one learner is scored and timed, window by window."""

"""What lets river's models and datasets be evaluated like our own."""

"""What every part builds on: saved state, its declared form, and parameters."""

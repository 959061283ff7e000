"""Readers, which turn each format into cells and do nothing else."""

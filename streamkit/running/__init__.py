"""What `run`, `fit` and `inspect` are made of: a model of a file, and the ways to feed it."""

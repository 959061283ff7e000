"""Writing files: where they may go, and streams as CSV or ARFF."""

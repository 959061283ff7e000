"""`fit`: learning a stream as a whole, or file by file with a merge."""

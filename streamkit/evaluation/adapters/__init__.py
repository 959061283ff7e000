"""What lets other libraries' models be evaluated like our own."""

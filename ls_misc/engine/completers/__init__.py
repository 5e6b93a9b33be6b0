"""Low-rank models that fill in the vote tensor, one to a file."""

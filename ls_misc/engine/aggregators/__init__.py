"""Methods that turn votes into a consensus, one to a file."""

"""Time and memory without a server."""

"""Pull, decide, push: the one path that every command and the listener take."""

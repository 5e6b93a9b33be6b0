"""One module for each command. A command parses, calls the library and prints."""

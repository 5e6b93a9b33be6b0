"""From a decision to a file: choose the answers, and write them in a format."""

"""One module for each command, under the command's name. ``analyse`` is what they share."""

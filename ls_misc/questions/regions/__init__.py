"""The questions that draw regions, and those that are asked about regions."""

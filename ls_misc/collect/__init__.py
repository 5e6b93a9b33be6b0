"""From tasks or rows to a poll for each question."""

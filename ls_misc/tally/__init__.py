"""From tasks or rows to polls, and from polls to a decision."""

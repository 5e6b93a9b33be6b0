"""From polls to a decision."""

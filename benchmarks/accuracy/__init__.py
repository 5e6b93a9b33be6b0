"""How often the labels are right."""

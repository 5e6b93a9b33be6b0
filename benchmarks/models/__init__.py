"""Other models, judged and used as evidence."""

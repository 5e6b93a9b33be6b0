"""Label Studio's exports: JSON, and the flat ones with a row for each annotation."""

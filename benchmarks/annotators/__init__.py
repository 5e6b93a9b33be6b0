"""What the report says of people."""

"""Send each finding and each lasting failure to the admin, once."""

"""Features of a speed table."""

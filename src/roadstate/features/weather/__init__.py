"""Features of a road weather table."""

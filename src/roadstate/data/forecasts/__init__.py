"""Weather forecasts: their files, and their place in a time table."""

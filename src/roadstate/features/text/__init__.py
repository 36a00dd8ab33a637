"""A sample as text."""

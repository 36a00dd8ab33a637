"""Scores, slices and statistical tests."""

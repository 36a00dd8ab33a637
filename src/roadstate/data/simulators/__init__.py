"""Simulated data sets, written as plain tables. Results on them are smoke tests."""

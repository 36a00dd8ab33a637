"""A class for each whole time series."""

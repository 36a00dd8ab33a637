"""Build a `surface` data set with camera frames from Fintraffic's Digitraffic. Start at `collect`."""

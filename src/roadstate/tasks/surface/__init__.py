"""The state of a winter road."""

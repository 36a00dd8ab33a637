"""Wiring for DVC and Prefect. The work itself is in `roadstate`."""

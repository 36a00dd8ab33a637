"""Each task's way to show its data and its answers."""

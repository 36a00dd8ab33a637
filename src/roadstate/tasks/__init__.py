"""Labels, splits, windows and sampling for each task."""

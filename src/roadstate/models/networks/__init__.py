"""Neural architectures."""

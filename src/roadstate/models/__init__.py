"""Architectures. They see tensors and settings, and nothing else."""

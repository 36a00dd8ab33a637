"""Baselines that are rules."""

"""Keeping a model in service: the registry, serving, drift, retraining and scoring."""

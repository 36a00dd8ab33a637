"""Each task's requests to a model that MLflow serves."""

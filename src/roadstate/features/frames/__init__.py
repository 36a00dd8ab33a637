"""Camera frames as inputs."""

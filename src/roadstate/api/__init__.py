"""The Python API, a module for each command. `roadstate` itself exports its names."""

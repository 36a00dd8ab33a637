"""The training loop, calibration, the model folder and tracking."""

"""What the dashboard draws, as JSON values."""

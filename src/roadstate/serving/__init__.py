"""`roadstate serve`: readings kept as they arrive, their forecasts, a scorecard and the dashboard."""

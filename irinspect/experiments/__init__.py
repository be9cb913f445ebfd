"""The `evaluate`, `compare`, `weather` and `timing` jobs."""

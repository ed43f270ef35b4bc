"""Sweeps and scores as CSV files: reading them, older formats included, and resuming a sweep."""

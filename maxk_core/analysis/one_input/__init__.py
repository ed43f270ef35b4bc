"""The estimator applied to a single input: its chain of estimates, and anomaly scores."""

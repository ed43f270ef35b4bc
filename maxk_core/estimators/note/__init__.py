"""The estimator of Gabriel Wu's note."""

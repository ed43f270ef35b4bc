"""Distributions and arithmetic on them. It knows nothing of transformers."""

"""Everything that compares an estimate with the model's real behaviour."""

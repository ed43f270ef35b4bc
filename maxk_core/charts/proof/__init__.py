"""The charts of the Proof page."""

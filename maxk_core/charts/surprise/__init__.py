"""The charts of the Surprise page."""

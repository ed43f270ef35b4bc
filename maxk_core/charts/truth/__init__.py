"""The charts of the Estimate vs truth page."""

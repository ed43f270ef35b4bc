"""The charts of the One input page."""

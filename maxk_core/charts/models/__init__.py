"""The charts of the Models page."""

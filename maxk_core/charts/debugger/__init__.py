"""The charts of the Debugger page."""

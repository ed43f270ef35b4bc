"""Showing results: the frame around a chart, its export control, and headline numbers."""

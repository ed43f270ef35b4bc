"""Pages that need no server: one figure, a figure with sliders, and the tour as a site."""

"""Pages that need no server: one figure, a figure with sliders, and the tour as a site."""

from maxk_core.exports.web.figures import html_page, live_page, live_seconds
from maxk_core.exports.web.grid import live_sliders

__all__ = ["html_page", "live_page", "live_seconds", "live_sliders"]

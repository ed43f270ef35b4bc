"""The charts of the Proof page."""

from maxk_core.charts.proof import bounds, by_v, worst

CHARTS = (bounds.BOUNDS, by_v.BOUNDS_PER_V, by_v.LOSS_SHARE, worst.WORST_INPUTS)

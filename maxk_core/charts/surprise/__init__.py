"""The charts of the Surprise page."""

from maxk_core.charts.surprise import blur, totals

CHARTS = (totals.SURPRISE, totals.BLOCKS, blur.BLUR, blur.ACCURACY, blur.ESTIMATES)

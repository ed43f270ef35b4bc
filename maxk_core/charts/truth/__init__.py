"""The charts of the Estimate vs truth page."""

from maxk_core.charts.truth import efficiency, scatter, trends

CHARTS = (scatter.SCATTER, *trends.CHARTS, efficiency.COST)

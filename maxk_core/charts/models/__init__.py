"""The charts of the Models page."""

from maxk_core.charts.models import circuits, training

CHARTS = (*circuits.CHARTS, *training.CHARTS)

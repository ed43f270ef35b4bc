"""The charts of the Models page."""

from maxk_core.charts.models import changes, circuits, training

CHARTS = (*circuits.CHARTS, *changes.CHARTS, *training.CHARTS)

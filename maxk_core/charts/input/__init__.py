"""The charts of the One input page."""

from maxk_core.charts.input import detection, one_input

CHARTS = (*one_input.CHARTS, detection.DETECTION, detection.DETECT)

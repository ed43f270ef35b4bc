"""The charts of the Surprise page."""

from maxk_core.charts.chart import Chart

CHARTS: tuple[Chart, ...] = ()

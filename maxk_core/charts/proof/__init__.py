"""The charts of the Proof page."""

from maxk_core.charts.chart import Chart

CHARTS: tuple[Chart, ...] = ()

"""Plainer charts that only the tour shows."""

from maxk_core.charts.chart import Chart

CHARTS: tuple[Chart, ...] = ()

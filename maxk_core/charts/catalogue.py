"""Every chart by name: each `Chart` that a module of this package holds in a variable."""

import importlib
import pkgutil

from maxk_core import charts
from maxk_core.charts.chart import Chart

DEFINED = [
    value
    for module in pkgutil.walk_packages(charts.__path__, f"{charts.__name__}.")
    for value in list(vars(importlib.import_module(module.name)).values())
    if isinstance(value, Chart)
]
CHARTS = {chart.name: chart for chart in DEFINED}

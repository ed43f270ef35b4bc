"""Every chart by name: each `Chart` that a module of this package holds in a variable."""

import importlib
import pkgutil

from maxk_core import charts
from maxk_core.charts.chart import Chart

# By a module or folder of this package: the page that shows its charts.
_PAGES = {
    "overview": "Overview",
    "tour": "Tour",
    "sandbox": "Tour",
    "attention": "Attention",
    "logits": "Logits",
    "truth": "Estimate vs truth",
    "debugger": "Debugger",
    "intermediates": "Debugger",
    "proof": "Proof",
    "input": "One input",
    "surprise": "Surprise",
    "models": "Models",
}
BY_PAGE: dict[str, list[Chart]] = {page: [] for page in _PAGES.values()}
for module in pkgutil.walk_packages(charts.__path__, f"{charts.__name__}."):
    for value in vars(importlib.import_module(module.name)).values():
        if isinstance(value, Chart):
            place = module.name.removeprefix(f"{charts.__name__}.").partition(".")[0]
            BY_PAGE[_PAGES[place]].append(value)

DEFINED = [chart for page_charts in BY_PAGE.values() for chart in page_charts]
CHARTS = {chart.name: chart for chart in DEFINED}

"""Every chart by name, page by page. Importing a module of this package registers its charts."""

import importlib
import pkgutil

from maxk_core import charts
from maxk_core.charts.chart import REGISTERED
from maxk_core.charts.pages import PAGES

for module in pkgutil.walk_packages(charts.__path__, f"{charts.__name__}."):
    importlib.import_module(module.name)

CHARTS = {name: chart for page in PAGES for name, chart in REGISTERED.items() if chart.page == page}

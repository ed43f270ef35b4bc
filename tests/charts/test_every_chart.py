import json

import plotly.graph_objects as go
import pytest

from maxk_core.charts.catalogue import CHARTS
from maxk_core.drawing import narrow
from tests.charts.test_charts import drawn


@pytest.mark.parametrize("name", CHARTS)
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"model": "pair", "sigma": 0.0, "bins": 2, "style": "cdf", "axis": "log-odds"},
        {"model": "zeros", "sigma": 0.0, "method": "refined", "op": "exp", "x": "3"},
        {"sigma": 50.0, "method": "as-published", "op": "copies", "samples": 2, "draws": 1},
    ],
    ids=["plain", "pair", "zeros", "wild"],
)
def test_every_chart_is_valid_finite_and_titled(name, changes):
    table, figure = drawn(name, **changes)
    assert len(table)
    assert not table.isna().any(axis=None)
    json.dumps(figure, allow_nan=False, default=lambda array: array.tolist())
    layout = go.Figure(figure).layout  # raises on anything that Plotly does not know
    go.Figure(narrow.fitted(figure, 364))
    assert name == "graph" or (layout.xaxis.title.text and layout.yaxis.title.text)

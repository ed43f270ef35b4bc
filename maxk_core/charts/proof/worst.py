"""The inputs on which the model does worst, one to a row.

Each token is a square, coloured if it is the maximum or if it gets the most attention.
"""

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.failures.worst import CELLS, worst_inputs
from maxk_core.arrays import Ints
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.uses import SHOWN
from maxk_core.drawing import theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, TRUTH, Figure, PlotlyTrace
from maxk_core.running.cache import remembered
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene

_READING = "Each row is an input, with the worst at the top."
_TOKEN_PIXELS = 26


def _table(scene: Scene) -> pd.DataFrame:
    worst = remembered(worst_inputs)(scene.experiment.shown)
    return worst.assign(tokens=[" ".join(map(str, tokens)) for tokens in worst["tokens"]])


def _squares(table: pd.DataFrame, tokens: Ints) -> list[PlotlyTrace]:
    """A trace for each colour of square. `tokens` is (inputs, k)."""
    is_max = tokens == table[["v"]].to_numpy()
    attended = tokens == table[["attended"]].to_numpy()
    hover = [
        f"The maximum is {row['v']}; the model answers {row['answer']}"
        for row in table.to_dict("records")
    ]
    kinds = [
        ("The maximum", is_max, theme.faded(TRUTH, 0.45)),
        ("Gets the most attention", attended & ~is_max, theme.faded(ACCENT, 0.45)),
        (None, ~is_max & ~attended, theme.faded(NEUTRAL, 0.1)),
    ]
    traces = []
    for name, is_of_kind, colour in kinds:
        if not is_of_kind.any():
            continue
        rows, positions = np.nonzero(is_of_kind)
        squares = theme.markers(
            name,
            positions,
            rows,
            colour,
            mode="markers+text",
            marker={"symbol": "square", "size": _TOKEN_PIXELS - 2},
            text=theme.as_list(tokens[rows, positions].astype(str)),
            textfont={"size": 13 if tokens.max() < 100 else 11},
            customdata=theme.as_list(table["tokens"].to_numpy()[rows]),
            hover=[hover[row] for row in rows],
        )
        traces.append(squares)
    return traces


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    tokens = np.array([text.split() for text in table["tokens"]], dtype=int)
    count, k = tokens.shape
    labels = [
        numerals.probability(p) if p >= 0.99 else numerals.distinct(p)[0] for p in table["output"]
    ]
    plain = {"showgrid": False, "showline": False}
    return theme.figure(
        _squares(table, tokens),
        max(theme.MARGIN["t"] + theme.MARGIN["b"] + 28 * count, 300),
        xaxis=theme.axis("Position, from 0", range=[-0.5, k - 0.5], dtick=1 + k // 24, **plain),
        yaxis=theme.rows_axis("Probability on the maximum", labels, showline=False),
        meta={"min_width": 90 + _TOKEN_PIXELS * k},
    )


WORST_INPUTS = register(
    Chart(
        "worst-inputs",
        "The worst inputs found",
        _READING,
        page="proof",
        table=_table,
        figure=_figure,
        uses=SHOWN,
        seconds=lambda scene: forecasts.proof(scene.experiment, CELLS),
        reading_of_view=lambda table, scene: f"{_READING} {table.attrs['shared']}",
    )
)

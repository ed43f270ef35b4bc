"""The inputs on which the model does worst, one to a row."""

import numpy as np
import pandas as pd

from maxk_core.analysis.proof import failures
from maxk_core.charts.chart import Chart, idle_without_noise
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, TRUTH, Figure
from maxk_core.running.cache import remembered
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL

_READING = "Each row is an input, with the worst at the top."
_TOKEN_PIXELS = 26


def _table(scene: Scene) -> pd.DataFrame:
    found = remembered(failures.worst_inputs)(scene.model)
    return found.assign(tokens=[" ".join(map(str, tokens)) for tokens in found["tokens"]])


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    tokens = np.array([text.split() for text in table["tokens"]], dtype=int)
    count, k = tokens.shape
    rows, positions = np.meshgrid(np.arange(count), np.arange(k), indexing="ij")
    is_max, attended = (tokens == table[[name]].to_numpy() for name in ("v", "attended"))
    said = "The maximum is {v}; the model answers {answer}"
    hover = np.array([said.format_map(row) for row in table.to_dict("records")])
    kinds = {
        "The maximum": (is_max, TRUTH),
        "Gets the most attention": (attended & ~is_max, ACCENT),
        None: (~is_max & ~attended, NEUTRAL),
    }
    traces = [
        theme.markers(
            name,
            positions[which],
            rows[which],
            theme.faded(colour, 0.45 if name else 0.1),
            mode="markers+text",
            marker={"symbol": "square", "size": _TOKEN_PIXELS - 2},
            text=theme.listed(tokens[which].astype(str)),
            textfont={"size": 13 if tokens.max() < 100 else 11},
            customdata=theme.listed(table["tokens"].to_numpy()[rows[which]]),
            hover=theme.listed(hover[rows[which]]),
        )
        for name, (which, colour) in kinds.items()
        if which.any()
    ]
    labels = [
        numerals.probability(p) if p >= 0.99 else numerals.distinct(p)[0] for p in table["output"]
    ]
    plain = {"showgrid": False, "showline": False}
    return theme.figure(
        traces,
        max(theme.MARGIN["t"] + theme.MARGIN["b"] + 28 * count, 300),
        xaxis=theme.axis("Position, from 0", range=[-0.5, k - 0.5], dtick=1 + k // 24, **plain),
        yaxis=theme.rows_axis("Probability on the maximum", labels, showline=False),
        meta={"min_width": 90 + _TOKEN_PIXELS * k},
    )


WORST_INPUTS = Chart(
    "worst-inputs",
    "The worst inputs found",
    _READING,
    table=_table,
    figure=_figure,
    uses=MODEL,
    seconds=lambda scene: scene.proof_seconds(failures.CELLS),
    tells=lambda table, scene: f"{_READING} {table.attrs['shared']}",
    idle=idle_without_noise,
)

"""Heatmaps of the circuit matrices.

A circuit matrix is the weights along one path, multiplied out, and its name lists them: EQKE is
the score that a last token gives to an attended token. E embeds tokens, P embeds positions, Q, K,
V and O are attention's, and U gives the logits.
"""

import numpy as np
import pandas as pd

from maxk_core.charts.chart import Chart, register
from maxk_core.charts.uses import WEIGHTS
from maxk_core.drawing import theme
from maxk_core.drawing.theme import Figure
from maxk_core.model.circuits import CIRCUITS, SCORES
from maxk_core.scene import forecasts, kinds
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SCALE

MATRIX = kinds.choice(
    "matrix", "EQKE", CIRCUITS, "a circuit matrix", label="Circuit matrix", caption="matrix {}"
)
# Purple to green, in shades that no method or truth has.
_COLOURS = [[0, "#762A83"], [0.5, "#F4F4F4"], [1, "#1B7837"]]
_LAST, _ANSWER = "Last token", "Answer ℓ"


def _heatmap(name: str, about: str, rows: str, columns: str, reading: str) -> Chart:
    unit = "Score" if "QK" in name else "Logit"

    def table(scene: Scene) -> pd.DataFrame:
        # Each row enters one softmax, which ignores a shift.
        matrix = getattr(scene.experiment.shown.circuits, name)
        centred = matrix - matrix.mean(axis=1, keepdims=True)
        centred[np.abs(centred) <= 1e-12 * np.abs(matrix).max()] = 0  # rounding is not a pattern
        return pd.DataFrame(centred).reset_index(names="row")

    def figure(table: pd.DataFrame, scene: Scene) -> Figure:
        values = table.to_numpy()[:, 1:]  # without the column "row"
        reach = float(np.abs(values).max()) or 1.0
        heatmap = {
            "type": "heatmap",
            "z": values,
            "y": theme.as_list(table["row"]),
            "zmin": -reach,
            "zmax": reach,
            "colorscale": _COLOURS,
            "colorbar": {"title": {"text": f"{unit} − row mean", "side": "right"}, "thickness": 12},
            "hovertemplate": f"{rows} %{{y}}<br>{columns} %{{x}}<br>%{{z:.3g}}<extra></extra>",
        }
        down, across = ({"dtick": 1} if size <= 10 else {} for size in values.shape)
        return theme.figure(
            [heatmap],
            320,
            xaxis=theme.axis(columns, showgrid=False, **across),
            yaxis=theme.axis(rows, showgrid=False, **down),
            margin={"l": 10, "r": 10, "t": 10, "b": 10},
        )

    def seconds(scene: Scene) -> float:
        """Sending and drawing an n × n matrix is slow only for the largest models."""
        return (
            0
            if "P" in name
            else forecasts.work(scene.experiment, samples=40 * scene.experiment.base.n)
        )

    uses = WEIGHTS if name in SCORES else WEIGHTS.without(SCALE)
    return register(
        Chart(
            name.lower(),
            f"{name}: {about}",
            reading,
            page="models",
            table=table,
            figure=figure,
            uses=uses,
            seconds=seconds,
        )
    )


EQKE = _heatmap(
    "EQKE",
    about="score by token",
    rows=_LAST,
    columns="Attended token",
    reading="Where a row rises to the right, larger tokens draw more attention; a stripe is a "
    "token that scores out of turn.",
)
EVOU = _heatmap(
    "EVOU",
    about="what a token writes",
    rows="Attended token",
    columns=_ANSWER,
    reading="Where the diagonal stands out, a token votes for itself.",
)
EQKP = _heatmap(
    "EQKP",
    about="score by position",
    rows=_LAST,
    columns="Attended position",
    reading="Position should not matter, so compare this colour scale with EQKE's: noise here can "
    "lift the runner-up over the maximum.",
)
PVOU = _heatmap(
    "PVOU",
    about="what a position writes",
    rows="Attended position",
    columns=_ANSWER,
    reading="Rows that differ make the answer depend on where the maximum sits.",
)
EU = _heatmap(
    "EU",
    about="the last token's direct path",
    rows=_LAST,
    columns=_ANSWER,
    reading="This path skips attention; compare its colour scale with EVOU's.",
)
PU = _heatmap(
    "PU",
    about="the position's direct path",
    rows="Position",
    columns=_ANSWER,
    reading="Only the top row, the last position, reaches the output, as a fixed amount for each "
    "answer; any biases on V, O and U are part of every row.",
)
HEATMAPS = {chart.name.upper(): chart for chart in (EQKE, EVOU, EQKP, PVOU, EU, PU)}

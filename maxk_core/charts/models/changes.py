"""What a model can do without: a matrix's singular values, and its sensitivity to noise."""

import math
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.results import Growing
from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.series import sensitivity
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.models.circuits import MATRIX
from maxk_core.charts.uses import ESTIMATOR, PLAIN_TRUTH, SHOWN, WEIGHTS, Uses, adjusted
from maxk_core.drawing import theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, TRUTH, Figure
from maxk_core.model.variant import Edit
from maxk_core.model.weights import MATRICES
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, NOISE_ON, NOTES_SIGMA, SEED, SIGMA

_ROUNDING = 1e-12  # of the largest singular value


def edit_of(scene: Scene) -> Edit | None:
    """The edit of the matrix on show."""
    return next((edit for edit in scene.experiment.edit if edit.matrix == scene[MATRIX]), None)


def _singular_table(scene: Scene) -> pd.DataFrame:
    """The unedited matrix's singular values, and whether an edit of its rank cuts each."""
    matrix = scene.experiment.but(edit=()).shown.circuits.matrices[scene[MATRIX]]
    values = np.linalg.svd(matrix, compute_uv=False)
    nonzero = int(np.count_nonzero(values > _ROUNDING * values[0]))
    shown = max(nonzero, 1)  # a matrix of zeros still gets a row
    rank = np.arange(1, shown + 1)
    edit = edit_of(scene)
    cut = rank > edit.rank if edit and edit.change == "rank" else False
    return pd.DataFrame({"rank": rank, "singular_value": values[:shown], "cut": cut})


def _singular_axis(title: str, values: pd.Series) -> dict[str, Any]:
    """Logarithmic over whole decades, unless the matrix is all zeros."""
    if values.iloc[0] == 0:
        return theme.axis(title, range=[-1, 1])
    low = np.floor(np.log10(values.min() / 1.2))
    high = np.ceil(np.log10(values.max() * 1.2))
    decades_per_tick = float(math.ceil((high - low) / 6))
    return theme.axis(title, type="log", dtick=decades_per_tick, range=theme.as_list([low, high]))


def _singular_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    traces = []
    for cut, rows in table.groupby("cut"):
        name = None  # with nothing cut, there is no legend
        if table["cut"].any():
            name = "Cut" if cut else "Kept"
        dots = theme.markers(name, rows["rank"], rows["singular_value"], ACCENT if cut else NEUTRAL)
        traces.append(dots | {"hovertemplate": "%{x}: %{y:.4g}<extra></extra>"})
    y_axis = _singular_axis(f"Singular value of {scene[MATRIX]}", table["singular_value"])
    marks = sorted({1, *np.linspace(1, len(table), 5).round().astype(int).tolist()})
    x_axis = theme.axis("Rank", range=[0, len(table) + 1], tickvals=marks, showgrid=False)
    return theme.figure(traces, 320, xaxis=x_axis, yaxis=y_axis)


def _sensitivity_table(scene: Scene) -> Growing:
    e = scene.experiment
    return sensitivity(e.base, Case(e.variant, e.bins, e.estimator), e.samples)


def _sensitivity_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = AccuracyScale.choose(scene[AXIS], table["truth"], most_at_edge=0.6)
    x = np.arange(len(table))
    style = {"size": 11, "hoverinfo": "text+name"}
    whiskers = scale.whiskers(table, TRUTH, width=4)
    truth = scale.marks("Truth", x - 0.1, table["truth"], TRUTH, error_y=whiskers, **style)
    estimate = scale.marks("Estimate", x + 0.1, table["estimate"], estimate_colour(scene), **style)
    title = f"Weights that get noise of σ = {scene.experiment.sigma:g}"
    if scene.experiment.base.biases:
        title += ", with their biases"
    x_axis = theme.labelled_axis(title, ["none", *MATRICES, "all"])
    return theme.figure([truth, estimate], xaxis=x_axis, yaxis=scale.spanning(table))


SINGULAR = register(
    Chart(
        "singular-values",
        "Singular values",
        "A steep drop after the first r values means that rank r holds nearly all of the matrix; "
        "they are taken before any edit, and zeros are left out.",
        page="models",
        table=_singular_table,
        figure=_singular_figure,
        uses=Uses(WEIGHTS, MATRIX),
    )
)
SENSITIVITY = register(
    Chart(
        "sensitivity",
        "Sensitivity to noise, by matrix",
        "The lower a circle, the more the model depends on the exact weights of that matrix; "
        "whiskers are the truth's 95% intervals. E embeds a token and P a position, Q and K make "
        "the attention scores, V and O carry a value, and U turns it into logits.",
        page="models",
        table=_sensitivity_table,
        figure=_sensitivity_figure,
        uses=Uses(
            SHOWN.without(NOISE_ON),
            adjusted(SIGMA, lambda scene: scene[SIGMA] or NOTES_SIGMA),
            ESTIMATOR,
            PLAIN_TRUTH,
            SEED,
            AXIS,
        ),
        seconds=lambda scene: (len(MATRICES) + 2) * forecasts.estimate_and_truth(scene.experiment),
        of_draws=True,
    )
)

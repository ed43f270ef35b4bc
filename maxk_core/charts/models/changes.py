"""What a model can do without: a matrix's singular values, and its sensitivity to noise."""

import numpy as np
import pandas as pd

from maxk_core.analysis.series import sensitivity
from maxk_core.analysis.sweeps import Cell
from maxk_core.charts.chart import CORE, Chart, Growing, idle_without_noise
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, ESTIMATE, NEUTRAL, TRUTH, Figure
from maxk_core.model.variant import Edit
from maxk_core.model.weights import MATRICES
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL

USUAL_SIGMA = 0.3  # for the sensitivity of a model that is shown without noise
_ROUNDING = 1e-12  # of the largest singular value


def edit_of(scene: Scene) -> Edit | None:
    """The edit of the matrix on show."""
    return next((e for e in scene.settings.edit if e.matrix == scene.settings.matrix), None)


def _singular_table(scene: Scene) -> pd.DataFrame:
    edit, unedited = edit_of(scene), scene.but(edit=()).model
    values = np.linalg.svd(unedited.circuits.matrices[scene.settings.matrix], compute_uv=False)
    values = values[: max((values > _ROUNDING * values[0]).sum(), 1)]
    rank = np.arange(1, len(values) + 1)
    cut = rank > edit.rank if edit and edit.change == "rank" else False
    return pd.DataFrame({"rank": rank, "singular_value": values, "cut": cut})


def _singular_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    values, traces = table["singular_value"], []
    for cut, rows in table.groupby("cut"):
        traces.append(
            theme.markers(
                ("Cut" if cut else "Kept") if table["cut"].any() else None,
                rows["rank"],
                rows["singular_value"],
                ACCENT if cut else NEUTRAL,
                hovertemplate="%{x}: %{y:.4g}<extra></extra>",
            )
        )
    title = f"Singular value of {scene.settings.matrix}"
    if values.iloc[0]:
        decades = [np.floor(np.log10(values.min() / 1.2)), np.ceil(np.log10(values.max() * 1.2))]
        spacing = -(-np.ptp(decades) // 6)
        y_axis = theme.axis(title, type="log", dtick=float(spacing), range=theme.listed(decades))
    else:
        y_axis = theme.axis(title, range=[-1, 1])
    marks = sorted({1, *np.linspace(1, len(table), 5).round().astype(int).tolist()})
    x_axis = theme.axis("Rank", range=[0, len(table) + 1], tickvals=marks, showgrid=False)
    return theme.figure(traces, 320, xaxis=x_axis, yaxis=y_axis)


def _sensitivity_table(scene: Scene) -> Growing:
    s = scene.settings
    return sensitivity(scene.loaded, Cell(s.variant, s.bins, s.estimator), s.samples)


def _sensitivity_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale, x = Scale.choose(scene.settings.axis, table["truth"], crowd=0.6), np.arange(len(table))
    low, truth, high = (scale(table[name]) for name in ("low", "truth", "high"))
    bounds = {"error_y": {**theme.whiskers(truth, low, high, TRUTH), "width": 4}}
    traces = [
        theme.markers(
            name,
            x + shift,
            scale(table[name.lower()]),
            colour,
            marker={"size": 11},
            hovertext=[numerals.probability(p) for p in table[name.lower()]],
            hoverinfo="text+name",
            **more,
        )
        for name, colour, shift, more in (
            ("Truth", TRUTH, -0.1, bounds),
            ("Estimate", ESTIMATE, 0.1, {}),
        )
    ]
    names = ["none", *MATRICES, "all"]
    x_axis = theme.axis(
        f"Weights that get noise of σ = {scene.settings.sigma:g}",
        tickvals=list(range(len(names))),
        ticktext=names,
        range=[-0.5, len(names) - 0.5],
        showgrid=False,
    )
    drawn = scale(table[["estimate", "low", "high"]].to_numpy())
    return theme.figure(traces, xaxis=x_axis, yaxis=scale.axis("Soft accuracy", drawn))


SINGULAR = Chart(
    "singular-values",
    "Singular values",
    "A steep drop after the first r values means that rank r holds nearly all of the matrix; "
    "they are taken before any edit, and zeros are left out.",
    _singular_table,
    _singular_figure,
    (*MODEL, "matrix"),
    idle=idle_without_noise,
)
SENSITIVITY = Chart(
    "sensitivity",
    "Sensitivity to noise, by matrix",
    "The lower a circle, the more the model depends on the exact weights of that matrix; whiskers "
    "are the truth's 95% intervals.",
    _sensitivity_table,
    _sensitivity_figure,
    (*(name for name in CORE if name != "noise_on"), "axis"),
    lambda scene: (len(MATRICES) + 2) * scene.overview_seconds,
    lambda scene: {"sigma": scene.settings.sigma or USUAL_SIGMA},
)
CHARTS = (SINGULAR, SENSITIVITY)

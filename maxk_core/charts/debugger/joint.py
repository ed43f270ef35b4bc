"""Two quantities as they really occur together, beside the grid that the estimator presumes.

Some steps presume that two inputs are independent ("pair"), and others that many terms drawn from
one input are ("copies"). The estimator then gives equal weight to every pair of bin means, which
is the grid. The truth is a cloud with a point for each sampled input.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import correlation
from maxk_core.arrays import Floats
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.steps import OF_THE_CHOSEN_STEP, STEP, step_title
from maxk_core.charts.uses import TRACE, Uses, only_if
from maxk_core.drawing import theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import TRUTH, Figure
from maxk_core.errors import MaxKError
from maxk_core.estimators.note.graph import STEPS
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, LOGIT

_JOINT_POINTS = 1500
_GRID_LINES = 40


class _Quantity(NamedTuple):
    """What one axis shows."""

    step: str
    scene: Scene  # which picks the step's logit
    title: str


def has_joint(scene: Scene) -> bool:
    """Whether the step presumes that two things are independent."""
    step = STEPS[scene[STEP]]
    if step.presumes != "copies":
        return step.presumes == "pair"
    # The copies are the wrong answers' logits, or the tokens other than the maximum.
    copies = (
        scene.experiment.base.n - 1 if step.inputs == ("logits",) else scene.experiment.base.k - 1
    )
    return copies >= 2


def _quantities(scene: Scene) -> list[_Quantity]:
    """The two that the step presumes independent, for the x axis and the y axis."""
    step = STEPS[scene[STEP]]
    if step.presumes == "pair":
        return [_Quantity(name, scene, step_title(name, scene)) for name in step.inputs[:2]]
    copied = step.inputs[0]
    if copied == "logits":
        return [
            _Quantity(copied, scene.at({LOGIT: rival}), f"Logit {rival}, a top rival")
            for rival in scene.true_logits.rivals
        ]
    return [
        _Quantity(copied, scene, step_title(copied, scene)),
        _Quantity(copied, scene, "The same for a second token"),
    ]


def _grid(x: _Quantity, y: _Quantity, b: int) -> tuple[Floats, Floats]:
    """Every pair of bin means. A very fine grid is thinned evenly, or it would hide the cloud."""
    kept = np.unique(np.linspace(0, b - 1, min(b, _GRID_LINES)).round().astype(int))
    across, up = np.meshgrid(x.scene.means(x.step)[kept], y.scene.means(y.step)[kept])
    return across.ravel(), up.ravel()


def _scale(quantity: _Quantity, samples: Floats) -> Scale:
    if STEPS[quantity.step].kind == "probability":
        return Scale.choose(quantity.scene[AXIS], samples)
    return Scale()


def _joint_table(scene: Scene) -> pd.DataFrame:
    """The cloud's points and then the grid's. The correlation is of all samples, as drawn."""
    if not has_joint(scene):
        name = scene[STEP]
        raise MaxKError(f"{name} presumes no independence, so it has no joint scatter.")
    x, y = _quantities(scene)
    is_second_token = x.step == y.step and x.scene is y.scene
    x_samples = x.scene.samples(x.step)
    y_samples = y.scene.samples(y.step, second=is_second_token)
    x_scale, y_scale = _scale(x, x_samples), _scale(y, y_samples)
    x_grid, y_grid = _grid(x, y, scene.experiment.bins)
    shown = min(len(x_samples), _JOINT_POINTS)
    r = correlation(x_scale(x_samples), y_scale(y_samples))
    return pd.DataFrame(
        {
            "series": ["truth"] * shown + ["grid"] * len(x_grid),
            "x": x_scale(np.r_[x_samples[:shown], x_grid]),
            "x_axis": x_scale.name,
            "y": y_scale(np.r_[y_samples[:shown], y_grid]),
            "y_axis": y_scale.name,
            "correlation": "" if r is None else r,
        }
    )


def _joint_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    truth, grid = table[table["series"] == "truth"], table[table["series"] == "grid"]
    r = table["correlation"].iloc[0]
    r_text = "– (one side is constant)" if r == "" else f"<b>{r:+.2f}</b>"
    cloud = theme.markers(f"Truth, correlation {r_text}", truth["x"], truth["y"], TRUTH, size=4)
    cloud["marker"]["opacity"] = 0.35
    dots = theme.markers(
        "Presumed", grid["x"], grid["y"], estimate_colour(scene), size=3 if len(grid) > 400 else 6
    )
    traces = [trace | {"hoverinfo": "skip"} for trace in (cloud, dots)]
    x, y = _quantities(scene)
    x_axis = Scale(table["x_axis"].iloc[0]).axis(x.title, table["x"])
    y_axis = Scale(table["y_axis"].iloc[0]).axis(y.title, table["y"])
    y_axis["title"]["text"] = y_axis["title"]["text"].replace(" (", "<br>(")
    return theme.figure(traces, xaxis=x_axis, yaxis=y_axis)


def _shows_a_probability(scene: Scene) -> bool:
    drawn = [STEPS[name] for name in STEPS[scene[STEP]].inputs[:2] if name in STEPS]
    return any(step.kind == "probability" for step in drawn)


JOINT = register(
    Chart(
        "joint",
        "Are its inputs independent?",
        "The estimator gives every point of the grid equal weight; if the blue cloud leans or "
        "leaves part of the grid empty, that presumption is false.",
        page="debugger",
        table=_joint_table,
        figure=_joint_figure,
        uses=Uses(TRACE, OF_THE_CHOSEN_STEP, only_if(_shows_a_probability, AXIS)),
        seconds=lambda scene: forecasts.trace(scene.experiment),
    )
)

"""Two quantities as they really occur together, beside the grid that the estimator presumes."""

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import correlation
from maxk_core.charts.chart import CORE, idle_for_node, traced_chart
from maxk_core.charts.intermediates import node_title
from maxk_core.drawing import theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ESTIMATE, TRUTH, Figure
from maxk_core.errors import MaxKError
from maxk_core.estimators.note.nodes import NODES
from maxk_core.scene.scene import Scene

_JOINT_POINTS = 1500
_GRID_LINES = 40


def has_joint(scene: Scene) -> bool:
    """Whether the node presumes that two things are independent."""
    node = NODES[scene.settings.node]
    terms = scene.loaded.n if node.inputs == ("logits",) else scene.loaded.k
    return node.presumes == "pair" or (node.presumes == "copies" and terms > 2)


def _joint_sides(scene: Scene) -> list[tuple[str, Scene, str]]:
    """For each axis: the node that it shows, the scene that picks its logit, and its title."""
    node = NODES[scene.settings.node]
    one = node.inputs[0]
    if node.presumes == "pair":
        return [(side, scene, node_title(side, scene)) for side in node.inputs[:2]]
    if one == "logits":
        return [
            (one, scene.but(logit=i), f"Logit {i}, a top rival") for i in scene.true_logits.rivals
        ]
    return [(one, scene, node_title(one, scene)), (one, scene, "The same for a second token")]


def _joint_table(scene: Scene) -> pd.DataFrame:
    if not has_joint(scene):
        name = scene.settings.node
        raise MaxKError(f"{name} presumes no independence, so it has no joint scatter.")
    sides, b = _joint_sides(scene), scene.settings.bins
    (x, x_scene, _), (y, y_scene, _) = sides
    pair = x_scene.samples(x), y_scene.samples(y, second=(x, x_scene) == (y, y_scene))
    columns: dict[str, object] = {}
    drawn = []
    # A very fine grid is thinned evenly, or it would hide the scatter.
    kept = np.unique(np.linspace(0, b - 1, min(b, _GRID_LINES)).round().astype(int))
    grid = np.meshgrid(*(side_scene.means(side)[kept] for side, side_scene, _ in sides))
    for axis, (side, _, _), samples, means in zip("xy", sides, pair, grid, strict=True):
        is_probability = NODES[side].kind == "probability"
        scale = Scale.choose(scene.settings.axis, samples) if is_probability else Scale()
        columns[axis] = scale(np.r_[samples[:_JOINT_POINTS], means.ravel()])
        columns[f"{axis}_axis"] = scale.name
        drawn.append(scale(samples))
    series = ["truth"] * min(len(pair[0]), _JOINT_POINTS) + ["grid"] * grid[0].size
    r = correlation(*drawn)
    return pd.DataFrame({"series": series, **columns, "correlation": "" if r is None else r})


def _joint_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    truth, grid = table[table["series"] == "truth"], table[table["series"] == "grid"]
    r = table["correlation"].iloc[0]
    found = "– (one side is constant)" if r == "" else f"<b>{r:+.2f}</b>"
    cloud = theme.markers(f"Truth, correlation {found}", truth["x"], truth["y"], TRUTH, size=4)
    cloud["marker"]["opacity"] = 0.35
    dots = theme.markers(
        "Presumed", grid["x"], grid["y"], ESTIMATE, size=3 if len(grid) > 400 else 6
    )
    traces = [trace | {"hoverinfo": "skip"} for trace in (cloud, dots)]
    x_axis, y_axis = (
        Scale(table[f"{axis}_axis"].iloc[0]).axis(title, table[axis])
        for axis, (_, _, title) in zip("xy", _joint_sides(scene), strict=True)
    )
    y_axis["title"]["text"] = y_axis["title"]["text"].replace(" (", "<br>(")
    return theme.figure(traces, xaxis=x_axis, yaxis=y_axis)


JOINT = traced_chart(
    "joint",
    "Are its inputs independent?",
    "The estimator gives every orange point equal weight; if the blue cloud leans or leaves "
    "part of the grid empty, that presumption is false.",
    table=_joint_table,
    figure=_joint_figure,
    uses=(*CORE, "v", "axis", "node", "last", "logit"),
    idle=idle_for_node,
)

"""The boxes of the argument's graph, one for each step.

A box has two parts. A click on the part with the name patches the step: its estimated distribution
is replaced by the true one. The other part holds a miniature of both distributions, and a click
there opens the step's detail. `table` is the graph's, with a row for each bin of each step.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import log_odds
from maxk_core.arrays import Floats
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.debugger.graph_layout import HALF_HEIGHT, HALF_WIDTH, PLACES
from maxk_core.charts.steps import STEP
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import ACCENT, CLEAR, NEUTRAL, TRUTH, PlotlyTrace, faded
from maxk_core.estimators.note.graph import SOURCES, STEPS
from maxk_core.scene.scene import Scene

FAR = 0.5  # the distance that gets the full colour
PATCH, OPEN = "patch", "open"  # what a click asks for; its customdata is the step and one of these


class Part(NamedTuple):
    """A rectangle in a box, as shares of the box from its top left corner."""

    left: float
    right: float
    top: float = 0
    bottom: float = 1

    def point(self, name: str, across: Any, down: Any) -> tuple[Any, Any]:
        """The place in the graph that lies these shares across and down this part of a box."""
        x, y = PLACES[name]
        across_box = self.left + across * (self.right - self.left)
        down_box = self.top + down * (self.bottom - self.top)
        return x + HALF_WIDTH * (2 * across_box - 1), y + HALF_HEIGHT * (2 * down_box - 1)


class BoxLayout(NamedTuple):
    """How every box is divided, on a wide screen or on a narrow one."""

    name: Part
    detail: Part
    text_width: int  # pixels, to which the name is wrapped


WIDE = BoxLayout(name=Part(0, 0.67), detail=Part(0.67, 1), text_width=260)
NARROW = BoxLayout(name=Part(0, 1, bottom=0.7), detail=Part(0, 1, top=0.7), text_width=92)


def small(text: str) -> str:
    """Text that is smaller than the figure's, and still grows in present mode."""
    return f'<span style="font-size:84%">{text}</span>'


def _clickable(
    part: Part, action: str, hover: Sequence[str], marker: dict[str, Any]
) -> PlotlyTrace:
    """One part of every box. They are drawn as bars, since Plotly's shapes cannot be clicked."""
    left, top = np.transpose([part.point(name, 0, 0) for name in STEPS])
    right, bottom = np.transpose([part.point(name, 1, 1) for name in STEPS])
    return theme.bars(
        None,
        right - left,
        (top + bottom) / 2,
        CLEAR,
        marker=marker,
        base=theme.as_list(left),
        width=theme.as_list(bottom - top),
        orientation="h",
        customdata=[[name, action] for name in STEPS],
        hover=list(hover),
    )


def _from_0_to_1(values: Floats) -> Floats:
    """The values stretched to fill 0 to 1, or all at 0.5 if they differ only by rounding."""
    if np.ptp(values) > 1e-9 * (1 + np.abs(values).max()):
        return (values - values.min()) / np.ptp(values)
    return np.full(values.shape, 0.5)


def _miniatures(table: pd.DataFrame, column: str, part: Part) -> tuple[list[Any], list[Any]]:
    """Each step's step CDF, on an axis that holds both its truth and its estimate."""
    xs: list[Any] = []
    ys: list[Any] = []
    columns = ["truth", "estimate"]
    by_node = table[columns].to_numpy().reshape(len(STEPS), -1, 2)  # (steps, b, 2) bin means
    for (name, step), means in zip(STEPS.items(), by_node, strict=True):
        on_axis = log_odds(means) if step.kind == "probability" else means
        steps = _from_0_to_1(on_axis)[:, columns.index(column)]
        across = np.r_[-0.04, steps.repeat(2), 1.04]  # with a short level stretch at each end
        up = np.r_[0, table["mass"][: len(steps)].cumsum()].repeat(2)
        x, y = part.point(name, 0.09 + 0.66 * across, 0.82 - 0.64 * up)  # clear of the "›"
        xs += [*x.round(4), None]
        ys += [*y.round(4), None]
    return xs, ys


def _name_parts(distances: list[float], scene: Scene, part: Part) -> PlotlyTrace:
    """Each is shaded by its step's distance from the truth, or marked as patched."""
    patched = np.isin(list(STEPS), scene.experiment.patch)
    shades = [faded(ACCENT, 0.6 * min(distance / FAR, 1)) for distance in distances]
    fills = np.where(patched, faded(TRUTH, 0.3), shades).tolist()
    border = {
        "color": np.where(patched, TRUTH, NEUTRAL).tolist(),
        "width": np.where(patched, 3, 1).tolist(),
    }
    hover = np.where(patched, "Patched: click to undo", "Click to replace by the truth").tolist()
    return _clickable(part, PATCH, hover, {"color": fills, "line": border})


def _detail_parts(distances: list[float], scene: Scene, part: Part) -> PlotlyTrace:
    """Only that of the open step is filled."""
    fills = [faded(NEUTRAL, 0.3) if name == scene[STEP] else CLEAR for name in STEPS]
    hover = [
        f"Distance from the truth {distance:.2f}: click for the detail" for distance in distances
    ]
    return _clickable(part, OPEN, hover, {"color": fills, "line": {"color": NEUTRAL, "width": 1}})


def traces(table: pd.DataFrame, scene: Scene, look: BoxLayout) -> list[PlotlyTrace]:
    distances = table.groupby("node", sort=False)["distance"].first().tolist()
    truth = _miniatures(table, "truth", look.detail)
    estimate = _miniatures(table, "estimate", look.detail)
    return [
        theme.line(small("Truth"), *truth, faded(TRUTH, 0.65), width=4),
        theme.line(small("Estimate"), *estimate, estimate_colour(scene), width=1.5),
        _key("Far from the truth", faded(ACCENT, 0.6), NEUTRAL),
        _key("Patched", faded(TRUTH, 0.3), TRUTH),
        _detail_parts(distances, scene, look.detail),
        _name_parts(distances, scene, look.name),
    ]


def _key(name: str, fill: str, border: str) -> PlotlyTrace:
    """A box for the legend alone: it lies outside the graph."""
    box = {"symbol": "square", "line": {"color": border, "width": 2}}
    return theme.markers(small(name), [-9], [0], fill, marker=box, hoverinfo="skip")


def labels(look: BoxLayout) -> list[dict[str, Any]]:
    """The name of each matrix and step, and the "›" on each part that opens a detail."""
    texts = {name: f"<b>{name}</b>: {about}" for name, about in SOURCES.items()}
    texts |= {name: step.label for name, step in STEPS.items()}
    notes = []
    for name, text in texts.items():
        label = small(narrow.wrapped(text, look.text_width))
        x, y = look.name.point(name, 0.01, 0.5)
        notes.append(theme.note(label, x, y, xanchor="left", align="left"))
    chevrons = [theme.note("›", *look.detail.point(name, 0.9, 0.5)) for name in STEPS]
    return notes + chevrons

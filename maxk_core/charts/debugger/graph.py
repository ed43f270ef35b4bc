"""The note's argument as a graph, for one maximum v.

Each step's estimated bins come from the scene's trace, and its true ones from sampling.
`graph_layout` places the steps and `graph_boxes` draws them. This module adds the edges, the bands
behind the stages, and the text in the corners.
"""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.compare import bin_samples, distance
from maxk_core.analysis.debugging.blame import move_of
from maxk_core.analysis.truth.intervals import interval_of
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.debugger import graph_boxes as boxes
from maxk_core.charts.debugger import graph_layout as layout
from maxk_core.charts.debugger.graph_boxes import FAR, BoxLayout, small
from maxk_core.charts.steps import STEP
from maxk_core.charts.uses import TRACE, Uses
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, Figure, PlotlyTrace, faded
from maxk_core.estimators.note.graph import STAGES, STEPS
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import LAST, LOGIT, PATCH

_WIDTH = 860  # pixels that labels of one line need
_HEIGHT = 424  # which still fits a screen of 720 px in present mode
_NARROW_HEIGHT = 1320
_ARROWHEAD = 7  # pixels


def _table(scene: Scene) -> pd.DataFrame:
    """One row for each bin of each step: the estimate's mean, the truth's, and their distance."""
    rows = []
    masses = scene.trace.masses
    for name, step in STEPS.items():
        means, samples = scene.means(name), scene.samples(name)
        truth = bin_samples(samples, masses, step.kind)
        apart = distance(means, masses, samples, step.kind)
        rows += [(name, i + 1, means[i], truth[i], apart, masses[i]) for i in range(len(means))]
    return pd.DataFrame(rows, columns=["node", "bin", "estimate", "truth", "distance", "mass"])


def _edges(presumed: bool) -> PlotlyTrace:
    """The edges along which independence is presumed, or all the others, as one broken line."""
    points: list[tuple[float | None, float | None]] = []
    head_sizes: list[int] = []
    for source, target in layout.EDGES:
        presumes = STEPS[target].presumes is not None and source in STEPS
        if presumes != presumed:
            continue
        *corners, tip = layout.route(source, target)
        points += [*corners, tip, (None, None)]
        head_sizes += [0] * len(corners) + [_ARROWHEAD, 0]
    x, y = zip(*points, strict=True)

    heads = {
        "symbol": "arrow",
        "angleref": "previous",
        "size": head_sizes,
        "opacity": 1,
        "line": {"width": 0},
    }
    arrows = {"mode": "lines+markers", "marker": heads}
    if presumed:
        name = small("Presumes independence")
        return theme.line(name, x, y, ACCENT, width=1.6, dash="3px,2px", **arrows)
    return theme.line(small("No presumption"), x, y, NEUTRAL, width=1.2, **arrows)


def _given(scene: Scene) -> list[str]:
    """Lines that state the v, last token and logit on show, be they chosen or defaults."""
    last, logit = scene[LAST], scene.logit
    return [
        f"<b>Given the maximum v = {scene.v}</b>",
        "Last token xₖ: " + ("mixed over all" if last is None else f"{last}, until it is mixed"),
        f"Logit ℓ: {logit}, " + ("the correct one" if logit == scene.v else "a wrong one"),
    ]


def _effect_of_patches(scene: Scene) -> str:
    """A patch is sampled, so this repeats it, just as Blame does."""
    e = scene.experiment
    unpatched = e.but(patch=()).estimator
    move, margin = move_of(e.shown, e.bins, unpatched, scene.v, e.patch)
    direction = "toward the truth" if move >= 0 else "away"
    return f"{numerals.points_within(move, margin)} {direction}"


def _outcome(scene: Scene) -> list[str]:
    """Lines that state A_v, before and after any patches, and its truth."""
    outputs = scene.samples("output")
    truth = outputs.mean()
    before = scene.at({PATCH: ()}).trace.value
    lines = [f"Estimate A<sub>v</sub> = <b>{numerals.probability(before)}</b>"]
    if scene.experiment.patch:
        after = scene.trace.value
        effect = small(f"({_effect_of_patches(scene)})")
        lines.append(f"Patched A<sub>v</sub> = <b>{numerals.probability(after)}</b> {effect}")
    span = numerals.between(*interval_of(outputs), numerals.digits(truth))
    return [*lines, f"Truth <b>{numerals.probability(truth)}</b> (95%: {span})"]


def _stage_titles() -> list[dict[str, Any]]:
    """Each runs up the left margin, beside the rows that begin with its stage."""
    titles = []
    for stage, title in STAGES.items():
        rows = [y for y, row in enumerate(layout.ROWS) if layout.STAGE[row[0]] == stage]
        text = small(f"<b>{stage} {title}</b>")
        titles.append(theme.note(text, -0.6, np.mean(rows), textangle=-90))
    return titles


def _stage_band(stage: int) -> dict[str, Any]:
    return {
        "type": "path",
        "line": {"width": 1, "color": faded(NEUTRAL, 0.2)},
        "layer": "below",
        "path": layout.outline(stage),
        "fillcolor": faded(NEUTRAL, 0.02 if stage % 2 else 0.11),
    }


def _notes(scene: Scene, look: BoxLayout) -> list[dict[str, Any]]:
    """The names, and the text in the corners that the boxes leave free."""
    given = "<br>".join(_given(scene))
    outcome = "<br>".join(_outcome(scene))
    if look is boxes.NARROW:  # only the top corner is wide enough there
        top = narrow.wrapped(f"{given}<br><br>{outcome}", 210)
        bottom = ""
    else:
        top, bottom = given, outcome
    left = {"xanchor": "left", "align": "left"}
    return [
        *boxes.labels(look),
        *_stage_titles(),
        theme.note(small(top), 1.55, -0.4, yanchor="top", **left),
        theme.note(bottom, -layout.HALF_WIDTH, len(layout.ROWS) - 0.55, yanchor="bottom", **left),
    ]


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    edges = [_edges(presumed=False), _edges(presumed=True)]
    key = {"bgcolor": theme.CLEAR, "itemclick": False, "itemdoubleclick": False}
    figure = theme.figure(
        [*edges, *boxes.traces(table, scene, boxes.WIDE)],
        _HEIGHT,
        xaxis={"visible": False, "range": [layout.LEFT, layout.RIGHT], "fixedrange": True},
        yaxis={"visible": False, "range": [len(layout.ROWS) - 0.5, -0.5], "fixedrange": True},
        shapes=[_stage_band(stage) for stage in STAGES],
        annotations=_notes(scene, boxes.WIDE),
        legend={"x": 0.035, "y": 0.505, "yanchor": "top", **key},
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        meta={"min_width": _WIDTH},
    )
    stacked = {
        "height": _NARROW_HEIGHT,
        "font": {"size": 12.5},
        "annotations": _notes(scene, boxes.NARROW),
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    unchanged: list[PlotlyTrace] = [{} for _ in edges]
    data = [*unchanged, *boxes.traces(table, scene, boxes.NARROW)]
    return narrow.when_narrow(figure, below=_WIDTH, layout=stacked, data=data)


GRAPH = register(
    Chart(
        "graph",
        "The argument, from weights to the estimate",
        "Read downwards: each box holds one step's estimated and true cumulative distributions, "
        f"and its shade is the area between them (darkest from {FAR:g} true standard deviations).",
        page="debugger",
        table=_table,
        figure=_figure,
        uses=Uses(TRACE, STEP, LAST, LOGIT),
        seconds=lambda scene: forecasts.trace(scene.experiment),
    )
)

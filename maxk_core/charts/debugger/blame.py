"""Every step, ranked by how much of the error patching it alone removes.

To patch a step is to replace its estimated distribution by the true one. In the table, `gain` is
the error that this removes and `margin` is half its 95% interval. The last row is the output,
whose gain is the whole error.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from maxk_core import numerals
from maxk_core.analysis.debugging.blame import (
    ENOUGH,
    RUNS,
    RUNS_OVERALL,
    blame_given,
    blame_overall,
)
from maxk_core.analysis.results import Growing
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.uses import SHOWN, TRACED, Uses, only_if
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, Figure, PlotlyTrace, faded
from maxk_core.estimators.note.graph import STEPS
from maxk_core.running import ticks
from maxk_core.scene import forecasts, kinds
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import PATCH, V

SCOPE = kinds.choice(
    "scope",
    "overall",
    ("overall", "v"),
    "the overall error, or that of one v, as when v is given",
    label="Scope",
    caption="",
)
IN_SCOPE = Uses(SCOPE, only_if(lambda scene: scene[SCOPE] == "v", V))
_FURTHEST = 1.5  # times the whole error, that a harmful patch's bar may reach
_LEAST_SPAN = 1e-4  # pt: any less would magnify rounding into bars
_ROLES = {
    "cause": ("Earliest to mend it", ACCENT),
    "downstream": ("Downstream of that", faded(ACCENT, 0.3)),
    "other": ("Other steps", faded(NEUTRAL, 0.5)),
}


def _table(scene: Scene) -> pd.DataFrame | Growing:
    e = scene.experiment
    if scene[SCOPE] == "v":
        return blame_given(e.shown, e.bins, e.estimator, scene.v)
    return blame_overall(e.shown, e.bins, e.estimator)


def verdict(table: pd.DataFrame) -> str:
    """One sentence on where the error comes in."""
    output = table.iloc[-1]
    causes = table[table["role"] == "cause"]
    error = numerals.points_within(output["gain"], output["margin"])
    if causes.empty:
        noise = numerals.points(output["margin"], signed=False)
        return f"The estimate is within sampling error ({noise}) of the truth: no step is to blame."
    cause = causes.iloc[0]
    side = "high" if output["estimate"] > output["truth"] else "low"
    start = f"The estimate is {error} too {side}, and"
    if cause["node"] == output["node"]:
        return (
            f"{start} no step before the last clearly removes {ENOUGH:.0%} of that alone: the "
            "error comes in at the final softmax, or is spread over several steps."
        )
    return (
        f"{start} **{STEPS[cause['node']].label}** is the earliest step whose patch removes much "
        f"of that: {numerals.points_within(cause['gain'], cause['margin'])}."
    )


def errors_figure(
    traces: Sequence[PlotlyTrace], points: ArrayLike, margins: ArrayLike, title: str, **layout: Any
) -> Figure:
    """Rows of errors in percentage points, on an axis that holds 0 and every interval."""
    ends = np.r_[0, np.subtract(points, margins), np.add(points, margins)]
    pad = max(0.04 * float(np.ptp(ends)), _LEAST_SPAN / 2)
    span = [float(ends.min() - pad), float(ends.max() + pad)]
    across = theme.axis(title, range=span, nticks=7, zeroline=True, zerolinecolor=NEUTRAL)
    figure = theme.figure(traces, xaxis=across, **layout)
    # On a phone the rows' labels lie over the plot, where the line at 0 would cross them.
    return narrow.when_narrow(figure, layout={"xaxis": {"zeroline": False}})


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    ranked = table.sort_values("gain", ascending=False, kind="stable", ignore_index=True)
    labels = [
        f"<b>{STEPS[name].label}</b>" if role == "cause" else STEPS[name].label
        for name, role in zip(ranked["node"], ranked["role"], strict=True)
    ]
    whole_error = 100 * table["gain"].iloc[-1]
    gain, margin = 100 * ranked["gain"], 100 * ranked["margin"]
    # A patch that does great harm would squeeze the bars that matter into a line. So it is cut off.
    reach = _FURTHEST * (whole_error + 100 * table["margin"].iloc[-1])
    is_cut = gain < -reach
    notes = [
        theme.note(
            f"← {numerals.points(ranked['gain'][i])}", -reach, i, xanchor="left", font={"size": 12}
        )
        for i in ranked.index[is_cut]
    ]
    gain = gain.clip(lower=-reach)
    margin = margin.clip(upper=reach).where(~is_cut, 0)
    traces = []
    for role, (name, colour) in _ROLES.items():
        rows = ranked[ranked["role"] == role]
        if rows.empty:
            continue
        y = rows.index
        hover = [f"{labels[i]} patched: {numerals.probability(rows['patched'][i])}" for i in y]
        bars = theme.bars(name, gain[y], y, colour, orientation="h", width=0.8, hover=hover)
        bars["error_x"] = theme.whiskers(0, -margin[y], margin[y], NEUTRAL)
        bars["customdata"] = rows[["node", "best_v"]].to_numpy().tolist()  # which a click opens
        traces.append(bars)
    traces.append(theme.rule("The whole error", whole_error, len(table), width=2))
    given = f"given v = {scene.v}" if scene[SCOPE] == "v" else "over all inputs"
    down = theme.rows_axis("Step that is patched", labels, tickfont={"size": 12})
    title = f"Error removed, {given} (pt)"
    # With this hover mode, a click anywhere in a row counts.
    figure = errors_figure(
        traces, gain, margin, title, height=450, yaxis=down, hovermode="y", annotations=notes
    )
    # With their labels above them, so many rows would not fit on a page.
    beside = {"height": 480, "yaxis": {"tickfont": {"size": 11}}}
    return narrow.when_narrow(figure, moves_labels=False, layout=beside)


def _seconds(scene: Scene) -> float:
    """Each step is patched in turn, on fresh samples, several times."""
    e = scene.experiment
    if scene[SCOPE] == "v":
        return RUNS * len(STEPS) * forecasts.trace(e) + forecasts.work(e, samples=500_000)
    sampling = forecasts.work(e, samples=100_000 * len(e.base.inputs.maxima))
    return (RUNS_OVERALL * len(STEPS) * forecasts.estimate(e) + sampling) / ticks.CORES


BLAME = register(
    Chart(
        "blame",
        "Where does the error come in?",
        "Each bar is how much closer to the truth the estimate gets when that step alone is "
        "replaced by its true distribution, with its 95% interval; a patch can make it worse, "
        "since two errors can cancel.",
        page="debugger",
        table=_table,
        figure=_figure,
        uses=Uses(SHOWN, TRACED.without(PATCH), IN_SCOPE),
        seconds=_seconds,
    )
)

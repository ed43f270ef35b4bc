"""Where the estimate lands when each step alone is patched.

To patch a step is to replace its estimated distribution by the true one. In the table, `move` is
how far that takes the estimate toward the truth, and `margin` is half its 95% interval. The last
row is the output, whose move is the whole error.
"""

import numpy as np
import pandas as pd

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
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.uses import SHOWN, TRACED, Uses, only_if
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, TRUTH, Figure, faded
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
_FURTHEST = 1.5  # times the error, that the axis may reach beyond the estimate and the truth
_LEAST_SPAN = 1e-6  # any less would magnify rounding into bars
# The breakdown has these too.
ROLES = {
    "cause": ("The cause", ACCENT),
    "adds": ("Also adds to the error", faded(ACCENT, 0.35)),
    "other": ("Offsets it, or unclear", faded(NEUTRAL, 0.55)),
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
    error = numerals.points_within(output["move"], output["margin"])
    if causes.empty:
        noise = numerals.points(output["margin"], signed=False)
        return f"The estimate is within sampling error ({noise}) of the truth: no step is to blame."
    cause = causes.iloc[0]
    side = "high" if output["estimate"] > output["truth"] else "low"
    start = f"The estimate is {error} too {side}, and"
    if cause["node"] == output["node"]:
        return (
            f"{start} no patch before the last clearly moves it by {ENOUGH:.0%} of that: the "
            "error comes in at the final softmax, or is spread over several steps."
        )
    overshoots = ", which overshoots" if cause["move"] > output["move"] + cause["margin"] else ""
    return (
        f"{start} **{STEPS[cause['node']].label}** is the first step whose patch moves it much "
        "toward the truth: by "
        f"{numerals.points_within(cause['move'], cause['margin'])}{overshoots}."
    )


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    labels = [
        f"<b>{STEPS[name].label}</b>" if role == "cause" else STEPS[name].label
        for name, role in zip(table["node"], table["role"], strict=True)
    ]
    estimate, truth, noise = table[["estimate", "truth", "margin"]].iloc[-1]
    # A patch that goes very far would squeeze the two lines into one. So it is cut off.
    reach = _FURTHEST * (abs(truth - estimate) + noise)
    lands = table["patched"].clip(min(estimate, truth) - reach, max(estimate, truth) + reach)
    is_cut = lands != table["patched"]
    margin = table["margin"].clip(upper=reach).where(~is_cut, 0)
    low, high = (lands - margin).clip(lower=0), (lands + margin).clip(upper=1)
    written = table["patched"].map(numerals.probability)
    notes = [
        theme.note(f"← {written[i]}", lands[i], i, xanchor="left", font={"size": 12})
        if lands[i] < estimate
        else theme.note(f"{written[i]} →", lands[i], i, xanchor="right", font={"size": 12})
        for i in table.index[is_cut]
    ]
    traces = []
    for role, (name, colour) in ROLES.items():
        rows = table[table["role"] == role]
        if rows.empty:
            continue
        y = rows.index
        hover = [f"{labels[i]} patched: {written[i]}" for i in y]
        style = {"base": estimate, "orientation": "h", "width": 0.8, "hover": hover}
        bars = theme.bars(name, lands[y] - estimate, y, colour, **style)
        bars["error_x"] = theme.whiskers(lands[y], low[y], high[y], NEUTRAL)
        bars["customdata"] = rows[["node", "best_v"]].to_numpy().tolist()  # which a click opens
        traces.append(bars)
    for name, x, colour in ("Estimate", estimate, estimate_colour(scene)), ("Truth", truth, TRUTH):
        rule = theme.rule(name, x, len(table), colour, width=2.5)
        traces.append(rule | {"line": rule["line"] | {"dash": "solid" if x is truth else "dash"}})
    ends = np.r_[estimate, low, high]
    pad = max(0.04 * float(np.ptp(ends)), _LEAST_SPAN)
    given = f"given v = {scene.v}" if scene[SCOPE] == "v" else "over all inputs"
    span = [float(ends.min() - pad), float(ends.max() + pad)]
    figure = theme.figure(
        traces,
        450,
        xaxis=theme.axis(f"Soft accuracy {given}", range=span, nticks=6),
        yaxis=theme.rows_axis("Step that is patched", labels, tickfont={"size": 12}),
        hovermode="y",  # so that a click anywhere in a row counts
        annotations=notes,
    )
    # With their labels above them, so many rows would not fit on a page.
    beside = {"height": 480, "yaxis": {"tickfont": {"size": 11}}, "xaxis": {"nticks": 3}}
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
        "Each bar runs from the estimate to where it lands when that step alone is replaced by its "
        "true distribution, with a 95% interval; the cause is the first to cover a third of the "
        "way to the truth.",
        page="debugger",
        table=_table,
        figure=_figure,
        uses=Uses(SHOWN, TRACED.without(PATCH), IN_SCOPE),
        seconds=_seconds,
    )
)

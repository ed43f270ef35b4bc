"""Every node, ranked by how much of the error patching it alone removes.

To patch a node is to replace its estimated distribution by the true one. In the table, `gain` is
the error that this removes and `margin` is half its 95% interval. The last row is the output,
whose gain is the whole error.
"""

import pandas as pd

from maxk_core.analysis.debugging.blame import (
    ENOUGH,
    RUNS,
    RUNS_OVERALL,
    blame_given,
    blame_overall,
)
from maxk_core.analysis.results import Growing
from maxk_core.charts.chart import Chart, idle_without_noise
from maxk_core.charts.debugger.common import errors_figure, idle_overall
from maxk_core.drawing import narrow, numerals, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, Figure, faded
from maxk_core.estimators.note.nodes import NODES
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import METHOD, MODEL

_FURTHEST = 1.5  # times the whole error, that a harmful patch's bar may reach
_ROLES = {
    "cause": ("Earliest to mend it", ACCENT),
    "downstream": ("Downstream of that", faded(ACCENT, 0.3)),
    "other": ("Other steps", faded(NEUTRAL, 0.5)),
}


def _table(scene: Scene) -> pd.DataFrame | Growing:
    s = scene.settings
    if s.scope == "v":
        return blame_given(scene.model, s.bins, s.estimator, scene.v)
    return blame_overall(scene.model, s.bins, s.estimator)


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
        f"{start} **{NODES[cause['node']].label}** is the earliest step whose patch removes much "
        f"of that: {numerals.points_within(cause['gain'], cause['margin'])}."
    )


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    ranked = table.sort_values("gain", ascending=False, kind="stable", ignore_index=True)
    labels = [
        f"<b>{NODES[name].label}</b>" if role == "cause" else NODES[name].label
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
    given = f"given v = {scene.v}" if scene.settings.scope == "v" else "over all inputs"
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
    """Each node is patched in turn, on fresh samples, several times."""
    if scene.settings.scope == "v":
        return RUNS * len(NODES) * scene.trace_seconds + scene.seconds(samples=500_000)
    sampling = scene.seconds(samples=100_000 * len(scene.loaded.inputs.maxima))
    return (RUNS_OVERALL * len(NODES) * scene.estimate_seconds + sampling) / ticks.CORES


BLAME = Chart(
    "blame",
    "Where does the error come in?",
    "Each bar is how much closer to the truth the estimate gets when that step alone is replaced "
    "by its true distribution, with its 95% interval; a patch can make it worse, since two errors "
    "can cancel.",
    table=_table,
    figure=_figure,
    uses=(*MODEL, *(name for name in METHOD if name != "patch"), "scope", "v"),
    seconds=_seconds,
    overrides=lambda scene: {"method": scene.traced_method, "patch": ()},
    idle=lambda scene: (*idle_without_noise(scene), *idle_overall(scene)),
)

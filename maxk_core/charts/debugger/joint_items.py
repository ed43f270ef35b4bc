"""An opened bin whose sources have names, such as tokens. Each gets a row."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.debugger import trail
from maxk_core.charts.steps import bin_mean, bin_name, scale_of, step_title, written
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, Figure, faded
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.sources import Bin, Items
from maxk_core.numerals import rough_percent
from maxk_core.scene.scene import Scene

_MOST_ROWS = 8
_ROOM_FOR_LETTER = 0.055  # of a value beside its dot, as a share of the axis
_NOTICEABLE = 0.01  # of a bin


def table_of(scene: Scene, at: Bin, items: Items) -> pd.DataFrame:
    """A row for each source, the highest first. `x` is its value's place on the `axis`."""
    scale = scale_of(at.step, scene, scene.samples(at.step))
    table = items.table().assign(number=items.numbers, x=scale(items.values), axis=scale.name)
    return table.sort_values("value", ascending=False, kind="stable", ignore_index=True)


def _score_of_max(scene: Scene, at: Bin) -> float | None:
    """What a token's own score has to beat."""
    if at.step != "EQKE_other" or at.last is None:
        return None
    return float(scene.trace.circuits.EQKE[at.last, scene.v])


def _rival(scene: Scene, at: Bin, items: Items) -> int | None:
    """In a high bin of the tokens' scores, the index of the strongest source but a copy of v."""
    rivals = np.flatnonzero((items.shares >= _NOTICEABLE) & (items.numbers != scene.v))
    is_high = 2 * at.number >= scene.experiment.bins - 1
    if _score_of_max(scene, at) is None or not (is_high and len(rivals)):
        return None
    return int(rivals[items.values[rivals].argmax()])


def _rows(table: pd.DataFrame, scene: Scene, at: Bin, items: Items) -> pd.DataFrame:
    """Those that pull the bin the most, or that the trail leads to, and one row for the rest."""
    if len(table) <= _MOST_ROWS + 1:
        return table
    if items.upstream:
        followed = trail.upstream(scene, at)[0]
        pull = table["share"] + [items.upstream[one] == followed for one in table["number"]]
    else:
        pull = (
            table["share"] * (table["value"] - bin_mean(scene, at)).abs() + 1e-12 * table["share"]
        )
    is_named = table.index.isin(pull.nlargest(_MOST_ROWS).index)
    rest = table[~is_named]
    share = rest["share"].sum()
    if items.kind == "answer":
        value = logsumexp(rest["value"])
    elif STEPS[at.step].kind == "log":
        value = logsumexp(rest["value"], b=rest["share"] / share)
    else:
        value = rest["share"] @ rest["value"] / share
    x = float(Scale(table["axis"].iloc[0])(value))
    together = dict(source=f"{len(rest)} others", value=value, share=share, number=-1, x=x)
    return pd.concat([table[is_named], pd.DataFrame([together])], ignore_index=True)


def figure_of(table: pd.DataFrame, scene: Scene, at: Bin, items: Items) -> Figure:
    rows = _rows(table, scene, at, items)
    scale, colour = Scale(table["axis"].iloc[0]), estimate_colour(scene)
    mean, y = float(scale(bin_mean(scene, at))), np.arange(len(rows))
    to_beat = _score_of_max(scene, at)
    held, beaten, *values = written(
        at, bin_mean(scene, at), rows["value"][0] if to_beat is None else to_beat, *rows["value"]
    )
    names = rows["source"].tolist()
    if items.kind == "bin":
        names = [STEPS[one.step].label for one in items.upstream.values()]
    labels = [
        f"{name}: <b>{rough_percent(share).replace('under ', '&lt;')}</b>"
        for name, share in zip(names, rows["share"], strict=True)
    ]
    pulls = theme.segments(np.full(len(rows), mean), rows["x"]), theme.segments(y, y)
    dots = {
        "marker": {"size": theme.as_list(7 + 12 * np.sqrt(rows["share"])), "opacity": 1},
        "customdata": theme.as_list(rows["number"]),
        "mode": "markers+text",
        "text": values,
        "textposition": ["middle right" if x >= mean else "middle left" for x in rows["x"]],
        "textfont": {"size": 12},
        "cliponaxis": False,
        "hover": labels,
    }
    traces = [
        theme.line(None, *pulls, faded(NEUTRAL, 0.6), width=1.5),
        theme.rule(
            f"{bin_name(at.number, scene).capitalize()}: {held}", mean, len(rows), colour, width=2.5
        ),
        theme.markers(None, rows["x"], y, NEUTRAL, **dots),
    ]
    drawn = [mean, *rows["x"]]
    if to_beat is not None:
        if (rival := _rival(scene, at, items)) is not None:
            is_rival = rows["number"] == items.numbers[rival]
            traces[-1]["marker"]["color"] = np.where(is_rival, ACCENT, NEUTRAL).tolist()
        traces.append(
            theme.rule(
                f"The max, {scene.v}, scores {beaten}", to_beat, len(rows), ACCENT, width=2.5
            )
        )
        drawn.append(to_beat)
    room = _ROOM_FOR_LETTER * max(map(len, values)) * np.ptp(drawn)
    ends = np.array([min(drawn) - room, max(drawn) + room])
    title = "Logit" if items.kind == "answer" else step_title(at.step, scene)
    x_axis = scale.axis(title, drawn if scale.linear else ends)
    if scale.linear:
        x_axis.setdefault("autorangeoptions", {"include": theme.as_list(ends)})
    figure = theme.figure(
        traces,
        xaxis=x_axis,
        yaxis=theme.rows_axis("Share of the bin", labels, tickfont={"size": 12}),
        hovermode="y",  # so that a click anywhere in a row counts
        showlegend=True,
    )
    return narrow.when_narrow(figure, moves_labels=False)


def finding(scene: Scene, at: Bin, items: Items) -> str:
    mean = bin_mean(scene, at)
    kind, numbers, values, shares = items.kind, items.numbers, items.values, items.shares
    if kind == "bin":
        [same] = items.upstream.values()
        return f"This is the same bin of “{step_title(same.step, trail.at_bin(scene, same))}”."
    if kind == "answer" or len(numbers) == 1:
        most = f"{kind.capitalize()} {numbers[shares.argmax()]}"
        held = written(at, mean)[0]
        return f"{most} makes up {rough_percent(shares.max())} of the bin, which holds {held}."
    to_beat, top = _score_of_max(scene, at), _rival(scene, at, items)
    if to_beat is not None and top is not None:
        score, beaten, held = written(at, values[top], to_beat, mean)
        beats = " and beats" if values[top] > to_beat else ", to"
        but = "but" if mean < min(to_beat, values[top]) else "and"
        return (
            f"Token {numbers[top]} scores {score}{beats} the maximum's {beaten}, {but} its bin "
            f"holds {held}."
        )
    low, high, held = written(at, values.min(), values.max(), mean)
    return (
        f"The bin averages {len(numbers)} {kind}s into {held}, from {low} ({kind} "
        f"{numbers[values.argmin()]}) to {high} ({kind} {numbers[values.argmax()]})."
    )


def reading(scene: Scene, items: Items) -> str:
    how = "Each row is one of its sources, with a dot at that source's value."
    if items.kind == "token" and scene.trace.prefixes == "cumulative":
        return f"{how} Tokens are mixed in one at a time, so each leaves a little in many bins."
    return how

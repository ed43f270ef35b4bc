"""An opened bin: what was averaged into it.

The bin of a sum or a product is some cells of the grid of all pairs of its inputs' bins. That grid
presumes independence, so it is drawn over the truth, which is a cloud with a point for each sampled
input. The sources of any other bin have names, and each gets a row.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from maxk_core import numerals
from maxk_core.analysis.compare import correlation
from maxk_core.arrays import Floats
from maxk_core.charts import findings
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.debugger import trail
from maxk_core.charts.steps import OF_THE_CHOSEN_STEP, STEP, bin_name, opened_bin, step_title
from maxk_core.charts.uses import TRACE, Uses, only_if
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, MISTAKES, NEUTRAL, TRUTH, Figure, faded
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.sources import Bin, Cells, Items, Operand
from maxk_core.numerals import rough_percent
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, BIN, LAST

_CLOUD_POINTS = 1500
_LEAST_MISTAKES = 50  # that are drawn if the sample has them, however rare they are
_GRID_LINES = 40
_MOST_ROWS = 8
_ROOM_FOR_LETTER = 0.055  # of a value beside its dot, as a share of the axis
_NOTICEABLE = 0.01  # of a bin
_NEARLY_1 = 0.9999


def _scale(step: str, scene: Scene, samples: Floats) -> Scale:
    return Scale.choose(scene[AXIS], samples) if STEPS[step].kind == "probability" else Scale()


def _mean(scene: Scene, at: Bin) -> float:
    return float(scene.trace.one(at.step, last=at.last, logit=at.logit)[at.number])


def _written(at: Bin, *values: float) -> list[str]:
    if STEPS[at.step].kind != "probability":
        spread = np.ptp(values) or 1
        return numerals.distinct(np.round(values, max(2 - math.floor(math.log10(spread)), 1)))
    return [
        f"1−{numerals.probability(1 - p)}" if _NEARLY_1 < p < 1 else numerals.probability(p)
        for p in values
    ]


# Pairs.


def _cells_table(scene: Scene, at: Bin, cells: Cells) -> pd.DataFrame:
    """The cloud's points and then the grid's. The correlation is of all samples, as drawn."""
    true_x, true_y = trail.true_pairs(scene, at, cells)
    x_scale = _scale(cells.x.upstream.step, scene, true_x)
    y_scale = _scale(cells.y.upstream.step, scene, true_y)
    wrong = scene.observed(at.step).wrong
    is_shown = np.arange(len(wrong)) < _CLOUD_POINTS
    is_shown |= wrong & (wrong.cumsum() <= _LEAST_MISTAKES)
    # A very fine grid is thinned evenly, or it would hide the cloud.
    b = len(cells.shares)
    is_kept = np.isin(np.arange(b), np.linspace(0, b - 1, min(b, _GRID_LINES)).round())
    across, up = np.nonzero(np.outer(is_kept, is_kept) | (cells.shares > 0))
    shares = cells.shares[across, up]
    r = correlation(x_scale(true_x), y_scale(true_y))
    in_cloud = np.where(wrong[is_shown], "mistakes", "truth")
    return pd.DataFrame(
        {
            "series": np.r_[in_cloud, np.where(shares > 0, "bin", "grid")],
            "x": x_scale(np.r_[true_x[is_shown], cells.x.means[across]]),
            "x_axis": x_scale.name,
            "y": y_scale(np.r_[true_y[is_shown], cells.y.means[up]]),
            "y_axis": y_scale.name,
            "share": np.r_[np.zeros(len(in_cloud)), shares],
            "correlation": "" if r is None else r,
        }
    )


def _operand_title(operand: Operand, scene: Scene, at: Bin) -> str:
    name = operand.upstream.step
    if operand.copies == 1:
        return step_title(name, scene)
    total = "log Σ exp" if STEPS[at.step].kind == "log" else "Sum"
    return f"{total} of {operand.copies} other {'terms' if name == 'other_term' else 'scores'}"


def _cells_figure(table: pd.DataFrame, scene: Scene, at: Bin, cells: Cells) -> Figure:
    r = table["correlation"].iloc[0]
    r_text = "– (one side is constant)" if r == "" else f"<b>{r:+.2f}</b>"
    colour, size = estimate_colour(scene), 3 if len(cells.shares) > 20 else 5
    looks = {
        "truth": (f"Truth, r = {r_text}", TRUTH, {"size": 4, "opacity": 0.35}),
        "mistakes": ("Mistakes", MISTAKES, {"size": 5, "opacity": 0.7}),
        "grid": ("Other pairs", colour, {"size": size, "opacity": 0.6}),
        "bin": (
            bin_name(at.number, scene).capitalize(),
            colour,
            {"size": size + 5, "line": {"color": "#262730", "width": 1}},
        ),
    }
    traces = []
    for series, (name, shade, marker) in looks.items():
        rows = table[table["series"] == series]
        if len(rows):
            marks = theme.markers(name, rows["x"], rows["y"], shade, marker=marker)
            traces.append(marks | {"hoverinfo": "skip"})
    x_axis = Scale(table["x_axis"].iloc[0]).axis(_operand_title(cells.x, scene, at), table["x"])
    y_axis = Scale(table["y_axis"].iloc[0]).axis(_operand_title(cells.y, scene, at), table["y"])
    y_axis["title"]["text"] = y_axis["title"]["text"].replace(" (", "<br>(")
    return theme.figure(traces, xaxis=x_axis, yaxis=y_axis)


# Sources with names.


def _items_table(scene: Scene, at: Bin, items: Items) -> pd.DataFrame:
    """A row for each source, the highest first. `x` is its value's place on the `axis`."""
    scale = _scale(at.step, scene, scene.samples(at.step))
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
        pull = table["share"] + (table["number"].map(items.upstream.get) == followed)
    else:
        pull = table["share"] * (table["value"] - _mean(scene, at)).abs() + 1e-12 * table["share"]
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


def _items_figure(table: pd.DataFrame, scene: Scene, at: Bin, items: Items) -> Figure:
    rows = _rows(table, scene, at, items)
    scale, colour = Scale(table["axis"].iloc[0]), estimate_colour(scene)
    mean, y = float(scale(_mean(scene, at))), np.arange(len(rows))
    to_beat = _score_of_max(scene, at)
    held, beaten, *values = _written(
        at, _mean(scene, at), rows["value"][0] if to_beat is None else to_beat, *rows["value"]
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


def finding(scene: Scene, at: Bin) -> str:
    """One sentence on what this bin was made of."""
    made_of, mean = trail.sources(scene, at), _mean(scene, at)
    if isinstance(made_of, Cells):
        cells = made_of.values[made_of.shares > 0]
        low, high, held = _written(at, cells.min(), cells.max(), mean)
        if len(cells) == 1:
            return f"The bin is one pair of its inputs' bins, which gives {held}."
        return f"The bin averages {len(cells)} pairs, from {low} to {high}, into {held}."
    kind, numbers, values, shares = made_of.kind, made_of.numbers, made_of.values, made_of.shares
    if kind == "bin":
        [same] = made_of.upstream.values()
        return f"This is the same bin of “{step_title(same.step, trail.at_bin(scene, same))}”."
    if kind == "answer" or len(numbers) == 1:
        most = f"{kind.capitalize()} {numbers[shares.argmax()]}"
        held = _written(at, mean)[0]
        return f"{most} makes up {rough_percent(shares.max())} of the bin, which holds {held}."
    to_beat, top = _score_of_max(scene, at), _rival(scene, at, made_of)
    if to_beat is not None and top is not None:
        score, beaten, held = _written(at, values[top], to_beat, mean)
        beats = " and beats" if values[top] > to_beat else ", to"
        but = "but" if mean < min(to_beat, values[top]) else "and"
        return (
            f"Token {numbers[top]} scores {score}{beats} the maximum's {beaten}, {but} its bin "
            f"holds {held}."
        )
    low, high, held = _written(at, values.min(), values.max(), mean)
    return (
        f"The bin averages {len(numbers)} {kind}s into {held}, from {low} ({kind} "
        f"{numbers[values.argmin()]}) to {high} ({kind} {numbers[values.argmax()]})."
    )


def _table(scene: Scene) -> pd.DataFrame:
    at = opened_bin(scene)
    made_of = trail.sources(scene, at)
    if isinstance(made_of, Cells):
        return _cells_table(scene, at, made_of)
    return _items_table(scene, at, made_of)


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    at = opened_bin(scene)
    made_of = trail.sources(scene, at)
    if isinstance(made_of, Cells):
        return _cells_figure(table, scene, at, made_of)
    return _items_figure(table, scene, at, made_of)


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    how = "Each row is one of its sources, with a dot at that source's value."
    at = opened_bin(scene)
    if "source" in table and table["source"][0].startswith("token"):
        if scene.trace.prefixes == "cumulative":
            how += " Tokens are mixed in one at a time, so each leaves a little in many bins."
    elif "series" in table:
        how = (
            "The grid of pairs presumes independence, which is false if the true cloud leans or "
            "leaves part of the grid empty; r is the correlation."
        )
    return " ".join(filter(None, [finding(scene, at), how, findings.of_redrawing(scene, at.step)]))


def _shows_a_probability(scene: Scene) -> bool:
    """The axes of a pair are its inputs, and a softmax's are scores."""
    step = STEPS[scene[STEP]]
    is_mixture = not step.presumes or (step.per == "last" and scene[LAST] is None)
    drawn = [step] if is_mixture else [STEPS[name] for name in step.inputs[:2]]
    return any(one.kind == "probability" for one in drawn)


JOINT = register(
    Chart(
        "joint",
        "What the bin was made of",
        "These are the values that were averaged into one bin.",
        page="debugger",
        table=_table,
        figure=_figure,
        uses=Uses(TRACE, OF_THE_CHOSEN_STEP, BIN, only_if(_shows_a_probability, AXIS)),
        seconds=lambda scene: forecasts.trace(scene.experiment),
        reading_of_view=_reading,
    )
)

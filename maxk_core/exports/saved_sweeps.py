"""Charts of a sweep that has been run already, over whatever grid it had."""

import html
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.sweeps.grid import KEY
from maxk_core.analysis.sweeps.sweep_rows import read_rows, text_of
from maxk_core.atomic import as_path
from maxk_core.charts.chart import Chart, method_colours, warned
from maxk_core.drawing import theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.theme import TRUTH, Figure
from maxk_core.errors import MaxKError
from maxk_core.exports.captions import among, listed
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import CHOICES

_MOST_SERIES = 12
_SYMBOLS = {"sigma": "σ", "bins": "b"}
_AXES = {"sigma": "Noise σ", "bins": "Bins b"}
_DASHES = "solid", "dash", "dot"
_FILLS = "", "-open", "-open-dot"
_SHAPES = "triangle-down", "star", "cross"
_MEANS = (
    "Each point is a mean over the seeds, and the band is the mean of the truths' 95% intervals."
)


def read_sweep(data: Any) -> pd.DataFrame:
    """From a CSV file's path, a DataFrame or the rows of `sweep`."""
    if isinstance(data, str | os.PathLike):
        rows, what = None, str(data)
    elif isinstance(data, pd.DataFrame | list | tuple | Iterator):
        rows, what = pd.DataFrame(data), "these rows"
    else:
        raise MaxKError(f"data is a sweep's CSV file or its rows, not {data!r:.60}.")
    try:
        text = text_of(as_path(data)) if rows is None else rows.to_csv(index=False)
        table = pd.DataFrame(read_rows(text, exact=False).values())
        if table.empty:
            raise MaxKError("it has no rows")
        if "weights" in table and table["weights"].str.split("-").str[0].nunique() > 1:
            raise MaxKError("its rows are of more than one model")
        if table.drop_duplicates().duplicated(list(KEY)).any():
            raise MaxKError("it has two different rows for one σ, seed, b and method")
    except (MaxKError, OSError) as error:
        reason = getattr(error, "strerror", error)
        raise MaxKError(f"Cannot plot {what}: {reason}.") from error
    return table.drop_duplicates(ignore_index=True)


def _facts(table: pd.DataFrame) -> list[str]:
    def values(column: str) -> list[Any]:
        return list(table[column].unique()) if column in table else []

    seeds, methods = values("seed"), values("method")
    return [
        *(f"model {name}" for name in values("model")),
        f"noise σ = {among(values('sigma'))}",
        f"{'seeds' if seeds[1:] else 'seed ='} {among(seeds)}",
        f"b = {among(values('bins'))}",
        f"{'methods' if methods[1:] else 'method ='} {listed(methods)}",
        *(f"{count:,} samples" for count in values("samples")),
    ]


def _series(table: pd.DataFrame, by: str) -> Iterator[tuple[str, str, int, pd.DataFrame]]:
    """For each method and value of `by`: a name, the method's colour, the value's place, rows."""
    values, groups = sorted(table[by].unique()), table.groupby(["method", by])
    if len(groups) > _MOST_SERIES:
        raise MaxKError(
            f"This would draw {len(groups)} series, and {_MOST_SERIES} are the most that can be "
            f"told apart. Choose one {by} or one method."
        )
    colours = method_colours(table["method"].unique())
    for (method, value), rows in groups:
        name = html.escape(str(method)) + f", {_SYMBOLS[by]} = {value:g}" * (len(values) > 1)
        yield name, colours[str(method)], values.index(value), rows


def _marker(colour: str, place: int) -> dict[str, Any]:
    """The method's own shape, filled or open, and then other shapes, to tell its series apart."""
    shape = (theme.SYMBOLS.get(colour, "circle"), *_SHAPES)[place // len(_FILLS) % 4]
    return {"symbol": shape + _FILLS[place % len(_FILLS)], "line": {"width": 1, "color": colour}}


def _style(colour: str, place: int) -> dict[str, Any]:
    line = {"color": colour, "width": 1.5, "dash": _DASHES[place % len(_DASHES)]}
    return {"mode": "lines+markers", "line": line, "marker": _marker(colour, place)}


def _scatter(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = AccuracyScale.choose(scene.settings.axis, table["truth"], crowd=0.8)
    series = _series(table, "bins")
    dots = [scale.dots(name, rows, hue, marker=_marker(hue, i)) for name, hue, i, rows in series]
    return scale.scatter(table, dots)


def _trend(across: str, by: str, table: pd.DataFrame, scene: Scene) -> Figure:
    numbers = ["estimate", "truth", "low", "high"]
    means = table.groupby(["method", by, across], as_index=False)[numbers].mean()
    scale, traces = AccuracyScale.choose(scene.settings.axis, means["truth"], crowd=0.5), []
    truths = table.drop_duplicates(["sigma", "seed", across])
    several = across == "bins" and table["sigma"].nunique() > 1  # the truth depends on σ, not on b
    for place, (_, rows) in enumerate(truths.groupby("sigma") if several else [(0, truths)]):
        mean, style = rows.groupby(across)[numbers].mean(), _style(TRUTH, place)
        name = "Truth" + f", σ = {rows['sigma'].iloc[0]:g}" * several
        traces.append(scale.band(mean.index, mean))
        traces.append(theme.markers(name, mean.index, scale(mean["truth"]), TRUTH, **style))
    for name, colour, place, rows in _series(means, by):
        style = _style(colour, place)
        traces.append(theme.markers(name, rows[across], scale(rows["estimate"]), colour, **style))
    counts = sorted(table["bins"].unique().tolist())
    log = {"type": "log", "tickvals": counts[:: -(-len(counts) // 8)]} if across == "bins" else {}
    return theme.figure(
        traces, 420, xaxis=theme.axis(_AXES[across], **log), yaxis=scale.spanning(means)
    )


_CHARTS: dict[str, tuple[str, str, Callable[[pd.DataFrame, Scene], Figure]]] = {
    "scatter": (
        "Estimate against truth, over a sweep",
        "Each point is one row, with its truth's 95% interval; those above the line overestimate.",
        _scatter,
    ),
    "sigma": ("Estimate and truth against the noise", _MEANS, partial(_trend, "sigma", "bins")),
    "bins": ("Estimate against the number of bins", _MEANS, partial(_trend, "bins", "sigma")),
}


def sweep_chart(name: str, table: pd.DataFrame, chosen: Mapping[str, object]) -> Chart:
    """A chart of the rows that have the `chosen` values in their `KEY` columns."""
    title, reading, figure = _CHARTS[limits.one_of("The chart of a sweep", name, _CHARTS)]
    for column, value in chosen.items():
        if (rows := table[table[column] == value]).empty:
            there = listed(map(str, table[column].unique()[:20]))
            raise MaxKError(f"No row has {column} = {value}. The sweep has {there}.")
        table = rows
    seeds = table.groupby(["sigma", "bins", "method"])["seed"].agg(frozenset)
    uneven = name != "scatter" and seeds.nunique() > 1
    table = table.reset_index(drop=True)
    table.attrs["facts"] = _facts(table)
    warned(table, ["The sweep is unfinished: its means are over different seeds."] * uneven)
    picks = *chosen, *CHOICES  # which the table's own facts state
    return Chart(
        name, title, reading, lambda _: table, figure, ("axis", *picks), idle=lambda _: picks
    )

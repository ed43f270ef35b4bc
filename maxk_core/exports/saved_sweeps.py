"""Charts of a sweep that has been run already, over whatever grid it had."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.results import Result
from maxk_core.analysis.saved.formats import SWEEP
from maxk_core.analysis.sweeps.grid import KEY
from maxk_core.analysis.truth.intervals import own_error
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth.scatter import scatter_figure, scatter_scale
from maxk_core.charts.truth.series import Series, by_method, split
from maxk_core.charts.truth.trends import lines_figure
from maxk_core.charts.uses import Uses, fixed, only_if
from maxk_core.drawing import theme
from maxk_core.drawing.panels import side_by_side
from maxk_core.drawing.theme import TRUTH, Figure, PlotlyTrace
from maxk_core.errors import MaxKError
from maxk_core.exports.captions import among, listed
from maxk_core.exports.saved import plottable, revisions_apart
from maxk_core.parameters import PARAMETERS
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, CHOICES, INPUTS

_MOST_TICKS = 8
_MOST_SUGGESTED = 20  # values that a refusal lists
_OTHER_COLUMN = {"sigma": "bins", "bins": "sigma"}  # which tells one method's lines apart
_SCATTER = (
    "Each point is one row, with its truth's 95% interval; those above the line overestimate."
)
_ERRORS = {"error": "Net error (pt)", "error_per_v": "Error for each v (pt)"}
_TRUTHS_ERROR = "Truth's own error"
_ONE_DRAW = "Each point is one row of the sweep, and the band is the truth's 95% interval."
_MANY_DRAWS = (
    "Lower is better. Each point is a mean over the seeds of the absolute error, in percentage "
    "points (pt). The sampled truth has an error of its own, up to the top of any blue shade: a "
    "point near or below that is mostly this noise, and not the method's error."
)


def read_sweep(data: Any) -> pd.DataFrame:
    """A sweep's table, from a CSV file's path, a DataFrame or the rows of `sweep`."""
    if isinstance(data, str | os.PathLike):
        return plottable(data, SWEEP, _check)
    if isinstance(data, pd.DataFrame | list | tuple | Iterator):
        return plottable(pd.DataFrame(data), SWEEP, _check)
    raise MaxKError(f"data is a sweep's CSV file or its rows, not {data!r:.60}.")


def _check(table: pd.DataFrame) -> None:
    if table["inputs"].nunique() > 1:
        raise MaxKError("some of its rows are about inputs with repeats, and some are not")
    if "weights" in table and table["weights"].nunique() > 1:
        raise MaxKError("its rows are of more than one model")
    if table.duplicated([*KEY, "revision"]).any():
        raise MaxKError("it has two different rows for one σ, seed, b and method")


def _facts(table: pd.DataFrame) -> list[str]:
    """The caption's phrases about what the sweep holds."""

    def values(column: str) -> list[Any]:
        return list(table[column].unique()) if column in table else []

    seeds = values("seed")
    methods = values("method")
    seeds_label = "seeds" if len(seeds) > 1 else "seed ="
    methods_label = "methods" if len(methods) > 1 else "method ="
    return [
        *(f"model {name}" for name in values("model")),
        f"noise σ = {among(values('sigma'))}",
        f"{seeds_label} {among(seeds)}",
        f"b = {among(values('bins'))}",
        f"{methods_label} {listed(methods)}",
        *(f"{count:,} samples" for count in values("samples")),
    ]


def _scatter(table: pd.DataFrame, scene: Scene) -> Figure:
    return scatter_figure(scatter_scale(table, scene), table, by_method(table, "bins"))


def _axis_of(table: pd.DataFrame, column: str) -> dict[str, Any]:
    if column == "sigma":
        return theme.axis("Noise σ")
    counts = sorted(table["bins"].unique().tolist())
    marked = counts[:: math.ceil(len(counts) / _MOST_TICKS)]
    return theme.axis("Bins b", type="log", tickvals=marked)


def _one_draw(column: str, table: pd.DataFrame, scene: Scene) -> Figure:
    """Estimates and truths against the column "sigma" or "bins"."""
    rows = table.sort_values(column)
    if column == "sigma":  # the truth depends on neither b nor the method
        truths = [Series("Truth", TRUTH, rows.drop_duplicates("sigma"))]
    else:
        sigmas = sorted(rows["sigma"].unique())
        truths = split("Truth", TRUTH, rows.drop_duplicates(["sigma", "bins"]), "sigma", sigmas)
    estimates = by_method(rows, _OTHER_COLUMN[column])
    return lines_figure(scene, truths, estimates, column, _axis_of(table, column))


def _truths_error(column: str, rows: pd.DataFrame, measure: str) -> list[PlotlyTrace]:
    """A shade up to the error that a perfect method would show, which depends on σ alone."""
    own = rows.groupby("sigma")[measure].mean()
    places = rows.drop_duplicates(["sigma", column]).sort_values(column)
    known = places.assign(level=100 * places["sigma"].map(own)).dropna(subset="level")
    if not known["level"].any():  # the truth is exact
        return []
    if column == "sigma":
        shades = [Series(_TRUTHS_ERROR, TRUTH, known)]
    else:
        shades = split(_TRUTHS_ERROR, TRUTH, known, "sigma", sorted(rows["sigma"].unique()))
    fill = {"fill": "tozeroy", "fillcolor": theme.faded(TRUTH, 0.12)}
    return [series.line(column, series.rows["level"], 1, size=4, **fill) for series in shades]


def _many_draws(column: str, table: pd.DataFrame, scene: Scene) -> Figure:
    """Absolute errors against that column: in a mean of estimates, errors would cancel."""
    overall = table["truth_error"].fillna(pd.Series(own_error(table["stderr"]), table.index))
    rows = table.assign(error=(table["estimate"] - table["truth"]).abs(), truth_error=overall)
    measures = [name for name in _ERRORS if rows[name].notna().all()]
    means = rows.groupby(["method", "bins", "sigma"], as_index=False)[measures].mean()
    panels = []
    for measure in measures:
        traces = _truths_error(column, rows, f"truth_{measure}")
        traces += [
            series.line(column, 100 * series.rows[measure])
            for series in by_method(means, _OTHER_COLUMN[column])
        ]
        up = theme.axis(_ERRORS[measure], rangemode="tozero")
        panels.append(theme.figure(traces, 380, xaxis=_axis_of(table, column), yaxis=up))
    return side_by_side(panels, 380) if len(panels) > 1 else panels[0]


def _lacks_own_error(table: pd.DataFrame) -> bool:
    is_drawn = table["error_per_v"].notna().all() and table["stderr"].any()
    return bool(is_drawn and table["truth_error_per_v"].isna().all())


def _parts(name: str, table: pd.DataFrame) -> tuple[str, str, Callable[..., Figure]]:
    """The chart's title, reading and figure."""
    if name == "scatter":
        return "Estimate against truth, over a sweep", _SCATTER, _scatter
    against = "the noise" if name == "sigma" else "the number of bins"
    if table["seed"].nunique() == 1:
        return f"Estimate and truth against {against}", _ONE_DRAW, partial(_one_draw, name)
    return f"Error against {against}", _MANY_DRAWS, partial(_many_draws, name)


def sweep_chart(name: str, table: pd.DataFrame, chosen: Mapping[str, object]) -> Chart:
    """A chart of the rows that have the `chosen` values in their `KEY` columns."""
    limits.one_of("The chart of a sweep", name, ("scatter", *_OTHER_COLUMN))
    for column, value in chosen.items():
        rows = table[table[column] == value]
        if rows.empty:
            available = listed(map(str, table[column].unique()[:_MOST_SUGGESTED]))
            raise MaxKError(f"No row has {column} = {value}. The sweep has {available}.")
        table = rows
    table = revisions_apart(table)
    title, reading, figure = _parts(name, table)
    warnings = []
    seed_sets = table.groupby(["sigma", "bins", "method"])["seed"].agg(frozenset)
    if name != "scatter" and seed_sets.nunique() > 1:
        warnings.append("These means are over different seeds, so they may not be comparable.")
    if reading == _MANY_DRAWS and _lacks_own_error(table):
        warnings.append(
            "These rows do not record the truth's own error for each v, so it has no shade."
        )
    result = Result(table.reset_index(drop=True), warnings)
    # The settings that pick rows go unstated, since the table's own facts state them.
    picking = only_if(lambda scene: False, *(PARAMETERS[column] for column in chosen), *CHOICES)
    return Chart(
        name,
        title,
        reading,
        table=lambda _: result,
        figure=figure,
        page="truth",
        uses=Uses(AXIS, fixed(INPUTS, table["inputs"].iloc[0]), picking),
        facts=tuple(_facts(table)),
    )

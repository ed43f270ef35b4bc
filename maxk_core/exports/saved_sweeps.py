"""Charts of a sweep that has been run already, over whatever grid it had."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.results import Result
from maxk_core.analysis.sweeps.grid import KEY
from maxk_core.analysis.sweeps.sweep_rows import HASH_LETTERS, read_rows, text_of
from maxk_core.atomic import as_path
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth.scatter import scatter_figure, scatter_scale
from maxk_core.charts.truth.series import Series, by_method, split
from maxk_core.charts.truth.trends import lines_figure
from maxk_core.drawing import theme
from maxk_core.drawing.theme import TRUTH, Figure
from maxk_core.errors import MaxKError
from maxk_core.exports.captions import among, listed
from maxk_core.model.inputs import Distinct, Repeats
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import CHOICES

_MOST_TICKS = 8
_MOST_SUGGESTED = 20  # values that a refusal lists
_NUMBERS = ["estimate", "truth", "low", "high"]
_MEANS_READING = (
    "Each point is a mean over the seeds, and the band is the mean of the truths' 95% intervals."
)


def read_sweep(data: Any) -> pd.DataFrame:
    """A sweep's table, from a CSV file's path, a DataFrame or the rows of `sweep`."""
    if isinstance(data, str | os.PathLike):
        rows = None
        source = str(data)
    elif isinstance(data, pd.DataFrame | list | tuple | Iterator):
        rows = pd.DataFrame(data)
        source = "these rows"
    else:
        raise MaxKError(f"data is a sweep's CSV file or its rows, not {data!r:.60}.")
    try:
        text = text_of(as_path(data)) if rows is None else rows.to_csv(index=False)
        table = pd.DataFrame(read_rows(text).values()).drop_duplicates(ignore_index=True)
        _check_plottable(table)
    except (MaxKError, OSError) as error:
        reason = getattr(error, "strerror", error)
        raise MaxKError(f"Cannot plot {source}: {reason}.") from error
    return table


def _input_kind(row: Mapping[Any, Any]) -> str:
    """A file's row tells it in its hash, and a row of `sweep` in a column of its own."""
    in_hash = str(row.get("weights")).startswith(HASH_LETTERS[Repeats.name])
    in_name = str(row.get("model")).endswith(f"; {Repeats.phrase}")  # should the hash be deleted
    is_marked = in_hash or in_name
    return Repeats.name if is_marked or row.get("inputs") == Repeats.name else Distinct.name


def _check_plottable(table: pd.DataFrame) -> None:
    if table.empty:
        raise MaxKError("it has no rows")
    if len({_input_kind(row) for row in table.to_dict("records")}) > 1:
        raise MaxKError("some of its rows are about inputs with repeats, and some are not")
    if "weights" in table:
        fingerprints = table["weights"].str.split("-").str[0]
        if fingerprints.nunique() > 1:
            raise MaxKError("its rows are of more than one model")
    if table.duplicated(list(KEY)).any():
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


def _means(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The means over the seeds, for each combination of these columns."""
    return table.groupby(list(columns), as_index=False)[_NUMBERS].mean()


def _against_sigma(table: pd.DataFrame, scene: Scene) -> Figure:
    draws = table.drop_duplicates(["sigma", "seed"])  # the truth depends on neither b nor method
    truths = [Series("Truth", TRUTH, _means(draws, "sigma"))]
    estimates = by_method(_means(table, "method", "bins", "sigma"), "bins")
    return lines_figure(scene, truths, estimates, "sigma", theme.axis("Noise σ"))


def _against_bins(table: pd.DataFrame, scene: Scene) -> Figure:
    draws = table.drop_duplicates(["sigma", "seed", "bins"])
    sigmas = sorted(table["sigma"].unique())
    truths = split("Truth", TRUTH, _means(draws, "sigma", "bins"), "sigma", sigmas)
    estimates = by_method(_means(table, "method", "sigma", "bins"), "sigma")
    counts = sorted(table["bins"].unique().tolist())
    marked = counts[:: math.ceil(len(counts) / _MOST_TICKS)]
    xaxis = theme.axis("Bins b", type="log", tickvals=marked)
    return lines_figure(scene, truths, estimates, "bins", xaxis)


# Each chart's title, reading and figure, by its name.
_CHARTS: dict[str, tuple[str, str, Callable[[pd.DataFrame, Scene], Figure]]] = {
    "scatter": (
        "Estimate against truth, over a sweep",
        "Each point is one row, with its truth's 95% interval; those above the line overestimate.",
        _scatter,
    ),
    "sigma": ("Estimate and truth against the noise", _MEANS_READING, _against_sigma),
    "bins": ("Estimate against the number of bins", _MEANS_READING, _against_bins),
}


def sweep_chart(name: str, table: pd.DataFrame, chosen: Mapping[str, object]) -> Chart:
    """A chart of the rows that have the `chosen` values in their `KEY` columns."""
    title, reading, figure = _CHARTS[limits.one_of("The chart of a sweep", name, _CHARTS)]
    for column, value in chosen.items():
        rows = table[table[column] == value]
        if rows.empty:
            available = listed(map(str, table[column].unique()[:_MOST_SUGGESTED]))
            raise MaxKError(f"No row has {column} = {value}. The sweep has {available}.")
        table = rows
    warnings = []
    seed_sets = table.groupby(["sigma", "bins", "method"])["seed"].agg(frozenset)
    if name != "scatter" and seed_sets.nunique() > 1:
        warnings.append("The sweep is unfinished: its means are over different seeds.")
    result = Result(table.reset_index(drop=True), warnings)
    # The settings that pick rows count as idle, since the table's own facts state them.
    picking = (*chosen, *CHOICES)
    return Chart(
        name,
        title,
        reading,
        table=lambda _: result,
        figure=figure,
        uses=("axis", *picking),
        overrides=lambda _: {"inputs": _input_kind(table.iloc[0].to_dict())},
        idle=lambda _: picking,
        facts=tuple(_facts(table)),
    )

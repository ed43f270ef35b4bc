"""An estimated distribution over the true one, as the table that histogram.py draws.

The estimate is b bin means with their masses, or else a prediction of weighted points. The truth
is a set of samples. A stem is a mass at one value, which is drawn as an upright line.

A part is the table's rows for one series. The series are:

- "truth": bars, stems if it has few values, or a CDF.
- "mistakes" or "mistakes cdf": the part of those that is inputs which the model gets wrong.
- "loss": the stretch in which most of the loss lies. Its mass is its share of the loss.
- "bar", "stem" and "mean": the bins in a histogram, as bars whose area is their mass, as stems and
  as markers.
- "estimate" and "binned truth": step CDFs of the bins, and of the truth cut into as many bins.
- "predicted", "stem" or "predicted cdf": a prediction that has no bins.
"""

from typing import Any, NamedTuple, TypeGuard

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import bin_samples, equal_masses
from maxk_core.analysis.debugging.loss import Stretch
from maxk_core.arrays import Bools, Floats, Ints
from maxk_core.drawing.scales import Scale
from maxk_core.numerals import ROUNDING

TRUTH_BARS = 51
MOST_VALUES = 130  # a discrete truth with more values than this is drawn as bars
_PREDICTION_QUANTILES = 20_000  # this many equally likely points stand for a weighted prediction
_CDF_POINTS = 201
_COINCIDE = 0.003  # values closer than this share of the axis are drawn as one stem
_FINE_BINS = 10  # more bins than this lie close anyway, so they must be closer still to coincide
_NOISE_BESIDE_CONSTANT = 1e-12  # an estimate this near to a constant truth is that constant
_FLOAT_NOISE = 1e-14  # as a share of the largest sample
_RECURRING_SHARE = 0.6  # samples are discrete if more than this share of their values recur
_OFF_GRID = 0.01  # the share of a step by which a gap on an even grid may miss a whole number

Part = dict[str, Any]


class Look(NamedTuple):
    """How a distribution is drawn."""

    axis: str = "auto"
    style: str = "histogram"


class _Runs(NamedTuple):
    """Sorted points, gathered into runs of nearly equal ones."""

    values: Floats  # each run's mean
    counts: Ints
    masses: Floats


class Weighted(NamedTuple):
    points: Floats
    weights: Floats

    @classmethod
    def equally(cls, points: Floats) -> "Weighted":
        return cls(points, equal_masses(len(points)))


class Sampled(NamedTuple):
    """The truth. If its samples are of a model's inputs, `wrong` says which are mistakes."""

    values: Floats
    wrong: Bools | None = None
    stretch: Stretch | None = None


def distribution_table(
    bins: Weighted, sampled: Sampled, look: Look, kind: str = "number"
) -> pd.DataFrame:
    """Columns series, x, width, y and mass, in the units of the column `axis`.

    A histogram's y is a density. If the truth is discrete, it has no width and y is a probability.
    """
    scale, centres, truth = _placed(bins.points, sampled, look, kind)
    estimate = Weighted(centres, bins.weights)
    if look.style != "cdf":
        is_bounded = kind == "probability" and scale.linear
        bounds = (0, 1) if is_bounded else (-np.inf, np.inf)
        return _table(scale, _histogram(estimate, truth, bounds), sampled.stretch)
    binned = scale(bin_samples(sampled.values, bins.weights, kind)).clip(*truth.values[[0, -1]])
    steps = [_steps("binned truth", Weighted(binned, bins.weights)), _steps("estimate", estimate)]
    return _table(scale, [*_true_cdfs(truth), *steps], sampled.stretch)


def prediction_table(prediction: Weighted, sampled: Sampled, look: Look, kind: str) -> pd.DataFrame:
    """The table for a prediction that has no bins, and so is drawn just as the truth is."""
    shares = (np.arange(_PREDICTION_QUANTILES) + 0.5) / _PREDICTION_QUANTILES
    points, weights = prediction
    quantiles = np.quantile(points, shares, weights=weights, method="inverted_cdf")
    scale, predicted, truth = _placed(quantiles, sampled, look, kind)
    low, high = min(predicted[0], truth.values[0]), max(predicted[-1], truth.values[-1])
    if look.style == "cdf":
        parts = [*_true_cdfs(truth), _cdf("predicted cdf", predicted)]
    elif not _is_few(_discrete_values(truth.values)):
        edges = np.linspace(low, high, TRUTH_BARS + 1)
        parts = [_bars(series, part, edges) for series, part in _true_parts(truth).items()]
        parts.append(_bars("predicted", Weighted.equally(predicted), edges))
    else:
        if not _is_few(_discrete_values(predicted)):
            predicted = bin_samples(predicted, equal_masses(TRUTH_BARS))
        stems = _true_parts(truth) | {"stem": Weighted.equally(predicted)}
        parts = [_stems(series, part, _COINCIDE * (high - low)) for series, part in stems.items()]
    return _table(scale, parts, sampled.stretch)


def _placed(
    estimated: Floats, sampled: Sampled, look: Look, kind: str
) -> tuple[Scale, Floats, Sampled]:
    """The axis's scale, and the rising positions on it of the estimate and of the truth.

    If the positions differ only by rounding, they all become one number.
    """
    scale = Scale.choose(look.axis, sampled.values) if kind == "probability" else Scale()
    order = np.argsort(sampled.values)
    estimate, truth = scale(estimated), scale(sampled.values[order])
    both = np.r_[estimate, truth]
    matches_constant_truth = np.ptp(truth) == 0 and np.ptp(both) < _NOISE_BESIDE_CONSTANT
    if scale.is_constant(both) or matches_constant_truth:
        constant = np.median(truth)
        estimate, truth = np.full(len(estimate), constant), np.full(len(truth), constant)
    return scale, estimate, Sampled(truth, None if sampled.wrong is None else sampled.wrong[order])


def _true_parts(truth: Sampled) -> dict[str, Weighted]:
    """By series: all the samples, and the same with weight only on the mistakes."""
    whole = Weighted.equally(truth.values)
    if truth.wrong is None or not truth.wrong.any():
        return {"truth": whole}
    return {"truth": whole, "mistakes": Weighted(whole.points, whole.weights * truth.wrong)}


def _table(scale: Scale, parts: list[Part], stretch: Stretch | None) -> pd.DataFrame:
    if stretch:
        ends = scale([stretch.low, stretch.high])
        parts = [*parts, _part("loss", ends.mean(keepdims=True), 0.0, np.ptp(ends), stretch.loss)]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame({**columns, "axis": scale.name})


def _part(series: str, x: Floats, y: Any, width: Any = 0.0, mass: Any = 0.0) -> Part:
    numbers = np.broadcast_arrays(x, width, y, mass)
    names = "x", "width", "y", "mass"
    return {"series": np.full(len(x), series), **dict(zip(names, numbers, strict=True))}


def _runs(points: Weighted, within: float) -> _Runs:
    """Each run of neighbours that lie `within` this of each other."""
    ordered = points.points
    starts_run = np.diff(ordered, prepend=-np.inf) > within
    run = np.cumsum(starts_run) - 1
    counts = np.bincount(run)
    # Summing offsets from the first value keeps a large constant exact.
    mean_offsets = np.bincount(run, weights=ordered - ordered[0]) / counts
    return _Runs(ordered[0] + mean_offsets, counts, np.bincount(run, points.weights).astype(float))


def _discrete_values(samples: Floats) -> _Runs | None:
    """The values of sorted samples if they are discrete, which shows in that most values recur."""
    noise = ROUNDING * np.ptp(samples) + _FLOAT_NOISE * np.abs(samples).max()
    runs = _runs(Weighted.equally(samples), noise)
    if len(runs.values) == 1 or (runs.counts > 1).mean() > _RECURRING_SHARE:
        return runs
    return None


def _is_few(discrete: _Runs | None) -> TypeGuard[_Runs]:
    return discrete is not None and len(discrete.values) <= MOST_VALUES


def _grid_step(values: Floats) -> float | None:
    """The step of the even grid that these values lie on, as the sums of dice do, if any."""
    gaps = np.diff(values)
    if len(gaps) < 2:
        return None
    steps = gaps / gaps.min()
    mostly_one_step = np.median(steps) < 1.5
    all_whole_steps = np.abs(steps - steps.round()).max() < _OFF_GRID
    return float(gaps.min()) if mostly_one_step and all_whole_steps else None


def _steps(series: str, bins: Weighted) -> Part:
    return _part(series, bins.points, bins.weights.cumsum(), mass=bins.weights)


def _true_cdfs(truth: Sampled) -> list[Part]:
    """That of the mistakes rises to their share of all inputs."""
    parts = [_cdf("truth", truth.values)]
    if truth.wrong is not None and truth.wrong.any():
        mistakes = _cdf("mistakes cdf", truth.values[truth.wrong])
        x, y = np.r_[mistakes["x"], truth.values[-1]], np.r_[mistakes["y"], 1]
        parts.append(_part("mistakes cdf", x, y * truth.wrong.mean()))
    return parts


def _cdf(series: str, samples: Floats) -> Part:
    discrete = _discrete_values(samples)
    if not _is_few(discrete):
        shares = np.linspace(0, 1, _CDF_POINTS)
        return _part(series, np.quantile(samples, shares), shares)
    # Each value has two points: the foot and the top of its jump.
    levels = np.r_[0, discrete.counts.cumsum()] / len(samples)
    return _part(series, discrete.values.repeat(2), levels.repeat(2)[1:-1])


def _stems(series: str, points: Weighted, within: float) -> Part:
    values, _, masses = _runs(points, within)
    return _part(series, values[masses > 0], masses[masses > 0], mass=masses[masses > 0])


def _bars(series: str, points: Weighted, edges: Floats) -> Part:
    bar = np.searchsorted(edges[1:-1], points.points, side="right")
    mass = np.bincount(bar, points.weights, len(edges) - 1)
    width = edges[1] - edges[0]
    return _part(series, edges[:-1] + width / 2, mass / width, width=width, mass=mass)


def _histogram(bins: Weighted, truth: Sampled, bounds: tuple[float, float]) -> list[Part]:
    low, high = min(bins.points[0], truth.values[0]), max(bins.points[-1], truth.values[-1])
    within = _COINCIDE * (high - low)
    discrete = _discrete_values(truth.values)
    if _is_few(discrete):
        true = [_stems(series, part, within) for series, part in _true_parts(truth).items()]
        # Bars can share a stem's scale only as probability for each step of an even grid.
        step = _grid_step(true[0]["x"])
        if step is not None and len(true[0]["x"]) > len(bins.points):
            estimate = _bars_and_stems(bins, within, bounds, x_unit=step, truth_width=step)
        else:
            estimate = [_stems("stem", bins, within)]
    else:
        edges = _edges(low, high, discrete)
        true = [_bars(series, part, edges) for series, part in _true_parts(truth).items()]
        estimate = _bars_and_stems(bins, within, bounds, x_unit=1, truth_width=edges[1] - edges[0])
    return [*true, *estimate, _part("mean", bins.points, 0.0, mass=bins.weights)]


def _edges(low: float, high: float, discrete: _Runs | None) -> Floats:
    """The truth's bar edges. Each bar takes as many points of a grid, or peaks would be false."""
    step = None if discrete is None else _grid_step(discrete.values)
    if discrete is None or step is None:
        return np.linspace(low, high, TRUTH_BARS + 1)
    start = discrete.values[0] - step / 2
    end = discrete.values[-1] + step / 2
    points_per_bar = np.ceil((end - start) / step / TRUTH_BARS)
    width = step * points_per_bar
    bar_count = np.ceil((discrete.values[-1] - start) / width)
    return start + width * np.arange(bar_count + 1)


def _edges_around(centres: Floats) -> Floats:
    """Edges midway between the centres. An outer bar reaches as far outward as it does inward."""
    if len(centres) == 1:
        return centres.repeat(2)
    midpoints = (centres[:-1] + centres[1:]) / 2
    return np.r_[2 * centres[0] - midpoints[0], midpoints, 2 * centres[-1] - midpoints[-1]]


def _bars_and_stems(
    bins: Weighted, within: float, bounds: tuple[float, float], *, x_unit: float, truth_width: float
) -> list[Part]:
    """The bins as bars inside `bounds`. A run of coinciding means becomes a stem.

    A height is the probability per `x_unit`. A stem is as tall as the truth would be drawn if it
    had the same mass in one of its bars or steps, which are `truth_width` wide.
    """
    b = len(bins.points)
    centres, counts, masses = _runs(bins, within * min(1, _FINE_BINS / b))
    is_stem = (counts > 1) | (b == 1)
    edges = np.clip(_edges_around(centres), *bounds)
    widths = np.diff(edges)[~is_stem]
    middles = ((edges[:-1] + edges[1:]) / 2)[~is_stem]
    of_bars, of_stems = masses[~is_stem], masses[is_stem]
    return [
        _part("bar", middles, x_unit * of_bars / widths, width=widths, mass=of_bars),
        _part("stem", centres[is_stem], x_unit * of_stems / truth_width, mass=of_stems),
    ]

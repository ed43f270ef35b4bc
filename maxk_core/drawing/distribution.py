"""An estimated distribution over the true one, as the table that histogram.py draws.

The estimate is b bin means, each of mass 1/b, or else a prediction of weighted points. The truth
is a set of samples. A stem is a mass at one value, which is drawn as an upright line.

A part is the table's rows for one series. The series are:

- "truth": bars, stems if it has few values, or a CDF.
- "bar", "stem" and "mean": the bins in a histogram, as equal-area bars, stems and markers.
- "estimate" and "binned truth": step CDFs of the bins, and of the truth cut into as many bins.
- "predicted", "stem" or "predicted cdf": a prediction that has no bins.
"""

from typing import Any, NamedTuple, TypeGuard

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import bin_samples
from maxk_core.arrays import Floats, Ints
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
    """Sorted samples, gathered into runs of nearly equal ones: each run's mean and length."""

    values: Floats
    counts: Ints


class Weighted(NamedTuple):
    points: Floats
    weights: Floats


def distribution_table(
    means: Floats, samples: Floats, look: Look, kind: str = "number"
) -> pd.DataFrame:
    """Columns series, x, width, y and mass, in the units of the column `axis`.

    A histogram's y is a density. If the truth is discrete, it has no width and y is a probability.
    """
    scale, centres, truth = _placed(means, samples, look, kind)
    if look.style != "cdf":
        is_bounded = kind == "probability" and scale.linear
        bounds = (0, 1) if is_bounded else (-np.inf, np.inf)
        return _table(scale, _histogram(centres, truth, bounds))
    binned = scale(bin_samples(samples, len(means), kind)).clip(truth[0], truth[-1])
    parts = [_cdf("truth", truth), _steps("binned truth", binned), _steps("estimate", centres)]
    return _table(scale, parts)


def prediction_table(prediction: Weighted, samples: Floats, look: Look, kind: str) -> pd.DataFrame:
    """The table for a prediction that has no bins, and so is drawn just as the truth is."""
    shares = (np.arange(_PREDICTION_QUANTILES) + 0.5) / _PREDICTION_QUANTILES
    points, weights = prediction
    quantiles = np.quantile(points, shares, weights=weights, method="inverted_cdf")
    scale, predicted, truth = _placed(quantiles, samples, look, kind)
    if look.style == "cdf":
        return _table(scale, [_cdf("truth", truth), _cdf("predicted cdf", predicted)])
    low, high = min(predicted[0], truth[0]), max(predicted[-1], truth[-1])
    if not _is_few(_discrete_values(truth)):
        edges = np.linspace(low, high, TRUTH_BARS + 1)
        return _table(scale, [_bars("truth", truth, edges), _bars("predicted", predicted, edges)])
    if not _is_few(_discrete_values(predicted)):
        predicted = bin_samples(predicted, TRUTH_BARS)
    within = _COINCIDE * (high - low)
    return _table(scale, [_stems("truth", truth, within), _stems("stem", predicted, within)])


def _placed(
    estimated: Floats, samples: Floats, look: Look, kind: str
) -> tuple[Scale, Floats, Floats]:
    """The axis's scale, and the rising positions on it of the estimate and of the truth.

    If the positions differ only by rounding, they all become one number.
    """
    scale = Scale.choose(look.axis, samples) if kind == "probability" else Scale()
    estimate = scale(estimated)
    truth = np.sort(scale(samples))
    both = np.r_[estimate, truth]
    matches_constant_truth = np.ptp(truth) == 0 and np.ptp(both) < _NOISE_BESIDE_CONSTANT
    if scale.is_constant(both) or matches_constant_truth:
        constant = np.median(truth)
        return scale, np.full(len(estimate), constant), np.full(len(truth), constant)
    return scale, estimate, truth


def _table(scale: Scale, parts: list[Part]) -> pd.DataFrame:
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame({**columns, "axis": scale.name})


def _part(series: str, x: Floats, y: Any, width: Any = 0.0, mass: Any = 0.0) -> Part:
    numbers = np.broadcast_arrays(x, width, y, mass)
    names = "x", "width", "y", "mass"
    return {"series": np.full(len(x), series), **dict(zip(names, numbers, strict=True))}


def _runs(ordered: Floats, within: float) -> _Runs:
    """The mean and the length of each run of neighbours that lie `within` this of each other."""
    starts_run = np.diff(ordered, prepend=-np.inf) > within
    run = np.cumsum(starts_run) - 1
    counts = np.bincount(run)
    # Summing offsets from the first value keeps a large constant exact.
    mean_offsets = np.bincount(run, weights=ordered - ordered[0]) / counts
    return _Runs(ordered[0] + mean_offsets, counts)


def _discrete_values(samples: Floats) -> _Runs | None:
    """The values of sorted samples if they are discrete, which shows in that most values recur."""
    noise = ROUNDING * np.ptp(samples) + _FLOAT_NOISE * np.abs(samples).max()
    runs = _runs(samples, noise)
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


def _steps(series: str, means: Floats) -> Part:
    b = len(means)
    return _part(series, means, np.arange(1, b + 1) / b, mass=1 / b)


def _cdf(series: str, samples: Floats) -> Part:
    discrete = _discrete_values(samples)
    if not _is_few(discrete):
        shares = np.linspace(0, 1, _CDF_POINTS)
        return _part(series, np.quantile(samples, shares), shares)
    # Each value has two points: the foot and the top of its jump.
    levels = np.r_[0, discrete.counts.cumsum()] / len(samples)
    return _part(series, discrete.values.repeat(2), levels.repeat(2)[1:-1])


def _stems(series: str, ordered: Floats, within: float) -> Part:
    values, counts = _runs(ordered, within)
    mass = counts / len(ordered)
    return _part(series, values, mass, mass=mass)


def _bars(series: str, samples: Floats, edges: Floats) -> Part:
    counts, _ = np.histogram(samples, edges)
    mass = counts / len(samples)
    width = edges[1] - edges[0]
    return _part(series, edges[:-1] + width / 2, mass / width, width=width, mass=mass)


def _histogram(means: Floats, samples: Floats, bounds: tuple[float, float]) -> list[Part]:
    b = len(means)
    low, high = min(means[0], samples[0]), max(means[-1], samples[-1])
    within = _COINCIDE * (high - low)
    discrete = _discrete_values(samples)
    if _is_few(discrete):
        truth = _stems("truth", samples, within)
        # Bars can share a stem's scale only as probability for each step of an even grid.
        step = _grid_step(truth["x"])
        if step is not None and len(truth["x"]) > b:
            estimate = _bars_and_stems(means, within, bounds, x_unit=step, truth_width=step)
        else:
            estimate = [_stems("stem", means, within)]
    else:
        truth = _bars("truth", samples, _edges(low, high, discrete))
        estimate = _bars_and_stems(means, within, bounds, x_unit=1, truth_width=truth["width"][0])
    return [truth, *estimate, _part("mean", means, 0.0, mass=1 / b)]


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
    means: Floats, within: float, bounds: tuple[float, float], *, x_unit: float, truth_width: float
) -> list[Part]:
    """The bins as equal-area bars inside `bounds`. A run of coinciding means becomes a stem.

    A height is the probability per `x_unit`. A stem is as tall as the truth would be drawn if it
    had the same mass in one of its bars or steps, which are `truth_width` wide.
    """
    b = len(means)
    centres, counts = _runs(means, within * min(1, _FINE_BINS / b))
    is_stem = (counts > 1) | (b == 1)
    edges = np.clip(_edges_around(centres), *bounds)
    widths = np.diff(edges)[~is_stem]
    middles = ((edges[:-1] + edges[1:]) / 2)[~is_stem]
    stem_heights = x_unit * counts[is_stem] / (b * truth_width)
    return [
        _part("bar", middles, x_unit / (b * widths), width=widths, mass=1 / b),
        _part("stem", centres[is_stem], stem_heights, mass=counts[is_stem] / b),
    ]

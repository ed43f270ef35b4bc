"""b bin means over true samples, as the table of a histogram or of a step CDF."""

from typing import Any, NamedTuple, Protocol, TypeGuard

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import bin_samples
from maxk_core.arrays import Floats, Ints
from maxk_core.drawing.numerals import ROUNDING
from maxk_core.drawing.scales import Scale

TRUTH_BARS = 51
MOST_VALUES = 130  # of a discrete truth, that a chart has room to draw one by one
_QUANTILES = 20_000  # that stand for a weighted prediction
_COINCIDE = 0.003  # values closer than this share of the axis are drawn as one stem

Part = dict[str, Any]


class Look(Protocol):
    """The settings that say how a distribution is drawn."""

    @property
    def axis(self) -> str: ...

    @property
    def style(self) -> str: ...


class _Runs(NamedTuple):
    values: Floats
    counts: Ints


class Weighted(NamedTuple):
    points: Floats
    weights: Floats


def distribution_table(
    means: Floats, samples: Floats, settings: Look, kind: str = "number"
) -> pd.DataFrame:
    """Columns series, x, width, y and mass, in the units of the column `axis`.

    A histogram's y is a density. If the truth is discrete, it has no width and y is a probability.
    """
    scale, centres, drawn = _placed(means, samples, settings, kind)
    if settings.style != "cdf":
        bounded = kind == "probability" and scale.linear
        return _table(scale, _histogram(centres, drawn, (0, 1) if bounded else (-np.inf, np.inf)))
    binned = scale(bin_samples(samples, len(means), kind)).clip(drawn[0], drawn[-1])
    steps = _steps("binned truth", binned), _steps("estimate", centres)
    return _table(scale, [_cdf("truth", drawn), *steps])


def prediction_table(found: Weighted, samples: Floats, settings: Look, kind: str) -> pd.DataFrame:
    """The same for a prediction that has no bins, and so is drawn just as the truth is."""
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    even = np.quantile(found.points, shares, weights=found.weights, method="inverted_cdf")
    scale, predicted, drawn = _placed(even, samples, settings, kind)
    if settings.style == "cdf":
        return _table(scale, [_cdf("truth", drawn), _cdf("predicted cdf", predicted)])
    low, high = min(predicted[0], drawn[0]), max(predicted[-1], drawn[-1])
    if not _is_few(_repeated(drawn)):
        edges = np.linspace(low, high, TRUTH_BARS + 1)
        return _table(scale, [_bars("truth", drawn, edges), _bars("predicted", predicted, edges)])
    if not _is_few(_repeated(predicted)):
        predicted = bin_samples(predicted, TRUTH_BARS)
    close = _COINCIDE * (high - low)
    return _table(scale, [_stems("truth", drawn, close), _stems("stem", predicted, close)])


def _placed(ours: Floats, samples: Floats, look: Look, kind: str) -> tuple[Scale, Floats, Floats]:
    """Both sides in order on their axis, as one number if they differ only by rounding."""
    scale = Scale.choose(look.axis, samples) if kind == "probability" else Scale()
    ours, truth = scale(ours), np.sort(scale(samples))
    both = np.r_[ours, truth]
    if scale.is_constant(both) or (np.ptp(truth) == 0 and np.ptp(both) < 1e-12):
        ours, truth = (np.full(len(side), np.median(truth)) for side in (ours, truth))
    return scale, ours, truth


def _table(scale: Scale, parts: list[Part]) -> pd.DataFrame:
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame({**columns, "axis": scale.name})


def _part(series: str, x: Floats, y: Any, width: Any = 0.0, mass: Any = 0.0) -> Part:
    numbers = np.broadcast_arrays(x, width, y, mass)
    names = "x", "width", "y", "mass"
    return {"series": np.full(len(x), series), **dict(zip(names, numbers, strict=True))}


def _runs(ordered: Floats, within: float) -> _Runs:
    """The mean and the length of each run of neighbours that lie `within` this of each other."""
    run = np.cumsum(np.diff(ordered, prepend=-np.inf) > within) - 1
    counts = np.bincount(run)
    return _Runs(ordered[0] + np.bincount(run, ordered - ordered[0]) / counts, counts)


def _repeated(samples: Floats) -> _Runs | None:
    """The values of a discrete truth, which shows itself in that most of them recur."""
    found = _runs(samples, ROUNDING * np.ptp(samples) + 1e-14 * np.abs(samples).max())
    return found if len(found.values) == 1 or (found.counts > 1).mean() > 0.6 else None


def _is_few(found: _Runs | None) -> TypeGuard[_Runs]:
    return found is not None and len(found.values) <= MOST_VALUES


def _spacing(values: Floats) -> float | None:
    """The step of the even grid that these lie on, as the sums of dice do."""
    gaps = np.diff(values)
    if len(gaps) < 2:
        return None
    steps = gaps / gaps.min()
    is_even = np.median(steps) < 1.5 and np.abs(steps - steps.round()).max() < 0.01
    return float(gaps.min()) if is_even else None


def _steps(series: str, means: Floats) -> Part:
    return _part(series, means, np.arange(1, len(means) + 1) / len(means), mass=1 / len(means))


def _cdf(series: str, samples: Floats) -> Part:
    if not _is_few(found := _repeated(samples)):
        quantiles = np.linspace(0, 1, 201)
        return _part(series, np.quantile(samples, quantiles), quantiles)
    below = np.r_[0, found.counts.cumsum()] / len(samples)
    return _part(series, found.values.repeat(2), below.repeat(2)[1:-1])


def _stems(series: str, ordered: Floats, close: float) -> Part:
    values, counts = _runs(ordered, close)
    return _part(series, values, counts / len(ordered), mass=counts / len(ordered))


def _bars(series: str, samples: Floats, edges: Floats) -> Part:
    mass, width = np.histogram(samples, edges)[0] / len(samples), edges[1] - edges[0]
    return _part(series, edges[:-1] + width / 2, mass / width, width, mass)


def _histogram(means: Floats, samples: Floats, bounds: tuple[float, float]) -> list[Part]:
    low, high = min(means[0], samples[0]), max(means[-1], samples[-1])
    b, close, found = len(means), _COINCIDE * (high - low), _repeated(samples)
    if _is_few(found):
        truth = _stems("truth", samples, close)
        # Bars can share a stem's scale only as probability for each step of an even grid.
        if len(truth["x"]) > b and (step := _spacing(truth["x"])):
            estimate = _bars_and_stems(means, close, bounds, per=step, stem_width=step)
        else:
            estimate = [_stems("stem", means, close)]
    else:
        truth = _bars("truth", samples, _edges(low, high, found))
        estimate = _bars_and_stems(means, close, bounds, per=1, stem_width=truth["width"][0])
    return [truth, *estimate, _part("mean", means, 0.0, mass=1 / b)]


def _edges(low: float, high: float, found: _Runs | None) -> Floats:
    """On a grid, each bar takes as many points as the next, or there would be false peaks."""
    if found is None or (step := _spacing(found.values)) is None:
        return np.linspace(low, high, TRUTH_BARS + 1)
    start, end = found.values[0] - step / 2, found.values[-1] + step / 2
    width = step * np.ceil((end - start) / step / TRUTH_BARS)
    return start + width * np.arange(np.ceil((found.values[-1] - start) / width) + 1)


def _bars_and_stems(
    means: Floats, close: float, bounds: tuple[float, float], *, per: float, stem_width: float
) -> list[Part]:
    """Equal-area bars, as probability `per` this much of x. Runs of equal means become stems."""
    b = len(means)
    # Fine bins lie close anyway, so "equal" narrows with b.
    centres, sizes = _runs(means, close * min(1, 10 / b))
    stem = (sizes > 1) | (b == 1)
    inner = (centres[:-1] + centres[1:]) / 2
    outer = 2 * centres[[0, -1]] - (inner[[0, -1]] if len(inner) else centres)
    cuts = np.clip(np.r_[outer[0], inner, outer[1]], *bounds)
    widths, middles = np.diff(cuts)[~stem], ((cuts[:-1] + cuts[1:]) / 2)[~stem]
    return [
        _part("bar", middles, per / (b * widths), widths, 1 / b),
        # As tall as the same mass of the truth is drawn.
        _part("stem", centres[stem], per * sizes[stem] / (b * stem_width), mass=sizes[stem] / b),
    ]

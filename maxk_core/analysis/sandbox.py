"""One operation of the bin algebra, laid open, beside the answer that sampling gives.

The algebra holds a distribution as the means of b equally probable bins. It combines two by pairing
every bin with every other, sorting the b² results, and averaging them in b groups. That presumes
independence, so the samples can be given a correlation `rho` to show what the presumption costs.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr, ndtri

from maxk_core.algebra import kernels
from maxk_core.algebra.distribution import Binning, mixture, share, stack
from maxk_core.algebra.kernels import Binary
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError

SAMPLES = 20_000
_NORMAL = ndtri((np.arange(2000) + 0.5) / 2000)  # evenly spaced quantiles

# Each shape is a list of equally probable values, all positive so that every operation applies.
SHAPES = {
    "normal": 4 + _NORMAL,
    "skewed": 2 * np.exp(0.6 * _NORMAL),
    "two-humped": np.sort(np.concatenate([2 + 0.4 * _NORMAL, 6 + 0.6 * _NORMAL])),
}
OPERATIONS = {
    "sum": "X + Y",
    "product": "X · Y",
    "share": "X / (X + Y)",
    "exp": "exp(X)",
    "mixture": "X or Y, evenly",
    "copies": "sum of c copies of X",
}
STAGES = ("pair", "sort", "group", "average")
_PAIRED: dict[str, Binary] = {"sum": np.add, "product": np.multiply, "share": share}
CORRELATED = (*_PAIRED, "copies")
_LARGEST_EXPONENT = 100


@dataclass(frozen=True, eq=False)
class Worked:
    x: Floats  # (b,) bin means that the last operation took
    y: Floats | None  # likewise; None for a function of one distribution
    points: Floats  # (b, rows): the values before sorting, by x's bin and then y's
    result: Floats  # (b,)
    samples: Floats  # (SAMPLES,) of the real answer


@dataclass(frozen=True)
class _Recording(Binning):
    """Binning that keeps what each `combine` was given, so that the last one can be shown."""

    calls: list[tuple[Binary, Floats, Floats]] = field(default_factory=list)

    def combine(self, f: Binary, x: Floats, y: Floats, *, logs: bool = False) -> Floats:
        self.calls.append((f, x, y))
        return super().combine(f, x, y, logs=logs)


def least_correlation(count: int) -> float:
    """So many values cannot all have a lower one with each other."""
    return -1 / (count - 1)


def correlated(lists: list[Floats], rho: float, rng: np.random.Generator) -> Floats:
    """(len(lists), SAMPLES) draws through a Gaussian copula, which leaves each list's law alone."""
    count = len(lists)
    independent = rng.standard_normal((count, SAMPLES))
    common = independent.mean(axis=0)
    common_scale = np.sqrt(max(1 + (count - 1) * rho, 0))
    normals = np.sqrt(1 - rho) * (independent - common) + common_scale * common
    draws = []
    for quantiles, values in zip(ndtr(normals), lists, strict=True):
        places = np.minimum(quantiles * len(values), len(values) - 1).astype(int)
        draws.append(np.sort(values)[places])
    return np.array(draws)


def _check_operands(xs: Floats, ys: Floats, operation: str) -> None:
    if operation == "share":
        lowest = min(xs.min(), ys.min())
        if lowest <= 0:
            raise MaxKError(f"X / (X + Y) needs positive values, but {lowest:g} is not.")
    if operation == "exp" and xs.max() > _LARGEST_EXPONENT:
        raise MaxKError(
            f"exp({xs.max():g}) is too large to draw. Keep X at most {_LARGEST_EXPONENT}."
        )


def work_through(
    xs: Floats, ys: Floats, operation: str, bins: int, rho: float, copies: int
) -> Worked:
    """Apply `operation` to X and Y, each given as equally probable values."""
    _check_operands(xs, ys, operation)
    binning = _Recording(bins)
    rng = np.random.default_rng(0)
    X, Y = binning.of(xs), binning.of(ys)
    if operation == "exp":
        result = X.map(np.exp).values
        samples = np.exp(rng.choice(xs, SAMPLES))
        return Worked(X.values, None, points=result[:, None], result=result, samples=samples)
    if operation == "mixture":
        both = stack([X, Y])
        result = mixture(both, np.ones(2)).values
        is_x = rng.random(SAMPLES) < 0.5
        samples = np.where(is_x, rng.choice(xs, SAMPLES), rng.choice(ys, SAMPLES))
        return Worked(X.values, Y.values, points=both.values.T, result=result, samples=samples)
    if operation == "copies":
        result = X.sum_of(copies).values
        samples = correlated([xs] * copies, rho, rng).sum(axis=0)
    else:
        f = _PAIRED[operation]
        result = X.combine(f, Y).values
        samples = f(*correlated([xs, ys], rho, rng))
    last_f, x, y = binning.calls[-1]
    points = kernels.all_pairs(last_f, x[None], y[None]).reshape(bins, bins)
    return Worked(x, y, points=points, result=result, samples=samples)

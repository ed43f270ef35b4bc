"""The product's limits, and the checks that refuse a value past one by name."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

from maxk_core.errors import MaxKError

MAX_N = 1024
MAX_K = 64
MAX_D = 1024
MAX_BINS = 256
MAX_SAMPLES = 10_000_000
MAX_SEED = 2**32 - 1
MAX_FILE_BYTES = 100 * 2**20
# A score multiplies five such numbers, and its square must still fit in a float64.
MAX_MAGNITUDE = 1e12
MAX_CIRCUIT_MAGNITUDE = 1e75  # about what weights at that limit multiply out to
MAX_SIGMA = 1e6


def whole(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int if it is a whole number from `low` to `high`."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:  # as in 1e4
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise MaxKError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def real(name: str, value: object, low: float, high: float) -> float:
    """Return `value` as a float if it is a finite number from `low` to `high`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not low <= number <= high:
        raise MaxKError(f"{name} must be a finite number from {low:g} to {high:g}, not {value!r}.")
    return number


def one_of(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise MaxKError(f"{name} must be one of {', '.join(options)}, not {value!r}.")
    return value


def one_or_many(values: Any) -> Iterable[Any]:
    """The values, or a list of the one value. Text is one value."""
    return values if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def some_of(name: str, values: object, options: Collection[str]) -> tuple[str, ...]:
    """One of the options or several, in the options' order."""
    given = {one_of(name, value, options) for value in one_or_many(values)}
    return tuple(option for option in options if option in given)


def check_bins(bins: object) -> int:
    return whole("The number of bins b", bins, 1, MAX_BINS)


def check_sigma(sigma: object) -> float:
    return real("The noise σ (sigma)", sigma, 0, MAX_SIGMA)


def check_seed(seed: object) -> int:
    return whole("The seed", seed, 0, MAX_SEED)


def check_samples(samples: object) -> int:
    return whole("The number of samples", samples, 2, MAX_SAMPLES)


def check_scale(scale: object) -> float:
    return real("The attention scale (attn_scale)", scale, 1 / MAX_MAGNITUDE, MAX_MAGNITUDE)


def check_shape(*, k: object, n: object, d: object) -> None:
    tokens = whole("The number of tokens n", n, 2, MAX_N)
    length = whole("The input length k", k, 2, MAX_K)
    whole("The width d", d, 1, MAX_D)
    if length > tokens:
        raise MaxKError(f"k={k} is larger than n={n}: even with repeats, k must be at most n.")

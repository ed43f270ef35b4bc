"""Rough running times on one core, so that a page can warn before it starts long work.

The rates come from `make bench` on a 2020s server core. Only their order of magnitude matters.
"""

import math

from maxk_core.analysis import breakdown
from maxk_core.estimators.refined import refined_cost
from maxk_core.model.weights import Model

_PAIR_OPERATION = 6e-8  # plus, for each of the b² points, _POINT times log₂ of their number
_POINT = 1e-9
_LOGIT = 2e-8
_WEIGHT = 3e-8
_MULTIPLY_ADD = 7e-11
_REFINED_UNIT = 8e-9
_SHUFFLED_LOGIT = 2.5e-7


def noise_seconds(model: Model) -> float:
    """Drawing the noise, and multiplying out the circuit matrices."""
    weights = sum(matrix.size for matrix in model.weights.values())
    return weights * (_WEIGHT + 3 * _MULTIPLY_ADD * model.n)


def trace_seconds(model: Model, bins: int) -> float:
    operations = model.n * (7 + 2 * math.log2(model.k))
    return operations * (_PAIR_OPERATION + _POINT * bins**2 * math.log2(bins**2 + 1))


def estimate_seconds(model: Model, bins: int, method: str) -> float:
    if method == "refined":
        return _REFINED_UNIT * refined_cost(model.n, model.k, bins)
    return (model.n - model.k + 1) * trace_seconds(model, bins)


def truth_seconds(model: Model, samples: int) -> float:
    return 1.4 * samples * model.n * (_LOGIT + _MULTIPLY_ADD * model.n)


def row_seconds(model: Model, bins: int, method: str, samples: int) -> float:
    """One estimate and its truth."""
    return estimate_seconds(model, bins, method) + truth_seconds(model, samples)


def breakdown_seconds(model: Model, bins: int, method: str, *, one_v: bool = False) -> float:
    sampled = (breakdown.SAMPLES + (0 if one_v else 128 * model.n)) * model.n * _SHUFFLED_LOGIT
    methods = ["paper", "paper"] + [method] * (method != "paper")
    return sampled + sum(
        trace_seconds(model, bins)
        if one_v and name != "refined"
        else estimate_seconds(model, bins, name)
        for name in methods
    )


def training_seconds(k: int, n: int, d: int, steps: int) -> float:
    return steps * (1.3e-3 + 1e-8 * k * d * 128 / 2 + _MULTIPLY_ADD * 3 * 128 * d * (4 * d + n))

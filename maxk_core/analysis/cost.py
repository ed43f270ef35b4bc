"""Rough running times on one core, so that a page can warn before it starts long work.

The rates were set by hand from timings on a 2020s server core, and nothing remakes them. Only
their order of magnitude matters. An estimator forecasts its own time.
"""

from maxk_core.model.weights import Model

_LOGIT = 2e-8
_WEIGHT = 3e-8
_MULTIPLY_ADD = 7e-11


def noise_seconds(model: Model) -> float:
    """Drawing the noise, and multiplying out the circuit matrices."""
    weights = sum(matrix.size for matrix in model.weights.values())
    return weights * (_WEIGHT + 3 * _MULTIPLY_ADD * model.n)


def truth_seconds(n: int, samples: int) -> float:
    return 1.4 * samples * n * (_LOGIT + _MULTIPLY_ADD * n)


def training_seconds(k: int, n: int, d: int, steps: int) -> float:
    return steps * (1.3e-3 + 1e-8 * k * d * 128 / 2 + _MULTIPLY_ADD * 3 * 128 * d * (4 * d + n))

"""Which reading of some weights gives the logits that were observed, and at which scale.

A reading matches if it is off by little more than rounding would put it. That is measured, by
adding errors of the module's precision to each step of our own forward pass. Shapes use S for
the inputs.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from maxk_core.arrays import Floats, Ints
from maxk_core.model.weights import Model

_FINEST_EPS = 4e-6  # sums in single precision lose this much, and a double may have been a single
_TOLERANCE = 3  # times the rounding
_SEARCH_INPUTS = 128
_LOG_SCALES = np.log(2) * np.arange(-16, 12, 0.5)
_CLEARLY_BETTER = 3  # times nearer, for another architecture to be named
_NORM_EPS = 1e-5  # torch's


class Observed(NamedTuple):
    tokens: Ints  # (S, k)
    logits: Floats  # (S, n)
    eps: float  # of the coarsest type that the module uses

    @property
    def is_precise(self) -> bool:
        """In half precision, a wrong reading can be within rounding too."""
        return self.eps <= _FINEST_EPS

    def first(self, count: int) -> "Observed":
        return Observed(self.tokens[:count], self.logits[:count], self.eps)


class Design(NamedTuple):
    """A forward pass. The defaults are the note's."""

    embedding: float = 1  # multiplies E, which a model can hold
    residual: bool = True
    heads: int = 1
    norm_before: bool = False  # attention
    norm_after: bool = False
    centred: bool = True  # as in LayerNorm, and not RMSNorm


@dataclass(frozen=True)
class Fit:
    model: Model
    design: Design
    scale: float
    misfit: float  # the root-mean-square error of a logit
    excess: float  # likewise, in units of each logit's rounding
    difference: float  # the largest error
    span: float  # of the observed logits

    @property
    def matches(self) -> bool:
        return self.excess <= _TOLERANCE


def _normalised(x: Floats, design: Design) -> Floats:
    x = x - x.mean(axis=-1, keepdims=True) if design.centred else x
    return x / np.sqrt((x**2).mean(axis=-1, keepdims=True) + _NORM_EPS)


def _forward(
    model: Model, design: Design, tokens: Ints, rounded: Callable[[Floats], Floats] = lambda x: x
) -> Callable[[float], Floats]:
    """A function from the attention scale to (S, n) logits."""
    S, k = tokens.shape

    def times(x: Floats, letter: str) -> Floats:
        return rounded(x @ rounded(model.weights[letter]) + model.biases.get(letter, 0))

    stream = rounded(design.embedding * model.E[tokens] + model.P)  # (S, k, d)
    read = _normalised(stream, design) if design.norm_before else stream
    queries = times(read[:, -1], "Q").reshape(S, design.heads, -1)
    keys, values = (times(read, letter).reshape(S, k, design.heads, -1) for letter in "KV")
    scores = rounded(np.einsum("shc,skhc->shk", queries, keys))

    def logits(scale: float) -> Floats:
        attention = rounded(softmax(rounded(scale * scores), axis=-1))
        mixed = rounded(np.einsum("shk,skhc->shc", attention, values)).reshape(S, -1)
        final = rounded(times(mixed, "O") + design.residual * stream[:, -1])
        return times(_normalised(final, design) if design.norm_after else final, "U")

    return logits


def _errors(logits: Floats, reference: Floats) -> Floats:
    """Without the shift that a softmax ignores, so that log-probabilities match too."""
    errors = logits - reference
    return errors - np.median(errors, axis=1, keepdims=True)


def _rms(values: Floats, axis: int | None = None) -> Floats:
    return np.sqrt(np.mean(values**2, axis=axis))


def _rounding(model: Model, design: Design, scale: float, observed: Observed) -> Floats:
    """(n,) how far rounding moves each logit. A masked answer's is far larger than the others'."""
    rng = np.random.default_rng(0)
    eps = max(observed.eps, _FINEST_EPS)
    exact = _forward(model, design, observed.tokens)(scale)
    rough = _forward(
        model, design, observed.tokens, lambda x: x * (1 + eps * (rng.random(x.shape) - 0.5))
    )(scale)
    by_logit = _rms(_errors(rough, exact), axis=0) + eps * _rms(observed.logits, axis=0) / 2
    return np.maximum(by_logit, np.finfo(float).tiny ** 0.25)


def _best_scale(model: Model, design: Design, observed: Observed) -> float:
    logits = _forward(model, design, observed.tokens)
    weights = 1 / np.maximum(_rms(observed.logits, axis=0), np.median(np.abs(observed.logits)) + 1)

    def misfit(log_scale: float) -> float:
        return float(_rms(_errors(logits(math.exp(log_scale)), observed.logits) * weights))

    nearest = min(_LOG_SCALES, key=misfit)
    step = _LOG_SCALES[1] - _LOG_SCALES[0]
    bounds = nearest - step, nearest + step
    found = minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-9})
    # Rounding moves the best scale a little off the true one, which is most likely a usual one.
    d_head = model.d_head / design.heads
    usual = [d_head**-0.5, 1.0, model.d**-0.5, 1 / d_head]
    rounded = [float(f"{math.exp(found.x):.{figures}g}") for figures in range(1, 8)]
    enough = (2 if observed.is_precise else 1.05) * found.fun + 1e-12
    return next(
        (one for one in usual + rounded if misfit(math.log(one)) <= enough), math.exp(found.x)
    )


def fit_at(model: Model, design: Design, observed: Observed, scale: float | None = None) -> Fit:
    """At the given scale, or else the best."""
    scale = scale or _best_scale(model, design, observed)
    errors = _errors(_forward(model, design, observed.tokens)(scale), observed.logits)
    return Fit(
        model,
        design,
        scale,
        misfit=float(_rms(errors)),
        excess=float(_rms(errors / _rounding(model, design, scale, observed))),
        difference=float(np.abs(errors).max()),
        span=float(np.ptp(observed.logits)),
    )


def best_fit(models: Iterable[Model], observed: Observed) -> Fit:
    """The first that matches, or else the nearest. Its figures are of all the observed inputs."""
    few = observed.first(_SEARCH_INPUTS)
    fits = []
    for model in models:
        both = [fit_at(model, Design(factor), few) for factor in (1, math.sqrt(model.d))]
        fits.append(min(both, key=lambda fit: fit.misfit))
        if fits[-1].matches and observed.is_precise:
            fits = fits[-1:]
            break
    best = min(fits, key=lambda fit: fit.misfit)
    return fit_at(best.model, best.design, observed)


def _other_designs(model: Model, ours: Design) -> Iterator[tuple[str, Design]]:
    yield "no residual connection", ours._replace(residual=False)
    for heads in range(2, min(model.d_head, 16) + 1):
        if model.d_head % heads == 0:
            yield f"{heads} heads", ours._replace(heads=heads)
    for centred in True, False:
        for before, after in (True, True), (True, False), (False, True):
            design = ours._replace(norm_before=before, norm_after=after, centred=centred)
            yield "a normalisation, such as a LayerNorm without weights", design


def other_architecture(models: Iterable[Model], observed: Observed, ours: Fit) -> str | None:
    """A clause on what the module has, if another forward pass is clearly nearer than ours."""
    if ours.matches and observed.is_precise:
        return None
    few = observed.first(_SEARCH_INPUTS)
    fits = [
        (fit_at(model, design, few), cause)
        for model in dict.fromkeys(models)
        for plain in dict.fromkeys([Design(), ours.design])
        for cause, design in _other_designs(model, plain)
    ]
    nearest, cause = min(fits, key=lambda pair: pair[0].misfit)
    if _CLEARLY_BETTER * nearest.misfit >= ours.misfit:
        return None
    return f"It has {cause}" if nearest.matches else f"It seems to have {cause}"

"""From the truth to the estimate, adding the note's presumptions one at a time.

The first steps are sampled: each presumes one more independence, by shuffling samples apart, until
the whole argument runs on samples as if it had infinitely many bins. The later steps are computed:
binning, and then each choice that sets the method apart. A_v is the accuracy given the maximum v.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from maxk_core import limits, numerals
from maxk_core.algebra.distribution import Distribution
from maxk_core.algebra.draws import Draws
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.analysis.truth.intervals import Z95, guarded_stderr
from maxk_core.arrays import Floats
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import (
    PAPER,
    Method,
    check_method,
    estimate,
    with_revision,
    with_steps,
)
from maxk_core.estimators.note import steps
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.forward import Forward
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.circuits import Circuits
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

SAMPLES = 60_000
_BATCH = 1024  # samples that are shuffled together; one batch is one independent replicate
_SMALLEST_BATCH = 64

SAMPLED_STEPS = (
    "Truth",
    "Logits independent",
    "A logit's terms independent",
    "Attention independent of values",
    "Softmax scores independent (b = ∞)",
)
_CAUSES = {
    SAMPLED_STEPS[1]: "presuming that the logits are independent of each other",
    SAMPLED_STEPS[2]: "presuming that a logit's terms are independent",
    SAMPLED_STEPS[3]: "presuming that attention is independent of the values and of itself",
    SAMPLED_STEPS[4]: "presuming that the attention scores are independent",
    "Binning": "keeping only b bin means",
    "Sums in a chain": "adding copies one at a time",
    "Another rule for bins": "the other rule for bins",
    "Cumulative prefixes": "building token prefixes cumulatively",
    "Scale left out": "leaving out the attention scale",
}
# The step that each of an Argument's choices makes, where it differs from plain binning.
_CHOICE_STEPS = {
    "prefixes": "Cumulative prefixes (paper)",
    "scaled": "Scale left out (as-published)",
    "sums": "Sums in a chain",
    "algebra": "Another rule for bins",
    "patch": "Patched with the truth",
}

Batch = Callable[[Circuits, int, Draws], Floats]  # given v, one batch's A_v for each step


@dataclass(frozen=True, eq=False)
class Sampled:
    values: Floats  # one for each step
    stderr: Floats
    change_stderr: Floats  # of the difference from the step before


def _limit(c: Circuits, v: int, draws: Draws) -> Floats:
    """(1,): the whole argument on independent samples."""
    return np.array([Argument(lambda size: draws).given(c, draws.size, v)])


def _all_steps(c: Circuits, v: int, draws: Draws) -> Floats:
    """(5,): A_v under each of `SAMPLED_STEPS`, from one batch of inputs."""
    tokens = c.inputs.sample(draws.rng, draws.size, v=v)
    real = Forward(c, tokens, np.arange(c.n))
    maxima = np.array([v])
    logits = real.all_logits
    max_term = real.term(real.m)
    direct = c.EU[real.last] + c.PU[-1]

    def apart(samples: Floats) -> Distribution:
        """(S, ...) real samples, cut loose from everything else about their inputs."""
        return Distribution(np.ascontiguousarray(samples.T)[None], draws)

    def accuracy(all_logits: Distribution) -> float:
        return steps.output(all_logits, maxima).mean()[0]

    leaves = next(steps.read_leaves(c, draws, maxima))
    on_max = apart(STEPS["attn_prob_max"].observe(real))
    on_other = apart(STEPS["attn_prob_other"].observe(real))
    binless_attention = steps.attention(c, leaves)
    return np.array(
        [
            softmax(logits, axis=-1)[:, v].mean(),
            accuracy(apart(logits)),
            accuracy(apart(max_term) + apart(logits - max_term - direct) + apart(direct)),
            accuracy(steps.logits(c, leaves, on_max, on_other)),
            accuracy(steps.logits(c, leaves, *binless_attention)),
        ]
    )


def _replicate(batch: Batch, model: Model, v: int | None, samples: int, seed: int) -> Sampled:
    """Average `batch` over v. Samples within a batch are entangled, so errors come from between."""
    maxima = model.inputs.maxima if v is None else np.array([v])
    chance = model.inputs.chance if v is None else np.ones(1)
    counts = np.maximum(samples * chance, 2 * _SMALLEST_BATCH).astype(int)
    rng = input_rng(seed, model.n, 0)
    done = 0
    means = []  # for each v, (steps,)
    variances = []  # for each v, (2, steps): of each mean, and of its change from the step before
    for maximum, count in zip(maxima, counts, strict=True):
        replicates = max(2, count // _BATCH)
        size = count // replicates
        runs = []
        for _ in range(replicates):
            runs.append(batch(model.circuits, maximum, Draws(size, rng)))
            done += size
            ticks.tick(done / counts.sum())
        changes = np.diff(runs, prepend=np.array(runs)[:, :1])
        means.append(np.mean(runs, axis=0))
        variances.append(np.stack([runs, changes]).var(axis=1, ddof=1) / replicates)
    values = np.clip(chance @ np.array(means), 0, 1)
    variance = np.tensordot(chance**2, np.array(variances), axes=1)
    stderr, change_stderr = guarded_stderr(values, variance, (chance / counts).max())
    change_stderr[0] = 0  # no step comes before the first
    return Sampled(values, stderr, change_stderr)


@remembered
def infinite_bin_limit(model: Model, seed: int) -> Sampled:
    return _replicate(_limit, model, None, SAMPLES // 2, seed)


@remembered
def _sampled_steps(model: Model, v: int | None, samples: int, seed: int) -> Sampled:
    return _replicate(_all_steps, model, v, samples, seed)


def error_breakdown(
    model: Model,
    bins: int = 10,
    method: Method = "paper",
    v: int | None = None,
    *,
    samples: int = SAMPLES,
    seed: int = 0,
) -> pd.DataFrame:
    """Columns step, value, change, stderr (of the value) and change_stderr.

    The first row is the truth, the last is `method`'s estimate, and the changes add up to their
    difference. A step's size depends on the steps before it. A method that is not the note's
    argument presumes none of this: its row only says where it lands.
    """
    check_model(model)
    bins = limits.check_bins(bins)
    method = with_revision(check_method(method))
    if v is not None:
        v = model.inputs.check_max(v)
    sampled = _sampled_steps(model, v, limits.check_samples(samples), limits.check_seed(seed))

    exact = {
        step: _estimate_given(model, bins, estimator, v)
        for step, estimator in _choices(method, bins).items()
    }
    values = np.append(sampled.values, list(exact.values()))
    exact_stderr = np.zeros(len(exact))
    exact_change_stderr = np.zeros(len(exact))
    exact_change_stderr[0] = sampled.stderr[-1]  # the first exact step starts from a sampled value
    return pd.DataFrame(
        {
            "step": [*SAMPLED_STEPS, *exact],
            "value": values,
            "change": np.diff(values, prepend=values[0]),
            "stderr": np.append(sampled.stderr, exact_stderr),
            "change_stderr": np.append(sampled.change_stderr, exact_change_stderr),
        }
    )


def _choices(method: Estimator, bins: int) -> dict[str, Estimator]:
    """The estimators on the way from the infinite-bin limit to `method`, by the step to each."""
    explained = with_steps(method)
    so_far = Argument(prefixes="direct")
    way = {f"Binning (b = {bins})": PAPER.changed(prefixes="direct")}
    for choice, step in _CHOICE_STEPS.items():
        value = getattr(explained.function, choice)
        if value != getattr(so_far, choice):
            so_far = replace(so_far, **{choice: value})
            # Under paper's own name, its estimate is shared with the other pages.
            way[step] = PAPER if so_far == PAPER.function else replace(explained, function=so_far)
    if explained != method:
        way[method.name[0].upper() + method.name[1:]] = method
    return way


@remembered
def _estimate_given(model: Model, bins: int, method: Estimator, v: int | None) -> float:
    if v is None:
        return remembered(estimate)(model, bins, method).value
    return method.given(model.circuits, bins, v)


def _without_brackets(step: str) -> str:
    """A step's name, less the detail that may follow it, such as "(b = 10)"."""
    return step.partition(" (")[0]


def largest_causes(table: pd.DataFrame) -> str:
    """One sentence on the steps that push the estimate down and up the most."""
    causes = {_without_brackets(step): cause for step, cause in _CAUSES.items()}
    rows = table.assign(cause=table["step"].map(_without_brackets).map(causes)).dropna()
    clear = rows[rows["change"].abs() > np.maximum(Z95 * rows["change_stderr"], 1e-9)]
    pushes_by_verb = {"lowers": clear[clear["change"] < 0], "raises": clear[clear["change"] > 0]}
    parts = []
    for verb, pushes in pushes_by_verb.items():
        if pushes.empty:
            continue
        largest = pushes.iloc[pushes["change"].abs().argmax()]
        points = 100 * abs(largest["change"])
        parts.append(
            f"{largest['cause']} {verb} the estimate most (by {numerals.written(points, 2)} pt)"
        )
    if not parts:
        return "No step moves the estimate by more than its sampling error."
    sentence = ", and ".join(parts)
    return f"{sentence[0].upper()}{sentence[1:]}."

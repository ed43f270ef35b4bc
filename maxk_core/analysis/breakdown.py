"""From the truth to the estimate, adding the note's presumptions one at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.algebra.distribution import Binning, Distribution
from maxk_core.algebra.draws import Draws
from maxk_core.analysis.intervals import Z95, guarded_stderr
from maxk_core.analysis.observed import other_positions
from maxk_core.analysis.truth import input_rng
from maxk_core.arrays import Floats
from maxk_core.estimators.methods import binned_accuracies, check_method, estimate, over_all_maxima
from maxk_core.estimators.note import argument
from maxk_core.estimators.note.tracing import trace
from maxk_core.model import inputs
from maxk_core.model.circuits import Circuits, softmax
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
    "Cumulative prefixes (paper)": "building token prefixes cumulatively",
    "Scale left out (as-published)": "leaving out the attention scale",
}
REFINED_STEP = "Refined"

Batch = Callable[[Circuits, int, Draws], Floats]


@dataclass(frozen=True, eq=False)
class Sampled:
    values: Floats  # one for each step
    stderr: Floats
    change_stderr: Floats  # of the difference from the step before


def _limit(c: Circuits, v: int, draws: Draws) -> Floats:
    """(1,): the whole argument on independent samples."""
    return next(argument.propagate(c, draws, np.array([v]))).mean()


def _all_steps(c: Circuits, v: int, draws: Draws) -> Floats:
    """(5,): A_v under each of `SAMPLED_STEPS`, from one batch of inputs."""
    tokens = inputs.sample_given_max(draws.rng, np.full(draws.size, v), c.k)
    row, m, maxima = np.arange(draws.size), tokens.argmax(axis=1), np.array([v])
    attn, logits = softmax(c.scores(tokens)), c.logits(tokens)
    max_term = attn[row, m, None] * (c.EVOU[v] + c.PVOU[m])
    direct = c.EU[tokens[:, -1]] + c.PU[-1]

    def apart(samples: Floats) -> Distribution:
        """(S, ...) real samples, cut loose from everything else about their inputs."""
        return Distribution(np.ascontiguousarray(samples.T)[None], draws)

    def accuracy(all_logits: Distribution) -> float:
        return argument.output(all_logits, maxima).mean()[0]

    leaves = next(argument.read_leaves(c, draws, maxima))
    real_attention = apart(attn[row, m]), apart(attn[row, other_positions(tokens)[0]])
    binless_attention = argument.attention(c, leaves, argument.keep_nothing)
    return np.array(
        [
            softmax(logits)[:, v].mean(),
            accuracy(apart(logits)),
            accuracy(apart(max_term) + apart(logits - max_term - direct) + apart(direct)),
            accuracy(argument.logits(c, leaves, *real_attention, argument.keep_nothing)),
            accuracy(argument.logits(c, leaves, *binless_attention, argument.keep_nothing)),
        ]
    )


def _replicate(batch: Batch, model: Model, v: int | None, samples: int, seed: int) -> Sampled:
    """Average `batch` over v. Samples within a batch are entangled, so errors come from between."""
    n, k = model.n, model.k
    maxima = inputs.possible_maxima(n, k) if v is None else np.array([v])
    chance = inputs.max_probabilities(n, k) if v is None else np.ones(1)
    counts = np.maximum(samples * chance, 2 * _SMALLEST_BATCH).astype(int)
    rng, done = input_rng(seed, n, 0), 0
    means, variances = [], []
    for maximum, count in zip(maxima, counts, strict=True):
        replicates, runs = max(2, count // _BATCH), []
        for _ in range(replicates):
            runs.append(batch(model.circuits, maximum, Draws(count // replicates, rng)))
            done += count // replicates
            ticks.tick(done / counts.sum())
        both = np.stack([runs, np.diff(runs, prepend=np.array(runs)[:, :1])])  # values, changes
        means.append(np.mean(runs, axis=0))
        variances.append(both.var(axis=1, ddof=1) / replicates)
    values = np.clip(chance @ np.array(means), 0, 1)
    variance = np.tensordot(chance**2, np.array(variances), axes=1)
    stderr, change_stderr = guarded_stderr(values, variance, (chance / counts).max())
    change_stderr[0] = 0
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
    method: str = "paper",
    v: int | None = None,
    *,
    samples: int = SAMPLES,
    seed: int = 0,
) -> pd.DataFrame:
    """Columns step, value, change, stderr (of the value) and change_stderr.

    The first row is the truth, the last is `method`'s estimate, and the changes add up to their
    difference. A step's size depends on the steps before it. `refined` presumes none of this:
    its row only says where it lands, after the rows that explain `paper`.
    """
    check_model(model)
    bins, method = limits.check_bins(bins), check_method(method)
    if v is not None:
        v = inputs.check_max(v, n=model.n, k=model.k)
    sampled = _sampled_steps(model, v, limits.check_samples(samples), limits.check_seed(seed))

    def landed(name: str) -> float:
        if v is not None and name != "refined":
            return remembered(trace)(model, v, bins, name).value
        found = remembered(estimate)(model, bins, name)
        return found.value if v is None else found.per_v["estimate"].iloc[v - model.k + 1]

    direct = _directly_binned(model, bins, v)
    exact = {f"Binning (b = {bins})": direct, "Cumulative prefixes (paper)": landed("paper")}
    if method != "paper":
        last = REFINED_STEP if method == "refined" else "Scale left out (as-published)"
        exact[last] = landed(method)
    values, unsampled = np.append(sampled.values, list(exact.values())), np.zeros(len(exact))
    return pd.DataFrame(
        {
            "step": [*SAMPLED_STEPS, *exact],
            "value": values,
            "change": np.diff(values, prepend=values[0]),
            "stderr": np.append(sampled.stderr, unsampled),
            "change_stderr": np.r_[sampled.change_stderr, sampled.stderr[-1], unsampled[1:]],
        }
    )


@remembered
def _directly_binned(model: Model, bins: int, v: int | None) -> float:
    per_v = binned_accuracies(model.circuits, Binning(bins, cumulative=False), v)
    return over_all_maxima(per_v, model.n, model.k) if v is None else per_v[0]


def largest_causes(table: pd.DataFrame) -> str:
    """One sentence on the steps that push the estimate down and up the most."""
    steps = table[table["step"] != REFINED_STEP].iloc[1:]
    clear = steps[steps["change"].abs() > np.maximum(Z95 * steps["change_stderr"], 1e-9)]
    parts = []
    for verb, sign in ("lowers", -1), ("raises", 1):
        if len(pushes := clear[sign * clear["change"] > 0]):
            step, change = pushes[["step", "change"]].iloc[pushes["change"].abs().argmax()]
            cause = _CAUSES.get(step, "keeping only b bin means")
            parts.append(f"{cause} {verb} the estimate most (by {100 * abs(change):.2g} pt)")
    if not parts:
        return "No step moves the estimate by more than its sampling error."
    sentence = ", and ".join(parts)
    return f"{sentence[0].upper()}{sentence[1:]}."

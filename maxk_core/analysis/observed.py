"""The true samples of each quantity that the argument traces."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from maxk_core.analysis.truth import input_rng
from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.note.nodes import NODES
from maxk_core.model import inputs
from maxk_core.model.circuits import softmax
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered

_MOST_LOGITS = 2**22  # held at once, so it caps the samples behind a histogram


@dataclass(frozen=True, eq=False)
class Observed:
    samples: dict[str, Floats]  # (S,) by node name; row s of each comes from the same input
    copies: dict[str, tuple[Floats, Floats]]  # for a sum, two of its terms on the same input

    def presumed_independent(self, name: str) -> tuple[Floats, Floats] | None:
        """The two quantities whose independence a node presumes, as they really occur."""
        if NODES[name].presumes == "pair":
            first, second = NODES[name].inputs[:2]
            return self.samples[first], self.samples[second]
        return self.copies.get(name)


@dataclass(frozen=True, eq=False)
class ObservedOutput(Observed):
    spans: Floats  # (3, n): each logit's lowest, mean and highest sample
    rivals: list[int]  # the two wrong answers that take the most probability


def histogram_samples(model: Model, samples: int) -> int:
    return min(samples, _MOST_LOGITS // max(model.n, 64))


class Given(NamedTuple):
    """Which inputs to observe: `size` of them with maximum v, ending in `last` if it is set."""

    k: int
    v: int
    last: int | None
    size: int
    seed: int


@remembered
def inputs_given(given: Given) -> Ints:
    k, v, last, size, seed = given
    if last is None:
        return inputs.sample_given_max(input_rng(seed, v), np.full(size, v), k)
    return inputs.sample_given_last(input_rng(seed, v), size, v=v, last=last, k=k)


def _softmax_except(values: Floats, skipped: Ints) -> tuple[Floats, Floats]:
    """(S, m), (S,) -> over all columns but one, (S,) log Σ exp and each column's (S, m) share."""
    rest = values.copy()
    rest[np.arange(len(rest)), skipped] = -np.inf
    top = rest.max(axis=1)
    rest -= top[:, None]
    totals = np.exp(rest, out=rest).sum(axis=1)
    rest /= totals[:, None]
    return top + np.log(totals), rest


def other_positions(tokens: Ints) -> tuple[Ints, Ints]:
    """Two positions, each uniform over those that do not hold the maximum."""
    count, k = tokens.shape
    m, turn = tokens.argmax(axis=1), np.arange(count)  # the rows are already in random order
    second = turn + 1 + turn // (k - 1) % max(k - 2, 1)
    return (m + 1 + turn % (k - 1)) % k, (m + 1 + second % (k - 1)) % k


@remembered
def observe_attention(model: Model, given: Given) -> Observed:
    """Section 3.3's quantities on real inputs."""
    c, tokens = model.circuits, inputs_given(given)
    row, m, last = np.arange(len(tokens)), tokens.argmax(axis=1), tokens[:, -1]
    i, j = other_positions(tokens)
    scores = c.scores(tokens)
    attn = softmax(scores)
    samples = {
        "attn_presoft_max": scores[row, m],
        "EQKE_other": c.EQKE[last, tokens[row, i]],
        "EQKP_other": c.EQKP[last, i],
        "attn_presoft_other": scores[row, i],
        "against_max": _softmax_except(scores, m)[0],
        "against_other": _softmax_except(scores, i)[0],
    }
    for name, position in ("attn_prob_max", m), ("attn_prob_other", i):
        samples[name] = samples[f"{name}_given_last"] = attn[row, position]
    return Observed(samples, {"against_max": (scores[row, i], scores[row, j])} if c.k > 2 else {})


@remembered
def observe_logit(model: Model, given: Given, logit: int) -> Observed:
    """Section 3.4's quantities for one logit, on real inputs."""
    c, tokens = model.circuits, inputs_given(given)
    row, m = np.arange(len(tokens)), tokens.argmax(axis=1)
    i, j = other_positions(tokens)
    attn = softmax(c.scores(tokens))
    EVOU, PVOU = c.EVOU[:, logit][tokens], c.PVOU[:, logit]
    values = EVOU + PVOU
    terms = attn * values
    total, EU = terms.sum(axis=1), c.EU[tokens[:, -1], logit]
    samples = {
        "attn_prob_max": attn[row, m],
        "attn_prob_other": attn[row, i],
        "value_max": values[row, m],
        "EVOU_other": EVOU[row, i],
        "PVOU_other": PVOU[i],
        "value_other": values[row, i],
        "max_term": terms[row, m],
        "other_term": terms[row, i],
        "others_term": np.where(np.arange(c.k) == m[:, None], 0, terms).sum(axis=1),
        "attn_term": total,
        "EU_term": EU,
        "logits": total + EU + c.PU[-1, logit],
    }
    return Observed(samples, {"others_term": (terms[row, i], terms[row, j])} if c.k > 2 else {})


@remembered
def observe_output(model: Model, given: Given) -> ObservedOutput:
    """The final softmax's quantities on real inputs."""
    logits, v = model.logits(inputs_given(given)), given.v
    correct = logits[:, v].copy()
    against, shares = _softmax_except(logits, np.full(len(logits), v))
    output, stolen = expit(correct - against), expit(against - correct) @ shares
    rivals = [logit for logit in np.argsort(-stolen, kind="stable").tolist() if logit != v][:2]
    return ObservedOutput(
        {"correct_logit": correct, "against_correct": against, "output": output},
        {"against_correct": tuple(logits.T[rivals])} if len(rivals) == 2 else {},
        np.stack([logits.min(axis=0), logits.mean(axis=0), logits.max(axis=0)]),
        rivals,
    )

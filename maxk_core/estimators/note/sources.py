"""What one bin of a trace was made of.

The sources are worked out afterwards, from the trace's own bins and by the usual rule of binning,
so an estimate pays nothing for them. They are given only if they reproduce the bin.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from maxk_core.algebra.kernels import Binary
from maxk_core.algebra.shares import Sum, pair_shares, point_shares, prefix_shares
from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.steps import position_chances

if TYPE_CHECKING:
    from maxk_core.estimators.note.tracing import Trace

_PRODUCTS = ("max_term", "other_term")
_AGREEMENT = 1e-7  # with the bin, as a share of the step's largest value


class NoSourcesError(MaxKError):
    """The bin was not made by averaging anything that the trace holds."""


class Bin(NamedTuple):
    """One bin of a step. `last` and `logit` are None where the step has no use for them."""

    step: str
    number: int  # from 0, the lowest
    last: int | None = None  # None also mixes a step over all last tokens
    logit: int | None = None


@dataclass(frozen=True, eq=False)
class Items:
    """Sources that have names. Each array has an entry for each source."""

    kind: Literal["token", "position", "last token", "answer", "bin"]
    numbers: Ints
    values: Floats
    shares: Floats
    upstream: dict[int, Bin]  # by number, the bin that it mostly comes from, if it is binned too

    def table(self) -> pd.DataFrame:
        names = [f"{self.kind} {number}" for number in self.numbers]
        if self.kind == "bin":
            names = [f"{one.step}[{one.number}]" for one in self.upstream.values()]
        return pd.DataFrame({"source": names, "value": self.values, "share": self.shares})


class Operand(NamedTuple):
    """One side of a grid of pairs: a step, or a sum of several copies of it."""

    copies: int
    means: Floats  # (b,)
    heaviest: int  # which of those counts most in the bin
    upstream: Bin  # the bin of the step that does

    def name(self, number: int) -> str:
        step = self.upstream.step
        return f"{step}[{number}]" if self.copies == 1 else f"({self.copies} of {step})[{number}]"


@dataclass(frozen=True, eq=False)
class Cells:
    """Sources that are pairs of two distributions' bins."""

    x: Operand
    y: Operand
    combine: Binary  # for a softmax, it gives the log-odds
    values: Floats  # (b, b)
    shares: Floats  # (b, b)

    def table(self) -> pd.DataFrame:
        across, up = np.transpose(np.argwhere(self.shares)).tolist()
        names = [f"{self.x.name(i)}, {self.y.name(j)}" for i, j in zip(across, up, strict=True)]
        columns = {"value": self.values[across, up], "share": self.shares[across, up]}
        return pd.DataFrame({"source": names, **columns})


Sources = Items | Cells


def sources_of(trace: "Trace", at: Bin) -> Sources:
    step = STEPS[at.step]
    is_mixed = step.per == "last" and at.last is None
    if at.step in trace.patched and not is_mixed:
        raise NoSourcesError(
            f"“{step.label}” is patched, so its bins come from sampled inputs. Undo the patch to "
            "see what the argument makes them of."
        )
    sources: Sources
    if is_mixed or at.step in ("attn_prob_max", "attn_prob_other"):
        sources = _last_tokens(trace, at, at.step if is_mixed else step.inputs[0])
    elif at.step == "against_correct":
        sources = _answers(trace, at)
    elif at.step == "correct_logit":
        sources = _same_as(trace, Bin("logits", at.number, logit=trace.v))
    elif step.inputs[0] in STEPS:
        sources = _cells(trace, at)
    else:
        sources = _table_entries(trace, at)
    means = trace.one(at.step, last=at.last, logit=at.logit)
    if abs(_mean(sources, step.kind) - means[at.number]) > _AGREEMENT * _size(sources, means):
        raise NoSourcesError(
            f"This bin of “{step.label}” is not the average of what falls in it: the algebra makes "
            "bins by a rule of its own, so its `of` hides their sources."
        )
    return sources


def _mean(sources: Sources, kind: str) -> float:
    values, shares = sources.values[sources.shares > 0], sources.shares[sources.shares > 0]
    if isinstance(sources, Items) and sources.kind == "answer":
        return float(logsumexp(values))
    return float(logsumexp(values, b=shares) if kind == "log" else shares @ values)


def _size(sources: Sources, means: Floats) -> float:
    """What the rounding of a bin's mean is in proportion to."""
    return float(max(np.abs(means).max(), np.abs(sources.values).max(), 1e-6))


def _only(trace: "Trace", at: Bin) -> Floats:
    """(b,) which is 1 at this bin."""
    return np.eye(len(trace.masses))[at.number]


def _heaviest(trace: "Trace", at: Bin, counts: Floats, logs: Floats | None = None) -> int:
    """Of some bins that count so many times in this one, that which counts most for its mass.

    In a sum of exponentials, it is the one that adds most. A tie goes to the end that `at` is near.
    """
    weights = counts / trace.masses
    if logs is not None:
        present = np.where(counts > 0, logs, -np.inf)
        weights = counts * np.exp(present - present.max())
    tied = np.flatnonzero(np.isclose(weights, weights.max(), atol=0))
    return int(tied[0] if 2 * at.number < len(counts) - 1 else tied[-1])


def _same_as(trace: "Trace", other: Bin) -> Items:
    value = trace.one(other.step, last=other.last, logit=other.logit)[[other.number]]
    return Items("bin", np.array([other.number]), value, np.ones(1), {other.number: other})


def _table_entries(trace: "Trace", at: Bin) -> Items:
    c, v, masses = trace.circuits, trace.v, trace.masses
    kind: Literal["token", "position"]
    if at.step in ("EQKE_other", "EVOU_other", "EU_term"):
        kind = "token"
        table = {"EQKE_other": c.EQKE, "EVOU_other": c.EVOU.T, "EU_term": c.EU.T}[at.step]
        values = table[at.logit if at.last is None else at.last]
        first = 1 if trace.prefixes == "cumulative" else max(v, 1)
        mixed = [(token, 1 / (token + 1)) for token in range(first, v)]
        is_v = c.inputs.last_is_v(v) if at.step == "EU_term" else c.inputs.tie_chance(v)
        shares = prefix_shares(values, first, [*mixed, (v, float(is_v))], masses, _only(trace, at))
    else:
        kind = "position"
        if at.last is None:
            values, chances = c.PVOU[:, at.logit], np.ones(c.k)
            values = values + c.EVOU[v, at.logit] if at.step == "value_max" else values
        else:
            of_max, of_other = (both[int(at.last == v)] for both in position_chances(c.k))
            values, chances = c.EQKP[at.last], of_other
            if at.step == "attn_presoft_max":
                values, chances = values + c.EQKE[at.last, v], of_max
        shares = point_shares(values, chances, masses, _only(trace, at))
    present = np.flatnonzero(shares)
    return Items(kind, present, values[present], shares[present], upstream={})


def _last_tokens(trace: "Trace", at: Bin, of: str) -> Items:
    """The step `of` has a distribution for each last token, and the bin is of their mixture."""
    means = trace[of]  # (v + 1, b)
    weights = np.outer(trace.inputs.last_token(trace.v)[: len(means)], trace.masses)
    counts = point_shares(means.ravel(), weights.ravel(), trace.masses, _only(trace, at))
    present = np.flatnonzero(counts.reshape(means.shape).any(axis=1))
    means, counts = means[present], counts.reshape(-1, len(trace.masses))[present]
    shares = counts.sum(axis=1)
    if STEPS[of].kind == "log":
        values = logsumexp(means, b=counts / shares[:, None], axis=1)
    else:
        values = (counts * means).sum(axis=1) / shares
    upstream = {
        last: Bin(of, _heaviest(trace, at, row), last=last)
        for last, row in zip(present.tolist(), counts, strict=True)
    }
    return Items("last token", present, values, shares, upstream)


def _answers(trace: "Trace", at: Bin) -> Items:
    """Each wrong answer's logit as it is within the bin, and its share of their sum after exp."""
    logits = trace["logits"]
    answers = np.delete(np.arange(len(logits)), trace.v).tolist()
    terms = [Sum(logits[answer], trace.masses, logs=True, name=answer) for answer in answers]
    counts = reduce(add, terms).term_shares(_only(trace, at))
    values = np.array([logsumexp(logits[answer], b=counts[answer]) for answer in answers])
    upstream = {
        answer: Bin("logits", _heaviest(trace, at, counts[answer], logits[answer]), logit=answer)
        for answer in answers
    }
    return Items("answer", np.array(answers), values, np.exp(values - logsumexp(values)), upstream)


def _cells(trace: "Trace", at: Bin) -> Sources:
    step = STEPS[at.step]
    logs = step.kind == "log"

    def bin_of(name: str, number: int) -> Bin:
        return Bin(name, number, at.last, at.logit if STEPS[name].per == "logit" else None)

    def term(name: str) -> Sum:
        return Sum(trace.one(name, last=at.last, logit=at.logit), trace.masses, logs, name)

    terms = [term(name) for name in step.inputs[:2]]
    if step.presumes == "copies":
        total = trace.copies(terms[0]).sum_of(trace.k - 1)
        sums = list(total.operands or [total])
    elif at.step == "against_other":
        rest = [trace.copies(terms[1]).sum_of(trace.k - 2)] if trace.k > 2 else []
        sums = [terms[0], *rest]
    else:
        sums = terms
    if len(sums) == 1:  # with k = 2 there is nothing to add
        return _same_as(trace, bin_of(step.inputs[0], at.number))

    combine: Binary = np.multiply if at.step in _PRODUCTS else np.add
    combine = {"log": np.logaddexp, "probability": np.subtract}.get(step.kind, combine)
    values = combine(sums[0].means[:, None], sums[1].means)
    shares = pair_shares(values, trace.masses, _only(trace, at))
    if step.kind == "probability":
        values = expit(values)
    if at.step == "logits":
        values = values + trace.circuits.PU[-1, at.logit]

    def operand(total: Sum, counts: Floats) -> Operand:
        [(name, of_term)] = total.term_shares(counts).items()
        means = term(str(name)).means
        return Operand(
            total.count,
            total.means,
            heaviest=_heaviest(trace, at, counts, total.means if logs else None),
            upstream=bin_of(str(name), _heaviest(trace, at, of_term, means if logs else None)),
        )

    x, y = operand(sums[0], shares.sum(axis=1)), operand(sums[1], shares.sum(axis=0))
    return Cells(x, y, combine, values, shares)

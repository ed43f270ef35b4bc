"""The inputs on which a model does worst, found by way of the proof's cells, and their cause.

A cell is a set of inputs whose loss, 1 - the probability on the maximum, the proof has bounded.
Suspects are drawn from the worst cells and run through the model. The cause is put as traits that
the worst inputs share, and that make random inputs fail too.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from maxk_core import limits
from maxk_core.analysis.truth.ground_truth import ENUMERATE_UP_TO, input_rng
from maxk_core.analysis.truth.measured import block_size
from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.proof.search import Search
from maxk_core.model.circuits import Circuits
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks

MAX_COUNT = 1000
CELLS = 200_000
DRAWS = 10_000  # for each of the three ways to choose cells
TRIALS = 2000  # random inputs that test a trait
_KEPT = 0.8  # a trait is incidental if this much of the loss stays without it


@dataclass(frozen=True)
class Traits:
    """What some inputs have in common."""

    ceiling: int  # no token is above it
    last: int | None
    held: frozenset[int]  # other tokens, at any position

    @staticmethod
    def of(tokens: Ints) -> "Traits":
        """What all of these (S, k) inputs have in common."""
        last_tokens = set(tokens[:, -1].tolist())
        last = last_tokens.pop() if len(last_tokens) == 1 else None
        in_every_input = frozenset.intersection(*map(frozenset, tokens.tolist()))
        held = in_every_input - {last}
        return Traits(int(tokens.max()), last, held)

    def loss(self, c: Circuits) -> float:
        """The mean loss of random inputs with these traits."""
        return float(1 - c.correct_probability(self._random_inputs(c)).mean())

    def _random_inputs(self, c: Circuits) -> Ints:
        """(TRIALS, k), uniform among the inputs with these traits."""
        up_to_ceiling = replace(c.inputs, n=self.ceiling + 1)
        held = np.array(sorted(self.held), dtype=np.int64)
        return up_to_ceiling.sample_holding(input_rng(0), TRIALS, held, self.last)

    def essential(self, c: Circuits) -> "Traits":
        """These traits, less those that random inputs fail about as badly without."""
        least_loss = _KEPT * self.loss(c)

        def simplest(traits: Traits, fewer: Traits) -> Traits:
            return fewer if fewer.loss(c) >= least_loss else traits

        kept = self
        for token in sorted(self.held):
            kept = simplest(kept, replace(kept, held=kept.held - {token}))
        kept = simplest(kept, replace(kept, last=None))
        return simplest(kept, replace(kept, ceiling=c.n - 1))

    def phrases(self, n: int) -> list[str]:
        phrases = []
        if self.last is not None:
            phrases.append(f"ends in token {self.last}")
        if self.held:
            noun = "tokens" if len(self.held) > 1 else "token"
            listed = ", ".join(map(str, sorted(self.held)))
            phrases.append(f"holds {noun} {listed}")
        if self.ceiling < n - 1:
            phrases.append(f"has no token above {self.ceiling}")
        return phrases


def _shared(c: Circuits, tokens: Ints) -> str:
    """A sentence or two on what these inputs have in common."""
    traits = Traits.of(tokens).essential(c)
    phrases = traits.phrases(c.n)
    if not phrases:
        return "These inputs share no token, last token or low maximum that explains their loss."
    return (
        f"Each of these inputs {' and '.join(phrases)}. On {TRIALS:,} random inputs of that kind, "
        f"the mean loss is {traits.loss(c):#.3g}."
    )


def _suspects(c: Circuits) -> Ints:
    """Inputs from the cells that may hold most loss, overall or for some v, or surely fail."""
    if c.inputs.count() <= ENUMERATE_UP_TO:
        return np.concatenate([c.inputs.enumerate(v) for v in c.maxima])
    search = Search(c, "soft", CELLS, pointwise=True).run()
    rng = input_rng(0)
    cells = search.cells
    least_loss, most_loss = search.loss

    def drawn_by(weights: Floats) -> Ints:
        return rng.choice(len(cells), DRAWS, p=weights / weights.sum())

    sure_loss = np.where(cells.mass > 0, least_loss, 0)  # a cell that was split has no mass
    surely_failing = np.argsort(-sure_loss, kind="stable")[:DRAWS]
    worst_overall = drawn_by(search.chance[cells.v] * cells.mass * most_loss)
    worst_given_v = drawn_by(cells.mass * most_loss)
    rows = np.sort(np.concatenate([surely_failing, worst_overall, worst_given_v]))
    blocks = np.array_split(rows, 1 + len(rows) // block_size(c.n))
    tokens = np.vstack([search.splitter.draw(cells[block], rng) for block in blocks])
    return np.unique(tokens, axis=0)


def _log_outputs(c: Circuits, tokens: Ints) -> Floats:
    """(S,) log of the probability on each input's maximum, since the worst may all round to 0."""
    logs = []
    size = block_size(c.n)
    for start in range(0, len(tokens), size):
        block = tokens[start : start + size]
        log_probabilities = log_softmax(c.logits(block), axis=1)
        logs.append(log_probabilities[np.arange(len(block)), block.max(axis=1)])
        ticks.tick(start / len(tokens))
    return np.concatenate(logs)


def worst_inputs(model: Model, count: int = 10) -> pd.DataFrame:
    """The worst inputs that a search finds, worst first, each run through the model.

    Columns: `tokens`; the maximum `v`; `output`, the probability on it; the model's `answer`; and
    the most `attended` token. `.attrs["shared"]` says what the inputs have in common.
    """
    c = check_model(model).circuits
    count = limits.whole("The number of inputs (count)", count, 1, MAX_COUNT)
    with ticks.part(0, 2):
        suspects = _suspects(c)
    with ticks.part(1, 2):
        logs = _log_outputs(c, suspects)
    worst = np.argsort(logs, kind="stable")[:count]
    tokens = suspects[worst]
    table = pd.DataFrame(
        {
            "tokens": tokens.tolist(),
            "v": tokens.max(axis=1),
            "output": np.exp(logs[worst]),
            "answer": c.logits(tokens).argmax(axis=1),
            "attended": tokens[np.arange(len(tokens)), c.scores(tokens).argmax(axis=1)],
        }
    )
    table.attrs["shared"] = _shared(c, tokens)
    return table

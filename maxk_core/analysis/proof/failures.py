"""The inputs on which a model does worst, found by way of the proof's cells, and their cause."""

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
        last = int(tokens[0, -1]) if (tokens[:, -1] == tokens[0, -1]).all() else None
        held = frozenset.intersection(*map(frozenset, tokens.tolist())) - {last}
        return Traits(int(tokens.max()), last, held)

    def loss(self, c: Circuits) -> float:
        """The mean loss of random inputs with these traits."""
        rng, end = input_rng(0), [] if self.last is None else [self.last]
        fixed = np.array([*sorted(self.held), *end], dtype=np.int64)
        others = np.setdiff1d(np.arange(self.ceiling + 1), fixed)
        drawn = others[replace(c.inputs, n=len(others), k=c.k - len(fixed)).sample(rng, TRIALS)]
        given = np.tile(fixed, (TRIALS, 1))
        tokens = np.hstack([given[:, : len(self.held)], drawn, given[:, len(self.held) :]])
        loose = tokens[:, : c.k - len(end)]
        rng.permuted(loose, axis=1, out=loose)
        return float(1 - c.correct_probability(tokens).mean())

    def essential(self, c: Circuits) -> "Traits":
        """These traits, less those that random inputs fail about as badly without."""
        kept, bar = self, _KEPT * self.loss(c)
        for token in sorted(self.held):
            if (fewer := replace(kept, held=kept.held - {token})).loss(c) >= bar:
                kept = fewer
        if (fewer := replace(kept, last=None)).loss(c) >= bar:
            kept = fewer
        return fewer if (fewer := replace(kept, ceiling=c.n - 1)).loss(c) >= bar else kept

    def phrases(self, n: int) -> list[str]:
        held = ", ".join(map(str, sorted(self.held)))
        return [
            *[f"ends in token {self.last}"] * (self.last is not None),
            *[f"holds token{'s' * (len(self.held) > 1)} {held}"] * bool(self.held),
            *[f"has no token above {self.ceiling}"] * (self.ceiling < n - 1),
        ]


def _shared(c: Circuits, tokens: Ints) -> str:
    traits = Traits.of(tokens).essential(c)
    if not (phrases := traits.phrases(c.n)):
        return "These inputs share no token, last token or low maximum that explains their loss."
    return (
        f"Each of these inputs {' and '.join(phrases)}. On {TRIALS:,} random inputs of that kind, "
        f"the mean loss is {traits.loss(c):#.3g}."
    )


def _suspects(c: Circuits) -> Ints:
    """Inputs from the cells that may hold most loss, overall or for some v, or surely fail."""
    if c.inputs.count() <= ENUMERATE_UP_TO:
        return np.concatenate([c.inputs.enumerate(v) for v in c.maxima])
    search, rng = Search(c, "soft", CELLS, pointwise=True).run(), input_rng(0)
    cells, (least, most) = search.cells, search.loss
    chosen = [np.argsort(-least * (cells.mass > 0), kind="stable")[:DRAWS]]
    for weight in search.chance[cells.v] * cells.mass * most, cells.mass * most:
        chosen.append(rng.choice(len(cells), DRAWS, p=weight / weight.sum()))
    rows = np.sort(np.concatenate(chosen))
    blocks = np.array_split(rows, 1 + len(rows) // block_size(c.n))
    return np.unique(np.vstack([search.ranking.draw(cells[some], rng) for some in blocks]), axis=0)


def _log_outputs(c: Circuits, tokens: Ints) -> Floats:
    """Logs, because the worst probabilities may all round to 0."""
    found, block = [], block_size(c.n)
    for start in range(0, len(tokens), block):
        some = tokens[start : start + block]
        found.append(log_softmax(c.logits(some), axis=1)[np.arange(len(some)), some.max(axis=1)])
        ticks.tick(start / len(tokens))
    return np.concatenate(found)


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

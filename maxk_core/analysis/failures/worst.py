"""The inputs on which a model does worst, found by way of the proof's cells, and their cause.

A cell is a set of inputs whose loss, 1 - the probability on the maximum, the proof has bounded.
Suspects are drawn from the worst cells and run through the model. The cause is put as traits that
the worst inputs share, and that make random inputs fail too.
"""

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from maxk_core import limits, numerals
from maxk_core.analysis.failures import given
from maxk_core.analysis.failures.traits import Traits, with_position_key
from maxk_core.analysis.truth.ground_truth import ENUMERATE_UP_TO, input_rng
from maxk_core.analysis.truth.measured import block_size
from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.model.weights import Model, check_model
from maxk_core.proof.search import BranchAndBound
from maxk_core.running import ticks

MAX_COUNT = 1000
CELLS = 200_000
DRAWS = 10_000  # for each of the three ways to choose cells
TRIALS = 2000  # random inputs that test a trait


def _shared(c: Circuits, tokens: Ints) -> str:
    """A sentence or two on what these inputs have in common."""

    def mean_loss(traits: Traits) -> float:
        random_inputs = given.sample(c.inputs, traits, TRIALS, input_rng(0))
        return float(1 - c.correct_probability(random_inputs).mean())

    maxima = tokens.max(axis=1)
    common = Traits.of(tokens).between(int(maxima.min()), int(maxima.max()), c.inputs)
    traits = common.essential(mean_loss)
    if not traits.sorts:
        return "These inputs share no token, position or maximum that explains their loss."
    words = traits.in_words(c.inputs)
    sentence = (
        f"In each of these inputs, {words}. On {TRIALS:,} random inputs of that kind, the mean "
        f"loss is {numerals.written(mean_loss(traits))}."
    )
    return with_position_key(sentence, [words])


def _suspects(c: Circuits) -> Ints:
    """Inputs from the cells that may hold most loss, overall or for some v, or surely fail."""
    if c.inputs.count() <= ENUMERATE_UP_TO:
        return np.concatenate([c.inputs.enumerate(v) for v in c.maxima])
    search = BranchAndBound(c, "soft", CELLS, pointwise=True).run()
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

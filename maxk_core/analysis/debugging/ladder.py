"""What is worth conditioning on: the error left when all else is replaced by its mean.

A rung fixes some facts about the input, and puts the mean logits given those facts through the
softmax. It is measured by sampling: draw an input, then many more that share its facts. Those
make a group, and shapes use G for a number of groups. The maximum is v.
"""

import numpy as np
import pandas as pd
from scipy.special import softmax

from maxk_core.analysis.debugging.alike import ALIKE, alike
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.tables import Matrices, tokens_by_score
from maxk_core.model.circuits import Circuits
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks

RUNGS = {
    "v": (),
    "v, last token": ("last",),
    "v, position of v": ("position",),
    "v, rival": ("rival",),
    "v, rival, position of v": ("rival", "position"),
}
_BATCH = 64  # groups at a time


def _batches(n: int) -> int:
    return max(8, 96 * 64 // max(n, 64))


def forward_passes(n: int) -> int:
    """How many inputs `ladder` runs."""
    return len(RUNGS) * _batches(n) * _BATCH * ALIKE


def ladder(model: Model, seed: int = 0) -> pd.DataFrame:
    """One row for each rung: `conditioned_on`, its `value`, `error` and the error's `stderr`.

    The error is the value minus the truth. The rival is the one that `refined` conditions on:
    the other token that attention scores highest, which in a clean model is the second largest.
    With repeats it may be a copy of v.
    """
    c = check_model(model).circuits
    rng = input_rng(seed, 0, 1)
    maxima = c.inputs.maxima
    chance = c.inputs.chance
    token_at = tokens_by_score(Matrices.of(c), maxima)[0]  # by v's index, and then by rank
    # A clean model's errors sit at improbable v, so those are drawn more often, and weigh less.
    drawn_chance = 0.8 * chance + 0.2 / len(chance)
    batches = rng.choice(len(maxima), (_batches(c.n), _BATCH), p=drawn_chance)
    results = []  # for each batch, (rungs, 2, G)
    for v_index in batches:
        outputs = []
        for facts in RUNGS.values():
            groups = alike(rng, c.inputs, maxima[v_index], token_at[v_index], facts)
            outputs.append(_outputs(c, groups))
        results.append(outputs)
        ticks.tick(len(results) / len(batches))

    truths, values = np.concatenate(results, axis=-1).swapaxes(0, 1)  # (rungs, groups) each
    weights = (chance / drawn_chance)[batches.ravel()]
    weights /= weights.sum()
    # Taking each group's own truth from its value cancels most of the sampling error.
    error = (values - truths) @ weights
    stderr = np.linalg.norm((values - truths - error[:, None]) * weights, axis=1)
    truth = truths.mean(axis=0) @ weights
    value = np.clip(truth + error, 0, 1)
    return pd.DataFrame(
        {"conditioned_on": list(RUNGS), "value": value, "error": value - truth, "stderr": stderr}
    )


def _outputs(c: Circuits, tokens: Ints) -> tuple[Floats, Floats]:
    """(G, ALIKE, k) inputs -> each group's mean output, and the output of its mean logits."""
    G = len(tokens)
    logits = c.logits(tokens.reshape(-1, c.k)).reshape(G, ALIKE, c.n)
    v = tokens[:, 0].max(axis=1)

    def output(parts: int) -> Floats:
        """(G,) cut each group into equal parts, and average the outputs of their mean logits."""
        means = logits.reshape(G, parts, -1, c.n).mean(axis=2)
        return softmax(means, axis=-1)[np.arange(G), :, v].mean(axis=1)

    # A mean of ALIKE inputs still varies, which biases its output. The mean of half as many has
    # twice the variance, and so about twice the bias, which this combination cancels.
    return output(ALIKE), 2 * output(1) - output(2)

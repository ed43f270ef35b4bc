"""Whether a model does the task at all. One that does not has often been misread."""

from dataclasses import replace
from typing import Any

import numpy as np

from maxk_core.arrays import Ints
from maxk_core.model.weights import Model

SAMPLES = 1000
_MOSTLY = 0.5
_NEARLY_ALWAYS = 0.9
# One matrix, or those that are kept in the same kind of module and so go wrong together.
_TRANSPOSED_TOGETHER = (*"EPQKVOU", "QK", "VO", "EU", "QKV", "QKVO", "QKVOU", "EQKVOU")
_MINIMUM_RECIPE = (
    "Reversing the rows of E and the columns of U turns it into the same model for the maximum, "
    "exactly: dataclasses.replace(model, E=model.E[::-1], U=model.U[:, ::-1]), then "
    "mk.save_model. See “A model of the minimum” in docs/models.md."
)


def model_warnings(model: Model) -> list[str]:
    """A sentence with likely causes if the model does not pick the maximum.

    The inputs are drawn from a fixed seed, so a model always gets the same sentence.
    """
    tokens = model.inputs.sample(np.random.default_rng(0), SAMPLES)
    answers = model.logits(tokens).argmax(axis=1)
    right = np.mean(answers == tokens.max(axis=1))
    if right >= _NEARLY_ALWAYS:
        return []
    cause = _transposition(model, tokens, right)
    if cause is None:
        if right >= _MOSTLY:
            return []
        cause = _other_task(tokens, answers)
    return [
        f"This model does not pick the maximum reliably: that is its top answer on {right:.0%} of "
        f"{SAMPLES:,} random inputs. {cause}"
    ]


def _transposition(model: Model, tokens: Ints, right: float) -> str | None:
    """A sentence naming the matrices whose transposition mends the model, if there are any.

    A square matrix fits either way round, so only the answers can show a mistake. `right` is the
    share of `tokens` that the model answers rightly as it is.
    """
    if model.edited:
        return None
    square = {name for name, matrix in model.weights.items() if len(matrix) == len(matrix.T)}
    shares = {}
    for group in _TRANSPOSED_TOGETHER:
        if square.issuperset(group):
            transposed: dict[str, Any] = {name: model.weights[name].T for name in group}
            answers = replace(model, **transposed).logits(tokens).argmax(axis=1)
            shares[group] = np.mean(answers == tokens.max(axis=1))
    best = max(shares, key=shares.__getitem__, default=None)
    # To be blamed, a transposition must mend half of the mistakes and gain ten points.
    convincing = max(_MOSTLY, (1 + right) / 2, right + 0.1)
    if best is None or shares[best] < convincing:
        return None
    return (
        f"With {', '.join(best)} transposed it is about {shares[best]:.0%}, so the likely cause is "
        "a transposition: nn.Linear stores the transpose of the note's matrix."
    )


def _other_task(tokens: Ints, answers: Ints) -> str:
    """A sentence naming the task that the answers fit, or else listing the likely causes."""
    ranked = np.sort(tokens, axis=1)
    tasks = {
        "the minimum": ranked[:, 0],
        "the second largest token": ranked[:, -2],
        "the median": ranked[:, ranked.shape[1] // 2],
        "the first token": tokens[:, 0],
        "the last token": tokens[:, -1],
    }
    shares = {task: np.mean(answers == wanted) for task, wanted in tasks.items()}
    task = max(shares, key=shares.__getitem__)
    # Short inputs need a higher share: a guess between two tokens is the minimum half the time.
    if shares[task] >= _MOSTLY + 0.5 / tokens.shape[1] ** 2:
        finding = f"It picks {task} on {shares[task]:.0%}, so it was likely trained for that."
        return f"{finding} {_MINIMUM_RECIPE}" if task == "the minimum" else finding
    return (
        "Likely causes: it is untrained, or trained for another task or for shorter inputs; a "
        "matrix is transposed or under the wrong name; or the attention scale is wrong."
    )

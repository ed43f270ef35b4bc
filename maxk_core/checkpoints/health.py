"""What to tell someone who loads a model of their own.

One that does not do the task has often been misread. One that does may still do worse on inputs
with repeats, which no number about distinct tokens shows.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from maxk_core.arrays import Ints
from maxk_core.model import phrases
from maxk_core.model.inputs import Distinct, Inputs, Repeats
from maxk_core.model.weights import Model

SAMPLES = 1000
_MOSTLY = 0.5
_NEARLY_ALWAYS = 0.9
# One matrix, or those that are kept in the same kind of module and so go wrong together.
_TRANSPOSED_TOGETHER = (*"EPQKVOU", "QK", "VO", "EU", "QKV", "QKVO", "QKVOU", "EQKVOU")
_MOST_SAMPLES = 20_000  # of each kind of inputs
# Repeats are clearly worse if they add half to the loss, and at least the first of these to it.
# To add the second is clearly worse whatever the loss.
_SMALLEST_GAP, _LARGE_GAP = 0.002, 0.03
_STDERRS = 4  # that the gap must also exceed


def model_warnings(model: Model, chosen_inputs: str | None = None) -> list[str]:
    """A model always gets the same sentences. One who chose the inputs needs no word on repeats."""
    warnings = [task_warning(model)]
    if chosen_inputs is None:
        warnings.append(repeats_warning(model))
    return [warning for warning in warnings if warning]


def repeats_warning(model: Model) -> str | None:
    """A sentence if the model is judged on distinct tokens, and does clearly worse with repeats."""
    if model.input_kind != Distinct.name:
        return None
    without, variance_without = _soft_accuracy(model, model.inputs)
    with_repeats, variance_with = _soft_accuracy(model, Repeats(model.n, model.k))
    clear_gap = np.clip((1 - without) / 2, _SMALLEST_GAP, _LARGE_GAP)
    sampling_noise = _STDERRS * math.sqrt(variance_without + variance_with)
    if without - with_repeats < max(clear_gap, sampling_noise):
        return None
    return (
        f"This model does worse when tokens may repeat: its soft accuracy is about "
        f"{with_repeats:.4f} with repeats, against {without:.4f} on the distinct tokens that it is "
        f"judged on here. To judge it with repeats, {phrases.how_to_switch(Repeats.name)}."
    )


def _soft_accuracy(model: Model, inputs: Inputs) -> tuple[float, float]:
    """The accuracy and its sampling variance. A model with more tokens gets fewer samples."""
    slowdown = min(max(model.n // 64, 1), 10)
    samples = _MOST_SAMPLES // slowdown
    if inputs.count() <= samples:
        every_input = np.concatenate([inputs.enumerate(v) for v in inputs.maxima.tolist()])
        return float(model.circuits.correct_probability(every_input).mean()), 0.0
    right = model.circuits.correct_probability(inputs.sample(np.random.default_rng(0), samples))
    return float(right.mean()), float(right.var()) / samples


def task_warning(model: Model) -> str | None:
    """A sentence with likely causes if the model does not pick the maximum."""
    tokens = model.inputs.sample(np.random.default_rng(0), SAMPLES)
    answers = model.logits(tokens).argmax(axis=1)
    right = np.mean(answers == tokens.max(axis=1))
    if right >= _NEARLY_ALWAYS:
        return None
    cause = _transposition(model, tokens, right)
    if cause is None:
        if right >= _MOSTLY:
            return None
        cause = _other_task(model, tokens, answers)
    return (
        f"This model does not pick the maximum reliably: that is its top answer on {right:.0%} of "
        f"{SAMPLES:,} random inputs. {cause}"
    )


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


def _other_task(model: Model, tokens: Ints, answers: Ints) -> str:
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
        return f"{finding} {_minimum_recipe(model)}" if task == "the minimum" else finding
    return (
        "Likely causes: it is untrained, or trained for another task or for shorter inputs; a "
        "matrix is transposed or under the wrong name; or the attention scale is wrong."
    )


def _minimum_recipe(model: Model) -> str:
    parts = "the rows of E and the columns of U"
    changes = "E=model.E[::-1], U=model.U[:, ::-1]"
    if "U" in model.biases:
        parts += ", with its bias,"
        changes += ', biases={**model.biases, "U": model.biases["U"][::-1]}'
    return (
        f"Reversing {parts} turns it into the same model for the maximum, exactly: "
        f"dataclasses.replace(model, {changes}), then mk.save_model. See “A model of the minimum” "
        "in docs/reference/models.md."
    )

"""What to tell someone who loads a model of their own.

One that does not do the task has often been misread. One that does may still do otherwise on
inputs with repeats, which no number about distinct tokens shows.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from maxk_core.arrays import Ints
from maxk_core.model import phrases
from maxk_core.model.inputs import KINDS, Distinct, Inputs, Repeats
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered

SAMPLES = 1000
_MOSTLY = 0.5
_NEARLY_ALWAYS = 0.9
# One matrix, or those that are kept in the same kind of module and so go wrong together.
_TRANSPOSED_TOGETHER = (*"EPQKVOU", "QK", "VO", "EU", "QKV", "QKVO", "QKVOU", "EQKVOU")
_IN_DOUBT = (
    "Unless it is little trained, its reading is in doubt. Likely causes: a normalisation without "
    "weights, a wrong attention scale, a misnamed matrix, or shorter inputs in training."
)
_THOUGH_CHECKED = (
    "Its reading was checked, so it is little trained, or was trained on inputs shorter than P. "
    "If so, name the rows to use, as in names={'P': 'pos.weight[:4]'}."
)
_MOST_SAMPLES = 20_000  # of each kind of inputs
_SMALLEST_GAP = 0.002  # between the two kinds of inputs, that is worth a word
_STDERRS = 4  # that the gap must also exceed


def model_warnings(model: Model) -> list[str]:
    """What trying the model shows. With its `notes`, that is all there is to tell of it."""
    return [warning for warning in (task_warning(model), inputs_warning(model)) if warning]


def inputs_warning(model: Model) -> str | None:
    """A sentence if nobody has said which inputs the model is for, and its accuracy differs."""
    if model.inputs_stated or model.input_kind != Distinct.name:
        return None
    (without, variance_without), (with_repeats, variance_with) = accuracy_by_kind(model).values()
    sampling_noise = _STDERRS * math.sqrt(variance_without + variance_with)
    if abs(without - with_repeats) < max(_SMALLEST_GAP, sampling_noise):
        return None
    return (
        f"This model's soft accuracy is about {without:.4f} on the distinct tokens that it is "
        f"judged on here, and {with_repeats:.4f} when tokens may repeat. If it was trained on "
        f"those, as from torch.randint, {phrases.how_to_switch(Repeats.name)}."
    )


@remembered
def accuracy_by_kind(model: Model) -> dict[str, tuple[float, float]]:
    """For each kind of inputs, the soft accuracy and its sampling variance."""
    return {name: _soft_accuracy(model, kind(model.n, model.k)) for name, kind in KINDS.items()}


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
    """A sentence with likely causes if the model does not pick the maximum, or is unsure of it."""
    return _task_warning(model, is_checked=bool(model.checked))


@remembered
def _task_warning(model: Model, is_checked: bool) -> str | None:
    tokens = model.inputs.sample(np.random.default_rng(0), SAMPLES)
    answers = model.logits(tokens).argmax(axis=1)
    right = np.mean(answers == tokens.max(axis=1))
    soft = model.circuits.correct_probability(tokens).mean()
    cause = None if is_checked or right >= _NEARLY_ALWAYS else _transposition(model, tokens, right)
    if cause is None and right < _MOSTLY:
        cause = _other_task(model, tokens, answers)
    if cause is None and (is_checked or min(right, soft) >= _MOSTLY):
        return None if right >= _MOSTLY else f"{_unreliable(right, soft)} {_THOUGH_CHECKED}"
    return f"{_unreliable(right, soft)} {cause or _IN_DOUBT}"


def _unreliable(right: float, soft: float) -> str:
    return (
        f"This model does not pick the maximum reliably: that is its top answer on {right:.0%} of "
        f"{SAMPLES:,} random inputs, and its soft accuracy is about {soft:.2g}."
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


def _other_task(model: Model, tokens: Ints, answers: Ints) -> str | None:
    """A sentence naming the task that the answers fit, if there is one."""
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
    return None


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

"""A log axis of loss, which is 1 - accuracy."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.arrays import Floats
from maxk_core.drawing import theme
from maxk_core.proof import METRICS

RESOLVED = 1e-13  # a smaller loss is lost in the allowance for rounding


@dataclass(frozen=True)
class LossAxis:
    bottom: float
    top: float

    @staticmethod
    def around(accuracies: ArrayLike, below: float, above: float) -> "LossAxis":
        """An axis for these accuracies' losses, which reaches beyond them by the two factors."""
        losses = 1 - np.ravel(accuracies)
        losses = losses[losses > RESOLVED]
        if not len(losses):
            return LossAxis(RESOLVED, 1)
        return LossAxis(losses.min() / below, min(losses.max() * above, 1))

    def __call__(self, accuracies: ArrayLike) -> Floats:
        """The losses as drawn. A log axis has no 0, so the smallest lie on its floor."""
        return np.maximum(1 - np.asarray(accuracies, dtype=float), self.bottom)

    def at_least(self, accuracies: ArrayLike) -> Floats:
        """For lower bounds on the loss, which run off the axis: its floor would overstate them."""
        return np.maximum(1 - np.asarray(accuracies, dtype=float), self.bottom * RESOLVED)

    def axis(self, metric: str, **options: Any) -> dict[str, Any]:
        low, high = math.log10(self.bottom), math.log10(self.top)
        span = high - low
        pad = 0.03 * span
        title = f"Loss, 1 − {METRICS[metric]}"
        return theme.axis(
            title, type="log", range=[low - pad, high + pad], **_ticks(span), **options
        )


def _ticks(decades: float) -> dict[str, Any]:
    if decades > 2:
        return {"dtick": math.ceil(decades / 6)}
    in_full = {"tickformat": "~g", "minorloglabels": "complete"}
    if decades > 0.9:  # Plotly would label every digit here, and 0.07, 0.08 and 0.09 would touch
        return {"dtick": "D2", **in_full}  # at 1, 2 and 5 in each decade
    return {"nticks": 6, **in_full}

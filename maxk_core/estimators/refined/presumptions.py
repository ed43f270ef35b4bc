"""Whether a model keeps to what `refined` presumes, judged from its circuits alone."""

import numpy as np

from maxk_core.arrays import Floats
from maxk_core.model.circuits import Circuits


def refined_warnings(circuits: Circuits, bins: int, accuracies: Floats) -> list[str]:
    """A sentence for each presumption that fails."""
    scores = circuits.EQKE - circuits.EQKE.mean(axis=1, keepdims=True)
    shared = scores.mean(axis=0)
    if circuits.k > 2 and np.std(scores - shared) > max(np.std(shared), 1):
        return [
            "refined presumes that last tokens agree on which tokens draw attention. "
            "Here they do not, so the estimate may be off."
        ]
    return []

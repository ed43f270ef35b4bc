"""Which models share a parent, the training run that they come from.

The weights show it, whatever the files are called. Noise, edits and further training leave them
correlated with their parent's, and another run's are not.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from maxk_core.arrays import Floats
from maxk_core.model.weights import Model

# In the standard suite, the models of one run reach 0.5 or more. Separate runs stay under 0.2.
_ALIKE = 0.3
_MOST_TOKENS, _MOST_DIMENSIONS = 128, 64  # enough of E and U to tell by


def _directions(model: Model, d: int) -> Floats:
    """Each token's rows of E and Uᵀ at one length, so that no edit of a few outweighs the rest."""
    rows = np.vstack([model.E[:_MOST_TOKENS, :d], model.U.T[:_MOST_TOKENS, :d]])
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / np.where(lengths > 0, lengths, 1)).ravel() / len(rows) ** 0.5


def parents(models: Sequence[Model]) -> list[str]:
    """For each model, its run. A hash names it, so that joined scores keep their runs apart."""
    mean_cosine = np.zeros((len(models), len(models)))
    for shape in {(model.n, model.k) for model in models}:
        places = [i for i, model in enumerate(models) if (model.n, model.k) == shape]
        d = min(_MOST_DIMENSIONS, *(models[i].d for i in places))  # an edit may add dimensions
        directions = np.array([_directions(models[i], d) for i in places])
        mean_cosine[np.ix_(places, places)] = directions @ directions.T
    _, labels = connected_components(mean_cosine > _ALIKE, directed=False)
    _, first_of_each = np.unique(labels, return_index=True)
    return [f"run {models[first].fingerprint[:8]}" for first in first_of_each[labels]]

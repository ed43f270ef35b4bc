"""The inputs on which a model does worst, found by way of the proof's cells."""

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.estimators.proof.search import Search
from maxk_core.model.weights import Model, check_model


def worst_inputs(model: Model, count: int = 10) -> pd.DataFrame:
    """The worst inputs that a search finds, worst first, each run through the model."""
    c, count = check_model(model).circuits, limits.whole("The number of inputs", count, 1, 1000)
    search = Search(c, "soft", 100_000, pointwise=True).run()
    cells, rng = search.cells, np.random.default_rng(0)
    chance = search.chance[cells.v] * cells.mass * search.loss[1]
    drawn = cells[rng.choice(len(cells), 20_000, p=chance / chance.sum())]
    tokens = np.unique(search.ranking.draw(drawn, rng), axis=0)
    tokens = tokens[np.argsort(c.correct_probability(tokens), kind="stable")[:count]]
    return pd.DataFrame(
        {
            "tokens": tokens.tolist(),
            "v": tokens.max(axis=1),
            "output": c.correct_probability(tokens),
            "answer": c.logits(tokens).argmax(axis=1),
        }
    )

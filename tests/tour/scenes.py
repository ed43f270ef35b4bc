"""A step of the tour as a reader meets it."""

from dataclasses import dataclass

import pandas as pd

from maxk_core.tour.steps import tour_steps
from tests.helpers import random_model, scene_from

MODELS = {
    "small": random_model(n=7, k=3),
    "pair": random_model(n=2, k=2),
    "zeros": random_model(std=0),
}


@dataclass
class Shown:
    text: str
    finding: str
    table: pd.DataFrame
    figure: dict

    def series(self, name):
        return self.table[self.table["series"] == name]


def shown(step, **settings):
    step = tour_steps()[str(step)]
    scene = step.chart.scene(scene_from(MODELS, **settings))
    table = step.chart.whole_table(scene)
    return Shown(
        step.introduction(scene), step.found(table, scene), table, step.chart.figure(table, scene)
    )

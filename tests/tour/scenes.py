"""A step of the tour as a reader meets it."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

import maxk_core as mk
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import Settings
from maxk_core.tour.steps import steps
from tests.helpers import random_model

MODELS = {
    "small": random_model(n=7, k=3),
    "pair": random_model(n=2, k=2),
    "zeros": random_model(std=0),
}


@cache
def load(name):
    return MODELS.get(name) or mk.load_model(name)


@dataclass
class Shown:
    text: str
    finding: str
    table: pd.DataFrame
    figure: dict

    def series(self, name):
        return self.table[self.table["series"] == name]


def shown(step, **settings):
    step = steps()[str(step)]
    scene = step.scene(Scene(Settings(**settings), load))
    table = step.chart.whole_table(scene)
    return Shown(
        step.introduction(scene), step.found(table, scene), table, step.chart.figure(table, scene)
    )

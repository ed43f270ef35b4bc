"""An opened bin: what was averaged into it. `joint_cells` and `joint_items` draw the two kinds."""

import pandas as pd

from maxk_core.charts import findings
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.debugger import joint_cells, joint_items, trail
from maxk_core.charts.steps import OF_THE_CHOSEN_STEP, STEP, opened_bin
from maxk_core.charts.uses import TRACE, Uses, only_if
from maxk_core.drawing.theme import Figure
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.sources import Bin, Cells
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, BIN, LAST


def finding(scene: Scene, at: Bin) -> str:
    """One sentence on what this bin was made of."""
    made_of = trail.sources(scene, at)
    if isinstance(made_of, Cells):
        return joint_cells.finding(scene, at, made_of)
    return joint_items.finding(scene, at, made_of)


def _table(scene: Scene) -> pd.DataFrame:
    at = opened_bin(scene)
    made_of = trail.sources(scene, at)
    if isinstance(made_of, Cells):
        return joint_cells.table_of(scene, at, made_of)
    return joint_items.table_of(scene, at, made_of)


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    at = opened_bin(scene)
    made_of = trail.sources(scene, at)
    if isinstance(made_of, Cells):
        return joint_cells.figure_of(table, scene, at, made_of)
    return joint_items.figure_of(table, scene, at, made_of)


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    at = opened_bin(scene)
    made_of = trail.sources(scene, at)
    how = joint_cells.READING if isinstance(made_of, Cells) else joint_items.reading(scene, made_of)
    return f"{finding(scene, at)} {how} {findings.of_redrawing(scene, at.step)}".strip()


def _shows_a_probability(scene: Scene) -> bool:
    """The axes of a pair are its inputs, and a softmax's are scores."""
    step = STEPS[scene[STEP]]
    is_mixture = not step.presumes or (step.per == "last" and scene[LAST] is None)
    drawn = [step] if is_mixture else [STEPS[name] for name in step.inputs[:2]]
    return any(one.kind == "probability" for one in drawn)


JOINT = register(
    Chart(
        "joint",
        "What the bin was made of",
        "These are the values that were averaged into one bin.",
        page="debugger",
        table=_table,
        figure=_figure,
        uses=Uses(TRACE, OF_THE_CHOSEN_STEP, BIN, only_if(_shows_a_probability, AXIS)),
        seconds=lambda scene: forecasts.trace(scene.experiment),
        reading_of_view=_reading,
    )
)

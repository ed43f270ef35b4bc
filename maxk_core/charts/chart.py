"""What a chart is. Pages, exports and the command line all go through this."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle

import pandas as pd

from maxk_core.analysis.trends import Growing
from maxk_core.drawing import theme
from maxk_core.drawing.theme import Figure
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import PAPER, REFINED
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import METHOD, MODEL

CORE = (*MODEL, *METHOD, "samples")


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    reading: str  # one plain sentence on how to read it
    # Sentences in the table's attrs["warnings"] are shown wherever the chart is.
    table: Callable[[Scene], pd.DataFrame | Growing]
    figure: Callable[[pd.DataFrame, Scene], Figure]
    uses: tuple[str, ...]  # the settings that it depends on
    seconds: Callable[[Scene], float] = lambda scene: 0.0
    # Settings that it sets for itself, so that its caption and command state what was drawn.
    overrides: Callable[[Scene], Mapping[str, object]] = field(default=lambda scene: {})
    follows: bool = False  # whether a page redraws it while a slider is still moving

    def scene(self, given: Scene) -> Scene:
        return given.but(**self.overrides(given))

    def whole_table(self, scene: Scene) -> pd.DataFrame:
        tables = self.table(scene)
        if isinstance(tables, pd.DataFrame):
            return tables
        with closing(tables):
            for fraction, table in tables:  # noqa: B007
                ticks.tick(fraction)
        return table


def method_colours(methods: Iterable[Estimator]) -> dict[str, str]:
    """`refined` keeps its colour everywhere, and so does `paper` beside any other."""
    spare = cycle((theme.ESTIMATE, theme.ACCENT, theme.NEUTRAL))
    ordered = sorted(dict.fromkeys(methods), key=lambda method: method != PAPER)
    return {one.name: theme.REFINED if one == REFINED else next(spare) for one in ordered}


def as_traced(scene: Scene) -> dict[str, object]:
    """`paper` stands in for a method without intermediates, and a histogram caps its samples."""
    return {"method": scene.traced_method, "samples": scene.histogram_samples}


def traced_chart(
    name: str,
    title: str,
    reading: str,
    table: Callable[[Scene], pd.DataFrame],
    figure: Callable[[pd.DataFrame, Scene], Figure],
    uses: tuple[str, ...],
    *,
    follows: bool = False,
) -> Chart:
    """A chart of the note's intermediates."""
    return Chart(
        name, title, reading, table, figure, uses, lambda s: s.trace_seconds, as_traced, follows
    )

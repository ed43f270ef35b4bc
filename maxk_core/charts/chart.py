"""What a chart is. Pages, exports and the command line all go through this.

A chart turns a scene into a table, and that table into a Plotly figure.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import KW_ONLY, dataclass

import pandas as pd

from maxk_core.analysis.results import Growing, Result
from maxk_core.charts.pages import PAGES
from maxk_core.charts.uses import Uses
from maxk_core.drawing.theme import Figure
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

Computed = pd.DataFrame | Result | Growing  # a plain table, one with warnings, or one that fills in


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    reading: str  # one plain sentence on how to read it, true at every setting
    _: KW_ONLY
    page: str  # under which `maxk figure --list` names it
    table: Callable[[Scene], Computed]
    figure: Callable[[pd.DataFrame, Scene], Figure]
    uses: Uses  # the settings that it depends on
    seconds: Callable[[Scene], float] = lambda scene: 0.0  # a crude forecast of its time
    follows: bool = False  # whether a page redraws it while a slider is still moving
    step: str = ""  # of the argument, if it is the histogram of always the same one
    # A reading of this very view, where one sentence cannot fit them all.
    reading_of_view: Callable[[pd.DataFrame, Scene], str] | None = None
    facts: tuple[str, ...] = ()  # for the caption, where its data does not come from the settings
    # Whether its subject is draws of the noise, so that it has the note's σ unless it is given one.
    of_draws: bool = False

    def scene(self, given: Scene) -> Scene:
        """The scene that its functions get."""
        return self.uses.scene(given)

    def whole_result(self, scene: Scene) -> Result:
        with closing(growing(self.table(scene))) as results:
            for result in results:
                if result.done < 1:
                    ticks.tick(result.done)
        return result

    def whole_table(self, scene: Scene) -> pd.DataFrame:
        return self.whole_result(scene).table


def growing(computed: Computed) -> Growing:
    """Whatever a chart's `table` returns, as results of which the last is whole."""
    if isinstance(computed, pd.DataFrame):
        yield Result(computed)
    elif isinstance(computed, Result):
        yield computed
    else:
        yield from computed


REGISTERED: dict[str, Chart] = {}  # read `catalogue.CHARTS`, which has imported them all


def register(chart: Chart) -> Chart:
    """Offer the chart by its name to commands, Python, the tour and the tests."""
    if chart.page not in PAGES:
        raise ValueError(f"The page of {chart.name} must be one of {', '.join(PAGES)}.")
    if REGISTERED.setdefault(chart.name, chart) is not chart:
        raise ValueError(f"Two charts are named {chart.name}.")
    return chart

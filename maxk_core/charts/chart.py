"""What a chart is. Pages, exports and the command line all go through this."""

from collections import deque
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from maxk_core.drawing.theme import Figure
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SHARED

# The fraction done, and the table so far.
Growing = Generator[tuple[float, pd.DataFrame], None, None]

CORE = (*SHARED, "scale")


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    reading: str  # one plain sentence on how to read it
    table: Callable[[Scene], pd.DataFrame | Growing]
    figure: Callable[[pd.DataFrame, Scene], Figure]
    uses: tuple[str, ...]  # the settings that it depends on
    seconds: Callable[[Scene], float] = lambda scene: 0.0
    # Settings that it sets for itself, so that its caption and command state what was drawn.
    overrides: Callable[[Scene], Mapping[str, object]] = field(default=lambda scene: {})
    follows: bool = False  # whether a page redraws it while a slider is still moving
    # A cached result that `table` asks for last, which a second core can compute in the meantime.
    meanwhile: Callable[[Scene], object] | None = None

    def scene(self, given: Scene) -> Scene:
        return given.but(**self.overrides(given))

    def whole_table(self, scene: Scene) -> pd.DataFrame:
        table = self.table(scene)
        return table if isinstance(table, pd.DataFrame) else deque(table, maxlen=1)[0][1]


def as_traced(scene: Scene) -> dict[str, object]:
    """`refined` has no intermediates, so `paper` stands in; and a histogram caps its samples."""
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

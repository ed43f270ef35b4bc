"""What a page shows at each position of its sliders, packed for live.js.

A packed view is a JSON object with a "figure" and the "texts" that go with it. At a position that
the chart refuses, it has only a "problem", which says why.
"""

import base64
import gzip
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from plotly.io.json import to_json_plotly

from maxk_core.charts.chart import Chart
from maxk_core.charts.view import View
from maxk_core.drawing import narrow
from maxk_core.drawing.theme import Figure
from maxk_core.errors import MaxKError
from maxk_core.exports.web import grid
from maxk_core.exports.web.grid import Slider
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

MOST_BYTES = 15 * 10**6  # which leaves room for plotly.js in 20 MB
_DIGITS = 6  # the significant digits that are kept, after those that a list's numbers share
_VIEW_SECONDS = 0.01  # to draw and pack one

Texts = Mapping[str, Markup]  # by the `data-says` of the element that holds each
Wording = Callable[[View], Texts]


@dataclass(frozen=True)
class Views:
    sliders: Sequence[Slider]
    # The starting view's texts and height make the page read well before any script has run.
    texts: Texts
    height: int
    packed: str  # a JSON list in the order of `grid.scenes`, gzipped, in base 64


def _json(figure: Figure, texts: Texts) -> str:
    return to_json_plotly({"figure": narrow.with_narrow_form(figure), "texts": texts})


def _shortened(value: Any) -> Any:
    """A trace's lists of numbers without the digits that no screen shows, which are most bytes."""
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list):
        return value
    numbers = [item for item in value if isinstance(item, float) and math.isfinite(item)]
    spread = max(numbers, default=0) - min(numbers, default=0)
    if spread == 0:
        return [_shortened(item) for item in value]
    largest = max(map(abs, numbers))
    shared_digits = max(int(math.log10(largest / spread)), 0)
    digits = _DIGITS + shared_digits
    return [float(f"{item:.{digits}g}") if isinstance(item, float) else item for item in value]


def _packed(views: Sequence[str]) -> str:
    json_list = f"[{','.join(views)}]"
    compressed = gzip.compress(json_list.encode(), compresslevel=6, mtime=0)
    return base64.b64encode(compressed).decode()


def _check_size(size: float, sliders: Sequence[Slider]) -> None:
    if size > MOST_BYTES:
        raise MaxKError(
            f"A page of {grid.described(sliders)} would take about {size / 1e6:,.0f} MB, and the "
            f"limit is {MOST_BYTES / 1e6:.0f} MB. Use fewer sliders, or a smaller model."
        )


def still(figure: Figure, texts: Texts) -> Views:
    """The one view of a page without sliders."""
    packed = _packed([_json(figure, texts)])
    return Views(sliders=(), texts=texts, height=figure["layout"]["height"], packed=packed)


def seconds(chart: Chart, scene: Scene, sliders: Sequence[Slider]) -> float:
    """How long `computed` takes. The guess is high, since neighbouring views often share work."""
    scenes = grid.scenes(scene, sliders)
    return sum(_VIEW_SECONDS + chart.seconds(chart.scene(position)) for position in scenes)


def computed(chart: Chart, scene: Scene, sliders: Sequence[Slider], wording: Wording) -> Views:
    """Every position's view. A refused one shows the reason, but the start must work."""

    def drawn(given: Scene) -> tuple[Figure, Texts]:
        view = View.of(chart, chart.uses.restricted(given).checked())
        figure = view.figure
        return {**figure, "data": _shortened(figure["data"])}, wording(view)

    count = grid.size(sliders)
    with ticks.part(0, count + 1):
        first = still(*drawn(scene))
    # The first view's size is enough to refuse a hopeless page before the work.
    _check_size(count * len(first.packed), sliders)
    views: list[str] = []
    for done, position in enumerate(grid.scenes(scene, sliders)):
        try:
            with ticks.part(done + 1, count + 1):
                views.append(_json(*drawn(position)))
        except MaxKError as error:
            views.append(to_json_plotly({"problem": str(error)}))
    packed = _packed(views)
    _check_size(len(packed), sliders)
    return Views(sliders=sliders, texts=first.texts, height=first.height, packed=packed)

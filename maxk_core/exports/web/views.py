"""What a page shows at each position of its sliders, packed for live.js."""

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
_DIGITS = 6  # significant, after those that a list's numbers share
_VIEW_SECONDS = 0.01  # to draw and pack one

Words = Mapping[str, Markup]  # by the `data-says` of the element that holds them
Wording = Callable[[View], Words]


@dataclass(frozen=True)
class Views:
    sliders: Sequence[Slider]
    words: Words  # at the start, so that the page reads well before any script has run
    height: int  # likewise
    packed: str  # a JSON list in the order of `grid.scenes`, gzipped, in base 64


def _json(figure: Figure, words: Words) -> str:
    return to_json_plotly({"figure": narrow.carrying(figure), "words": words})


def _shortened(value: Any) -> Any:
    """A trace's lists of numbers without the digits that no screen shows, which are most bytes."""
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list):
        return value
    numbers = [item for item in value if isinstance(item, float) and math.isfinite(item)]
    if not numbers or (spread := max(numbers) - min(numbers)) == 0:
        return list(map(_shortened, value))
    digits = _DIGITS + max(int(math.log10(max(map(abs, numbers)) / spread)), 0)
    return [float(f"{item:.{digits}g}") if isinstance(item, float) else item for item in value]


def _packed(views: Sequence[str]) -> str:
    return base64.b64encode(gzip.compress(f"[{','.join(views)}]".encode(), 6, mtime=0)).decode()


def _check_size(size: float, sliders: Sequence[Slider]) -> None:
    if size > MOST_BYTES:
        raise MaxKError(
            f"A page of {grid.described(sliders)} would take about {size / 1e6:,.0f} MB, and the "
            f"limit is {MOST_BYTES / 1e6:.0f} MB. Use fewer sliders, or a smaller model."
        )


def still(figure: Figure, words: Words) -> Views:
    return Views((), words, figure["layout"]["height"], _packed([_json(figure, words)]))


def seconds(chart: Chart, scene: Scene, sliders: Sequence[Slider]) -> float:
    """An upper guess, since neighbouring views often share work."""
    scenes = grid.scenes(scene, sliders)
    return sum(_VIEW_SECONDS + chart.seconds(chart.scene(one)) for one in scenes)


def computed(chart: Chart, scene: Scene, sliders: Sequence[Slider], wording: Wording) -> Views:
    """A position that the chart refuses shows the reason, but the start must work."""

    def drawn(given: Scene) -> tuple[Figure, Words]:
        view = View.of(chart, given.checked())
        figure = view.figure
        return {**figure, "data": _shortened(figure["data"])}, wording(view)

    scenes, count = grid.scenes(scene, sliders), grid.size(sliders)
    with ticks.part(0, count + 1):
        first, views = still(*drawn(scene)), []
    _check_size(count * len(first.packed), sliders)
    for done, one in enumerate(scenes):
        try:
            with ticks.part(done + 1, count + 1):
                views.append(_json(*drawn(one)))
        except MaxKError as error:
            views.append(to_json_plotly({"problem": str(error)}))
    packed = _packed(views)
    _check_size(len(packed), sliders)
    return Views(sliders, first.words, first.height, packed)

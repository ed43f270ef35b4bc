"""One chart as one HTML file, with or without sliders."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from markupsafe import escape
from plotly.offline import get_plotlyjs

from maxk_core.charts.chart import Chart
from maxk_core.charts.view import View
from maxk_core.drawing.theme import Figure
from maxk_core.errors import MaxKError
from maxk_core.exports.captions import caption
from maxk_core.exports.web import grid, pages, views
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene


def _caption(text: str, title: str) -> views.Texts:
    """The caption without its opening title, which stands above the chart already."""
    return {"caption": escape(text.removeprefix(f"{title}. ").removeprefix(f"{title} "))}


def _page(title: str, shown: views.Views, cdn: bool) -> bytes:
    return pages.render(
        "figure.html",
        title=title,
        views=shown,
        style=pages.source("figure.css"),
        cdn=pages.cdn_attributes() if cdn else None,
        library=get_plotlyjs(),
        script=pages.script(),
    )


def html_page(figure: Figure, title: str, caption: str, *, cdn: bool = False) -> bytes:
    """A page whose figure is as wide as the window. `title` and `caption` are plain text."""
    return _page(title, views.still(figure, _caption(caption, title)), cdn)


def _sliders(chart: Chart, scene: Scene, names: Sequence[str]) -> list[grid.Slider]:
    """The named sliders. One that the chart lacks, or that would change nothing, is refused."""
    offered = grid.live_sliders(chart)
    for name in names:
        if name not in offered:
            others = f"It has sliders for {', '.join(offered)}." if offered else "It has none."
            raise MaxKError(f"{chart.name} has no slider for {name!r:.40}. {others}")
    sliders = [grid.slider(name, chart.scene(scene)) for name in dict.fromkeys(names)]
    used: set[Setting[Any]] = set()
    for position in grid.scenes(scene, sliders):
        used.update(chart.uses.offered(position))
    if idle := [slider.name for slider in sliders if slider.setting not in used]:
        raise MaxKError(f"With these settings {idle[0]} does not change {chart.name}.")
    return sliders


def live_seconds(chart: Chart, scene: Scene, sliders: Sequence[str]) -> float:
    """Roughly how long `live_page` takes. It refuses the same names, and too many figures."""
    return views.seconds(chart, scene, _sliders(chart, scene, sliders))


def live_page(
    chart: Chart,
    scene: Scene,
    names: Sequence[str],
    *,
    cdn: bool = False,
    unpinned: Collection[Setting[Any]] = (),
) -> bytes:
    """A page that starts at `scene`, with a slider for each of the named settings.

    In a comparison, the slider of an `unpinned` setting moves both sides.
    """

    def wording(view: View) -> views.Texts:
        return _caption(caption(view), chart.title)

    sliders = [
        replace(slider, moves_pinned=slider.setting in unpinned)
        for slider in _sliders(chart, scene, names)
    ]
    shown = views.computed(chart, scene, sliders, wording)
    return _page(chart.title, shown, cdn)

"""Figures for a slider's position before the page has run there. follow.js asks for them.

A request comes without a session, so it names its weights by a ticket: a secret that only the
pages drawn from those weights were sent, and that lapses when the weights are dropped.
"""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator
from urllib.parse import parse_qsl, urlencode
from weakref import WeakKeyDictionary, WeakValueDictionary

from plotly.io.json import to_json_plotly

from maxk_core.analysis import cost
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.chart import Chart
from maxk_core.charts.view import View
from maxk_core.drawing import narrow
from maxk_core.drawing.theme import Figure
from maxk_core.errors import MaxKError
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import Settings, parse

MOST_SECONDS = 0.3  # for a preview
PRESENTING_FONT = 18

_tickets: WeakKeyDictionary[Model, str] = WeakKeyDictionary()
_models: WeakValueDictionary[str, Model] = WeakValueDictionary()
_lock = threading.Lock()


def for_browser(figure: Figure, presenting: bool) -> Figure:
    """With its narrow form, and larger in present mode."""
    larger = {"font": {"size": PRESENTING_FONT}, "height": round(1.15 * figure["layout"]["height"])}
    return narrow.merged(narrow.carrying(figure), {"layout": larger if presenting else {}})


def _is_quick(chart: Chart, scene: Scene) -> bool:
    sampling = scene.seconds(samples=scene.settings.samples)
    return max(chart.seconds(scene), sampling) + cost.noise_seconds(scene.clean) <= MOST_SECONDS


def query_of(chart: Chart, scene: Scene) -> str | None:
    """What to ask `answer` for to get this chart, or None if it does not follow sliders."""
    if not chart.follows:
        return None
    model = scene.load(scene.settings.model)
    with _lock:
        ticket = _tickets.setdefault(model, secrets.token_urlsafe())
        _models[ticket] = model
    texts = scene.but(v=scene.v).settings.as_text([*chart.uses, "present"])
    return urlencode({**texts, "model": ticket})


def _load(ticket: str) -> Model:
    if (model := _models.get(ticket)) is None:
        raise MaxKError("The ticket is unknown, or its model has been removed.")
    return model


def _scenes(queries: Iterable[str]) -> Iterator[Scene]:
    """Each is made from the one before, so that they share their noised model."""
    scene = Scene(Settings(), _load)
    for query in queries:
        settings, problems = parse(dict(parse_qsl(query)))
        if problems:
            raise MaxKError(problems[0])
        model = _load(settings.model)
        yield (scene := scene.but(**vars(settings.fitted(n=model.n, k=model.k)[0])))


def _figure(chart: Chart, scene: Scene) -> str | None:
    """None where the page would show an error or ask first, which its own run will then do."""
    try:
        if not _is_quick(chart, scene):
            return None
        return to_json_plotly(for_browser(View.of(chart, scene).figure, scene.settings.present))
    except MaxKError:
        return None


def _read(body: bytes) -> tuple[dict[str, str], bool]:
    try:
        request = json.loads(body)
        asked = request["charts"]
        if all(CHARTS[name].follows and isinstance(query, str) for name, query in asked.items()):
            return asked, bool(request.get("ahead"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise MaxKError('Expected {"charts": {name: query}}, of charts that follow a slider.')


def answer(body: bytes) -> dict[str, str | None] | None:
    """Figures as JSON by chart name, or None when the server has better things to do.

    A figure that is only wanted `ahead`, in case the slider goes there, needs an idle server.
    """
    asked, ahead = _read(body)
    with ticks.attending() as others:
        if others >= (1 if ahead else max(ticks.CORES, 2)):
            return None
        scenes = zip(map(CHARTS.__getitem__, asked), _scenes(asked.values()), strict=True)
        return {chart.name: _figure(chart, chart.scene(scene)) for chart, scene in scenes}

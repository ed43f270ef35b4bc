"""Figures for a slider's position before the page has run there. follow.js asks for them.

A request comes without a session, so it names its weights by a secret. Only the pages drawn from
those weights were sent it, and it lapses when the weights are dropped.
"""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, urlencode
from weakref import WeakKeyDictionary, WeakValueDictionary

from plotly.io.json import to_json_plotly

from maxk_core import parameters
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.chart import Chart
from maxk_core.charts.view import View
from maxk_core.drawing import narrow
from maxk_core.drawing.theme import Figure
from maxk_core.errors import MaxKError
from maxk_core.model.weights import Model
from maxk_core.parameters import PRESENT
from maxk_core.running import ticks
from maxk_core.scene import forecasts
from maxk_core.scene.kinds import spelled
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import OF_THE_EXPERIMENT
from maxk_core.ui.browser.routes import counting_request

MOST_SECONDS = 0.3  # a figure that would take longer gets no preview
PRESENTING_FONT = 18
_PRESENTING_STRETCH = 1.15  # of a figure's height

_secrets: WeakKeyDictionary[Model, str] = WeakKeyDictionary()
_models: WeakValueDictionary[str, Model] = WeakValueDictionary()
_lock = threading.Lock()


def for_browser(figure: Figure, presenting: bool) -> Figure:
    """The figure with its layout for phones attached, and enlarged in present mode."""
    layout: dict[str, object] = {}
    if presenting:
        layout["font"] = {"size": PRESENTING_FONT}
        layout["height"] = round(_PRESENTING_STRETCH * figure["layout"]["height"])
    return narrow.merged(narrow.with_narrow_form(figure), {"layout": layout})


def _is_quick(chart: Chart, scene: Scene) -> bool:
    sampling = forecasts.work(scene.experiment, samples=scene.experiment.samples)
    return max(chart.seconds(scene), sampling) <= MOST_SECONDS


def query_of(chart: Chart, scene: Scene, presenting: bool) -> str | None:
    """What to ask `answer` for to get this chart, or None if it does not follow sliders."""
    if not chart.follows:
        return None
    model = scene.experiment.model
    with _lock:
        secret = _secrets.setdefault(model, secrets.token_urlsafe())
        _models[secret] = model
    values: dict[str, Any] = {setting.name: scene[setting] for setting in chart.uses}
    values |= {"v": scene.v, "present": presenting}
    texts = {name: spelled(value) for name, value in values.items() if value is not None}
    return urlencode({**texts, "model": secret})


def _load(secret: str) -> Model:
    model = _models.get(secret)
    if model is None:
        raise MaxKError("That is no model's secret, or its model has been removed.")
    return model


def _scenes(queries: Iterable[str]) -> Iterator[Scene]:
    """A scene for each query, made from the one before so that they share their noised model."""
    before = None
    for query in queries:
        scene = parameters.scene_of(parameters.checked(dict(parse_qsl(query))), _load)
        if before:
            fields = {s.name: getattr(scene.experiment, s.name) for s in OF_THE_EXPERIMENT}
            scene = Scene(before.experiment.but(**fields), scene.options)
        before = scene
        yield scene.fitted()


def _figure(chart: Chart, scene: Scene) -> str | None:
    """The figure as JSON, or None if it is slow or refused: the page's own run handles those."""
    try:
        if not _is_quick(chart, chart.scene(scene)):
            return None
        return to_json_plotly(for_browser(View.of(chart, scene).figure, scene[PRESENT]))
    except MaxKError:
        return None


def _parse_request(body: bytes) -> tuple[dict[str, str], bool]:
    """The query for each chart's name, and whether the figures are only wanted ahead."""
    try:
        request = json.loads(body)
        queries = request["charts"]
        all_follow = all(CHARTS[name].follows for name in queries)
        all_text = all(isinstance(query, str) for query in queries.values())
        if all_follow and all_text:
            return queries, bool(request.get("ahead"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise MaxKError('Expected {"charts": {name: query}}, of charts that follow a slider.')


def answer(body: bytes) -> dict[str, str | None] | None:
    """Figures as JSON by chart name, or None when the server has better things to do.

    A figure that is only wanted `ahead`, in case the slider goes there, needs an idle server.
    """
    queries, ahead = _parse_request(body)
    # Even on one core, a preview may run beside one other request.
    too_many_others = 1 if ahead else max(ticks.CORES, 2)
    with counting_request() as others:
        if others >= too_many_others:
            return None
        scenes = zip(queries, _scenes(queries.values()), strict=True)
        return {name: _figure(CHARTS[name], scene) for name, scene in scenes}

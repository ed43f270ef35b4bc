"""`figure`, `table` and `export`: the dashboard's charts from Python."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from maxk_core import limits, parameters
from maxk_core.atomic import ARGUMENT, as_path, check_writable, write_whole
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.view import View
from maxk_core.checkpoints.health import model_warnings
from maxk_core.checkpoints.loading import ModelSource, load_model
from maxk_core.checkpoints.zoo import ZOO, is_from_zoo, zoo_model
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import Figure
from maxk_core.errors import MaxKError, warn
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import restart_workers_for, with_revision
from maxk_core.exports import figures
from maxk_core.exports.files import IMAGES, picture
from maxk_core.exports.presets import PRESETS, least_width, on_white, with_own_size_noted
from maxk_core.exports.proofreading import print_warnings, tex_warnings
from maxk_core.model.weights import Model
from maxk_core.parameters import PARAMETERS
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import INPUTS

Source = Model | ModelSource
Item = str | tuple[str, Mapping[str, Any]]  # a chart's name, alone or with settings of its own
# A title that an author adds goes above the legend, but only if it is taller than the margin.
_TITLE = {"yref": "container", "automargin": True, "pad": {"t": 10, "b": 10}}
_USUAL_HEIGHT = 400  # pixels, for a figure that has none


def _model(source: Source, inputs: str | None) -> Model:
    if not isinstance(source, Model):
        if isinstance(source, str) and source in ZOO:
            return zoo_model(source)
        return load_model(source, inputs=inputs)
    if not is_from_zoo(source):
        warn(model_warnings(source if inputs is None else source.with_inputs(inputs)))
    return source


def _value(setting: Setting[Any], given: Any, inputs: str | None) -> Any:
    """A caller's value in the form that the setting reads."""
    value = given.tolist() if isinstance(given, np.ndarray) else given
    if setting.holds_models and setting.takes_many:
        return tuple(_model(source, inputs) for source in limits.one_or_many(value))
    if setting.holds_models:
        return _model(value, inputs)
    if isinstance(value, Estimator):
        restart_workers_for([value])
        return with_revision(value)
    return value


def _values(given: Mapping[str, Any]) -> dict[str, Any]:
    """With each model loaded. An unknown name stays, so that it is refused later."""
    chosen = {
        key: value for key, value in given.items() if value is not None or key not in PARAMETERS
    }
    inputs = INPUTS.read(chosen["inputs"]) if "inputs" in chosen else None
    return {
        key: _value(PARAMETERS[key], value, inputs) if key in PARAMETERS else value
        for key, value in chosen.items()
    }


def _scene(name: object, values: Mapping[str, Any]) -> Scene:
    chart = CHARTS[limits.one_of("The chart", name, CHARTS)]
    if unknown := [key for key in values if key not in PARAMETERS]:
        own = ", ".join(setting.name for setting in parameters.parameters_of(chart.uses.unfixed))
        raise MaxKError(f"There is no setting {unknown[0]!r}. {name} has {own}.")
    return parameters.scene_of(parameters.checked(values), zoo_model).checked()


def _has_own_settings(item: object) -> bool:
    """Whether this is one `(name, {...})`, and not a name or a list of items."""
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], Mapping)


def _name_and_settings(item: Any) -> tuple[object, Mapping[str, Any]]:
    if _has_own_settings(item):
        return item[0], item[1]
    return item, {}


def _views(items: Sequence[Any], data: Any, **shared: Any) -> list[View]:
    """The charts, of whose warnings the caller is told. `shared` are every chart's settings."""
    figures.check_count(items)
    if isinstance(shared.get("model"), list | tuple):
        shared["series"] = shared.pop("model")
    named_items = [_name_and_settings(item) for item in items]
    saved = figures.read_data(data, [str(name) for name, _ in named_items])
    panels: list[figures.Panel] = []
    for_all = _values(shared)
    for name, item_settings in named_items:
        own = _values(item_settings)
        given = {key: value for key, value in for_all.items() if key not in item_settings} | own
        panel = figures.panel(name, _scene(name, given), given, saved)
        panels.append(panel)
        warn(figures.unused_setting_warnings([panel], own))
    warn(figures.unused_setting_warnings(panels, for_all))
    views = [View.of(chart, scene) for chart, scene in panels]
    warn(warning for view in views for warning in view.warnings)
    return views


def figure(
    name: str | Sequence[Item],
    model: Source | Sequence[Source] | None = None,
    *,
    data: Any = None,
    **settings: Any,
) -> go.Figure:
    """One of the dashboard's charts as a Plotly figure.

    There is no noise unless `sigma` asks, or the chart is about draws of the noise, which are then
    of the note's σ = 0.1. The settings are a link's. A list of names gives panels (a), (b), ...,
    and an item `(name, {...})` has settings of its own. `data` is a sweep or scores to plot, as a
    CSV file or rows. The caption is in `layout.meta["caption"]`.
    """
    items = list(name) if isinstance(name, list | tuple) and not _has_own_settings(name) else [name]
    views = _views(items, data, model=model, **settings)
    drawn = on_white(figures.figure_of(views))
    drawn["layout"]["template"] = {"layout": {"title": _TITLE}}
    if least_width(drawn) > 1:
        drawn["layout"].setdefault("width", least_width(drawn))
    return go.Figure(with_own_size_noted(drawn))


def table(
    name: str, model: Source | Sequence[Source] | None = None, *, data: Any = None, **settings: Any
) -> pd.DataFrame:
    """The numbers that `figure` draws for one chart, given the same arguments."""
    (view,) = _views([name], data, model=model, **settings)
    return view.table.copy()


def _plain(given: object) -> Figure:
    """Any Plotly figure as a dict, with what our layout code expects of one."""
    if not isinstance(given, go.Figure):
        raise MaxKError(
            f"export takes a Plotly figure and then a path, not a {type(given).__name__}. "
            "Get one from figure(), and save a table with its to_csv()."
        )
    layout = given.layout.to_plotly_json()
    meta = layout["meta"] if isinstance(layout.get("meta"), dict) else {}
    if "caption" not in meta:  # not ours, so it has no narrow form
        meta = {"narrow": {"below": 0}, "own_size": {}}
    if "height" not in layout:
        meta = narrow.merged(meta, {"own_size": {"height": _USUAL_HEIGHT}})
    defaults = {"height": _USUAL_HEIGHT, "margin": theme.MARGIN}
    plain = {
        "data": [{"name": "", **trace.to_plotly_json()} for trace in given.data],
        "layout": narrow.merged(defaults, {**layout, "meta": meta}),
    }
    if given.frames:
        plain["frames"] = [frame.to_plotly_json() for frame in given.frames]
    return plain


def export(
    figure: go.Figure,
    path: str | os.PathLike[str],
    preset: str = "full",
    *,
    overwrite: bool = False,
    cdn: bool = False,
) -> None:
    """Save a figure, edited or not, as .pdf, .svg, .png or .html.

    `preset` is "column", "full" or "slide". A width or height that you set on the figure is kept,
    at 96 pixels to the inch. With `cdn`, a web page fetches plotly.js.
    """
    drawn = _plain(figure)
    file = as_path(path)
    suffix = limits.one_of("The file's extension", file.suffix[1:].lower(), (*IMAGES, "html"))
    limits.one_of("The preset", preset, PRESETS)
    check_writable(file, overwrite=overwrite, consent=ARGUMENT)
    warn(print_warnings(drawn, preset) if suffix in IMAGES else tex_warnings(drawn))
    contents = picture(drawn, suffix, preset, cdn=cdn)
    write_whole(file, contents, overwrite=overwrite, consent=ARGUMENT)

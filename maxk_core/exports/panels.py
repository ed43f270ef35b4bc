"""Any charts as one figure, with panels (a), (b), ...

Each panel is a chart's narrow form. They stand two to a row, and stack where that is too wide.

Plotly has two names for an axis: traces refer to it as "x2", and its key in the layout is
"xaxis2". A place "on paper" is a fraction of the whole plotting area, and not on any axis.
"""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import Figure, PlotlyTrace
from maxk_core.exports import legends
from maxk_core.exports.presets import least_width

MOST_PANELS = 12
_PANEL_WIDTH = 392  # pixels; two fill the `full` preset
_STACK_BELOW = 0.9  # the panels stack in less than this share of the figure's width
_MOST_STRETCH = 1.6  # a plot that would have to grow this much to fill its row keeps its height

# The pixels around a panel's plot.
_ABOVE = 12  # besides its legend
_BELOW = 66
_LEFT = 84
_RIGHT = 16
_RIGHT_WITH_COLOUR_BAR = 80

_EDGE = 8  # pixels above the whole figure, and to its right
_LINE = 22  # pixels for a line of an axis title, or for a panel's letter
_LETTER_WIDTH = 24

_AXIS_KEY = re.compile(r"([xy])axis(\d*)")
_AXIS_NAME = re.compile(r"^[xy]\d*")
_AXIS_LINKS = ("anchor", "matches", "overlaying", "scaleanchor")  # where an axis names another
_ITEM_LINKS = ("xref", "yref", "axref", "ayref")  # where an annotation or a shape names an axis


class _Extent(NamedTuple):
    """Where a panel's plotting area lies along one side of the whole, as fractions."""

    start: float
    size: float

    def at(self, fraction: float) -> float:
        """A fraction of the panel, as a fraction of the whole."""
        return round(self.start + self.size * fraction, 6)


def _layout_key(axis_name: str) -> str:
    return f"{axis_name[0]}axis{axis_name[1:]}"


def _axes_of(layout: dict[str, Any]) -> dict[str, Any]:
    return {key: axis for key, axis in layout.items() if _AXIS_KEY.fullmatch(key)}


def _new_axis_names(layout: dict[str, Any], axis_counts: dict[str, int]) -> dict[str, str]:
    """An unused name for each axis, by its old one. They are added to `axis_counts`."""
    new_names = {}
    for key in layout:
        if match := _AXIS_KEY.fullmatch(key):
            letter, old_number = match.groups()
            axis_counts[letter] += 1
            number = axis_counts[letter]
            new_names[letter + old_number] = letter if number == 1 else f"{letter}{number}"
    return new_names


def _relinked(
    item: dict[str, Any], links: Sequence[str], new_names: dict[str, str]
) -> dict[str, Any]:
    """The item with new axis names under the keys `links`. So "x domain" may become "x3 domain"."""
    relinked = dict(item)
    for key in links:
        if key in item:
            relinked[key] = _AXIS_NAME.sub(lambda old: new_names[old[0]], item[key])
    return relinked


def _on_new_axes(panel: Figure, axis_counts: dict[str, int]) -> Figure:
    """The panel on axes that no earlier one has. `axis_counts` are the x and y axes so far.

    Plotly links whatever names no axis to "x" and "y", so those links are written out first.
    """
    old_layout = panel["layout"]
    new_names = _new_axis_names(old_layout, axis_counts)
    layout = {"height": old_layout["height"], "margin": old_layout["margin"]}
    for old_name, new_name in new_names.items():
        anchor = "y" if old_name.startswith("x") else "x"
        old_axis = {"anchor": anchor} | old_layout[_layout_key(old_name)]
        axis = _relinked(old_axis, _AXIS_LINKS, new_names)
        if axis.get("showticklabels") is False:  # the labels are above their rows already
            axis.pop("ticktext", None)
        layout[_layout_key(new_name)] = axis
    for kind in "annotations", "shapes":
        items = [{"xref": "x", "yref": "y"} | item for item in old_layout.get(kind, ())]
        layout[kind] = [_relinked(item, _ITEM_LINKS, new_names) for item in items]
    traces = [{"xaxis": "x", "yaxis": "y"} | trace for trace in panel["data"]]
    data = [_relinked(trace, ("xaxis", "yaxis"), new_names) for trace in traces]
    return {"data": data, "layout": layout}


def _moved_colour_bar(trace: PlotlyTrace, x: _Extent, y: _Extent) -> PlotlyTrace:
    """The changes that keep a trace's colour bar, if it has one, beside its panel."""
    if "colorbar" in trace.get("marker", {}):
        return {"marker": _moved_colour_bar(trace["marker"], x, y)}
    bar = trace.get("colorbar")
    if bar is None:
        return {}
    place = {"x": x.at(bar.get("x", 1)), "y": y.at(bar.get("y", 0.5))}
    return {"colorbar": {**place, "len": y.size * bar.get("len", 1)}}


def _moved_on_paper(item: dict[str, Any], x: _Extent, y: _Extent) -> dict[str, Any]:
    """The changes that bring an annotation or a shape into its panel, if it is placed on paper."""
    changes = {}
    for letter, extent in ("x", x), ("y", y):
        for key in letter, f"{letter}0", f"{letter}1":
            if key in item and item[f"{letter}ref"] == "paper":
                changes[key] = extent.at(item[key])
    return changes


def _left_margin(layout: dict[str, Any]) -> float:
    y_axes = [axis for key, axis in _axes_of(layout).items() if key.startswith("y")]
    if not any(axis.get("visible", True) and axis.get("showticklabels", True) for axis in y_axes):
        return layout["margin"]["l"]
    titles = [axis.get("title", {}).get("text", "") for axis in y_axes]
    return _LEFT + _LINE * max(title.count("<br>") for title in titles)


def _across(panel: Figure, column: int, columns: int, width: float) -> _Extent:
    """Where a panel in this column lies across a figure of this width."""
    column_width = width / columns
    left = _left_margin(panel["layout"])
    has_colour_bar = any("colorbar" in trace for trace in panel["data"])
    right = _RIGHT_WITH_COLOUR_BAR if has_colour_bar else _RIGHT
    return _Extent((column * column_width + left) / width, (column_width - left - right) / width)


def _plot_height(panel: Figure) -> float:
    layout = panel["layout"]
    return layout["height"] - layout["margin"]["t"] - layout["margin"]["b"]


def _upward(
    panels: Sequence[Figure], headers: Sequence[float], columns: int
) -> tuple[list[_Extent], float]:
    """Where each panel lies up the figure, and the pixels of height that they take together.

    `headers` are the pixels that each needs above its plot.
    """
    tops_and_heights = []  # in pixels, from the top
    total = 0.0
    for first in range(0, len(panels), columns):
        heights = [_plot_height(panel) for panel in panels[first : first + columns]]
        top = total + max(headers[first : first + columns])
        for natural_height in heights:
            fills_row = max(heights) < _MOST_STRETCH * natural_height
            tops_and_heights.append((top, max(heights) if fills_row else natural_height))
        total = top + max(heights) + _BELOW
    extents = [_Extent(1 - (top + size) / total, size / total) for top, size in tops_and_heights]
    return extents, total


def _arrangement(panels: Sequence[Figure], columns: int, width: float, room: float) -> Figure:
    """The changes to the joined figure that lay its panels out in this many columns.

    A legend stands above its panel, to the right of the letter, in `room` pixels of width.
    """
    headers = [_ABOVE + max(legends.height(panel, room), _LINE) for panel in panels]
    y_extents, height = _upward(panels, headers, columns)
    layout: dict[str, Any] = {"annotations": [], "shapes": [], "height": round(height) + _EDGE}
    data: list[PlotlyTrace] = []
    letter_places = []
    for i, (panel, y) in enumerate(zip(panels, y_extents, strict=True)):
        column = i % columns
        x = _across(panel, column, columns, width)
        for key, axis in _axes_of(panel["layout"]).items():
            extent = x if key.startswith("x") else y
            layout[key] = {"domain": [extent.at(end) for end in axis.get("domain", (0, 1))]}
        for kind in "annotations", "shapes":
            layout[kind] += [_moved_on_paper(item, x, y) for item in panel["layout"][kind]]
        data += [_moved_colour_bar(trace, x, y) for trace in panel["data"]]
        left = column / columns
        layout[legends.key(i)] = {"x": left + _LETTER_WIDTH / width, "y": y.at(1)}
        row = headers[i - column : i - column + columns]
        letter_places.append({"x": left, "y": y.at(1) + (max(row) - _ABOVE - _LINE) / height})
    layout["annotations"] += letter_places
    return {"data": data, "layout": layout}


def _unarranged(panels: Sequence[Figure], width: float, room: float) -> Figure:
    """One figure with all that the panels hold. Their letters are its last annotations."""
    layout: dict[str, Any] = {"annotations": [], "shapes": []}
    traces = []
    for i, panel in enumerate(panels):
        layout |= _axes_of(panel["layout"])
        layout["annotations"] += panel["layout"]["annotations"]
        layout["shapes"] += panel["layout"]["shapes"]
        layout[legends.key(i)] = legends.style()
        traces += legends.traces_in(i, panel, room)
    corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom", "yshift": 4}
    for letter in ascii_lowercase[: len(panels)]:
        layout["annotations"].append(theme.note(f"<b>({letter})</b>", 0, 0, **corner))
    margin = {"l": 0, "r": _EDGE, "t": _EDGE, "b": 0}
    return theme.figure(traces, margin=margin, width=width, showlegend=True, **layout)


def joined(figures: Sequence[Figure]) -> Figure:
    needed_width = max(least_width(narrow.fitted(figure, _PANEL_WIDTH)) for figure in figures)
    columns = 2 if needed_width <= _PANEL_WIDTH else 1
    width = max(2 * _PANEL_WIDTH, needed_width)
    axis_counts = {"x": 0, "y": 0}
    fitted = [narrow.fitted(figure, width / columns) for figure in figures]
    panels = [_on_new_axes(figure, axis_counts) for figure in fitted]
    if legends.is_shared(panels):  # the first one's then serves all
        panels[1:] = map(legends.without_legend, panels[1:])

    room = width / columns - _LETTER_WIDTH
    wide = _arrangement(panels, columns, width, room)
    arranged = narrow.merged(_unarranged(panels, width, room), wide)
    if columns == 1:
        return narrow.merged(arranged, {"layout": {"meta": {"min_width": width}}})
    stacked = _arrangement(panels, 1, _PANEL_WIDTH, room)
    return narrow.when_narrow(arranged, below=_STACK_BELOW * width, wraps=False, **stacked)

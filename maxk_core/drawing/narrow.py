"""How a figure is laid out in a narrow place, such as a phone or a paper's column.

A figure carries its narrow form as data, the changes to make below some width:

    layout.meta.narrow = {"below": 440, "layout": {...}, "data": [{...}, ...]}

Dicts are merged by key, lists of dicts by position, and anything else is replaced.

A chart need do nothing. `with_narrow_form` works these changes out for any figure: margins shrink,
the legend and axis titles wrap, ticks that would touch are dropped, long row labels (a y axis with
`tickvals` and `ticktext`) go above their rows, and the height grows to hold it all. For the rest:

- `panels.side_by_side` joins figures as panels, which stack.
- `when_narrow(figure, layout={...})` adds changes of the chart's own, which win. With
  `moves_labels=False` row labels stay beside their rows, and with `wraps=False` nothing is wrapped.

`fitted(figure, width)` applies the changes in Python, as for print; a `min_width` that is left in
its `layout.meta` says that it cannot be narrowed that far. `script()` is the same in JavaScript,
for a figure that has been through `with_narrow_form`.
"""

import re
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from maxk_core.drawing import theme
from maxk_core.drawing.theme import Figure, PlotlyTrace

BELOW = 440  # pixels, unless the figure says otherwise
LINE = 18  # pixels of height that a line of text takes
_LETTER = 7  # pixels of width that a letter takes
_WIDTH = 350  # the pixels that a 390 px phone leaves for a chart
_MOST_MARGIN = {"l": 60, "r": 12}
_SPARE = 20  # pixels left free at the end of a wrapped label or legend entry

_LEGEND_KEY = 35  # pixels of width for the sample beside an entry's name
_LEGEND_PADDING = 10
_LEGEND_ROW_GAP = 3
_EDGE = 16  # pixels from the figure's edge to a legend or a row's label

_TITLE_SIZE = 1.15  # an axis title's letters are this much larger than the others
_LEAST_TITLE_WIDTH = 130  # pixels; a title is not wrapped any tighter

_LONG_LABEL = 16  # a row's label with more letters goes above the row
_LABELS_BESIDE = 560  # the least width at which long labels leave room to plot
_SMALL_TYPE = 12  # pixels
_LABEL_PADDING = 14  # pixels
_LEAST_ROW_HEIGHT = 48  # pixels
# These three are in the y axis's units, in which rows lie 1 apart.
_MARK_REACH = 0.15  # how far a mark extends above and below its centre
_MOST_MARK_OFFSET = 0.25  # the most room that is made for marks that lie off their row's line
_UNDER_LAST_ROW = 0.1
# A space at which a line may end: not in a tag, beside "=", or within "(log-odds axis)".
_BREAK = re.compile(r"(?<!=) (?![^<]*>|=|axis\))")


def script() -> str:
    return Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def _is_list_of_dicts(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def merged(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: merged(base.get(key), value) for key, value in changes.items()}
    if _is_list_of_dicts(base) and _is_list_of_dicts(changes):
        unchanged: dict[str, Any] = {}
        return [merged(*pair) for pair in zip_longest(base, changes, fillvalue=unchanged)]
    return changes


def when_narrow(figure: Figure, **changes: Any) -> Figure:
    """The figure with further changes to its `layout` or `data`, or another width `below`."""
    return merged(figure, {"layout": {"meta": {"narrow": changes}}})


def with_narrow_form(figure: Figure) -> Figure:
    """The figure with all of its narrow form: what every chart gets, and then its own."""
    charts_changes = figure["layout"].get("meta", {}).get("narrow", {})
    automatic = _smaller_frame(figure["layout"]["margin"])
    if charts_changes.get("moves_labels", True):
        automatic = merged(automatic, _labels_above(figure))
    changes = merged(automatic, charts_changes)
    if not changes.get("wraps", True):  # it is made of charts that were wrapped already
        return when_narrow(figure, **changes)
    # Wrapping comes last, because it depends on the room that the other changes leave.
    wrapping = _wrapping(_changed(figure, changes))
    return when_narrow(figure, **merged(changes, wrapping))


def fitted(figure: Figure, width: float) -> Figure:
    """The figure as it is to be drawn at this many pixels."""
    changes = with_narrow_form(figure)["layout"]["meta"]["narrow"]
    return _changed(figure, changes) if width < changes["below"] else figure


def _changed(figure: Figure, changes: dict[str, Any]) -> Figure:
    return merged(figure, {part: changes[part] for part in ("data", "layout") if changes.get(part)})


def letters(text: str) -> int:
    """The length of the longest line, without its markup."""
    return max(len(re.sub("<.*?>", "", line)) for line in text.split("<br>"))


def wrapped(text: str, pixels: float) -> str:
    lines: list[str] = []
    for unwrapped in text.split("<br>"):
        first, *words = _BREAK.split(unwrapped)
        lines.append(first)
        for word in words:
            if _LETTER * letters(f"{lines[-1]} {word}") <= pixels:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
    return "<br>".join(lines)


def _most_lines(texts: list[str]) -> int:
    return max(text.count("<br>") + 1 for text in texts)


def _smaller_frame(margin: dict[str, int]) -> dict[str, Any]:
    smaller = {side: min(margin[side], most) for side, most in _MOST_MARGIN.items()}
    font = {"size": theme.FONT_SIZE}  # this undoes the larger type of a presentation
    return {"below": BELOW, "layout": {"margin": smaller, "font": font}}


def _reach_of_marks(traces: list[PlotlyTrace]) -> float:
    """How far the marks extend above and below their row's line, where rows lie 1 apart."""
    offsets: list[float] = []
    for trace in traces:
        if trace.get("mode") == "markers":
            offsets += [abs(y - round(y)) for y in trace["y"]]
    return _MARK_REACH + min(max(offsets, default=0), _MOST_MARK_OFFSET)


def _runs_downward(axis: dict[str, Any]) -> bool:
    at_bottom, at_top = axis.get("range", [0, 1])
    return axis.get("autorange") == "reversed" or at_top < at_bottom


def _row_label(text: str) -> tuple[str, dict[str, int]]:
    """With its font. One wrapped label makes every row taller, so smaller type is tried first."""
    room = _WIDTH - _SPARE
    if room < _LETTER * letters(text) <= room * theme.FONT_SIZE / _SMALL_TYPE:
        return text, {"size": _SMALL_TYPE}
    return wrapped(text, room), {}


def _labels_above(figure: Figure) -> dict[str, Any]:
    """The changes that take long labels of rows off the y axis, and set them above their marks."""
    layout = figure["layout"]
    axis = layout.get("yaxis", {})
    if all(letters(str(text)) <= _LONG_LABEL for text in axis.get("ticktext", ())):
        return {}
    rows = axis["tickvals"]
    texts, fonts = zip(*map(_row_label, axis["ticktext"]), strict=True)

    reach = _reach_of_marks(figure["data"])
    label_height = LINE * _most_lines(list(texts)) + _LABEL_PADDING
    row_height = max(label_height / (1 - 2 * reach), _LEAST_ROW_HEIGHT)

    if _runs_downward(axis):
        up = -1
        bottom, top = max(rows), min(rows)
    else:
        up = 1
        bottom, top = min(rows), max(rows)
    place = {"xref": "paper", "xanchor": "left", "yanchor": "bottom", "align": "left"}
    labels = [
        theme.note(text, 0, row + up * reach, font=font, **place)
        for row, text, font in zip(rows, texts, fonts, strict=True)
    ]
    unchanged_notes: list[dict[str, Any]] = [{}] * len(layout.get("annotations", ()))
    thin_bars = {"width": 2 * reach}
    return {
        "below": _LABELS_BESIDE,
        "data": [thin_bars if trace.get("orientation") == "h" else {} for trace in figure["data"]],
        "layout": {
            "height": round(layout["margin"]["t"] + layout["margin"]["b"] + row_height * len(rows)),
            "margin": {"l": _EDGE, "r": _EDGE},
            "meta": {"min_width": 1},
            "xaxis": {"showgrid": False, "ticks": "outside", "nticks": 4},
            "yaxis": {
                "title": {"text": ""},
                "showticklabels": False,
                "showline": False,
                "showgrid": True,
                "autorange": False,
                "range": [bottom - up * (reach + _UNDER_LAST_ROW), top + up * (1 - reach)],
            },
            "annotations": unchanged_notes + labels,
        },
    }


def _spaced_ticks(axis: dict[str, Any], pixels: float) -> dict[str, Any]:
    """Those of an x axis's own ticks whose labels do not touch, on an axis this long."""
    if not {"tickvals", "ticktext", "range"} <= axis.keys() or axis.get("tickangle"):
        return {}
    places = np.log10(axis["tickvals"]) if axis.get("type") == "log" else axis["tickvals"]
    pixels_per_unit = pixels / np.ptp(axis["range"])
    kept: list[int] = []
    end_of_last_label = -np.inf
    for i, centre in enumerate(np.multiply(places, pixels_per_unit)):
        # A pixel more for each letter, and two at each end, keep the labels apart.
        half_width = (_LETTER + 1) * letters(str(axis["ticktext"][i])) / 2 + 2
        if centre - half_width >= end_of_last_label:
            kept.append(i)
            end_of_last_label = centre + half_width
    return {key: [axis[key][i] for i in kept] for key in ("tickvals", "ticktext")}


def _legend_height(names: list[str]) -> int:
    """Plotly sets entries that overflow one row in columns as wide as the widest."""
    if not names:
        return 0
    widths = [_LEGEND_KEY + _LETTER * letters(name) for name in names]
    fits_one_row = sum(widths) <= _WIDTH
    columns = len(names) if fits_one_row else max(_WIDTH // max(widths), 1)
    rows = [names[i : i + columns] for i in range(0, len(names), columns)]
    return _LEGEND_PADDING + sum(LINE * _most_lines(row) + _LEGEND_ROW_GAP for row in rows)


def _wrapped_axes(layout: dict[str, Any], plot_width: float, plot_height: float) -> dict[str, Any]:
    """The changes that fit each titled axis's text to its length."""
    changes: dict[str, Any] = {}
    for name, axis in layout.items():
        if not name.startswith(("xaxis", "yaxis")):
            continue
        title = axis.get("title", {}).get("text")
        if not title:
            continue
        is_x = name.startswith("x")
        whole_side = plot_width if is_x else plot_height
        length = float(whole_side * np.ptp(axis.get("domain", [0, 1])))
        title_width = max(length / _TITLE_SIZE, _LEAST_TITLE_WIDTH)
        changes[name] = {"title": {"text": wrapped(title, title_width)}}
        if is_x:
            changes[name] |= _spaced_ticks(axis, length)
    return changes


def _wrapped_name(trace: PlotlyTrace) -> PlotlyTrace:
    if not trace.get("showlegend"):
        return {}
    return {"name": wrapped(trace["name"], _WIDTH - _LEGEND_KEY - _SPARE)}


def _wrapping(figure: Figure) -> dict[str, Any]:
    """The changes that wrap the axis titles and the legend, and add the height that this takes."""
    layout = figure["layout"]
    margin = layout["margin"]
    plot_width = _WIDTH - margin["l"] - margin["r"]
    plot_height = layout["height"] - margin["t"] - margin["b"]

    trace_changes = [_wrapped_name(trace) for trace in figure["data"]]
    names = [change["name"] for change in trace_changes if change]
    extra_height = max(_legend_height(names) - margin["t"], 0)
    return {
        "data": trace_changes,
        "layout": {
            **_wrapped_axes(layout, plot_width, plot_height),
            "height": layout["height"] + extra_height,
            "margin": margin | {"t": margin["t"] + extra_height},
            # Starting in the margin lets the legend use its width.
            "legend": {"x": min(_EDGE - margin["l"], 0) / plot_width, "maxheight": 1},
        },
    }

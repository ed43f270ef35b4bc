"""How a figure is laid out in a narrow place, such as a phone or a paper's column.

A figure carries its narrow form as data, the changes to make below some width:

    layout.meta.narrow = {"below": 440, "layout": {...}, "data": [{...}, ...]}

Dicts are merged by key, lists of dicts by position, and anything else is replaced.

A chart need do nothing. `carrying` works these changes out for any figure: margins shrink, the
legend and axis titles wrap, ticks that would touch are dropped, long row labels (a y axis with
`tickvals` and `ticktext`) go above their rows, and the height grows to hold it all. For the rest:

- `panels.side_by_side` joins figures as panels, which stack.
- `when_narrow(figure, layout={...})` adds changes of the chart's own, which win.

`fitted(figure, width)` applies the changes in Python, as for print; a `min_width` that is left in
its `layout.meta` says that it cannot be narrowed that far. `script()` is the same in JavaScript,
for a figure that has been through `carrying`.
"""

import re
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from maxk_core.drawing import theme
from maxk_core.drawing.theme import Figure

BELOW = 440  # pixels, unless the figure says otherwise
LINE = 18  # pixels of height that a line of text takes
_LETTER = 7  # and of width, for a letter
_WIDTH = 350  # what a 390 px phone leaves a chart
_MARGIN = {"l": 60, "r": 12}
_LEGEND_KEY = 35
_TITLE_SIZE = 1.15  # of an axis title's letters, against the others
_LONG_LABEL = 16  # letters
_LABELS_BESIDE = 560  # the least width at which long labels leave room to plot


def script() -> str:
    return Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def merged(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: merged(base.get(key), value) for key, value in changes.items()}
    if all(isinstance(one, list) and one and isinstance(one[0], dict) for one in (base, changes)):
        unchanged: dict[str, Any] = {}
        return [merged(*pair) for pair in zip_longest(base, changes, fillvalue=unchanged)]
    return changes


def when_narrow(figure: Figure, **changes: Any) -> Figure:
    """The figure with further changes to its `layout` or `data`, or another width `below`."""
    return merged(figure, {"layout": {"meta": {"narrow": changes}}})


def carrying(figure: Figure) -> Figure:
    """The figure with all of its narrow form: what every chart gets, and then its own."""
    own = figure["layout"].get("meta", {}).get("narrow", {})
    changes = merged(merged(_usual(figure["layout"]["margin"]), _labels_above(figure)), own)
    return when_narrow(figure, **merged(changes, _wrapping(_changed(figure, changes))))


def fitted(figure: Figure, width: float) -> Figure:
    """The figure as it is to be drawn at this many pixels."""
    changes = carrying(figure)["layout"]["meta"]["narrow"]
    return _changed(figure, changes) if width < changes["below"] else figure


def _changed(figure: Figure, changes: dict[str, Any]) -> Figure:
    return merged(figure, {part: changes[part] for part in ("data", "layout") if changes.get(part)})


def letters(text: str) -> int:
    """The length of the longest line, without its markup."""
    return max(len(re.sub("<.*?>", "", line)) for line in text.split("<br>"))


def wrapped(text: str, pixels: float) -> str:
    lines: list[str] = []
    for given in text.split("<br>"):
        first, *words = re.split(" (?![^<]*>)", given)  # at spaces outside tags
        lines.append(first)
        for word in words:
            if _LETTER * letters(f"{lines[-1]} {word}") <= pixels:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
    return "<br>".join(lines)


def _lines(text: str) -> int:
    return text.count("<br>") + 1


def _usual(margin: dict[str, int]) -> dict[str, Any]:
    smaller = {side: min(margin[side], most) for side, most in _MARGIN.items()}
    font = {"size": theme.FONT_SIZE}  # even when presenting
    return {"below": BELOW, "layout": {"margin": smaller, "font": font}}


def _labels_above(figure: Figure) -> dict[str, Any]:
    """Long labels of rows, which lie 1 apart, leave the y axis and go above their marks."""
    layout = figure["layout"]
    axis = layout.get("yaxis", {})
    if max((letters(str(text)) for text in axis.get("ticktext", ())), default=0) <= _LONG_LABEL:
        return {}
    rows, texts = axis["tickvals"], [wrapped(text, _WIDTH - 20) for text in axis["ticktext"]]
    marked = [y for trace in figure["data"] if trace.get("mode") == "markers" for y in trace["y"]]
    reach = 0.15 + min(max((abs(y - round(y)) for y in marked), default=0), 0.25)
    pitch = max((LINE * max(map(_lines, texts)) + 14) / (1 - 2 * reach), 48)
    up = -1 if axis.get("autorange") == "reversed" or np.diff(axis.get("range", [0, 1])) < 0 else 1
    bottom, top = sorted([min(rows), max(rows)])[::up]
    place = {"xref": "paper", "xanchor": "left", "yanchor": "bottom", "align": "left"}
    labels = [theme.note(t, 0, y + up * reach, **place) for y, t in zip(rows, texts, strict=True)]
    thin = {"width": 2 * reach}
    return {
        "below": _LABELS_BESIDE,
        "data": [thin if trace.get("orientation") == "h" else {} for trace in figure["data"]],
        "layout": {
            "height": round(layout["margin"]["t"] + layout["margin"]["b"] + pitch * len(rows)),
            "margin": {"l": 16, "r": 16},
            "meta": {"min_width": 1},
            "xaxis": {"showgrid": False, "ticks": "outside", "nticks": 4},
            "yaxis": {
                "title": {"text": ""},
                "showticklabels": False,
                "showline": False,
                "showgrid": True,
                "autorange": False,
                "range": [bottom - up * (reach + 0.1), top + up * (1 - reach)],
            },
            "annotations": [{}] * len(layout.get("annotations", ())) + labels,
        },
    }


def _spaced_ticks(axis: dict[str, Any], pixels: float) -> dict[str, Any]:
    """Those of an x axis's own ticks whose labels do not touch."""
    if not {"tickvals", "ticktext", "range"} <= axis.keys():
        return {}
    places = np.log10(axis["tickvals"]) if axis.get("type") == "log" else axis["tickvals"]
    kept, free = [], -np.inf
    for i, x in enumerate(np.multiply(places, pixels / np.ptp(axis["range"]))):
        half = (_LETTER + 1) * letters(str(axis["ticktext"][i])) / 2 + 2
        if x - half >= free:
            kept.append(i)
            free = x + half
    return {key: [axis[key][i] for i in kept] for key in ("tickvals", "ticktext")}


def _legend_height(names: list[str]) -> int:
    """Plotly sets entries that overflow one row in columns as wide as the widest."""
    widths = [_LEGEND_KEY + _LETTER * letters(name) for name in names]
    columns = max(len(names) if sum(widths) <= _WIDTH else _WIDTH // max(widths), 1)
    rows = [names[i : i + columns] for i in range(0, len(names), columns)]
    return 10 + sum(LINE * max(map(_lines, row)) + 3 for row in rows)


def _wrapping(figure: Figure) -> dict[str, Any]:
    layout, margin, changes = figure["layout"], figure["layout"]["margin"], {}
    room = {
        "xaxis": _WIDTH - margin["l"] - margin["r"],
        "yaxis": layout["height"] - margin["t"] - margin["b"],
    }
    for name, axis in layout.items():
        if name[:5] in room and (title := axis.get("title", {}).get("text")):
            pixels = float(room[name[:5]] * np.ptp(axis.get("domain", [0, 1])))
            ticks = _spaced_ticks(axis, pixels) if name[0] == "x" else {}
            changes[name] = {
                "title": {"text": wrapped(title, max(pixels / _TITLE_SIZE, 130))},
                **ticks,
            }

    data = [
        {"name": wrapped(trace["name"], _WIDTH - _LEGEND_KEY - 20)}
        if trace.get("showlegend")
        else {}
        for trace in figure["data"]
    ]
    names = [trace["name"] for trace in data if trace]
    taller = max(_legend_height(names) - margin["t"], 0) if names else 0
    return {
        "data": data,
        "layout": {
            **changes,
            "height": layout["height"] + taller,
            "margin": margin | {"t": margin["t"] + taller},
            # Starting in the margin lets the legend use its width.
            "legend": {"x": min(16 - margin["l"], 0) / room["xaxis"], "maxheight": 1},
        },
    }

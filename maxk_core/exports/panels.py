"""Any charts as one figure, with panels (a), (b), ... and one legend.

Each panel is a chart's narrow form. They stand two to a row, and stack where that is too wide.
"""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import Figure, Trace
from maxk_core.exports.presets import least_width

MOST_PANELS = 12
_PANEL = 392  # pixels of width; two fill the `full` preset
_LABEL, _BELOW, _LEFT, _RIGHT, _COLOUR_BAR = 28, 72, 84, 16, 80  # pixels around a plot
_LINE = 22  # of an axis title, or of the legend
_AXIS = re.compile(r"([xy])axis(\d*)")


class _Box(NamedTuple):
    """Where a panel's plotting area lies along one side of the whole, as fractions."""

    start: float
    size: float

    def __call__(self, place: float) -> float:
        return round(self.start + self.size * place, 6)


def _key(axis: str) -> str:
    return f"{axis[0]}axis{axis[1:]}"


def _renamed(panel: Figure, taken: dict[str, int]) -> Figure:
    """The panel on axes that no earlier one has. `taken` counts those of each letter."""
    layout, names = panel["layout"], {}
    for match in filter(None, map(_AXIS.fullmatch, layout)):
        taken[match[1]] += 1
        names[match[1] + match[2]] = match[1] + str(taken[match[1]]) * (taken[match[1]] > 1)

    def moved(item: dict[str, Any], *links: str, **usual: str) -> dict[str, Any]:
        given = usual | {key: item[key] for key in (*links, *usual) if key in item}
        return item | {
            key: re.sub(r"^[xy]\d*", lambda found: names[found[0]], to) for key, to in given.items()
        }

    links = "matches", "overlaying", "scaleanchor"
    axes = {
        _key(new): moved(layout[_key(old)], *links, anchor="y" if old[0] == "x" else "x")
        for old, new in names.items()
    }
    for axis in axes.values():
        if axis.get("showticklabels") is False:  # they are above their rows already
            axis.pop("ticktext", None)
    marks = {
        kind: [moved(item, "axref", "ayref", xref="x", yref="y") for item in layout.get(kind, ())]
        for kind in ("annotations", "shapes")
    }
    return {
        "data": [moved(trace, xaxis="x", yaxis="y") for trace in panel["data"]],
        "layout": {**axes, **marks, "height": layout["height"], "margin": layout["margin"]},
    }


def _entry(trace: Trace) -> tuple[str, str]:
    """What a trace means in a legend: its name and its hue."""
    parts = trace.get("marker", {}).get("color"), trace.get("line", {}).get("color")
    colour = str(trace.get("fillcolor") or parts[0] or parts[1])
    rgba = theme.faded(colour, 1) if re.fullmatch(r"#\w{6}", colour) else colour
    return trace["name"].replace("<br>", " "), rgba.rpartition(",")[0]


def _with_one_legend(panels: Sequence[Figure]) -> list[Trace]:
    """An entry stands once, and names its panels unless it is in all that have a legend."""
    entries = [{_entry(t) for t in panel["data"] if t.get("showlegend")} for panel in panels]
    traces, listed = [], set()
    for trace in (trace for panel in panels for trace in panel["data"]):
        if trace.get("showlegend"):
            entry = _entry(trace)
            where = [ascii_lowercase[i] for i, own in enumerate(entries) if entry in own]
            name = entry[0] + f" ({', '.join(where)})" * (len(where) < sum(map(bool, entries)))
            trace = trace | {"name": name, "showlegend": entry not in listed}
            listed.add(entry)
        traces.append({key: value for key, value in trace.items() if key != "legendgroup"})
    return traces


def _colour_bar(trace: Trace, x: _Box, y: _Box) -> Trace:
    if "colorbar" in trace.get("marker", {}):
        return {"marker": _colour_bar(trace["marker"], x, y)}
    if (bar := trace.get("colorbar")) is None:
        return {}
    place = {"x": x(bar.get("x", 1)), "y": y(bar.get("y", 0.5)), "len": y.size * bar.get("len", 1)}
    return {"colorbar": place}


def _on_paper(item: dict[str, Any], boxes: dict[str, _Box]) -> dict[str, Any]:
    return {
        key: box(item[key])
        for letter, box in boxes.items()
        for key in (letter, f"{letter}0", f"{letter}1")
        if key in item and item[f"{letter}ref"] == "paper"
    }


def _placed(panels: Sequence[Figure], columns: int, width: float) -> Figure:
    """Everything that depends on the arrangement, as changes to the joined figure."""
    layouts = [panel["layout"] for panel in panels]
    heights = [one["height"] - one["margin"]["t"] - one["margin"]["b"] for one in layouts]
    rows = [max(heights[i : i + columns]) for i in range(0, len(panels), columns)]
    whole, cell = sum(rows) + len(rows) * (_LABEL + _BELOW), width / columns
    layout: dict[str, Any] = {"annotations": [], "shapes": []}
    data, labels = [], []
    for i, panel in enumerate(panels):
        (row, column), own = divmod(i, columns), layouts[i]
        axes = {key: axis for key, axis in own.items() if _AXIS.fullmatch(key)}
        upright = [axis for key, axis in axes.items() if key[0] == "y"]
        bare = all(False in (one.get("visible"), one.get("showticklabels")) for one in upright)
        breaks = max(one.get("title", {}).get("text", "").count("<br>") for one in upright)
        left = own["margin"]["l"] if bare else _LEFT + _LINE * breaks
        right = _COLOUR_BAR if any("colorbar" in trace for trace in panel["data"]) else _RIGHT
        top = whole - sum(rows[:row]) - row * (_LABEL + _BELOW) - _LABEL
        tall = rows[row] if rows[row] < 1.6 * heights[i] else heights[i]
        x = _Box((column * cell + left) / width, (cell - left - right) / width)
        boxes = {"x": x, "y": (y := _Box((top - tall) / whole, tall / whole))}
        for key, axis in axes.items():
            layout[key] = {"domain": [boxes[key[0]](end) for end in axis.get("domain", (0, 1))]}
        for kind in "annotations", "shapes":
            layout[kind] += [_on_paper(item, boxes) for item in own[kind]]
        data += [_colour_bar(trace, x, y) for trace in panel["data"]]
        labels.append({"x": column / columns, "y": y(1)})
    layout["annotations"] += labels
    return {"data": data, "layout": {**layout, "height": whole}}


def joined(figures: Sequence[Figure]) -> Figure:
    needed = max(least_width(narrow.fitted(figure, _PANEL)) for figure in figures)
    columns, width = 2 if needed <= _PANEL else 1, max(2 * _PANEL, needed)
    taken = {"x": 0, "y": 0}
    panels = [_renamed(narrow.fitted(figure, width / columns), taken) for figure in figures]

    layouts = [panel["layout"] for panel in panels]
    axes = {key: axis for one in layouts for key, axis in one.items() if _AXIS.fullmatch(key)}
    corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom", "yshift": 4}
    labels = [theme.note(f"<b>({x})</b>", 0, 0, **corner) for x in ascii_lowercase[: len(panels)]]
    traces = _with_one_legend(panels)
    figure = theme.figure(
        traces,
        annotations=[item for one in layouts for item in one["annotations"]] + labels,
        shapes=[item for one in layouts for item in one["shapes"]],
        **axes,
    )
    names = sum(bool(trace.get("showlegend")) for trace in traces)
    above = 8 + _LINE * -(-names // 3)  # a guess: the margin grows to hold the legend
    figure["layout"].update(margin={"l": 0, "r": 8, "t": 8, "b": 0}, width=width)
    figure["layout"]["legend"]["y"] = 1
    wide, stacked = _placed(panels, columns, width), _placed(panels, 1, _PANEL)
    for arrangement in wide, stacked:
        arrangement["layout"]["height"] += above
    figure = narrow.merged(figure, wide)
    if columns == 1:
        return narrow.merged(figure, {"layout": {"meta": {"min_width": width}}})
    return narrow.when_narrow(figure, below=0.9 * width, **stacked)

"""Several figures as the panels of one, side by side where there is room and else stacked."""

import math
from collections.abc import Sequence
from typing import Any

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import MARGIN, Figure, PlotlyTrace

_BELOW_PANEL = 75  # pixels, for its x axis
_ABOVE_PANEL = 24  # for its title
_STACKED_HEIGHT = 130  # of a panel's plotting area
# The gap between columns, as a share of one column's width. A shared y axis needs less.
_GAP = 0.3
_GAP_SHARING_Y = 0.12
# The panels stack unless there are this many pixels for the margins, and for each column.
_SIDE_MARGINS = 100
_LEAST_COLUMN = 220
_LEAST_COLUMN_SHARING_Y = 100


def side_by_side(
    figures: Sequence[Figure],
    height: int = 340,
    *,
    columns: int | None = None,  # by default, all in one row
    titles: Sequence[str] = (),
    share_y: bool = False,  # one range for all, labelled once a row
) -> Figure:
    """Each figure has one pair of axes. A name that several traces share is in the legend once."""
    columns = columns or len(figures)
    layout = _axes(figures, share_y) | _notes_and_shapes(figures, titles)
    restored_labels: dict[str, Any] = {}  # for when the panels stack, and each starts a row
    for i in range(len(figures)):
        if share_y and i % columns > 0:
            name = f"yaxis{_suffix(i)}"
            restored_labels[name] = {"showticklabels": True, "title": layout[name]["title"]}
            layout[name] |= {"showticklabels": False, "title": {"text": ""}}

    count = len(figures)
    title_height = _ABOVE_PANEL if titles else 0
    margins = MARGIN["t"] + MARGIN["b"]
    gap = (_GAP_SHARING_Y if share_y else _GAP) / columns
    wide = _domains(count, columns, gap=gap, height=height - margins, title_height=title_height)
    joined = theme.figure(_traces(figures), height, **narrow.merged(layout, wide))

    stack_height = count * (_STACKED_HEIGHT + title_height + _BELOW_PANEL) - _BELOW_PANEL
    stacked = _domains(count, 1, gap=0, height=stack_height, title_height=title_height)
    narrow_layout = narrow.merged(restored_labels, stacked) | {"height": stack_height + margins}
    least_column = _LEAST_COLUMN_SHARING_Y if share_y else _LEAST_COLUMN
    below = max(_SIDE_MARGINS + columns * least_column, narrow.BELOW)
    return narrow.when_narrow(joined, below=below, layout=narrow_layout)


def _suffix(panel: int) -> str:
    """Plotly names its axes x, x2, x3, …"""
    return str(panel + 1) if panel > 0 else ""


def _traces(figures: Sequence[Figure]) -> list[PlotlyTrace]:
    moved = [
        trace | {"xaxis": f"x{_suffix(i)}", "yaxis": f"y{_suffix(i)}"}
        for i, figure in enumerate(figures)
        for trace in figure["data"]
    ]
    return theme.named_once(moved)


def _axes(figures: Sequence[Figure], share_y: bool) -> dict[str, Any]:
    axes = {}
    for i, figure in enumerate(figures):
        suffix = _suffix(i)
        axes[f"xaxis{suffix}"] = figure["layout"]["xaxis"] | {"anchor": f"y{suffix}"}
        axes[f"yaxis{suffix}"] = figure["layout"]["yaxis"] | {"anchor": f"x{suffix}"}
        if share_y and i > 0:
            axes[f"yaxis{suffix}"]["matches"] = "y"
    return axes


def _notes_and_shapes(figures: Sequence[Figure], titles: Sequence[str]) -> dict[str, Any]:
    above = {"xref": "paper", "yref": "paper", "xanchor": "center", "yanchor": "bottom"}
    notes: list[dict[str, Any]] = []
    shapes: list[dict[str, Any]] = []
    for i, figure in enumerate(figures):
        notes += [_on_panel(i, note) for note in figure["layout"].get("annotations", ())]
        if titles:
            notes.append(_on_panel(i, theme.note(titles[i], 0.5, 1, **above)))
        shapes += [_on_panel(i, shape) for shape in figure["layout"].get("shapes", ())]
    return {"annotations": notes, "shapes": shapes}


def _on_panel(panel: int, item: dict[str, Any]) -> dict[str, Any]:
    """An annotation or a shape, moved to the axes of this panel."""
    moved = dict(item)
    for letter in "xy":
        axis = letter + _suffix(panel)
        is_on_paper = item.get(f"{letter}ref") == "paper"
        moved[f"{letter}ref"] = f"{axis} domain" if is_on_paper else axis
    return moved


def _domains(
    count: int, columns: int, *, gap: float, height: float, title_height: int
) -> dict[str, Any]:
    """Where each panel's axes lie. `gap` is a share of the width, and heights are in pixels."""
    rows = math.ceil(count / columns)
    column_pitch = (1 + gap) / columns
    row_pitch = (height + _BELOW_PANEL) / rows
    axes = {}
    for i in range(count):
        row, column = divmod(i, columns)
        left = column * column_pitch
        right = (column + 1) * column_pitch - gap
        top = 1 - (row * row_pitch + title_height) / height
        bottom = 1 - ((row + 1) * row_pitch - _BELOW_PANEL) / height
        axes[f"xaxis{_suffix(i)}"] = _domain(left, right)
        axes[f"yaxis{_suffix(i)}"] = _domain(bottom, top)
    return axes


def _domain(start: float, end: float) -> dict[str, Any]:
    # Rounding error may leave an end just outside 0 to 1, and `abs` turns -0.0 into 0.0.
    return {"domain": [abs(round(start, 6)), abs(round(end, 6))]}

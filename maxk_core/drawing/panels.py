"""Several figures as the panels of one, side by side where there is room and else stacked."""

from collections.abc import Sequence
from typing import Any

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import MARGIN, Figure

_BELOW_PANEL = 75  # pixels, for its x axis
_ABOVE_PANEL = 24  # for its title
_STACKED_HEIGHT = 130  # of a panel's plotting area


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
    traces, named = [], set()
    layout: dict[str, Any] = {"annotations": [], "shapes": []}
    stacked_axes = {}
    for i, figure in enumerate(figures):
        own, x, y = figure["layout"], f"x{_suffix(i)}", f"y{_suffix(i)}"
        for trace in figure["data"]:
            name = trace.get("name")
            shown = bool(trace.get("showlegend")) and name not in named
            named |= {name} if shown else set()
            group = {"legendgroup": name} if trace.get("showlegend") else {}
            traces.append({**trace, "xaxis": x, "yaxis": y, "showlegend": shown, **group})
        y_axis = {**own["yaxis"], "anchor": x, **({"matches": "y"} if share_y and i else {})}
        if share_y and i % columns:
            stacked_axes[f"yaxis{_suffix(i)}"] = {"showticklabels": True, "title": y_axis["title"]}
            y_axis |= {"showticklabels": False, "title": {"text": ""}}
        layout[f"xaxis{_suffix(i)}"] = {**own["xaxis"], "anchor": y}
        layout[f"yaxis{_suffix(i)}"] = y_axis
        above = {"xref": "paper", "yref": "paper", "xanchor": "center", "yanchor": "bottom"}
        title = [theme.note(titles[i], 0.5, 1, **above)] if titles else []
        layout["annotations"] += [_on(x, y, one) for one in [*own.get("annotations", ()), *title]]
        layout["shapes"] += [_on(x, y, one) for one in own.get("shapes", ())]

    above_each, frame = _ABOVE_PANEL * bool(titles), MARGIN["t"] + MARGIN["b"]
    gap = 0.12 / columns if share_y else 0.3 / columns
    wide = _domains(len(figures), columns, gap, height - frame, above_each)
    tall = len(figures) * (_STACKED_HEIGHT + above_each + _BELOW_PANEL) - _BELOW_PANEL
    stacked = narrow.merged(stacked_axes, _domains(len(figures), 1, 0, tall, above_each))
    joined = theme.figure(traces, height, **narrow.merged(layout, wide))
    joined["layout"]["legend"]["tracegroupgap"] = 0
    below = max(100 + columns * (100 if share_y else 240), narrow.BELOW)
    return narrow.when_narrow(joined, below=below, layout={**stacked, "height": tall + frame})


def _suffix(index: int) -> str:
    return str(index + 1) if index else ""


def _on(x: str, y: str, item: dict[str, Any]) -> dict[str, Any]:
    """An annotation or a shape, moved to the panel with these axes."""
    return item | {
        key: f"{axis} domain" if item.get(key) == "paper" else axis
        for key, axis in (("xref", x), ("yref", y))
    }


def _domains(count: int, columns: int, gap: float, pixels: float, above: int) -> dict[str, Any]:
    """Where the axes lie. `gap` is a share of the width; `pixels` is the height of the whole."""
    rows = -(-count // columns)
    across, down = (1 + gap) / columns, (pixels + _BELOW_PANEL) / rows
    axes = {}
    for i in range(count):
        row, column = divmod(i, columns)
        ends = (row + 1) * down - _BELOW_PANEL, row * down + above
        x, y = [column * across, (column + 1) * across - gap], [1 - end / pixels for end in ends]
        for name, domain in ("xaxis", x), ("yaxis", y):
            axes[name + _suffix(i)] = {"domain": [abs(round(end, 6)) for end in domain]}
    return axes

"""A figure laid out for print: on white, at a size and type set by where it will be used."""

from dataclasses import dataclass
from typing import Any

from maxk_core.drawing import narrow
from maxk_core.drawing.theme import CLEAR, FONT_SIZE, MARGIN, Figure

PIXELS_PER_INCH = 96
PIXELS_PER_POINT = PIXELS_PER_INCH / 72
LEAST_POINTS = 6  # the smallest type that journals take
INK = "#1A1A1A"
_TITLE_PIXELS = 36
_SIDES = ("width", "height")
_FONT_FAMILY = "Helvetica, Arial, sans-serif"


@dataclass(frozen=True)
class Preset:
    about: str
    inches: float  # width
    points: float  # type size
    height_inches: float | None = None  # None keeps the chart's own proportions


PRESETS = {
    "column": Preset("Paper column", inches=3.4, points=8),
    "full": Preset("Full width", inches=7, points=9),
    "slide": Preset("Slide", inches=40 / 3, points=18, height_inches=7.5),
}


def on_white(figure: Figure) -> Figure:
    """The figure with its own paper and ink, since there is no page to take them from."""
    paper = {"paper_bgcolor": "white", "plot_bgcolor": "white", "font": {"color": INK}}
    return narrow.merged(figure, {"layout": paper})


def off_white(figure: Figure) -> Figure:
    """Undoes `on_white` for a page that may be dark, unless an author has changed its colours."""
    layout = figure["layout"]
    font = dict(layout.get("font", {}))
    ink = font.pop("color", None)
    colours = layout.get("paper_bgcolor"), layout.get("plot_bgcolor"), ink
    if colours != ("white", "white", INK):
        return figure
    clear = {"paper_bgcolor": CLEAR, "plot_bgcolor": CLEAR, "font": font}
    return {**figure, "layout": layout | clear}


def least_width(figure: Figure) -> float:
    return figure["layout"].get("meta", {}).get("min_width", 1)


def with_own_size_noted(figure: Figure) -> Figure:
    """The figure with a record of its size, by which a later change is known for an author's."""
    size = {side: figure["layout"][side] for side in _SIDES if side in figure["layout"]}
    return narrow.merged(figure, {"layout": {"meta": {"own_size": size}}})


def _authors_size(figure: Figure) -> dict[str, float]:
    """The width and the height that an author has set, if any, in printed pixels."""
    layout = figure["layout"]
    own_size = layout.get("meta", {}).get("own_size", layout)
    return {
        side: layout[side] for side in _SIDES if layout.get(side) not in (None, own_size.get(side))
    }


def for_print(figure: Figure, preset: Preset) -> tuple[Figure, float]:
    """The figure laid out for a preset, and the scale that brings it to the printed size.

    Scaling the whole picture keeps markers and lines in proportion to the type. A chart that
    needs more room than the preset has is shrunk, type and all, rather than clipped.
    """
    asked = _authors_size(figure)
    printed_width = asked.get("width", preset.inches * PIXELS_PER_INCH)
    preset_scale = preset.points * PIXELS_PER_POINT / FONT_SIZE
    preset_width = printed_width / preset_scale
    width = max(preset_width, least_width(narrow.fitted(figure, preset_width)))
    fitted = narrow.fitted(figure, width)

    layout = _layout_for_paper(fitted)
    if "height" in asked:
        layout["height"] = round(asked["height"] * width / printed_width)
    elif preset.height_inches:
        aspect = printed_width / (preset.height_inches * PIXELS_PER_INCH)
        width = max(width, layout["height"] * aspect)
        layout["height"] = round(width / aspect)
    layout["width"] = round(width)
    layout["font"] = {"family": _FONT_FAMILY, **layout.get("font", {}), "size": FONT_SIZE}
    return {"data": fitted["data"], "layout": layout}, printed_width / layout["width"]


def _layout_for_paper(figure: Figure) -> dict[str, Any]:
    """A copy of the layout without its buttons, and with room for any title."""
    layout = {key: value for key, value in figure["layout"].items() if key != "updatemenus"}
    had_buttons = "updatemenus" in figure["layout"]
    has_legend = any(trace.get("showlegend") for trace in figure["data"])
    if had_buttons or has_legend:
        # Room that was kept for these would print as a blank. Plotly adds what a legend needs.
        layout["margin"] = {**layout["margin"], "t": min(layout["margin"]["t"], MARGIN["t"])}
    if layout.get("title", {}).get("text"):
        layout["height"] += _TITLE_PIXELS
    else:  # or Plotly would keep room for it
        layout["title"] = {"automargin": False}
    return layout

"""A figure laid out for print: on white, at a size and type set by where it will be used."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from maxk_core.drawing import narrow
from maxk_core.drawing.theme import CLEAR, FONT_SIZE, MARGIN, Figure

PIXELS_PER_INCH = 96
PIXELS_PER_POINT = PIXELS_PER_INCH / 72
LEAST_POINTS = 6  # the smallest type that journals take
INK = "#1A1A1A"
_TITLE_PIXELS = 36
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


def for_print(figure: Figure, preset: Preset) -> tuple[Figure, float]:
    """The figure laid out for a preset, and the scale that brings it to the printed size.

    Scaling the whole picture keeps markers and lines in proportion to the type. A chart that
    needs more room than the preset has is shrunk, type and all, rather than clipped.
    """
    printed_width = preset.inches * PIXELS_PER_INCH
    preset_scale = preset.points * PIXELS_PER_POINT / FONT_SIZE
    preset_width = printed_width / preset_scale
    width = max(preset_width, least_width(narrow.fitted(figure, preset_width)))
    fitted = narrow.fitted(figure, width)

    layout = _layout_for_paper(fitted)
    if preset.height_inches:
        aspect = preset.inches / preset.height_inches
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
    return layout


def _font_sizes(part: Any) -> Iterator[float]:
    """Every font size that is set anywhere in this part of a figure."""
    if isinstance(part, dict):
        for key, value in part.items():
            if key.endswith("font") and isinstance(value.get("size"), int | float):
                yield value["size"]
            elif key not in ("meta", "template"):
                yield from _font_sizes(value)
    elif isinstance(part, list) and part and isinstance(part[0], dict):
        for item in part:
            yield from _font_sizes(item)


def smallest_type(figure: Figure, preset: Preset) -> float:
    """The size of the figure's smallest type, in points as printed."""
    printed, scale = for_print(figure, preset)
    return min(_font_sizes(printed)) * scale / PIXELS_PER_POINT


def type_warnings(figure: Figure, preset: str) -> list[str]:
    """A sentence if some type would be too small to read, with a preset where none is."""
    sizes = {name: round(smallest_type(figure, PRESETS[name]), 1) for name in PRESETS}
    if sizes[preset] >= LEAST_POINTS:
        return []
    fitting = [name for name, size in sizes.items() if size >= LEAST_POINTS]
    advice = f"The {fitting[0]} preset fits it." if fitting else "No preset fits it."
    return [
        f"At the {preset} preset, this figure's smallest type is {sizes[preset]:g} pt, which is "
        f"under {LEAST_POINTS} pt. {advice}"
    ]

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


@dataclass(frozen=True)
class Preset:
    about: str
    inches: float  # width
    points: float  # type size
    height_inches: float | None = None  # None keeps the chart's own proportions


PRESETS = {
    "column": Preset("Paper column", 3.4, 8),
    "full": Preset("Full width", 7, 9),
    "slide": Preset("Slide", 40 / 3, 18, 7.5),
}


def on_white(figure: Figure) -> Figure:
    """With colours of its own, since there is no page to take them from."""
    paper = {"paper_bgcolor": "white", "plot_bgcolor": "white", "font": {"color": INK}}
    return narrow.merged(figure, {"layout": paper})


def off_white(figure: Figure) -> Figure:
    """Undoes `on_white` for a page that may be dark, unless an author has changed its colours."""
    layout = figure["layout"]
    font = dict(layout.get("font", {}))
    given = layout.get("paper_bgcolor"), layout.get("plot_bgcolor"), font.pop("color", None)
    clear = {"paper_bgcolor": CLEAR, "plot_bgcolor": CLEAR, "font": font}
    return {**figure, "layout": layout | clear} if given == ("white", "white", INK) else figure


def least_width(figure: Figure) -> float:
    return figure["layout"].get("meta", {}).get("min_width", 1)


def for_print(figure: Figure, preset: Preset) -> tuple[Figure, float]:
    """The figure laid out for a preset, and the scale that brings it to the printed size.

    Scaling the whole picture keeps markers and lines in proportion to the type. A chart that
    needs more room than the preset has is shrunk, type and all, rather than clipped.
    """
    pixels = preset.inches * PIXELS_PER_INCH
    width = pixels / (preset.points * PIXELS_PER_POINT / FONT_SIZE)
    width = max(width, least_width(narrow.fitted(figure, width)))
    fitted = narrow.fitted(figure, width)
    layout = {key: value for key, value in fitted["layout"].items() if key != "updatemenus"}
    if "updatemenus" in fitted["layout"] or any(one.get("showlegend") for one in fitted["data"]):
        # The buttons are gone, and a legend takes what it needs, where a guess leaves a blank.
        layout["margin"] = {**layout["margin"], "t": min(layout["margin"]["t"], MARGIN["t"])}
    if layout.get("title", {}).get("text"):
        layout["height"] += _TITLE_PIXELS
    if preset.height_inches:
        shape = preset.inches / preset.height_inches
        width = max(width, layout["height"] * shape)
        layout["height"] = round(width / shape)
    font = {"family": "Helvetica, Arial, sans-serif", **layout.get("font", {}), "size": FONT_SIZE}
    layout.update(width=round(width), font=font)
    return {"data": fitted["data"], "layout": layout}, pixels / layout["width"]


def _font_sizes(part: Any) -> Iterator[float]:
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
    """In points, as printed."""
    printed, scale = for_print(figure, preset)
    return min(_font_sizes(printed)) * scale / PIXELS_PER_POINT


def type_warnings(figure: Figure, preset: str) -> list[str]:
    """A sentence if some type would be too small to read, with a preset where none is."""
    sizes = {name: round(smallest_type(figure, one), 1) for name, one in PRESETS.items()}
    if sizes[preset] >= LEAST_POINTS:
        return []
    fitting = next((name for name, size in sizes.items() if size >= LEAST_POINTS), None)
    advice = f"The {fitting} preset fits it." if fitting else "No preset fits it."
    return [
        f"At the {preset} preset, this figure's smallest type is {sizes[preset]:g} pt, which is "
        f"under {LEAST_POINTS} pt. {advice}"
    ]

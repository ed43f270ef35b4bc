"""A chart as a file: on white, at a size and type set by where it will be used."""

import copy
import io
from dataclasses import dataclass

import pandas as pd
import plotly.io
from PIL import Image

from maxk_core.drawing.theme import FONT_SIZE, Figure
from maxk_core.exports.renderer import render

IMAGES = ("svg", "pdf", "png")
MIME_TYPES = {
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "png": "image/png",
    "html": "text/html",
    "csv": "text/csv",
}
DPI = 300
_PIXELS_PER_INCH = 96
_PDF_SLACK = 12  # pixels; Chromium sets a picture a little low on its PDF page
_NARROW = 450  # pixels
_INK = "#1A1A1A"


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


def for_print(figure: Figure, preset: Preset) -> tuple[Figure, float]:
    """The figure laid out for a preset, and the scale that brings it to the printed size.

    Scaling the whole picture keeps markers and lines in proportion to the type. A chart that
    needs more room than the preset has is shrunk, type and all, rather than clipped.
    """
    printed = copy.deepcopy(figure)
    layout, pixels = printed["layout"], preset.inches * _PIXELS_PER_INCH
    scale = preset.points * _PIXELS_PER_INCH / 72 / FONT_SIZE
    scale = min(scale, pixels / layout.get("meta", {}).get("min_width", 1))
    if preset.height_inches:
        scale = min(scale, preset.height_inches * _PIXELS_PER_INCH / layout["height"])
        layout["height"] = round(preset.height_inches * _PIXELS_PER_INCH / scale)
    layout["margin"]["b"] += _PDF_SLACK
    layout.update(
        width=round(pixels / scale),
        paper_bgcolor="white",
        plot_bgcolor="white",
        font={"size": FONT_SIZE, "color": _INK, "family": "Helvetica, Arial, sans-serif"},
    )
    if layout["width"] < _NARROW and sum(bool(t.get("showlegend")) for t in printed["data"]) > 3:
        layout["legend"]["x"] = -0.22  # into the margin, or each entry would take a row of its own
    return printed, pixels / layout["width"]


def export(table: pd.DataFrame, figure: Figure, suffix: str, preset: str) -> bytes:
    if suffix == "csv":
        return table.to_csv(index=False, lineterminator="\n").encode()
    printed, scale = for_print(figure, PRESETS[preset])
    if suffix == "html":
        options = {"include_plotlyjs": True, "auto_play": False, "config": {"displaylogo": False}}
        return plotly.io.to_html(printed, validate=False, **options).encode()

    layout = printed["layout"]
    layout.pop("updatemenus", None)
    size = {"width": layout["width"], "height": layout["height"], "format": suffix}
    still = {"data": printed["data"], "layout": layout}
    if suffix != "png":
        return render(still, scale=scale, **size)
    buffer, drawn = io.BytesIO(), render(still, scale=scale * DPI / _PIXELS_PER_INCH, **size)
    Image.open(io.BytesIO(drawn)).save(buffer, "PNG", dpi=(DPI, DPI))
    return buffer.getvalue()

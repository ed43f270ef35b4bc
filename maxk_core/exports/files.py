"""A chart as the bytes of a file: its table as CSV, or its figure as an image or a web page."""

import html
import io
import re

import pandas as pd
from PIL import Image

from maxk_core.analysis.saved.spreadsheet import as_csv
from maxk_core.drawing import narrow
from maxk_core.drawing.theme import Figure
from maxk_core.exports import svg
from maxk_core.exports.presets import PIXELS_PER_INCH, PRESETS, for_print, off_white, on_white
from maxk_core.exports.renderer import renderer
from maxk_core.exports.web.figures import html_page

IMAGES = ("svg", "pdf", "png")
MIME_TYPES = {
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "png": "image/png",
    "html": "text/html",
    "csv": "text/csv",
}
# A page of exactly the picture's size, which the browser prints as a PDF or captures as a PNG.
_PAGE = """<!doctype html><title>{title}</title><style>
@page {{ size: {width}px {height}px; margin: 0 }}
svg {{ position: fixed; left: 0; top: 0; width: {width}px; height: {height}px }}
</style>{svg}"""


def export(
    table: pd.DataFrame, figure: Figure, suffix: str, preset: str, *, cdn: bool = False
) -> bytes:
    if suffix == "csv":
        return as_csv(table)
    return picture(on_white(figure), suffix, preset, cdn=cdn)


def _title(figure: Figure) -> str:
    """The title that the figure shows, as plain text, or else the one in its `layout.meta`."""
    layout = figure["layout"]
    marked_up = layout.get("title", {}).get("text", "")
    shown = html.unescape(re.sub("<.*?>", "", marked_up))
    return shown or layout.get("meta", {}).get("title", "Figure")


def picture(figure: Figure, suffix: str, preset: str, *, cdn: bool = False) -> bytes:
    """An image, or a web page with the caption that is in the figure's `layout.meta`."""
    title = _title(figure)
    if suffix == "html":
        untitled = narrow.merged(off_white(figure), {"layout": {"title": {"text": ""}}})
        caption = figure["layout"].get("meta", {}).get("caption", "")
        return html_page(untitled, title, caption, cdn=cdn)

    printed, scale = for_print(figure, PRESETS[preset])
    drawn = svg.with_legible_scripts(renderer.svg(printed, scale), scale)
    drawn = svg.with_sharp_heatmaps(drawn, scale)
    if suffix == "svg":
        return drawn.encode()
    zoom = scale * (svg.DPI / PIXELS_PER_INCH) if suffix == "png" else scale
    width = printed["layout"]["width"] * zoom
    height = printed["layout"]["height"] * zoom
    page = _PAGE.format(title=html.escape(title), width=width, height=height, svg=drawn)
    if suffix == "pdf":
        return renderer.pdf(page)
    screenshot = renderer.png(page, round(width), round(height))
    buffer = io.BytesIO()
    Image.open(io.BytesIO(screenshot)).save(buffer, "PNG", dpi=(svg.DPI, svg.DPI))
    return buffer.getvalue()

"""A chart as a file."""

import html
import io
import re

import pandas as pd
from PIL import Image

from maxk_core.drawing import narrow
from maxk_core.drawing.theme import Figure
from maxk_core.exports import svg
from maxk_core.exports.presets import PIXELS_PER_INCH, PRESETS, for_print, off_white, on_white
from maxk_core.exports.renderer import renderer
from maxk_core.exports.web import html_page

IMAGES = ("svg", "pdf", "png")
MIME_TYPES = {
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "png": "image/png",
    "html": "text/html",
    "csv": "text/csv",
}
_PAGE = """<!doctype html><title>{title}</title><style>
@page {{ size: {width}px {height}px; margin: 0 }}
svg {{ position: fixed; left: 0; top: 0; width: {width}px; height: {height}px }}
</style>{svg}"""


def export(
    table: pd.DataFrame, figure: Figure, suffix: str, preset: str, *, cdn: bool = False
) -> bytes:
    if suffix == "csv":
        return table.to_csv(index=False, lineterminator="\n").encode()
    return picture(on_white(figure), suffix, preset, cdn=cdn)


def picture(figure: Figure, suffix: str, preset: str, *, cdn: bool = False) -> bytes:
    """An image or a web page. Its caption, and its title unless it shows one, are in `meta`."""
    meta, shown = (figure["layout"].get(part, {}) for part in ("meta", "title"))
    title = html.unescape(re.sub("<.*?>", "", shown.get("text", ""))) or meta.get("title", "Figure")
    if suffix == "html":
        untitled = narrow.merged(off_white(figure), {"layout": {"title": {"text": ""}}})
        return html_page(untitled, title, meta.get("caption", ""), cdn=cdn)

    printed, scale = for_print(figure, PRESETS[preset])
    drawn = svg.with_legible_scripts(renderer.svg(printed, scale), scale)
    drawn = svg.with_sharp_heatmaps(drawn, scale)
    if suffix == "svg":
        return drawn.encode()
    zoom = scale * (svg.DPI / PIXELS_PER_INCH if suffix == "png" else 1)
    width, height = (printed["layout"][side] * zoom for side in ("width", "height"))
    page = _PAGE.format(title=html.escape(title), width=width, height=height, svg=drawn)
    if suffix == "pdf":
        return renderer.pdf(page)
    shot, buffer = renderer.png(page, round(width), round(height)), io.BytesIO()
    Image.open(io.BytesIO(shot)).save(buffer, "PNG", dpi=(svg.DPI, svg.DPI))
    return buffer.getvalue()

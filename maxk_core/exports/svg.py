"""What Plotly's SVG needs before it is printed.

`scale` is the number of printed pixels, at 96 to the inch, for each of the SVG's own units.
"""

import base64
import io
import math
import re

from PIL import Image

from maxk_core.exports.presets import LEAST_POINTS, PIXELS_PER_INCH, PIXELS_PER_POINT

DPI = 300
# A heatmap's <image> tag in three groups: up to its data, the data in base 64, and the rest.
_HEATMAP = re.compile(r'(<g class="hm"[^>]*><image [^>]*?base64,)([^"]+)([^>]*>)')
# A whole <text> element, with its font size as the group.
_TEXT = re.compile(r"<text [^>]*?font-size: ([\d.]+)px.*?</text>", re.DOTALL)
_SCRIPT_PERCENT = 70  # Plotly's size for subscripts and superscripts


def with_sharp_heatmaps(svg: str, scale: float) -> str:
    """Plotly embeds one pixel a cell, which viewers blur. Repeat each, to `DPI` or more."""

    def pixels_for(cells: int, length: float) -> int:
        """Along one side, which is `length` units long. Each cell gets the same whole number."""
        needed = length * scale / PIXELS_PER_INCH * DPI
        return cells * max(math.ceil(needed / cells), 1)

    def enlarged(match: re.Match[str]) -> str:
        before, data, after = match.groups()
        lengths = dict(re.findall(r' (width|height)="([^"]+)"', before + after))
        image = Image.open(io.BytesIO(base64.b64decode(data)))
        width = pixels_for(image.width, float(lengths["width"]))
        height = pixels_for(image.height, float(lengths["height"]))
        buffer = io.BytesIO()
        image.resize((width, height), Image.Resampling.NEAREST).save(buffer, "PNG")
        return before + base64.b64encode(buffer.getvalue()).decode() + after

    return _HEATMAP.sub(enlarged, svg)


def with_legible_scripts(svg: str, scale: float) -> str:
    """Subscripts and superscripts grow where they alone would be under the least size."""

    def enlarged(match: re.Match[str]) -> str:
        points = float(match[1]) * scale / PIXELS_PER_POINT
        legible_percent = math.ceil(100 * LEAST_POINTS / points)
        percent = min(max(legible_percent, _SCRIPT_PERCENT), 100)
        return match[0].replace(f'"font-size:{_SCRIPT_PERCENT}%', f'"font-size:{percent}%')

    return _TEXT.sub(enlarged, svg)

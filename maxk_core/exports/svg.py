"""What Plotly's SVG needs before it is printed. `scale` is from its units to printed pixels."""

import base64
import io
import math
import re

from PIL import Image

from maxk_core.exports.presets import LEAST_POINTS, PIXELS_PER_INCH, PIXELS_PER_POINT

DPI = 300
_HEATMAP = re.compile(r'(<g class="hm"[^>]*><image [^>]*?base64,)([^"]+)([^>]*>)')
_TEXT = re.compile(r"<text [^>]*?font-size: ([\d.]+)px.*?</text>", re.DOTALL)
_SCRIPT_PERCENT = 70  # Plotly's size for subscripts and superscripts


def with_sharp_heatmaps(svg: str, scale: float) -> str:
    """Plotly embeds one pixel a cell, which viewers blur. Repeat each, to `DPI` or more."""

    def enlarged(match: re.Match[str]) -> str:
        before, data, after = match.groups()
        placed = dict(re.findall(r' (width|height)="([^"]+)"', before + after))
        image, buffer = Image.open(io.BytesIO(base64.b64decode(data))), io.BytesIO()
        width, height = (
            cells * max(math.ceil(float(placed[side]) * scale / PIXELS_PER_INCH * DPI / cells), 1)
            for side, cells in zip(("width", "height"), image.size, strict=True)
        )
        image.resize((width, height), Image.Resampling.NEAREST).save(buffer, "PNG")
        return before + base64.b64encode(buffer.getvalue()).decode() + after

    return _HEATMAP.sub(enlarged, svg)


def with_legible_scripts(svg: str, scale: float) -> str:
    """Subscripts and superscripts grow where they alone would be under the least size."""

    def raised(match: re.Match[str]) -> str:
        points = float(match[1]) * scale / PIXELS_PER_POINT
        percent = min(max(math.ceil(100 * LEAST_POINTS / points), _SCRIPT_PERCENT), 100)
        return match[0].replace(f'"font-size:{_SCRIPT_PERCENT}%', f'"font-size:{percent}%')

    return _TEXT.sub(raised, svg)

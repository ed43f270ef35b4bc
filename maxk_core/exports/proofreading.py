"""What is wrong with a figure as it would be printed."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from maxk_core.drawing.theme import Figure
from maxk_core.exports.presets import (
    LEAST_POINTS,
    PIXELS_PER_INCH,
    PIXELS_PER_POINT,
    PRESETS,
    Preset,
    for_print,
)

PAGE_INCHES = 9  # the height of the text on a page of Letter or A4
_TEX = re.compile(r"\$[^$]+\$")
_NEVER_DRAWN = ("meta", "template", "customdata", "hovertext", "hovertemplate")


def _values(part: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """All that is set in this part of a figure, at any depth, each under its nearest key."""
    yield key, part
    if isinstance(part, dict):
        for inner_key, value in part.items():
            if inner_key not in _NEVER_DRAWN:
                yield from _values(value, inner_key)
    elif isinstance(part, list | tuple) and part and isinstance(part[0], dict | str):
        for item in part:
            yield from _values(item, key)


def smallest_type(figure: Figure, preset: Preset) -> float:
    """The size of the figure's smallest type, in points as printed."""
    printed, scale = for_print(figure, preset)
    sizes = [value.get("size") for key, value in _values(printed) if key.endswith("font")]
    return min(size for size in sizes if isinstance(size, int | float)) * scale / PIXELS_PER_POINT


def printed_inches(figure: Figure, preset: Preset) -> float:
    """The figure's height."""
    printed, scale = for_print(figure, preset)
    return printed["layout"]["height"] * scale / PIXELS_PER_INCH


def _advice(fits: Callable[[Preset], bool], otherwise: str) -> str:
    fitting = [name for name, preset in PRESETS.items() if fits(preset)]
    return f"The {fitting[0]} preset fits it." if fitting else otherwise


def tex_warnings(figure: Figure) -> list[str]:
    for _, value in _values(figure):
        if isinstance(value, str) and (formula := _TEX.search(value)):
            return [
                f"{formula[0]:.40} is drawn as it stands, since TeX is not typeset. Use Unicode "
                "and tags instead, as in σ or <i>A<sub>v</sub></i>."
            ]
    return []


def print_warnings(figure: Figure, preset: str) -> list[str]:
    """A sentence each on type that is too small, a figure too tall for a page, and raw TeX."""

    def is_legible(at: Preset) -> bool:
        return round(smallest_type(figure, at), 1) >= LEAST_POINTS

    def fits_a_page(at: Preset) -> bool:
        return round(printed_inches(figure, at), 1) <= PAGE_INCHES

    def suits(at: Preset) -> bool:
        return is_legible(at) and fits_a_page(at)

    chosen = PRESETS[preset]
    sentences = []
    if not is_legible(chosen):
        sentences.append(
            f"At the {preset} preset, this figure's smallest type is "
            f"{smallest_type(figure, chosen):.1f} pt, which is under {LEAST_POINTS} pt. "
            f"{_advice(suits, 'No preset fits it.')}"
        )
    if not fits_a_page(chosen):
        sentences.append(
            f"At the {preset} preset, this figure is {printed_inches(figure, chosen):.1f} in tall, "
            f"and a page holds {PAGE_INCHES} in. {_advice(suits, 'Split it, or set its height.')}"
        )
    return sentences + tex_warnings(figure)

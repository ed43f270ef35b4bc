"""Ways in which a figure's axes mislead, found without a browser."""

import itertools
import math
import re

import numpy as np

from maxk_core.drawing import narrow

LONGEST_NUMBER = 13  # letters
_NUMERIC = re.compile(r"[\d\s.,×−+%≈e⁻⁰¹²³⁴⁵⁶⁷⁸⁹-]+")


def _values(figure, name):
    """Every number that is drawn along the axis of this name."""
    letter = name[0]
    values = []
    for trace in figure["data"]:
        if trace.get(f"{letter}axis", letter) != name.replace("axis", ""):
            continue
        numbers = [x for x in trace.get(letter, ()) if isinstance(x, int | float)]
        bars_run_along = "x" if trace.get("orientation") == "h" else "y"
        if trace["type"] == "bar" and letter == bars_run_along:
            base = np.broadcast_to(trace.get("base", 0), len(numbers))
            values += [*base, *(base + numbers)]
        else:
            values += numbers
    return values


def _automatic_ticks(low, high, count):
    """Plotly steps by 1, 2 or 5 times a power of ten."""
    rough = (high - low) / count
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


def _labels(axis, low, high):
    if "ticktext" in axis:
        return [str(text) for text in axis["ticktext"]]
    ticks = axis.get("tickvals") or _automatic_ticks(low, high, axis.get("nticks", 8))
    form = axis.get("tickformat", "")
    return [format(tick, form if re.fullmatch(r"\.\d[f%]", form) else ".14g") for tick in ticks]


def of_axis(figure, name):
    axis = figure["layout"][name]
    if not axis.get("visible", True) or axis.get("type") == "log" or "matches" in axis:
        return
    included = axis.get("autorangeoptions", {}).get("include", [])
    ends = axis.get("range") or _values(figure, name) + included
    if not ends:
        return
    low, high = min(ends), max(ends)
    if high == low and "range" not in axis and not included:
        return  # Plotly shows one unit on either side
    if high - low < 1e-8 * max(abs(low), abs(high)):
        yield f"{name} magnifies rounding: {low!r} to {high!r}"
        return
    labels = _labels(axis, low, high)
    if list(axis.get("tickvals", ())) == list(range(len(labels))):
        return  # these label rows, which may well be alike
    numbers = [text for text in labels if _NUMERIC.fullmatch(re.sub("<.*?>", "", text))]
    if any(label == following for label, following in itertools.pairwise(numbers)):
        yield f"{name} repeats a label: {labels}"
    if any(narrow.letters(text) > LONGEST_NUMBER for text in numbers):
        yield f"{name} has over-long labels: {labels}"


def of_figure(figure):
    views = [figure, *figure.get("frames", ())]
    axes = [(view, name) for view in views for name in view["layout"] if name[1:5] == "axis"]
    return [fault for view, name in axes for fault in of_axis(view, name)]


def of_histogram(rows):
    """Bars over a few values show as full bars with empty ones between, again and again."""
    mass = rows.loc[(rows["series"] == "truth") & (rows["width"] > 0), "mass"].to_numpy()
    gaps = (mass[1:-1] == 0) & (np.minimum(mass[:-2], mass[2:]) > 0.025)
    return [f"false gaps at bars {np.flatnonzero(gaps) + 1}"] if gaps.sum() >= 3 else []

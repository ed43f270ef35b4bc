"""How numbers are written."""

import math


def digits(*probabilities: float) -> int:
    """Decimals that show two figures of the distance from 1: 0.99990 is not 0.99992."""
    gap = min(1 - p for p in probabilities)
    return 4 if gap <= 0 else min(max(4, 1 - math.floor(math.log10(gap) + 1e-9)), 8)


def probability(p: float, decimals: int | None = None) -> str:
    return f"{p:.{decimals or max(digits(p), 5 if p > 0.999 else 4)}f}"


def points(change: float, *, signed: bool = True) -> str:
    """A difference of probabilities, in percentage points."""
    size = abs(100 * change)
    decimals = 2 if size < 1e-7 else min(max(2, 1 - math.floor(math.log10(size))), 7)
    sign = "" if not signed or size < 1e-7 else "+" if change > 0 else "−"
    return f"{sign}{size:.{decimals}f} pt"


def count(number: float) -> str:
    """A positive number to two figures, however large."""
    if number >= 1e7:
        mantissa, exponent = f"{number:.1e}".split("e")
        return f"{mantissa} × 10{str(int(exponent)).translate(_SUPERSCRIPT)}"
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"


def duration(seconds: float) -> str:
    for unit, size in ("years", 3.156e7), ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * size:
            return f"{count(round(seconds / size, 0))} {unit}"
    return f"{max(round(seconds), 1)} s"


_SUPERSCRIPT = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")

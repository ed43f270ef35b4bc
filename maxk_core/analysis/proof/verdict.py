"""The sentences that say what is proved, and which estimates that rules out."""

from decimal import Decimal

from maxk_core.numerals import MOST_PROVED_DECIMALS, proved_decimals, round_outward
from maxk_core.proof import METRICS

# An estimator may work in single precision. A miss as small as this may be only its rounding.
ESTIMATE_ROUNDING = 1e-6


def verdict(low: float, high: float, cells: int, metric: str, estimates: dict[str, float]) -> str:
    """An estimate is said to be ruled out exactly when it is printed outside the printed bounds."""
    decimals = _telling_decimals(low, high, list(estimates.values()))
    proved = f"{cells:,} cells prove that {METRICS[metric]} is {_span(low, high, decimals)}."

    wrong: list[str] = []
    possible: list[str] = []
    for name, estimate in estimates.items():
        quoted = f"{name}'s {_printed(estimate, decimals):f}"
        if _prints_outside(estimate, low, high, decimals):
            wrong.append(quoted)
        else:
            possible.append(quoted)

    if wrong and possible:
        return f"{proved} That rules out {' and '.join(wrong)}, but not {' or '.join(possible)}."
    if wrong:
        return f"{proved} That rules out {' and '.join(wrong)}."
    if possible:
        return f"{proved} That does not rule out {' or '.join(possible)}."
    return proved


def _telling_decimals(low: float, high: float, estimates: list[float]) -> int:
    """The decimals that rule out the most estimates, but none that misses only by its rounding.

    Of those that do equally well, the bounds' usual number is best, then more, then fewer.
    """
    near = [x for x in estimates if low - ESTIMATE_ROUNDING <= x <= high + ESTIMATE_ROUNDING]

    def count_outside(values: list[float], decimals: int) -> int:
        return sum(_prints_outside(value, low, high, decimals) for value in values)

    usual = proved_decimals(low, high)
    by_preference = [*range(usual, MOST_PROVED_DECIMALS + 1), *range(usual - 1, 0, -1)]
    # A few decimals hide every near miss, so some choice is always fair.
    fair = [decimals for decimals in by_preference if count_outside(near, decimals) == 0]
    return max(fair, key=lambda decimals: count_outside(estimates, decimals))


def _printed(estimate: float, decimals: int) -> Decimal:
    return Decimal(f"{estimate:.{decimals}f}")


def _prints_outside(estimate: float, low: float, high: float, decimals: int) -> bool:
    printed_low, printed_high = round_outward(low, high, decimals)
    return not printed_low <= _printed(estimate, decimals) <= printed_high


def _span(low: float, high: float, decimals: int) -> str:
    printed_low, printed_high = round_outward(low, high, decimals)
    if printed_low == printed_high:
        return f"exactly {printed_low.normalize():f}"
    return f"between {printed_low:f} and {printed_high:f}"

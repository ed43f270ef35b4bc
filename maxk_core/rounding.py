"""Rounding an interval outward, so that its digits claim no more than the interval does."""

import math
from decimal import Decimal
from fractions import Fraction


def round_outward(
    low: float | Decimal, high: float | Decimal, decimals: int, *, forgiven: float = 0.0
) -> tuple[Decimal, Decimal]:
    """`low` rounded down and `high` rounded up, in exact arithmetic.

    An end that passes a round number by at most `forgiven`, in units of the last decimal, is
    taken to be that number.
    """
    scale = 10**decimals
    low_units = math.floor(Fraction(low) * scale + Fraction(forgiven))
    high_units = math.ceil(Fraction(high) * scale - Fraction(forgiven))
    return Decimal(f"{low_units}e-{decimals}"), Decimal(f"{high_units}e-{decimals}")

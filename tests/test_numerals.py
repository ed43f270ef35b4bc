from decimal import Decimal, localcontext

import pytest

from maxk_core import numerals
from maxk_core.numerals import round_outward


def test_numbers_are_written_with_enough_digits():
    assert [numerals.probability(p) for p in (0.92461, 0.9999, 0.99992)] == [
        "0.9246",
        "0.99990",
        "0.99992",
    ]
    assert [numerals.points(x) for x in (0.0206, -2e-5, 0)] == [
        "+2.06 pt",
        "−0.0020 pt",
        "0.00 pt",
    ]
    assert numerals.between(0.12349, 0.12351, 4) == "0.1234 to 0.1236"


def test_rounding_outward_is_exact_whatever_the_decimal_context():
    """The float 0.3 is just below three tenths, and 0.9 just above nine."""
    with localcontext(prec=2):
        assert round_outward(0.3, 0.9, 4) == (Decimal("0.2999"), Decimal("0.9001"))
        assert round_outward(0.25, 1.0, 4) == (Decimal("0.25"), Decimal(1))
        assert round_outward(-1e-300, 1e-300, 1) == (Decimal("-0.1"), Decimal("0.1"))


def test_float_noise_does_not_widen_a_sampled_interval():
    assert numerals.between(0.25 - 1e-12, 1 + 1e-12, 4) == "0.2500 to 1.0000"
    assert numerals.between(0.25 - 1e-9, 0.5 + 1e-9, 4) == "0.2499 to 0.5001"
    assert numerals.between(-1e-17, 0.0, 4) == "0.0000 to 0.0000"
    assert numerals.percent_between([0.3, 0.9]) == "30.0% to 90.0%"
    assert numerals.percent_between([0.0, 1e-12]) == "0.00% to 0.01%"
    assert numerals.percent_between([1 - 1e-12, 1.0]) == "99.99% to 100.00%"


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([3008 / 3, 1004, 3016 / 3], ["1002.67", "1004", "1005.33"]),
        ([-0.25, -4.63e-18, 1 / 3], ["−0.25", "0", "0.333"]),
        ([0.1 + 0.2, 0.3], ["0.3", "0.3"]),
        ([12345.6, 3e12], ["12346", "3×10¹²"]),
        ([2e-7, 3e-7], ["2×10⁻⁷", "3×10⁻⁷"]),
    ],
)
def test_labels_carry_the_digits_that_tell_them_apart(values, labels):
    assert numerals.distinct(values) == labels


@pytest.mark.parametrize(
    ("shares", "texts"),
    [
        ((0.16, 0.3), ("16%", "30%")),
        ((0.1612, 0.1587), ("16.1%", "15.9%")),
        ((2e-6, 3e-6), ("0.0002%", "0.0003%")),
    ],
)
def test_two_shares_that_are_contrasted_never_read_the_same(shares, texts):
    assert numerals.percents_apart(*shares) == texts


def test_a_rough_range_is_rounded_outward():
    assert numerals.rough_range(-0.3141, 12.01) == "−0.32 to 13"
    assert numerals.rough_range(1e-9, 0.25) == "0.0000 to 0.25"

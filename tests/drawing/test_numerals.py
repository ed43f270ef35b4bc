from maxk_core.drawing import numerals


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

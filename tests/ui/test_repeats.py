"""Choosing the inputs, in a real browser."""

import maxk_core as mk
from maxk_core.drawing import numerals


def heading(one):
    return one.main.locator("h1").inner_text()


def test_the_control_changes_the_numbers_and_the_heading_and_can_be_undone(visitor):
    one = visitor("/?model=k2&sigma=0").click("What if…").click("Repeats")
    truth = mk.ground_truth(mk.load_model("k2").with_inputs("repeats"))
    assert one.numbers[1] == numerals.probability(truth.value)
    assert one.query["inputs"] == "repeats"
    assert "with repeats" in heading(one)
    assert "inputs" not in one.click("Undo all changes").query
    assert "with repeats" not in heading(one)


def test_a_model_opens_on_its_own_inputs_but_the_tour_stays_on_the_notes(visitor):
    one = visitor("/?inputs=distinct&sigma=0").choose("sidebar-model", "k4-repeats")
    assert "with repeats" in heading(one)
    one.open("/tour?model=k4-repeats&step=5&v=0")
    assert "distinct tokens" in heading(one)
    assert "this step uses distinct tokens" in one.text
    assert one.errors == []

"""Choosing the inputs."""

import maxk_core as mk
from maxk_core import numerals
from tests.pages.session import Session


def test_the_control_changes_the_numbers_and_the_heading_and_can_be_undone():
    one = Session("/?model=k2&sigma=0").unfold("what-if").set("sidebar-inputs", "repeats")
    truth = mk.ground_truth(mk.load_model("k2").with_inputs("repeats"))
    assert one.numbers[1] == numerals.probability(truth.value)
    assert one.query["inputs"] == "repeats"
    assert "with repeats" in one.heading
    assert "inputs" not in one.press("Undo all changes").query
    assert "with repeats" not in one.heading


def test_a_model_opens_on_its_own_inputs_but_the_tour_stays_on_the_notes():
    one = Session("/?inputs=repeats&sigma=0").unfold("what-if").set("sidebar-inputs", "distinct")
    one.set("sidebar-model", "k4-repeats")
    assert "with repeats" in one.heading
    one = Session("/tour?model=k4-repeats&step=5&v=0")
    assert "distinct tokens" in one.heading
    assert "this step uses distinct tokens" in one.text
    assert one.errors == []


def test_repeats_stay_on_for_the_zoo_until_the_notes_settings_are_asked_for():
    one = Session("/?model=k2&sigma=0&inputs=repeats")
    one.set("sidebar-model", "k4-repeats").set("sidebar-model", "k2")
    assert "with repeats" in one.heading
    one = Session("/truth?sweep=bins&model=k2&inputs=repeats&samples=1000000")
    assert "inputs" not in one.press("Use the note's settings").query

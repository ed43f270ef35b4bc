import pytest

from tests.pages.session import Session


@pytest.mark.slow
def test_the_page_answers_refuses_a_claim_too_high_and_blurs():
    one = Session("/surprise?model=hand-built&sigma=0&accuracy=0.95&bins=2&samples=1000")
    assert "A claim of 0.95 is above this model's own accuracy" in one.text
    assert f"accuracy of 0.9, the budget is {one.numbers[0]}" in one.text
    assert "not the note's" in one.text
    assert [len(trace["x"]) for trace in one.figure("surprise")["data"]] == [5, 5, 5]
    assert len(one.figure("blur-estimates")["data"]) == 4
    before = one.figure("blur-accuracy")["data"][-1]["y"]
    one.set("page-bits", one.control("page-bits").value - 1)
    assert one.figure("blur-accuracy")["data"][-1]["y"] < before
    assert "such as 0.9 for 90%" in one.set("page-accuracy", "90%").errors[0]

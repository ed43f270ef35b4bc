import pytest

from tests.pages.session import Session


@pytest.mark.slow
def test_an_input_is_explained_scored_and_detected():
    one = Session("/input?model=k5&bins=3").set("page-tokens", "tensor([3, 40,  7, 41, 9])")
    assert "Maximum is 41" in str(one.figure("chain")["layout"])
    assert "Positions count from 0" in one.text
    assert "Token 41 is repeated" in one.set("page-tokens", "41 3 7 41 9").text
    assert "This input repeats 41" in one.set("page-part", "anomaly").text
    assert "Holds token 20" in one.set("page-part", "detect").set("page-token", "20").text
    assert "Holds token 7" in one.set("page-part", "trigger").text
    assert "7" in one.press("Look at an input with the trigger").query["tokens"].split()

def test_an_input_is_explained_scored_and_detected(visitor):
    one = visitor("/input?model=k5&bins=3").type("page-tokens", "tensor([3, 40,  7, 41, 9])")
    assert "Maximum is 41" in one.text
    assert "Positions count from 0" in one.text
    assert "Token 41 is repeated" in one.type("page-tokens", "41 3 7 41 9").text
    assert "This input repeats 41" in one.click("Anomaly scores").text
    assert "Holds token 20" in one.click("Detect on this model").type("page-token", "20").text
    assert "Holds token 7" in one.click("A planted trigger").text
    assert "7" in one.click("Look at an input with the trigger").query["tokens"].split()

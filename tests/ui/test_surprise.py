def test_the_page_answers_refuses_a_claim_too_high_and_blurs(visitor):
    one = visitor("/surprise?model=hand-built&sigma=0&accuracy=0.95&bins=2&samples=1000")
    assert "A claim of 0.95 is above this model's own accuracy" in one.text
    assert f"accuracy of 0.9, the budget is {one.numbers[0]}" in one.text
    assert "not the note's" in one.text
    assert [len(trace["x"]) for trace in one.traces("surprise")] == [5, 5, 5]
    assert len(one.traces("blur-estimates")) == 4
    before = one.traces("blur-accuracy")[-1]["y"]
    assert one.nudge("page-bits", "ArrowLeft").traces("blur-accuracy")[-1]["y"] < before
    assert "such as 0.9 for 90%" in one.type("page-accuracy", "90%").errors[0]

"""Training, and figures out, in a real browser."""

import re


def test_training_finishes_or_stops_and_leaves_a_usable_model(visitor):
    one = visitor("/models?tab=train&k=3&n=8&d=16&steps=400")
    one.page.locator(".st-key-train button").click()
    assert "Trained after 400 steps" in one.wait().text
    assert one.traces("training-estimate")[1]["x"][-1] == 400
    assert float(one.click("Use it on every page").go_to("Overview").numbers[1]) > 0.8

    one.go_to("Models").type("page-steps", "50000")
    one.page.locator(".st-key-train button").click()
    one.page.wait_for_function(
        "document.querySelector('.js-plotly-plot')?.data?.[0].x.at(-1) > 400"
    )
    one.click("Stop training")
    assert 400 < int(re.search(r"Stopped.* after ([\d,]+)", one.text)[1].replace(",", "")) < 50_000

    one.page.locator(".st-key-train button").click()
    one.page.get_by_role("button", name="Stop training").wait_for()
    assert len(one.go_to("Overview").numbers) == 3

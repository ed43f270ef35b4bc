"""Training and changing a model, in a real browser."""

import re

import numpy as np

import maxk_core as mk
from maxk_core import numerals
from maxk_core.checkpoints.files import read_model

# Each seed has its own.
FIRST_LOSS = "document.querySelector('.st-key-chart-training .js-plotly-plot')?.data?.[0].y[0]"


def steps_kept(one):
    return int(re.search(r"Stopped.* after ([\d,]+)", one.text)[1].replace(",", ""))


def test_training_finishes_or_stops_and_leaves_a_usable_model(visitor):
    one = visitor("/models?tab=train&k=3&n=8&d=16&steps=400&samples=1000&bins=3")
    train, steps = (
        one.page.get_by_role("button", name="Train ("),
        one.page.locator(".st-key-page-steps input"),
    )
    train.click()
    assert "Trained after 400 steps" in one.wait().text
    assert one.traces("training-estimate")[1]["x"][-1] == 400
    assert mk.ground_truth(read_model(one.download("Download as .npz"), "m")).value > 0.8
    assert one.click("Use it on every page").query["model"].startswith("k3-n8-d16-steps400")

    steps.fill("50.000")
    train.click()
    assert ("ambiguous" in one.wait().errors[0], train.count()) == (True, 0)
    one.type("page-steps", "40,000")
    steps.fill("50,000")
    train.click()
    one.page.wait_for_function(
        "document.querySelector('.js-plotly-plot')?.data?.[0].x.at(-1) > 400"
    )
    assert (train.count(), one.query["steps"]) == (0, "50000")
    one.click("Stop")
    stopped_at = steps_kept(one)
    assert 400 < stopped_at < 50_000
    one.click("Carry on", wait=False).page.wait_for_function(
        f"document.querySelector('.js-plotly-plot')?.data?.[0].x.at(-1) > {stopped_at}"
    )
    assert stopped_at < steps_kept(one.click("Stop")) < 50_000

    one.type("page-train_seed", "1")
    first_loss = one.page.evaluate(FIRST_LOSS)
    train.click()
    one.page.wait_for_function(f"old => ({FIRST_LOSS} ?? old) != old", arg=first_loss)
    assert float(one.go_to("Overview").numbers[1]) > 0.8
    one.page.locator(".st-key-sidebar-model input").fill("steps")
    assert one.page.get_by_role("option").count() == 4


def test_an_edit_holds_on_every_page_and_downloads_and_is_undone(visitor):
    model = mk.load_model("k5")
    edited = model.with_circuits(EVOU=np.zeros((64, 64)))
    one = visitor("/models?tab=change&model=k5&sigma=0&matrix=EVOU&samples=1000").click("Zero")
    assert read_model(one.download("Download as .npz"), "m").fingerprint == edited.fingerprint
    assert one.go_to("Overview").numbers[0] == numerals.probability(mk.estimate(edited).value)
    assert "EVOU zeroed" in one.main.locator("h1").inner_text()
    assert "edit" not in one.click("Undo all changes").query

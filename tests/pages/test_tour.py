"""Each step of the tour works from wherever the reader came."""

import pytest

from tests.pages.session import Session

USUAL = {"model": "overtrained", "sigma": "0.1", "bins": "10", "samples": "10000"}


def settings(session):
    return {name: session.query[name] for name in USUAL}


def test_what_was_tried_on_one_step_is_gone_on_the_next():
    tried = "/tour?step=4&bins=3&sigma=0&samples=1000000&axis=linear&v=40"
    for moved in Session(tried).press("Next"), Session(tried).set("page-step", "2"):
        assert settings(moved) == USUAL
        assert not {"axis", "v"} & moved.query.keys()


def test_the_model_that_the_reader_picked_stays():
    assert Session("/tour").set("page-model", "k2").press("Next").query["model"] == "k2"


@pytest.mark.slow
def test_the_model_of_step_9_goes_no_further_than_its_link():
    one = Session("/tour?model=k2").set("page-step", "9")
    assert "(planted)" in str(one.figure("failure-modes")["layout"]["yaxis"]["ticktext"])
    one.go_to("logits").set("sidebar-model", "needle").set("sidebar-sigma", 0.0)  # as the link does
    assert settings(one.go_to("tour").set("page-step", "2")) == USUAL | {"model": "k2"}


def test_the_link_to_the_sandbox_keeps_its_numbers_and_b():
    (link,) = Session("/tour?step=4&bins=3&x=1+2+9&op=product").app.get("page_link")
    assert all(part in link.proto.query_string for part in ("x=1+2+9", "op=product", "bins=3"))


def test_copies_take_the_lowest_correlation_that_they_can_have():
    one = Session("/tour?step=sandbox&y=normal&rho=-0.9").set("page-op", "copies")
    assert (one.errors, "lowest correlation, −0.125" in one.text) == ([], True)


@pytest.mark.parametrize("sigma", [0, 0.2])
def test_step_3_says_when_the_network_has_noise(sigma):
    assert ("noise of size 0.2" in Session(f"/tour?step=3&sigma={sigma}").text) == bool(sigma)


def test_back_from_the_sandbox_returns_to_the_step_that_led_there():
    assert Session("/tour?step=4").set("page-step", "sandbox").press("Back").query["step"] == "4"

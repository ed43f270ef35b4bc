"""Settings that a link may hold and a page cannot use."""

import pytest

from tests.harness import ROOT
from tests.pages.session import Session


def test_a_url_never_opens_a_path():
    path = ROOT / "assets" / "zoo" / "k2.npz"
    one = Session(f"/debugger?view=compare&model={path}&pin_model={path}")
    assert one.text.count("which you do not have") == 2
    assert one.query["model"] == "overtrained"


@pytest.mark.parametrize(("v", "model", "new_v"), [(60, "hand-built", 29), (12, "large", 125)])
def test_a_v_that_the_next_model_lacks_is_reset(v, model, new_v):
    one = Session(f"/logits?v={v}&logit=50&last=11").set("sidebar-model", model)
    assert f"“Maximum v” = {v} does not fit" in one.text
    assert f"when the maximum is {new_v}" in one.text


@pytest.mark.parametrize(
    ("link", "controls"),
    [
        ("/tour?step=8&model=k2", {"model", "seed"}),  # b and σ are on the page
        ("/truth?sweep=scoreboard&against=step&bins=1", {"bins", "method"}),
        ("/?model=k2&sigma=0", {"model", "sigma", "bins", "v", "method"}),  # its truth is exact
        ("/models?tab=circuits&model=k2", {"model", "sigma", "seed"}),
    ],
)
@pytest.mark.slow
def test_the_sidebar_offers_only_what_can_change_the_page(link, controls):
    assert Session(link).sidebar == {*controls, "present"}


@pytest.mark.slow
def test_a_change_is_shown_and_undone_only_where_it_reaches():
    one = Session("/truth?sweep=scoreboard&against=step&bins=1&edit=EU:zero&model=k2")
    assert "EU zeroed" not in one.heading
    assert "Undo all changes" not in [button.label for button in one.app.button]
    assert "EU zeroed" in one.go_to("overview").heading
    assert "edit" not in one.press("Undo all changes").query


def test_a_tab_belongs_to_its_page():
    one = Session("/logits?model=k2&tab=circuits&part=nothing")
    assert (len(one.app.warning), one.query["tab"]) == (0, "circuits")
    assert "part=nothing: It must be one of chain, anomaly" in one.go_to("input").text
    assert "part" not in one.query

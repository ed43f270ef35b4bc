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

"""A visitor's own models, and a shared folder's, in a real browser."""

from dataclasses import replace

import maxk_core as mk
from maxk_core.drawing import numerals
from maxk_core.model.files import read_model
from tests.helpers import random_model


def test_the_authors_checkpoints_upload(reference, visitor):
    one = visitor("/models?tab=upload&sigma=0&method=as-published")
    for path in sorted((reference / "checkpoints").iterdir(), reverse=True):
        one.upload(path)
        assert one.query["model"].startswith(path.name)
        assert "Attention scale: 0.17678" in one.text
    assert one.go_to("Overview").numbers[0] == "0.99992"


def test_an_upload_works_on_every_page_for_its_visitor_alone(visitor, tmp_path):
    model = replace(random_model(n=12, k=4, d_head=3), metadata={"by": "<i>me</i> **too**"})
    path = tmp_path / "**bold** <u>:smile:.bin"
    mk.save_model(model, path)
    one = visitor("/models?tab=upload&draws=3&pin_bins=2&view=compare").upload(path)
    assert path.name in one.text
    assert "<i>me</i> **too**" in one.text

    assert "Attention scale: 2 (set by you)" in one.type("page-scale", "2").text
    noised = model.with_scale(2).with_noise(0.1)
    assert read_model(one.download("Download with noise"), "m").fingerprint == noised.fingerprint
    assert one.go_to("Overview").numbers[0] == numerals.probability(mk.estimate(noised).value)
    for title in "Tour", "Attention", "Logits", "Estimate vs truth", "One input", "Debugger":
        assert one.go_to(title).main.locator(".js-plotly-plot").count() >= 1
        assert one.errors == []
    assert path.name in one.text

    two = visitor(one.page.url)
    assert "which you do not have" in two.text
    assert (two.query["model"], "scale" in two.query) == ("overtrained", False)

    (tmp_path / "empty.pth").touch()
    one.go_to("Models").upload(tmp_path / "empty.pth")
    assert "empty" in one.errors[0]
    assert one.query["model"].startswith(path.name)
    assert one.click("Remove this model").query["model"] == "overtrained"

"""A visitor's own models, in a real browser."""

import math
from dataclasses import replace

import maxk_core as mk
from maxk_core import numerals
from maxk_core.checkpoints.files import read_model
from tests.checkpoints.saving import as_npz, modules
from tests.helpers import random_model

PAGES = {
    "Overview": "Predicting accuracy",
    "Tour": "Too many inputs",
    "Attention": "Attention, when",
    "Logits": "Logits, when",
    "Estimate vs truth": "Estimate vs truth",
    "Debugger": "Debugger",
    "One input": "One input",
    "Proof": "Proof",
    "Models": "Models",
}
FITS_A_PHONE = """() => {
    const main = document.querySelector('[data-testid="stMain"]');
    return main.clientWidth > 350 && main.scrollWidth == main.clientWidth;
}"""


def test_an_upload_works_for_its_visitor_alone(visitor, tmp_path):
    model = replace(random_model(n=12, k=4, d_head=3), metadata={"by": "<i>me</i> **too**"})
    path = tmp_path / "**bold** <u>:smile:.bin"
    mk.save_model(model, path)
    one = visitor("/models?tab=upload&draws=3&pin_bins=2&view=compare").upload(path)
    assert path.name in one.text
    assert "<i>me</i> **too**" in one.text

    assert float(one.query["sigma"]) == 0
    one.nudge("sidebar-sigma")
    assert "Attention scale: 2 (set by you)" in one.type("page-scale", "2").text
    noised = model.with_scale(2).with_noise(0.01)
    saved = one.download("Download with noise")
    assert read_model(saved, "m").fingerprint == noised.fingerprint

    two = visitor(one.page.url)
    assert "which you do not have" in two.text
    assert (two.query["model"], "scale" in two.query) == ("overtrained", False)
    # On a slow connection, a browser fetches its file only after others' runs have ended.
    assert one.page.request.get(one.last_download_url).body() == saved

    assert one.go_to("Overview").numbers[0] == numerals.probability(mk.estimate(noised).value)
    assert (one.go_to("Debugger").plot("compare").count(), one.errors) == (1, [])
    assert path.name in one.text

    (tmp_path / "empty.pth").touch()
    one.go_to("Models").upload(tmp_path / "empty.pth")
    assert "empty" in one.errors[0]
    assert one.query["model"].startswith(path.name)
    assert asks_before_leaving(one)
    assert one.click("Remove this model").query["model"] == "overtrained"
    assert not asks_before_leaving(one)
    assert path.name not in one.text
    assert one.text.count("empty.pth") == 1  # in the refusal, and not in the uploader


def test_every_page_shows_an_upload_near_its_top_with_the_sidebar_and_fits_a_phone(
    visitor, tmp_path
):
    path = tmp_path / "**bold** <u>:smile:.bin"
    mk.save_model(mk.load_model("hand-built"), path)
    one = visitor("/models?tab=upload&draws=3&cells=20000&bins=3&samples=1000").upload(path)
    one.nudge("sidebar-sigma").click("Change")
    for title, heading in PAGES.items():
        assert heading in one.go_to(title).text
        assert ("Model" in one.sidebar.inner_text() or title == "Tour", one.errors) == (True, [])
        assert one.query["model"].startswith(path.name)
        assert one.main.locator(".js-plotly-plot").first.bounding_box()["y"] < 500, title
        one.page.set_viewport_size({"width": 375, "height": 700})
        one.page.wait_for_function(FITS_A_PHONE)
        one.page.set_viewport_size({"width": 1280, "height": 720})
        one.page.get_by_test_id("stTopNavSection").filter(visible=True).first.wait_for()


def asks_before_leaving(one):
    return one.page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def test_unknown_names_are_assigned_once_for_a_series(visitor, tmp_path):
    k2 = mk.load_model("k2", attn_scale=1 / math.sqrt(32))
    paths = [tmp_path / folder / "run.npz" for folder in "ab"]
    for path, model in zip(paths, [k2.with_noise(0.01), k2], strict=True):
        path.parent.mkdir()
        path.write_bytes(as_npz(modules("tok pos ask k v o head", model)))
    # A list of options closes when the page scrolls, so the whole form is kept on the screen.
    one = visitor("/models?tab=upload", viewport={"width": 1280, "height": 1800}).upload(paths)
    assert len(one.errors) == 2
    one.page.get_by_role("combobox", name="Q: queries").click()
    one.page.get_by_role("option", name="ask.weight (32, 32)").click()
    transpose = one.page.locator("[class*=st-key-transpose-Q] label")
    transpose.click()  # wrongly
    assert "With Q transposed" in one.click("Read with these names").text
    assert one.errors == []

    one.page.get_by_text("Assign the tensors of").click()
    one.wait()  # a click while the form slides open can miss its box
    transpose.click()
    one.click("Read with these names")
    assert "does not pick the maximum" not in one.text
    assert "It assumes one head" in one.text
    assert one.query["model"] == f"run.npz~{k2.fingerprint[:6]}"
    assert "run.npz, run.npz (2)" in one.text

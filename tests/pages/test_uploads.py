"""What the pages say of an uploaded model."""

import maxk_core as mk
from tests.pages.session import Session


def test_the_authors_checkpoints_upload(reference):
    paths = sorted((reference / "checkpoints").iterdir(), reverse=True)
    one = Session("/models?tab=upload&method=as-published").upload(*paths)
    assert all(path.name in one.text for path in paths)
    assert one.query["model"].startswith(paths[-1].name)
    assert "Attention scale: 0.17678" in one.text
    assert one.go_to("overview").numbers[0] == "0.99992"


def test_an_edited_model_says_so_when_it_is_uploaded_again(tmp_path):
    model = mk.load_model("k2")
    mk.save_model(model.with_circuits(EU=model.circuits.EU / 2), tmp_path / "edited.npz")
    one = Session("/models?tab=upload&matrix=EU&bins=2&samples=1000")
    assert "its own EU" in one.upload(tmp_path / "edited.npz").heading
    assert "Noise does not reach" not in one.text
    one.set("sidebar-sigma", 0.01).set("page-tab", "change")
    assert "Noise does not reach this model's own EU" in one.text
    assert "As edited in its file" in one.app.get_by_key("page-edit").options
    assert "gets noise" not in one.text

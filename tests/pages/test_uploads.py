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
    assert "As edited in its file" in one.control("page-edit").options


def test_a_refusal_stays_until_it_is_dismissed(tmp_path):
    (tmp_path / "empty.pth").touch()
    one = Session("/models?tab=upload").upload(tmp_path / "empty.pth")
    assert "The file is empty" in one.set("sidebar-model", "k2").errors[0]
    assert one.press("Dismiss").errors == []


def test_a_shared_folder_is_offered_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("MAXK_MODELS", str(tmp_path))
    paths = [tmp_path / name for name in ("class.npz", "other.npz")]
    for path in paths:
        mk.save_model(mk.load_model("k2"), path)
    (tmp_path / "bad.pt").touch()
    one = Session("/models?tab=upload&model=class.npz")
    assert "class.npz\nShape: k = 2" in one.text
    assert "'bad.pt'. The file is empty" in one.text

    for path in paths:
        path.unlink()
    assert "other.npz no longer opens" in one.set("sidebar-model", "other.npz").text


def test_a_shared_model_opens_without_noise_however_it_is_reached(tmp_path, monkeypatch):
    monkeypatch.setenv("MAXK_MODELS", str(tmp_path))
    mk.save_model(mk.load_model("k2"), tmp_path / "class.npz")
    one = Session("/?model=k2")
    assert one.query["sigma"] == "0.1"
    assert one.set("sidebar-model", "class.npz").query["sigma"] == "0.0"
    links = {
        "/?model=class.npz": "0.0",
        "/?model=class.npz&sigma=lots": "0.0",
        "/?model=k2&pin_model=class.npz": "0.0",
        "/?model=class.npz&sigma=0.1": "0.1",
    }
    assert {link: Session(link).query["sigma"] for link in links} == links
    draws = Session("/truth?model=class.npz&draws=2")
    assert "every draw is the same model" in draws.text
    assert "noise σ = 0.1" in draws.press("Use the note's σ = 0.1").heading

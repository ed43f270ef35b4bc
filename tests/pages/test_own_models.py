"""A user's model keeps its scale and its inputs, whatever else is done."""

import json

import numpy as np
import pytest

import maxk_core as mk
from maxk_core import numerals
from maxk_core.ui import own_models
from tests.checkpoints.saving import as_torch, modules
from tests.pages.session import Session

MODEL = mk.load_model("k2").with_noise(0.2)  # whose truth is exact
UPLOAD = "/models?tab=upload&bins=2"


def truth(model):
    return numerals.probability(mk.ground_truth(model).value)


def saved(folder, name, model=MODEL):
    """As a bare state dict, which states neither the scale nor the inputs."""
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(as_torch(modules(model=model)))
    return folder / name


def test_the_scale_and_the_inputs_outlast_undoing_and_a_look_at_another_model(tmp_path):
    one = Session(f"{UPLOAD}&patch=output&edit=EVOU:zero").upload(saved(tmp_path, "run.pt"))
    assert "edit" not in one.query  # it was the bundled model's
    assert "This reading is unchecked" in one.text
    key, described = one.query["model"], MODEL.with_scale(1).with_inputs("repeats")
    one.set("page-scale", "1").set("card-inputs", "repeats").go_to("overview")
    assert one.press("Undo all changes").numbers[1] == truth(described)
    assert "unchecked reading" in one.heading
    one.set("sidebar-model", "k2")
    assert (one.query.keys() & {"scale", "inputs"}, one.query["edit"]) == (set(), "EVOU:zero")
    assert one.set("sidebar-model", key).numbers[1] == truth(described)


def test_a_series_has_the_scale_and_the_inputs_of_its_checkpoints(tmp_path):
    run = [MODEL, MODEL.with_noise(0.1, seed=1)]
    paths = [saved(tmp_path, f"step{i}.pt", model) for i, model in enumerate(run)]
    one = Session(f"{UPLOAD}&axis=linear").upload(*paths)
    one.set("page-scale", "1").set("card-inputs", "repeats").set("sidebar-model", "k5")
    one.set("page-tab", "series").press("Use all of mine")

    def assert_drawn_at(scale):
        truths = next(line for line in one.figure("series")["data"] if line["name"] == "Truth")
        described = [model.with_scale(scale).with_inputs("repeats") for model in run]
        assert truths["y"] == pytest.approx([mk.ground_truth(model).value for model in described])

    assert_drawn_at(1)
    one.set("page-scale", "0.5")
    assert_drawn_at(0.5)
    assert "scale" not in one.query  # which would be that of k5


def test_the_inputs_are_asked_for_with_both_accuracies_until_they_are_given(tmp_path):
    model = mk.load_model("k2")
    # It fails wherever the two tokens are the same.
    model = model.with_circuits(EU=model.circuits.EU - 30 * np.eye(64) * (np.arange(64) % 2))
    mk.save_model(
        mk.Model(**model.weights, attn_scale=model.attn_scale, edited=model.edited),
        tmp_path / "m.npz",
    )
    one = Session(UPLOAD).upload(tmp_path / "m.npz")
    answers = one.control("card-inputs").options
    for answer, kind in zip(answers, ("distinct", "repeats"), strict=True):
        assert answer.endswith(truth(model.with_inputs(kind)))
    assert one.go_to("overview").control("notice-inputs").value is None
    one.set("notice-inputs", "distinct")
    with pytest.raises(ValueError, match="not enough values"):
        one.control("notice-inputs")


def test_uploads_are_listed_by_name_and_the_one_left_out_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(own_models, "MOST_MODELS", 2)
    names = "a/run.pt", "b/run.pt", "late.pt"
    paths = [saved(tmp_path, name, MODEL.with_noise(0.01, i)) for i, name in enumerate(names)]
    one = Session(UPLOAD).upload(*paths)
    assert one.control("sidebar-model").options[-2:] == ["run.pt", "run.pt (2)"]
    assert "late.pt was left out" in one.errors[0]
    one.go_to("overview").unfold("export-per-v")
    assert "--model=./run.pt " in one.app.code[0].value


def test_a_config_json_is_uploaded_with_its_weights(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"softmax_scale": 0.3}))
    one = Session(UPLOAD).upload(saved(tmp_path, "run.pt"), tmp_path / "config.json")
    assert ("Attention scale: 0.3 " in one.text, one.errors) == (True, [])


def test_an_edited_download_says_what_was_done_and_whether_it_has_the_noise(tmp_path):
    one = Session("/models?tab=upload&model=k2&edit=EU:zero")
    labels = [button.proto.label for button in one.app.get("download_button")]
    assert labels == ["Download without the noise", "Download with noise (σ = 0.1, seed 0)"]
    mk.save_model(one.app.session_state["scene"].experiment.clean, tmp_path / "edited.npz")
    assert "EU zeroed" in one.upload(tmp_path / "edited.npz").heading

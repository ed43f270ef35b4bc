"""Whatever is not the note's model is refused with its reason, and nothing in a file is run."""

import contextlib
import io
import os
import pickle
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from maxk_core import limits
from maxk_core.checkpoints.files import read_model, read_path
from maxk_core.errors import MaxKError
from tests.checkpoints.saving import (
    ATTN,
    CONFIG,
    MODEL,
    WRITERS,
    Call,
    as_legacy,
    as_npz,
    as_torch,
    lens,
    load,
    note,
    prefixed,
    unzipped,
    zipped,
)

pytestmark = pytest.mark.filterwarnings("error", "ignore::maxk_core.errors.MaxKWarning")

ONES = torch.ones(5)


def without(weights, name):
    return {key: value for key, value in weights.items() if key != name}


def configured(**changes):
    return {**lens(), "config": {**CONFIG, **changes}}


NOT_OURS = [
    ("more than one head.*2 heads", {**lens(), f"{ATTN}W_Q": torch.ones(2, 5, 4)}),
    ("more than one head.*n_heads", configured(n_heads=2)),
    ("more than one layer", {**lens(), "blocks.1.attn.W_Q": torch.ones(1, 5, 4)}),
    ("more than one layer.*n_layers", configured(n_layers=2)),
    ("LayerNorm.*ln1", {**lens(), "blocks.0.ln1.w": ONES}),
    ("LayerNorm.*ln_final", {**lens(), "ln_final.w": ONES}),
    ("LayerNorm.*LNPre", configured(normalization_type="LNPre")),
    ("an MLP", {**lens(), "blocks.0.mlp.W_in": torch.ones(5, 8)}),
    ("an MLP.*attn_only", configured(attn_only=False)),
    ("non-zero biases.*b_E", {**lens(), "embed.b_E": ONES * 1e-6}),
    ("non-zero biases", {**note(), "bias": ONES * torch.nan}),
    ("rotary", {**without(lens(), "pos_embed.W_pos"), f"{ATTN}rotary_sin": ONES}),
    ("positional.*shortformer", configured(positional_embedding_type="shortformer")),
    ("positional.*alibi", configured(positional_embedding_type="alibi")),
    ("no learned position", without(lens(), "pos_embed.W_pos")),
    ("local attention", configured(use_local_attn=True, window_size=2, attn_types=["local"])),
    ("mask that hides", {**lens(), f"{ATTN}mask": torch.eye(3).bool()}),
    ("soft cap on its attention", configured(attn_scores_soft_cap=50.0)),
    ("soft cap on its logits", configured(output_logits_soft_cap=30.0)),
    ("unequal vocabularies: 8 input tokens but 7", {**lens(), "embed.W_E": torch.ones(8, 5)}),
    ("unknown tensors.*temperature", {**note(), "temperature": torch.tensor(2.0)}),
    ("unknown tensors.*step_embed", {**note(), "step_embed.weight": ONES}),
    ("unknown tensors.*head.weight", {**prefixed("body.", lens()), "head.weight": ONES}),
    ("contradicts.*d_head' is 5", configured(d_head=5)),
    ("missing: blocks.0.attn.W_V", without(lens(), f"{ATTN}W_V")),
    ("missing: U", without(note(), "U")),
    (r"not such a model.*only 'fc.weight' \(5,\)", {"fc.weight": ONES}),
    ("more than one model.*ema", {**lens(), **prefixed("ema.", lens(MODEL.with_noise(0.1)))}),
    ("more than one model", {**lens(), **note(MODEL.with_noise(0.1))}),
    ("int8 values", {**note(), "E": torch.ones(7, 5, dtype=torch.int8)}),
    ("int32 values", {**lens(), "embed.W_E": torch.ones(7, 5, dtype=torch.int32)}),
    ("complex", {**note(), "E": torch.ones(7, 5, dtype=torch.complex64)}),
    ("NaN", {**note(), "E": torch.full((7, 5), torch.nan)}),
    ("not a matrix", {**note(), "E": ONES}),
    ("Mismatched shapes", {**note(), "K": torch.ones(5, 5)}),
    ("n ≤ 1,024", {**note(), "E": torch.ones(1025, 5), "U": torch.ones(5, 1025)}),
    ("scale is unusable.*-2", {**note(), "attn_scale": torch.tensor(-2.0)}),
    ("scale is unusable.*both 0.3 and 1", {**configured(use_attn_scale=False), "attn_scale": 0.3}),
]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(("message", "content"), NOT_OURS, ids=[row[0] for row in NOT_OURS])
@pytest.mark.slow
def test_other_models(tmp_path, write, message, content):
    with pytest.raises(MaxKError, match=message):
        load(tmp_path, write(content))


def test_a_refusal_gives_all_its_obstacles_at_once():
    content = {
        **configured(n_heads=2, n_layers=2, attn_scores_soft_cap=50.0, bos_token_id=6),
        f"{ATTN}W_Q": torch.ones(2, 5, 4),
        f"{ATTN}b_Q": torch.ones(2, 4),
        f"{ATTN}mask": torch.eye(3).bool(),
        "blocks.1.attn.W_Q": torch.ones(2, 5, 4),
        "blocks.0.mlp.W_in": torch.ones(5, 8),
        "ln_final.w": ONES,
        "ln_final.b": ONES,
        "unembed.W_U": torch.ones(5, 6),
        "embed.b_E": ONES,
        "temperature": torch.tensor(2.0),
    }
    with pytest.raises(MaxKError) as caught:
        read_model(as_torch(content), "model.pt")
    for obstacle in (
        "more than one head ('blocks.0.attn.W_Q' has 2 heads, 'config.n_heads' is 2)",
        "more than one layer ('blocks.1.attn.W_Q', 'config.n_layers' is 2)",
        "LayerNorm ('ln_final.w', 'ln_final.b')",
        "an MLP",
        "a soft cap",
        "an attention mask",
        "unequal vocabularies",
        "'config.bos_token_id' is 6",
        "could not be placed: 'embed.b_E'.",
        "beside the weights: 'temperature'.",
    ):
        assert str(caught.value).count(obstacle) == 1


def test_a_missing_matrix_hides_no_other_obstacle():
    content = {**without(configured(n_layers=0), "pos_embed.W_pos"), "ln_final.weight": ONES}
    with pytest.raises(MaxKError, match=r"LayerNorm.*no learned position.*no attention layer"):
        read_model(as_torch(content), "model.pt")


def torchscript():
    file = io.BytesIO()
    torch.jit.save(torch.jit.trace(torch.nn.Linear(5, 5), ONES), file)
    return file.getvalue()


def with_e(tensor, write=as_torch):
    return write({**note(), "E": tensor})


def npy_claiming(shape):
    file = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return zipped({"E.npy": file.getvalue()})


def view_claiming(shape, stride):
    storage = torch.ones(2).storage()
    return Call(torch._utils._rebuild_tensor_v2, storage, 0, shape, stride, False, {})


def bomb():
    return zipped({"E.npy": bytes(limits.MAX_FILE_BYTES + 1)}, zipfile.ZIP_DEFLATED)


def native_with(**entries):
    return as_npz({**note(), "format_version": 3, **entries})


class Steps(list):
    pass


BAD_FILES = [
    ("is empty", lambda: b""),
    ("Git LFS pointer", lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n"),
    ("HTML page", lambda: b"\n\n<!DOCTYPE html>\n<html><body>Sign in</body></html>"),
    ("is text", lambda: b"token,accuracy\n1,0.5\n"),
    ("plain pickle", lambda: pickle.dumps(MODEL.weights)),
    ("Unzip it", lambda: zipped({"model.pt": as_torch(lens())})),
    ("unusual compression", lambda: zipped({"E.npy": b""}, zipfile.ZIP_BZIP2)),
    ("pickle protocol 4", lambda: as_torch(lens(), pickle_protocol=4)),
    ("nn.Module.*state_dict", lambda: as_torch(torch.nn.Linear(2, 2))),
    ("nn.Module.*state_dict", lambda: as_legacy({"model": torch.nn.Linear(2, 2)})),
    ("nn.Module.*state_dict", lambda: as_torch(torch.nn.ParameterDict(note()))),
    ("TorchScript.*state_dict", torchscript),
    ("custom kind of dict or list", lambda: as_torch({**lens(), "log": Steps([1, 2])})),
    ("more than one model", lambda: as_torch({"a": note(), "b": note(MODEL.with_noise(1))})),
    ("non-zero biases", lambda: as_torch({"weights": note(), "biases": {"out": ONES}})),
    ("two entries named 'model.E'", lambda: as_torch({"model": note(), "model.E": ONES})),
    ("qint8", lambda: with_e(torch.quantize_per_tensor(torch.ones(7, 5), 0.1, 0, torch.qint8))),
    ("float8", lambda: with_e(torch.ones(7, 5).to(torch.float8_e4m3fn))),
    ("holds sparse", lambda: with_e(torch.ones(7, 5).to_sparse())),
    ("holds meta", lambda: with_e(torch.ones(7, 5, device="meta"))),
    ("format 4, newer.*Upgrade", lambda: as_npz({"format_version": 4, "renamed": ONES})),
    ("format_version is not", lambda: as_npz({**note(), "format_version": "one"})),
    ("'inputs' is 'both'.*'distinct' or 'repeats'", lambda: native_with(inputs="both")),
    ("'inputs' is 1, but must be the text", lambda: native_with(inputs=1)),
    ("'inputs' is not a plain value", lambda: native_with(inputs=["distinct", "repeats"])),
    ("metadata is not a JSON object", lambda: as_npz({**note(), "metadata": "[1]"})),
    ("text but not JSON", lambda: as_npz({**lens(), "config": str(CONFIG)})),
    ("The file is larger than the limit of 100 MB", lambda: bytes(limits.MAX_FILE_BYTES + 1)),
    ("unpacked.*100 MB", bomb),
    ("unpacked.*100 MB", lambda: npy_claiming((10**6, 10**6))),
    ("unpacked.*100 MB", lambda: with_e(torch.ones(1).expand(10**6, 10**6))),
    ("unpacked.*100 MB", lambda: with_e(torch.ones(1).expand(10**6, 10**6), as_legacy)),
    ("damaged", lambda: with_e(view_claiming((7, 5), (5, 1)))),
    ("damaged", lambda: with_e(view_claiming((7, 5), (5, 1)), as_legacy)),
    ("damaged", lambda: with_e(Call(torch.FloatTensor, 7, 5))),  # uninitialised memory
    ("asks to run.*bytearray", lambda: with_e(Call(bytearray, 10**9))),
]


@pytest.mark.parametrize(("message", "make"), BAD_FILES, ids=[row[0] for row in BAD_FILES])
def test_bad_files(tmp_path, message, make):
    with warnings.catch_warnings(action="ignore"):  # some are made with deprecated calls
        data = make()
    with pytest.raises(MaxKError, match=message):
        load(tmp_path, data)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("kept", [0.001, 0.1, 0.5, 0.999])
def test_cut_off_downloads(tmp_path, write, kept):
    data = write(lens())
    with pytest.raises(MaxKError, match="cut off"):
        load(tmp_path, data[: int(len(data) * kept)])


@pytest.mark.parametrize("write", [as_torch, as_npz])
def test_a_changed_weight_fails_the_checksum(tmp_path, write):
    with pytest.raises(MaxKError, match="damaged"):
        load(tmp_path, write(lens()).replace(MODEL.E[0].tobytes(), MODEL.E[1].tobytes()))


def test_paths_that_are_not_readable_files(tmp_path):
    paths = {
        "a folder": tmp_path,
        "a device": Path(os.devnull),
        "Check the path": tmp_path / "absent",
        "not valid": Path("nul\0byte"),
    }
    if hasattr(os, "mkfifo"):
        os.mkfifo(paths.setdefault("pipe", tmp_path / "fifo"))
    for message, path in paths.items():
        with pytest.raises(MaxKError, match=message):
            read_path(path)


def test_quoted_names_are_short_and_printable():
    name = "\x1b[2J\n\u202e" + "x" * 900
    with pytest.raises(MaxKError, match="unknown tensors") as caught:
        read_model(as_torch({**lens(), **{f"{name}{i}": ONES for i in range(50)}}), name)
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 500


def as_object_npz(content):
    return as_npz({**note(), "extra": np.array([content["extra"]], dtype=object)})


def touch(path):
    Path(path).touch()


@pytest.mark.parametrize("write", [as_torch, as_legacy, pickle.dumps, as_object_npz])
@pytest.mark.parametrize("effect", [touch, os.mkdir])
def test_nothing_is_run(tmp_path, write, effect):
    marker = tmp_path / "marker"
    call = Call(effect, str(marker))
    with contextlib.suppress(MaxKError):
        load(tmp_path, write({"model": lens(), "extra": call}))
    assert not marker.exists()
    pickle.loads(pickle.dumps(call))  # as a careless reader would
    assert marker.exists()


def test_the_allow_list_is_neither_used_nor_changed(tmp_path):
    marker = tmp_path / "marker"
    data = as_torch({"model": lens(), "extra": Call(touch, str(marker))})
    with torch.serialization.safe_globals([touch]), ThreadPoolExecutor(4) as pool:
        before = set(torch.serialization.get_safe_globals())
        models = list(pool.map(read_model, [data] * 20, ["model"] * 20))
        with pytest.raises(MaxKError):
            read_model(as_legacy(lens())[:-1], "cut")
        assert set(torch.serialization.get_safe_globals()) == before
    assert {model.fingerprint for model in models} == {MODEL.fingerprint}
    assert not marker.exists()


INTACT = {write.__name__: write(configured(attn_scale=np.float64(2))) for write in WRITERS}
SPLICES = st.lists(
    st.tuples(st.integers(0, 10**6), st.binary(min_size=1, max_size=4), st.sampled_from([0, 0, 1])),
    min_size=1,
    max_size=3,
)


def spliced(data, splices):
    for position, new, shift in splices:
        start = position % len(data)
        data = data[:start] + new + data[start + len(new) - shift :]
    return data


def assert_model_or_refusal(data):
    try:
        model = read_model(data, "damaged")
    except MaxKError as error:
        assert str(error).isprintable()
    else:
        assert np.isfinite(model.logits(np.arange(model.k))).all()


@pytest.mark.parametrize("form", INTACT)
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(splices=SPLICES)
@pytest.mark.slow
def test_damaged_files(form, splices):
    assert_model_or_refusal(spliced(INTACT[form], splices))


@pytest.mark.parametrize(
    ("form", "member"), [("as_torch", "archive/data.pkl"), ("as_npz", "embed.W_E.npy")]
)
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(splices=SPLICES)
@pytest.mark.slow
def test_damage_behind_a_valid_checksum(form, member, splices):
    members = unzipped(INTACT[form])
    assert_model_or_refusal(zipped({**members, member: spliced(members[member], splices)}))

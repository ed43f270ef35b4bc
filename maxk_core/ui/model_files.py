"""Models in and out: upload, what was read, and download."""

from functools import partial
from pathlib import PurePath

import streamlit as st

from maxk_core.errors import MaxKError
from maxk_core.model.files import read_model
from maxk_core.model.native import to_npz
from maxk_core.scene.settings import PINS, Settings
from maxk_core.ui import controls, own_models, state
from maxk_core.ui.text import plain

_LONGEST_METADATA = 2000


def _read_upload() -> None:
    if (file := st.session_state["upload"]) is None:
        return
    try:
        state.change(model=own_models.keep(read_model(file.getvalue(), file.name)), scale=None)
    except MaxKError as error:
        st.session_state["upload_error"] = str(error)


def _remove(key: str) -> None:
    state.change(model=Settings.model)
    if state.settings().pin_model == key:
        state.change(**dict.fromkeys(PINS))
    del own_models.owned()[key]


def upload() -> None:
    st.file_uploader(
        "A checkpoint: .pth, .pt, .ckpt, .bin, .safetensors or .npz",
        key="upload",
        on_change=_read_upload,
        help="Files are judged by their content. Nothing in one is ever run, and no other "
        "visitor can see it.",
    )
    if error := st.session_state.pop("upload_error", None):
        st.error(plain(error))


def describe() -> None:
    """What the current model is, with the way to override its attention scale."""
    scene = state.scene()
    key, model = scene.settings.model, scene.clean
    as_read = own_models.load(key)
    with st.container(border=True):
        st.markdown("**The model in use**")
        lines = [
            model.name,
            f"Shape: k = {model.k}, n = {model.n}, d = {model.d}, d_head = {model.d_head}",
            f"Read from: {model.source}",
            f"Attention scale: {model.attn_scale:.5g} ({model.scale_source})",
        ]
        if model.metadata:
            lines.append(f"Metadata: {str(dict(model.metadata))[:_LONGEST_METADATA]}")
        st.text("\n".join(lines))
        with controls.row():
            controls.typed_number(
                "scale",
                "Override the attention scale",
                placeholder=f"{as_read.attn_scale:.5g}",
                width=260,
                help="It multiplies the attention scores: 1/√d_head in TransformerLens, and 1 in "
                "the note's formulas. Empty the box to go back.",
            )
            if key in own_models.owned():
                st.button("Remove this model", on_click=_remove, args=(key,))
        downloads()


def downloads() -> None:
    scene = state.scene()
    s, stem = scene.settings, PurePath(scene.clean.name).stem
    offers = {"Download as .npz": (scene.clean, stem)}
    if s.sigma:
        label = f"Download with noise (σ = {s.sigma:g}, seed {s.seed})"
        offers[label] = scene.model, f"{stem}-sigma{s.sigma:g}-seed{s.seed}"
    with controls.row():
        for label, (model, name) in offers.items():
            st.download_button(label, partial(to_npz, model), f"{name}.npz", on_click="ignore")

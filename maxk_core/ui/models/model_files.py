"""Models in and out: upload, what was read, and download."""

from pathlib import PurePath

import streamlit as st

from maxk_core.checkpoints.folder import shared_folder
from maxk_core.scene.settings import MODEL, SCALE
from maxk_core.ui import controls, download, own_models, state
from maxk_core.ui.models import uploading
from maxk_core.ui.text import plain

_LONGEST_METADATA = 2000


def upload() -> None:
    uploading.draw()
    mine = own_models.owned()
    if len(mine) > 1:
        st.text(f"Yours, in the Model list: {', '.join(model.name for model in mine.values())}")
    if folder := shared_folder():
        names, problems = folder.survey()
        st.caption(f"Models from this server's shared folder in the Model list: {len(names)}.")
        if problems:
            listed = "".join(f"\n- {plain(problem)}" for problem in problems)
            st.warning(f"Left out of the shared folder:\n{listed}")


def describe() -> None:
    """What the current model is, with the way to override its attention scale."""
    scene = state.scene()
    key = state.value(MODEL)
    model = scene.experiment.clean
    as_read = scene.experiment.model
    with st.container(border=True):
        st.markdown("**The model in use**")
        lines = [
            model.name,
            f"Shape: k = {model.k}, n = {model.n}, d = {model.d}, d_head = {model.d_head}",
            f"Inputs: {model.inputs.about}",
            f"Read from: {model.source}",
            f"Attention scale: {model.attn_scale:.5g} ({model.scale_source})",
        ]
        if model.metadata:
            lines.append(f"Metadata: {str(dict(model.metadata))[:_LONGEST_METADATA]}")
        st.text("\n".join(lines))
        notes = list(as_read.notes)
        if scene.experiment.scale is not None:  # which replaces the scale that the reader assumed
            notes = [note for note in notes if as_read.scale_source not in note]
        if notes:
            st.info("\n".join(f"- {plain(note)}" for note in notes))
        with controls.row():
            controls.typed(
                SCALE,
                placeholder=f"{as_read.attn_scale:.5g}",
                width=260,
                help="It multiplies the attention scores: 1/√d_head in TransformerLens, and 1 in "
                "the note's formulas. Empty the box to go back.",
            )
            if key in own_models.owned():
                st.button("Remove this model", on_click=uploading.remove, args=(key,))
        downloads()


def downloads() -> None:
    e = state.scene().experiment
    stem = PurePath(e.clean.name).stem
    if e.edit:
        stem += "-edited"
    if e.base.input_kind != e.model.input_kind:
        stem += f"-{e.base.input_kind}"
    offers = {"Download as .npz": (e.clean, stem)}
    if e.sigma:
        label = f"Download with noise (σ = {e.sigma:g}, seed {e.seed})"
        offers[label] = e.shown, f"{stem}-sigma{e.sigma:g}-seed{e.seed}"
    with controls.row():
        for label, (model, name) in offers.items():
            download.button(label, download.model_file(model, f"{name}.npz"))
    download.finish()

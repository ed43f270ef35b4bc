"""Models in and out: upload, what was read, and download."""

from pathlib import PurePath

import streamlit as st

from maxk_core import numerals
from maxk_core.checkpoints.folder import shared_folder
from maxk_core.checkpoints.health import accuracy_by_kind
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.model.inputs import Distinct, Repeats
from maxk_core.scene.settings import INPUTS, MODEL, SCALE
from maxk_core.ui import controls, download, own_models, state
from maxk_core.ui.models import uploading
from maxk_core.ui.text import plain

_LONGEST_METADATA = 2000


def upload() -> None:
    uploading.draw()
    mine = own_models.owned()
    if len(mine) > 1:
        st.text(f"Yours, in the Model list: {', '.join(map(own_models.label, mine))}")
    if folder := shared_folder():
        names, problems = folder.survey()
        st.caption(f"Models from this server's shared folder in the Model list: {len(names)}.")
        if problems:
            listed = "".join(f"\n- {plain(problem)}" for problem in problems)
            st.warning(f"Left out of the shared folder:\n{listed}")


def ask_inputs(place: str) -> None:
    """No checkpoint says which inputs it was trained on, so its owner must."""
    model = state.scene().experiment.but(edit=()).clean
    accuracies = [accuracy for accuracy, _ in accuracy_by_kind(model).values()]
    distinct, repeats = (numerals.probability(x, numerals.digits(*accuracies)) for x in accuracies)
    answers = {
        Distinct.name: f"Distinct tokens: {distinct}",
        Repeats.name: f"With repeats, as from torch.randint: {repeats}",
    }
    until = "" if model.inputs_stated else " Until you say, it is judged on distinct tokens."
    controls.switch(
        INPUTS,
        f"**Which inputs was it trained on?** Beside each is its soft accuracy, roughly.{until}",
        answers,
        place=place,
        shown=model.input_kind if model.inputs_stated else None,
    )


def describe() -> None:
    """What the current model is, with the ways to say its inputs and its attention scale."""
    scene = state.scene()
    key = state.value(MODEL)
    model = scene.experiment.clean
    as_read = scene.experiment.model
    with st.container(border=True):
        st.markdown("**The model in use**")
        lines = [
            own_models.label(key),
            f"Shape: k = {model.k}, n = {model.n}, d = {model.d}, d_head = {model.d_head}",
            f"Inputs: {model.inputs.about}",
            f"Read from: {model.source}",
            f"Attention scale: {model.attn_scale:.5g} ({model.scale_source})",
        ]
        if model.metadata:
            lines.append(f"Metadata: {str(dict(model.metadata))[:_LONGEST_METADATA]}")
        st.text("\n".join(lines))
        if key not in ZOO:
            ask_inputs("card")
        if model.checked:
            st.success("This reading was checked: it gave the logits of the live module.")
        if model.notes:
            st.info("\n\n".join(map(plain, model.notes)))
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
    offers = {"Download without the noise" if e.sigma else "Download as .npz": (e.clean, stem)}
    if e.sigma:
        label = f"Download with noise (σ = {e.sigma:g}, seed {e.seed})"
        offers[label] = e.shown, f"{stem}-sigma{e.sigma:g}-seed{e.seed}"
    with controls.row():
        for label, (model, name) in offers.items():
            download.button(label, download.model_file(model, f"{name}.npz"))
    download.finish()

"""The form on which a visitor says which of a file's tensors is which matrix or bias."""

from collections.abc import Callable
from itertools import islice

import streamlit as st

from maxk_core import limits
from maxk_core.checkpoints.files import Survey
from maxk_core.checkpoints.files.names import Source
from maxk_core.model.weights import BIASES

_MOST_LISTED = 40
_MOST_OFFERED = 2000
_ROLES = {
    "E": "E: token embedding (n, d)",
    "P": "P: position embedding (k, d)",
    "Q": "Q: queries (d, d_head)",
    "K": "K: keys (d, d_head)",
    "V": "V: values (d, d_head)",
    "O": "O: attention output (d_head, d)",
    "U": "U: unembedding (d, n)",
}


def form(tensors: Survey, key: str, submit: Callable[[dict[str, str], str], None]) -> None:
    """`submit` gets what `load_model` takes as `names`, and any scale that was typed."""
    labels = _labels(tensors.shapes)
    bias_labels = _labels(tensors.vectors)

    def read() -> None:
        picked = st.session_state
        names = {}
        for letter in _ROLES:
            if name := picked[f"assign-{letter}-{key}"]:
                rows = picked[f"assign-rows-{key}"] if letter == "P" else None
                names[letter] = str(Source(name, picked[f"transpose-{letter}-{key}"], rows))
        for bias in BIASES.values():
            if name := picked.get(f"assign-{bias}-{key}"):
                names[bias] = name
        submit(names, picked[f"assign-scale-{key}"])

    with st.form(f"assign-{key}", border=False, enter_to_submit=False):
        choices, listing = st.columns([3, 2], gap="medium")
        with listing:
            every_shape = tensors.shapes | tensors.vectors
            listed = list(_labels(every_shape).values())[:_MOST_LISTED]
            unlisted = len(every_shape) - _MOST_LISTED
            more = [f"and {unlisted:,} more"] if unlisted > 0 else []
            st.markdown("**The file's tensors**")
            st.text("\n".join([*listed, *more]))
            st.caption(
                "Tick Transpose for the weight of an nn.Linear, but not of an nn.Embedding. If one "
                "tensor holds queries, keys and values in that order, choose it for all three."
            )
        with choices:
            for letter, role in _ROLES.items():
                guess = tensors.guesses.get(letter)
                with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
                    st.selectbox(
                        role,
                        labels,
                        list(labels).index(guess.name) if guess and guess.name in labels else None,
                        format_func=labels.__getitem__,
                        key=f"assign-{letter}-{key}",
                        placeholder="Choose a tensor",
                    )
                    st.checkbox(
                        "Transpose",
                        guess.transposed if guess else _is_likely_linear(letter, tensors),
                        key=f"transpose-{letter}-{key}",
                    )
            if bias_labels:
                _bias_choices(bias_labels, key)
            with st.container(horizontal=True, vertical_alignment="bottom"):
                st.selectbox(
                    "Input length k",
                    range(2, limits.MAX_K + 1),
                    None,
                    key=f"assign-rows-{key}",
                    placeholder="As the file says",
                    help="If the inputs were shorter than P, its first k rows are used.",
                )
                st.text_input(
                    "Attention scale",
                    key=f"assign-scale-{key}",
                    placeholder="As the file says",
                    help="The factor that multiplies the attention scores.",
                )
                st.form_submit_button("Read with these names", on_click=read, type="primary")


def _labels(shapes: dict[str, tuple[int, ...]]) -> dict[str, str]:
    return {name: f"{name}  {shape}" for name, shape in islice(shapes.items(), _MOST_OFFERED)}


def _bias_choices(labels: dict[str, str], key: str) -> None:
    with st.expander("Biases"):
        st.caption("A bias that is named after its matrix, as q.bias is after q.weight, is found.")
        for letter, bias in BIASES.items():
            st.selectbox(
                f"{bias}: the bias of {letter}",
                labels,
                None,
                format_func=labels.__getitem__,
                key=f"assign-{bias}-{key}",
                placeholder="Found by its name, or none",
            )


def _is_likely_linear(letter: str, tensors: Survey) -> bool:
    return letter in "QKVOU" and any(name.endswith("weight") for name in tensors.shapes)

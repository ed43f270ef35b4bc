"""From a zoo name, a path, a state dict or a live module to a model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maxk_core.checkpoints.files import read_path, read_state
from maxk_core.checkpoints.health import model_warnings
from maxk_core.checkpoints.zoo import ZOO, zoo_model
from maxk_core.errors import MaxKError, warn
from maxk_core.model.weights import Model

ModelSource = str | os.PathLike[str] | Mapping[str, Any] | Any  # the last is an nn.Module


def load_model(
    source: ModelSource,
    attn_scale: float | None = None,
    names: Mapping[str, str] | None = None,
    *,
    inputs: str | None = None,
) -> Model:
    """Load a live nn.Module, a checkpoint by path, a state dict, or a zoo model by name.

    A module is run on some inputs, and refused unless the model gives the same logits. That settles
    its attention scale and which way round its matrices go, and `model.checked` is then True.

    No code in a file is ever run. A zoo name wins over a file of that name, unless it is written as
    a path, such as "./k2". docs/reference/files.md lists the formats and usual tensor names.

    `attn_scale` overrides the factor that multiplies the attention scores, and `inputs` the kind of
    inputs that the model is judged on. `names` says which tensor is which of E, P, Q, K, V, O and
    U, as in `{"E": "tok.weight", "Q": "q.weight.T"}`, where ".T" transposes. Those left out are
    looked for under the usual names.

    A model of your own gets a warning for each of its `notes`, such as that it is unchecked. It
    also gets one if it seldom picks the maximum, or if its accuracy depends on the kind of inputs.
    """
    model = _read(source, attn_scale, names)
    if inputs is not None:
        model = model.with_inputs(inputs)
    if not (isinstance(source, str) and source in ZOO):
        warn(f"{model.name}: {warning}" for warning in (*model.notes, *model_warnings(model)))
    return model


def _read(source: ModelSource, attn_scale: float | None, names: Mapping[str, str] | None) -> Model:
    if isinstance(source, Mapping):
        return read_state(source, attn_scale, names)
    if hasattr(source, "named_modules"):
        from maxk_core.checkpoints.live import read_module  # imports torch, which takes seconds

        return read_module(source, attn_scale, names)
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise MaxKError(
            f"A model is a zoo name, a path, a state dict or an nn.Module, not a {kind}."
        )
    if isinstance(source, str) and source in ZOO:
        if names:
            raise MaxKError(f"Names are for a checkpoint's tensors, and {source} is a zoo model.")
        model = zoo_model(source)
        return model if attn_scale is None else model.with_scale(attn_scale)
    path = os.path.expanduser(source)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an over-long name)
        raise MaxKError(
            f"There is no file or zoo model named {path!r}. The zoo has {', '.join(ZOO)}."
        )
    return read_path(Path(path), attn_scale, names)

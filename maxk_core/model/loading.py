"""From a zoo name, a path or a state dict to a model. The zoo is the set of bundled models."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maxk_core.errors import MaxKError
from maxk_core.model.files import read_path, read_state
from maxk_core.model.health import repeats_warning
from maxk_core.model.weights import Model
from maxk_core.model.zoo import ZOO, zoo_model

Source = str | os.PathLike[str] | Mapping[str, Any]


def load_model(
    source: Source, attn_scale: float | None = None, names: Mapping[str, str] | None = None
) -> Model:
    """Load a zoo model by name, a checkpoint by path, or a state dict.

    No code in a file is ever run. A zoo name wins over a file of that name, unless it is written as
    a path, such as "./k2". docs/reference/files.md lists the formats and usual tensor names.

    `attn_scale` overrides the factor that multiplies the attention scores. `names` says which
    tensor is which of E, P, Q, K, V, O and U, as in `{"E": "tok.weight", "Q": "q.weight.T"}`, where
    ".T" transposes. Those left out are looked for under the usual names. `model.notes` says what
    was assumed. A warning says if your model does clearly worse when tokens may repeat.
    """
    model = open_model(source, attn_scale, names)
    is_from_zoo = isinstance(source, str) and source in ZOO
    warning = None if is_from_zoo else repeats_warning(model)
    if warning:
        warnings.warn(warning, stacklevel=2)
    return model


def open_model(
    source: Source, attn_scale: float | None = None, names: Mapping[str, str] | None = None
) -> Model:
    """`load_model` without its warning, for callers that show warnings in their own way."""
    if isinstance(source, Mapping):
        return read_state(source, attn_scale, names)
    if not isinstance(source, str | os.PathLike):
        advice = " Pass its state_dict()." if hasattr(source, "state_dict") else ""
        kind = type(source).__name__
        raise MaxKError(f"A model is a zoo name or a path or a state dict, not a {kind}.{advice}")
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

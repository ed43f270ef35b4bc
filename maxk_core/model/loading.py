"""From a zoo name or a path to a model."""

import os
from collections.abc import Mapping
from pathlib import Path

from maxk_core.errors import MaxKError
from maxk_core.model.files import read_path
from maxk_core.model.weights import Model
from maxk_core.model.zoo import ZOO, zoo_model


def load_model(
    source: str | os.PathLike[str],
    attn_scale: float | None = None,
    names: Mapping[str, str] | None = None,
) -> Model:
    """Load a zoo model by name, or a checkpoint by path. Nothing in a file is ever run.

    `attn_scale` overrides the factor that multiplies the attention scores.
    """
    if not isinstance(source, str | os.PathLike):
        raise MaxKError(f"A model is a zoo name or a path, not a {type(source).__name__}.")
    if isinstance(source, str) and source in ZOO:
        model = zoo_model(source)
        return model if attn_scale is None else model.with_scale(attn_scale)
    path = os.path.expanduser(source)  # noqa: PTH111 (pathlib's raises on an unknown user)
    if not os.path.exists(path):  # noqa: PTH110 (pathlib's raises on an over-long name)
        raise MaxKError(
            f"There is no file or zoo model named {path!r}. The zoo has {', '.join(ZOO)}."
        )
    return read_path(Path(path), attn_scale, names)

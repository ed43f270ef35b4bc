"""Reading model files. Nothing in a file is ever run; docs/reference/files.md has the rules.

bytes -> `containers`, `torch_files` -> `contents` -> `reading`, which asks in turn:
which tensors are the model (`names`, `selection`), whether it is the note's (`architecture`,
`leftovers`), what its numbers are (`matrices`, `biases`), and what the settings add (`config`,
`special_tokens`, `scale`).
"""

import json
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maxk_core import limits
from maxk_core.checkpoints.files import containers, reading, selection
from maxk_core.checkpoints.files.contents import Contents, check_size, flatten, from_memory, quote
from maxk_core.checkpoints.files.names import Source
from maxk_core.errors import MaxKError
from maxk_core.model.weights import Model

CONFIG = "config.json"  # where Hugging Face's libraries keep the settings
Names = Mapping[str, str] | None  # matrix or bias -> a tensor's name, with ".T" if it is transposed


def read_model(
    data: bytes,
    name: str,
    attn_scale: float | None = None,
    names: Names = None,
    config: bytes | None = None,
) -> Model:
    """The model in a file's bytes. `attn_scale` and `names` override whatever the file says.

    `config` is the config.json beside it, if there is one.
    """
    attn_scale = _checked_scale(attn_scale)
    with refusing(quote(name), "The file is damaged or cut off. Download or save it again."):
        check_size(len(data), "The file is")
        contents = containers.unpack(data)
        if config is not None and not reading.is_native(contents):
            contents = _with_config(contents, config)
        return reading.to_model(contents, name, attn_scale, names)


def _with_config(contents: Contents, config: bytes) -> Contents:
    try:
        settings = json.loads(config)
    except (ValueError, RecursionError) as error:
        raise MaxKError(f"The {CONFIG} beside it is not JSON. Mend it, or move it away.") from error
    entries = flatten(CONFIG, {CONFIG: settings}).entries
    container = f"{contents.container} with its {CONFIG}"
    return Contents(container, {**contents.entries, **entries})


def read_state(
    state: Mapping[str, Any], attn_scale: float | None = None, names: Names = None
) -> Model:
    """The model in a state dict, or in whatever else would be given to torch.save."""
    attn_scale = _checked_scale(attn_scale)
    with refusing("the state dict", "It holds something other than tensors and settings."):
        contents = flatten("state dict in memory", state, from_memory)
        return reading.to_model(contents, "model", attn_scale, names)


def read_path(path: Path, attn_scale: float | None = None, names: Names = None) -> Model:
    """The model in the file at `path`, named after the file."""
    data = _read_bytes(path)
    beside = path.with_name(CONFIG)
    config = _read_bytes(beside) if beside != path and beside.is_file() else None
    return read_model(data, path.name, attn_scale, names, config)


def _read_bytes(path: Path) -> bytes:
    cannot = f"Cannot read {quote(str(path))}."
    try:
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):  # opening a pipe could wait for ever
            with path.open("rb") as file:
                return file.read(limits.MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "The path is not valid"
        raise MaxKError(f"{cannot} {reason}. Check the path and its permissions.") from error
    kind = "a folder" if stat.S_ISDIR(mode) else "a device, pipe or socket"
    raise MaxKError(f"{cannot} It is {kind}. Give the path of a model file.")


@dataclass(frozen=True)
class Survey:
    """What someone needs to assign a file's tensors."""

    shapes: dict[str, tuple[int, ...]]  # of every tensor that could be a matrix
    guesses: dict[str, Source]
    vectors: dict[str, tuple[int, ...]]  # the shape of every tensor that could be a bias


def survey(data: bytes) -> Survey:
    """For a file that was read, or refused with `UnclearNames`."""
    contents = containers.unpack(data)
    guesses: dict[str, Source] = {}
    with suppress(MaxKError):
        guesses = selection.find_model(contents, {}).sources
    tensors = {
        name: tensor
        for name, tensor in contents.tensors.items()
        if not selection.OPTIMIZER.search(name)
    }
    shapes = {name: tensor.shape for name, tensor in tensors.items() if len(tensor.shape) >= 2}
    vectors = {name: tensor.shape for name, tensor in tensors.items() if tensor.is_vector}
    return Survey(shapes, guesses, vectors)


def _checked_scale(attn_scale: float | None) -> float | None:
    return None if attn_scale is None else limits.check_scale(attn_scale)


@contextmanager
def refusing(what: str, otherwise: str) -> Iterator[None]:
    """Make any failure a refusal to read `what`. `otherwise` is the cause if it states none."""
    try:
        yield
    except MaxKError as error:
        raise type(error)(f"Cannot read {what}. {error}") from error
    except ImportError as error:
        raise MaxKError(f"Cannot read {what} without PyTorch. Install torch.") from error
    except Exception as error:  # zip, NumPy, safetensors and torch raise every kind on bad bytes
        raise MaxKError(f"Cannot read {what}. {otherwise}") from error

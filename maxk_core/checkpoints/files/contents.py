"""What a file holds, whatever its container: values under dotted names."""

import json
import re
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from maxk_core import limits
from maxk_core.errors import MaxKError

METADATA = "__metadata__"  # where safetensors' metadata goes
MAX_NAME = 1000  # also bounds the nesting
MAX_ENTRIES = 1_000_000


@dataclass(frozen=True, eq=False)
class Tensor:
    dtype: str  # as stored: bfloat16 values are held as float32
    values: np.ndarray | None  # None where NumPy has no equivalent: quantised, sparse, ...
    shape: tuple[int, ...]

    @property
    def is_zero(self) -> bool:
        return self.values is not None and not self.values.any()

    @property
    def is_vector(self) -> bool:
        """Axes of length 1 may come first, as a head's does in TransformerLens."""
        return len(self.shape) >= 1 and set(self.shape[:-1]) <= {1}


@dataclass(frozen=True)
class Contents:
    container: str
    entries: dict[str, Any]  # {"model": {"embed.W_E": x}} gives "model" and "model.embed.W_E"

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in self.entries.items() if isinstance(value, Tensor)}


def flatten(
    container: str,
    root: object,
    convert: Callable[[Any], Any] = lambda x: x,
    as_text: Collection[str] = (),
) -> Contents:
    """Name everything under `root`, after `convert` has made it a Tensor or plain Python.

    Text that is a JSON object is opened too, unless its name is in `as_text`.
    """
    entries: dict[str, Any] = {}
    # A pickle can hold cycles. Each node is kept alive here, so that no other is given its id.
    seen: dict[int, object] = {}
    queue = deque([("", convert(root))])
    while queue:
        path, node = queue.popleft()
        if not isinstance(node, dict | list | tuple) or id(node) in seen:
            continue
        seen[id(node)] = node
        children = node.items() if isinstance(node, dict) else enumerate(node)
        for key, child in children:
            label = str(key) if isinstance(key, str | int | float) else "?"
            name = path + label
            value = child if name in as_text else _from_json(convert(child))
            if isinstance(node, list) and isinstance(value, int | float):
                continue  # a training curve
            if len(name) > MAX_NAME or len(entries) >= MAX_ENTRIES:
                raise MaxKError(
                    f"It is past the limit of {MAX_ENTRIES:,} entries with names of {MAX_NAME:,} "
                    "characters. Save the weights and the config alone."
                )
            if name in entries and isinstance(key, str):
                raise MaxKError(f"It holds two entries named {quote(name)}. Remove one.")
            entries[name] = value
            queue.append((f"{name}.", value))
    return Contents(container, entries)


def _from_json(value: object) -> object:
    """Containers that hold only arrays and text keep a config as JSON, under any name."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def from_memory(value: Any) -> Any:
    """As `flatten`'s `convert`, for live objects: tensors, arrays, mappings and configs."""
    if isinstance(value, np.ndarray | np.generic):
        return from_numpy(np.asarray(value))
    if hasattr(value, "detach"):
        return from_torch(value)
    if isinstance(value, Mapping):
        return value if isinstance(value, dict) else dict(value)
    if callable(value) or isinstance(value, ModuleType):
        return value  # code, whose attributes are no settings
    return getattr(value, "__dict__", value)


def from_torch(tensor: Any) -> Tensor:
    dtype = str(tensor.dtype).removeprefix("torch.")
    shape = () if tensor.is_nested else tuple(tensor.shape)
    if tensor.is_meta:
        return Tensor(f"meta {dtype}", None, shape)
    if tensor.is_nested or str(tensor.layout) != "torch.strided":
        return Tensor(f"sparse {dtype}", None, shape)
    if not re.fullmatch(r"bool|b?float(16|32|64)|u?int(8|16|32|64)", dtype):
        return Tensor(dtype, None, shape)
    widened = tensor.float() if dtype == "bfloat16" else tensor
    return Tensor(dtype, widened.numpy(force=True), shape)


def from_numpy(array: np.ndarray) -> Tensor | str:
    is_text = array.dtype.kind in "US"  # Unicode or bytes
    if is_text and array.size == 1:
        item = array.item()
        return item if isinstance(item, str) else item.decode(errors="replace")
    is_real = array.dtype.kind in "biuf"  # bool, signed or unsigned integer, or float
    return Tensor(array.dtype.name, array if is_real else None, array.shape)


def plain(value: Any) -> Any:
    """A tensor of one element as a Python number; anything else as it is."""
    if isinstance(value, Tensor) and value.values is not None and value.values.size == 1:
        return value.values.item()
    return value


def check_size(size: int, subject: str = "Once unpacked it is") -> None:
    if size > limits.MAX_FILE_BYTES:
        raise MaxKError(
            f"{subject} larger than the limit of {limits.MAX_FILE_BYTES // 2**20} MB. "
            "Save the model's weights alone, without optimizer state or data."
        )


def quote(value: object) -> str:
    """A name or value from a file, short and printable enough for a message."""
    if isinstance(value, str):
        short = value if len(value) <= 60 else f"{value[:28]}…{value[-28:]}"
        printable = "".join(char if char.isprintable() else "?" for char in short)
        return f"'{printable}'"
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e20):
        return str(value)
    return "not a plain value"


def quote_some(names: list[str], most: int = 3) -> str:
    return first_few([quote(name) for name in names[:most]], len(names))


def first_few(phrases: list[str], total: int) -> str:
    """The phrases as a list, which ends by saying how many of the `total` were left out."""
    shown = ", ".join(phrases)
    if total > len(phrases):
        return f"{shown} and {total - len(phrases):,} more"
    return shown

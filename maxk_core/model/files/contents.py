"""What a file holds, whatever its container: values under dotted names."""

import json
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxk_core import limits
from maxk_core.errors import MaxKError

METADATA = "__metadata__"  # where safetensors' metadata goes
_CONFIG_NAME = re.compile(r"config|cfg|hparams|hyper_?param", re.IGNORECASE)
MAX_NAME = 1000  # also bounds the nesting
MAX_ENTRIES = 1_000_000


@dataclass(frozen=True, eq=False)
class Tensor:
    dtype: str  # as stored: bfloat16 values are held as float32
    values: np.ndarray | None  # None where NumPy has no equivalent: quantised, sparse, ...


@dataclass(frozen=True)
class Contents:
    container: str
    entries: dict[str, Any]  # {"model": {"embed.W_E": x}} gives "model" and "model.embed.W_E"


def flatten(container: str, root: object, convert: Callable[[Any], Any] = lambda x: x) -> Contents:
    """Name everything under `root`, after `convert` has made it a Tensor or plain Python."""
    entries: dict[str, Any] = {}
    seen: set[int] = set()  # a pickle can hold cycles
    queue = deque([("", convert(root))])
    while queue:
        path, node = queue.popleft()
        if not isinstance(node, dict | list | tuple) or id(node) in seen:
            continue
        seen.add(id(node))
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            name = path + (str(key) if isinstance(key, str | int | float) else "?")
            value = _parse_config(name, convert(child))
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


def _parse_config(name: str, value: object) -> object:
    """Containers that hold only arrays and text keep a config as JSON."""
    if isinstance(value, str) and "{" in value and _CONFIG_NAME.search(name.rpartition(".")[2]):
        try:
            return json.loads(value)
        except ValueError as error:
            raise MaxKError(
                f"Its config {quote(name)} is text but not JSON. Write it with json.dumps."
            ) from error
    return value


def from_numpy(array: np.ndarray) -> Tensor | str:
    if array.dtype.kind in "US" and array.size == 1:
        item = array.item()
        return item if isinstance(item, str) else item.decode(errors="replace")
    return Tensor(array.dtype.name, array if array.dtype.kind in "biuf" else None)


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
        return "'" + "".join(c if c.isprintable() else "?" for c in short) + "'"
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e20):
        return str(value)
    return "not a plain value"


def quote_some(names: list[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(map(quote, names[:3])) + more

"""Telling a file's container from its bytes, and unpacking it within the size limit."""

import io
import json
import math
import re
import threading
import warnings
import zipfile
from typing import Any

import numpy as np
import safetensors

from maxk_core.checkpoints.files.contents import (
    METADATA,
    Contents,
    Tensor,
    check_size,
    flatten,
    from_numpy,
    quote,
)
from maxk_core.checkpoints.native import READING
from maxk_core.errors import MaxKError

NPZ = "NumPy .npz"
_FORMATS = "Give a file written by torch.save, safetensors or numpy.savez."
_ZIP_MAGIC = b"PK\x03\x04"
_UTF8_MARK = b"\xef\xbb\xbf"
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]")  # the opcode PROTO, then a protocol from 2 to 5
_TEXT = re.compile(rb"(?!\x80)[^\x00-\x08\x0e-\x1f]+")  # without control characters, and no pickle
_LEGACY_TORCH_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_WARNINGS_LOCK = threading.Lock()  # warning filters are process-wide


def unpack(data: bytes) -> Contents:
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):
        if data.startswith(_ZIP_MAGIC):
            return _read_zip(data)
        if data[4:9] == b"\0\0\0\0{":  # the high half of the header's length, then its JSON
            return _read_safetensors(data)
        if _LEGACY_TORCH_MAGIC in data[:32]:
            from maxk_core.checkpoints.files import (
                torch_files,  # imports torch, which takes seconds
            )

            return torch_files.read_legacy(data)
    raise MaxKError(_why_not_a_model(data))


def _why_not_a_model(data: bytes) -> str:
    start = data[:1024].removeprefix(_UTF8_MARK).lstrip().lower()
    if not data:
        return "The file is empty. Download or save it again."
    if start.startswith(b"version https://git-lfs"):
        return "It is a Git LFS pointer, not the model. Fetch the real file with git lfs pull."
    if start.startswith(b"<") and re.search(rb"<(!doctype html|html|head|body)", start):
        return "It is an HTML page, not the model. Download the raw file that the page links to."
    if _TEXT.fullmatch(data[:1024]) and not _ZIP_MAGIC.startswith(data):
        return f"It is text, such as a table or a config, and not a model. {_FORMATS}"
    if len(data) < 16:
        return "The file is too short to hold a model, so perhaps cut off. Download it again."
    if _PICKLE_START.match(data):
        return f"It is a plain pickle, which cannot be opened without running it. {_FORMATS}"
    return f"It is not a model file of a known format. {_FORMATS}"


def _read_zip(data: bytes) -> Contents:
    members = _unzip(data)
    if members and all(name.endswith(".npy") for name in members):
        arrays = {name.removesuffix(".npy"): _read_npy(name, npy) for name, npy in members.items()}
        # A native file's metadata is the user's own, and never a config.
        is_native = "format_version" in arrays
        return flatten(NPZ, arrays, as_text=["metadata", READING] if is_native else [])
    if any(name.partition("/")[2] == "data.pkl" for name in members):
        from maxk_core.checkpoints.files import torch_files

        return torch_files.read_zip(members)
    raise MaxKError(
        "It is a zip archive, but neither a torch file nor an .npz. Unzip it and give the model "
        "file inside."
    )


def _unzip(data: bytes) -> dict[str, bytes]:
    members = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(info.file_size for info in archive.infolist()))
        has_checksums = any(info.CRC for info in archive.infolist())  # torch can leave them out
        for info in archive.infolist():
            if not has_checksums:
                del info.CRC  # which tells zipfile to check none
            # zipfile bounds the output of no other method.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise MaxKError(f"It is a zip archive with unusual compression. {_FORMATS}")
            if info.filename in members:
                raise MaxKError(f"It holds two entries named {quote(info.filename)}. Remove one.")
            with archive.open(info) as member:
                members[info.filename] = member.read(info.file_size)  # the size may be a lie
    return members


def _read_npy(name: str, data: bytes) -> Tensor | str:
    file = io.BytesIO(data)
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    if dtype.hasobject:
        raise MaxKError(
            f"{quote(name)} holds pickled Python objects, which cannot be opened without running "
            "them. Save each matrix as an array of its own, and a config as JSON text."
        )
    check_size(abs(math.prod(shape)) * dtype.itemsize)  # NumPy allocates what the header claims
    return from_numpy(np.lib.format.read_array(io.BytesIO(data), allow_pickle=False))


def _read_safetensors(data: bytes) -> Contents:
    # safetensors.numpy.load has no bfloat16, and only files on disk give their metadata.
    stored = sorted(safetensors.deserialize(data), key=lambda pair: pair[0])
    tensors = {name: _safetensor(**fields) for name, fields in stored}
    header_length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + header_length])
    metadata = {key: _from_text(text) for key, text in (header.get(METADATA) or {}).items()}
    for name, text in list(metadata.items()):
        # `save_model` stores a tied tensor once, and gives its other names here.
        if isinstance(text, str) and text in tensors and name not in tensors and "." in name:
            tensors[name] = tensors[metadata.pop(name)]
    return flatten("safetensors", {**tensors, METADATA: metadata})


def _safetensor(dtype: str, shape: list[int], data: bytes) -> Tensor | str:
    if dtype == "BF16":  # the high half of a float32
        bits = np.frombuffer(data, "<u2").astype(np.uint32) << 16
        return Tensor("bfloat16", bits.view(np.float32).reshape(shape), tuple(shape))
    if dtype == "BOOL":
        return from_numpy(np.frombuffer(data, np.uint8).reshape(shape).astype(bool))
    if match := re.fullmatch(r"(?P<kind>[FIU])(?P<bits>8|16|32|64)", dtype):
        numpy_dtype = f"<{match['kind'].lower()}{int(match['bits']) // 8}"  # F32 becomes <f4
        return from_numpy(np.frombuffer(data, numpy_dtype).reshape(shape))
    return Tensor(dtype, None, tuple(shape))


def _from_text(text: str) -> Any:
    """safetensors metadata is all text, which people write with json.dumps or with str."""
    json_spelling = {"True": "true", "False": "false", "None": "null"}
    try:
        return json.loads(json_spelling.get(text, text))
    except ValueError:
        return text

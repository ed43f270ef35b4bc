"""Torch files, through torch's weights-only unpickler, with every foreign name made inert."""

import io
import pickle
import re
import threading
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch._weights_only_unpickler import get_globals_in_pkl  # the public one takes only zips

from maxk_core.checkpoints.files.contents import (
    Contents,
    Tensor,
    check_size,
    flatten,
    from_numpy,
    from_torch,
    quote,
)
from maxk_core.errors import MaxKError

_SAVE = "Save the state_dict instead: torch.save(model.state_dict(), path)."
_WHOLE_MODULE = f"It holds a whole pickled nn.Module, whose code is not in the file. {_SAVE}"
_ALLOW_LIST_LOCK = threading.Lock()  # torch's allow-list is process-wide
_MAX_NAMES = 500  # torch searches the list at every step
_LEGACY_PICKLES = 5  # a magic number, a version, system facts, the contents and the storages' keys
_REFUSED = re.compile(
    r"(os|sys|posix|nt)\.\w+"  # torch will not load these at all, even as placeholders
    r"|builtins\.bytearray|.*\._rebuild_device_tensor\w*"  # it would let these allocate freely
)


class Foreign:
    """Stands in for a class or function that a file names. It only records what it is given."""

    origin = ""
    args: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *args: Any) -> Any:
        # Torch puts items only into the built-in containers, never into subclasses.
        if cls.origin.lower().endswith("dict"):
            return OrderedDict(*[arg for arg in args if isinstance(arg, dict)])
        if cls.origin == "collections.deque":
            return []
        self = super().__new__(cls)
        self.args = args
        return self

    def __setstate__(self, state: Any) -> None:
        self.state = state


def read_zip(members: dict[str, bytes]) -> Contents:
    records = {name.partition("/")[2]: data for name, data in members.items()}
    if "constants.pkl" in records:
        raise MaxKError(f"It is a TorchScript program, which would have to be run. {_SAVE}")
    # Packed afresh, so that torch sees only bytes whose size and checksum have been checked.
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in records.items():
            archive.writestr(f"archive/{name}", data)
    return _read(file.getvalue(), records["data.pkl"], legacy=False)


def read_legacy(data: bytes) -> Contents:
    return _read(data, data, legacy=True)


def _read(data: bytes, pickles: bytes, *, legacy: bool) -> Contents:
    names = _names_used(pickles, count=_LEGACY_PICKLES if legacy else 1)
    has_module = b"_forward_hooks" in pickles  # an attribute of every nn.Module
    storages = _Storages(legacy)
    try:
        with _inert(names):
            root = torch.load(io.BytesIO(data), map_location=storages.admit, weights_only=True)
    except Exception as error:
        if has_module and not isinstance(error, MaxKError):
            raise MaxKError(_WHOLE_MODULE) from error
        if re.search("Can only (SETITEM|append|extend)", str(error)):
            raise MaxKError(
                f"It holds a custom kind of dict or list that cannot be opened safely. {_SAVE}"
            ) from error
        raise
    contents = flatten("legacy torch file" if legacy else "torch file", root, storages.convert)
    if has_module and not any(len(tensor.shape) >= 2 for tensor in contents.tensors.values()):
        raise MaxKError(_WHOLE_MODULE)
    return contents


def _unsafe_protocol(pickles: bytes) -> MaxKError:
    return MaxKError(
        f"It uses parts of pickle protocol {pickles[1]} that torch cannot open safely. Save it "
        "again without the pickle_protocol argument."
    )


def _names_used(pickles: bytes, count: int) -> set[str]:
    """The classes and functions named in `count` consecutive pickles."""
    if re.match(rb"\x80[\x04\x05]", pickles):  # the opcode PROTO, then the protocol
        raise _unsafe_protocol(pickles)
    file = io.BytesIO(pickles)
    names: set[str] = set()
    try:
        for _ in range(count):
            names.update(get_globals_in_pkl(file))  # each call reads on to the end of one pickle
    except pickle.UnpicklingError as error:
        if pickles.startswith(b"\x80\x03"):  # torch opens that, unless it holds bytes
            raise _unsafe_protocol(pickles) from error
        raise
    refused = [name for name in names if _REFUSED.fullmatch(name)]
    if refused:
        raise MaxKError(f"It asks to run {quote(min(refused))}, which was not done. {_SAVE}")
    if len(names) > _MAX_NAMES:
        raise MaxKError(f"It names more than {_MAX_NAMES} classes and functions. {_SAVE}")
    return names


@contextmanager
def _inert(names: set[str]) -> Iterator[None]:
    """Map `names` to placeholders. Torch looks among its own safe names first."""
    placeholders = [(type("Foreign", (Foreign,), {"origin": name}), name) for name in names]
    with _ALLOW_LIST_LOCK:
        # What the host program has allowed is real code, so it is set aside meanwhile.
        before = torch.serialization.get_safe_globals()
        torch.serialization.clear_safe_globals()
        try:
            with torch.serialization.safe_globals(placeholders):
                yield
        finally:
            torch.serialization.add_safe_globals(before)


class _Storages:
    """Holds one file's tensors to the size limit, and to bytes that the file really stores."""

    def __init__(self, legacy: bool) -> None:
        self.legacy = legacy
        self.admitted: dict[int, tuple[Any, int]] = {}  # address -> (storage, kept alive; size)
        self.stored_bytes = 0
        self.viewed_bytes = 0  # what the tensors would take as dense arrays

    def admit(self, storage: Any, _device: str) -> Any:
        """As torch's `map_location`: keeps every storage on the CPU."""
        self.stored_bytes += storage.nbytes()
        check_size(self.stored_bytes)
        # A legacy file's bytes are read in later. If they are missing, 0xFF reads as NaN.
        if self.legacy:
            storage.fill_(0xFF)
        self.admitted[storage.data_ptr()] = storage, storage.nbytes()
        return storage

    def convert(self, value: Any) -> Any:
        """As `flatten`'s `convert`, for whatever torch unpickled."""
        if isinstance(value, torch.Tensor):
            return self._tensor(value)
        if isinstance(value, OrderedDict) and not value:  # a foreign "...Dict" with attributes
            return _fields(value, vars(value))
        if not isinstance(value, Foreign):
            return value
        array = _numpy_value(value)
        if array is not None:
            return array.item() if array.ndim == 0 else from_numpy(array)
        return _fields(value, value.state or value.args)

    def _tensor(self, tensor: Any) -> Tensor:
        if tensor.is_meta or tensor.is_nested or tensor.layout != torch.strided:
            return from_torch(tensor)  # which takes no values from these
        # With a stride of 0, a few stored bytes can stand for a huge tensor.
        self.viewed_bytes += tensor.numel() * tensor.element_size()
        check_size(self.viewed_bytes)
        storage = tensor.untyped_storage()
        _, admitted_size = self.admitted.get(storage.data_ptr(), (None, 0))
        if tensor.numel() and storage.nbytes() != admitted_size:
            raise ValueError("a tensor reaches beyond the bytes stored for it")
        return from_torch(tensor)


def _fields(owner: object, state: object) -> object:
    """An object's fields may be a config. A module's mean nothing without its code."""
    is_module = isinstance(state, dict) and "_modules" in state
    return state if isinstance(state, dict | tuple) and not is_module else owner


def _numpy_value(value: Foreign) -> np.ndarray | None:
    """The NumPy scalar or array of real numbers that `value` stands for, if it does."""
    origin = value.origin.replace("._core.", ".core.")  # NumPy 2 renamed the module
    match origin, value.args, value.state:
        case "numpy.core.multiarray.scalar", (dtype, bytes(data)), _:
            shape = ()
            fortran = False
        case "numpy.core.multiarray._reconstruct", _, (_, shape, dtype, fortran, bytes(data)):
            pass
        case _:
            return None
    # The dtype is a placeholder too, which holds what NumPy would have built it from.
    type_code = dtype.args[0]
    if not re.fullmatch(r"[biuf]\d+", type_code):  # bool, integer or float, as in f8
        return None
    byte_order = dtype.state[1]
    flat = np.frombuffer(data, byte_order + type_code)
    return flat.reshape(shape, order="F" if fortran else "C")

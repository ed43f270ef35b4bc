"""Sending a user's code to another process as it is in this one.

Pickle sends a function of a module by name, so the receiver reads that module's file afresh. It
would miss what the user has set in the module since, and see edits that they have not reloaded. So
the receiver checks that its modules are the same as ours, and where they are not, takes copies.
"""

import functools
import importlib
import io
import marshal
import os
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle

from maxk_core.running.own_code import CachedFunction, digest, is_own, is_own_module, parts

_registering = threading.Lock()  # cloudpickle has one list of the modules to copy
_originals: WeakValueDictionary[tuple[int, int], Any] = WeakValueDictionary()


@dataclass(frozen=True)
class Packed:
    """An object's attributes, in two forms."""

    modules: tuple[str, ...]  # the user's, from which they take anything
    digest: str  # of those modules
    # Each holds the attributes, and the modules to put in place for them.
    by_name: bytes
    by_value: bytes | str  # or why the modules cannot be copied

    @classmethod
    def of(cls, attributes: dict[str, Any]) -> "Packed":
        found = list(parts(attributes))
        held = {part.__name__: part for part in found if is_own_module(part)}
        definitions = (p for p in found if isinstance(p, FunctionType | type | CachedFunction))
        names = {*held, *(definition.__module__ for definition in definitions)}
        modules = {
            name: sys.modules[name] for name in names if is_own_module(sys.modules.get(name))
        }
        by_name = _pickled((attributes, {}), copied=[])
        by_value: bytes | str = by_name  # which is all that a script or a plugin alone needs
        if modules:
            try:
                by_value = _pickled((attributes, held), copied=list(modules.values()))
            except Exception as error:
                by_value = str(error)
        in_order = tuple(sorted(modules))
        return cls(in_order, _digest_here(in_order), by_name, by_value)

    def attributes(self) -> dict[str, Any]:
        with suppress(Exception):  # a file may have been edited into anything
            if _digest_here(self.modules) == self.digest:
                return cloudpickle.loads(self.by_name)[0]
        if isinstance(self.by_value, str):
            raise RuntimeError(
                f"{' or '.join(self.modules)} is no longer as its file would make it, and "
                f"{self.by_value}"
            )
        attributes, held = cloudpickle.loads(self.by_value)
        sys.modules.update(held)  # so that an import within a function finds the copy
        return attributes


def reduced(value: object, packed: Packed) -> tuple[Any, ...]:
    """For the `__reduce__` of an object whose attributes are `packed`."""
    origin = os.getpid(), id(value)
    _originals[origin] = value
    return _restored, (origin, type(value), packed)


def _restored(origin: tuple[int, int], kind: type, packed: Packed) -> Any:
    """A thread gets the original, since loading a copy would overwrite the user's own classes."""
    if origin[0] == os.getpid() and origin in _originals:
        return _originals[origin]
    return _unpacked(kind, packed)


@functools.lru_cache(16)  # so that what a function has loaded or cached lasts between its calls
def _unpacked(kind: type, packed: Packed) -> Any:
    value: Any = object.__new__(kind)
    vars(value).update(packed.attributes())
    return value


def _digest_here(modules: tuple[str, ...]) -> str:
    return digest([importlib.import_module(name) for name in modules])


def _pickled(value: object, copied: list[ModuleType]) -> bytes:
    stream = io.BytesIO()
    with _registering, ExitStack() as registered:
        already = cloudpickle.list_registry_pickle_by_value()
        for module in copied:
            if module.__name__ not in already:
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(stream).dump(value)
    return stream.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, CodeType):  # cloudpickle would drop its file, which errors cite
            return marshal.loads, (marshal.dumps(part),)
        if isinstance(part, CachedFunction) and _is_copied(part):  # which would go by name
            return _cached, (part.__wrapped__, part.cache_parameters())
        if isinstance(part, functools.cached_property):  # which may hold a lock
            return functools.cached_property, (part.func,), {"attrname": part.attrname}
        return super().reducer_override(part)


def _is_copied(definition: Any) -> bool:
    name = definition.__module__
    is_in_a_script = is_own(definition) and not is_own_module(sys.modules.get(name))
    return is_in_a_script or name in cloudpickle.list_registry_pickle_by_value()


def _cached(function: FunctionType, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)

"""A user's code as it is in this process: copying it to another, and telling its versions apart.

Pickle sends a function of a module by name, so the receiver reads that module's file afresh. It
would miss what the user has set in the module since, and see edits that they have not reloaded. So
the user's *own* modules, which are those that are not installed libraries, are copied whole.
"""

import dis
import functools
import hashlib
import importlib.util
import io
import marshal
import os
import re
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard
from weakref import WeakValueDictionary

import cloudpickle

_LIBRARY_FILE = re.compile(
    rf"maxk_core|-packages|<frozen|^{re.escape(sysconfig.get_path('stdlib'))}"
)
_CachedFunction = type(functools.cache(len))
_PLAIN = (type(None), bool, int, float, complex, str, bytes)

_registering = threading.Lock()  # cloudpickle has one list of the modules to copy
_originals: WeakValueDictionary[tuple[int, int], Any] = WeakValueDictionary()


def is_own_file(path: str) -> bool:
    return not _LIBRARY_FILE.search(path)


def _is_own_module(module: object) -> TypeGuard[ModuleType]:
    """Whether it was imported from a user's Python file. The running script is not counted."""
    if type(module) is not ModuleType or module.__name__ == "__main__":
        return False
    if file := vars(module).get("__file__"):
        return file.endswith(".py") and is_own_file(file)
    return any(map(is_own_file, vars(module).get("__path__", ())))  # a folder with no __init__.py


def _is_own(definition: Any) -> bool:
    """Whether the user wrote this function or class: in a module, a script or a plugin."""
    name = definition.__module__
    return name == "__main__" or name not in sys.modules or _is_own_module(sys.modules[name])


def modules_in(value: object) -> list[ModuleType]:
    """The user's modules from which `value` takes anything, or which its functions import."""
    parts = list(_parts(value))
    defining = [sys.modules.get(p.__module__) for p in parts if isinstance(p, FunctionType | type)]
    return list(dict.fromkeys(filter(_is_own_module, [*parts, *defining])))


def digest(value: object) -> str:
    """A hash of the user's code in `value`, and of the data that this code reads."""
    hashed = hashlib.sha256()
    for part in _parts(value):
        if isinstance(part, bytes):
            hashed.update(part)
        else:
            hashed.update(ascii(part if type(part) in _PLAIN else type(part).__name__).encode())
    return hashed.hexdigest()


def _parts(value: object) -> Iterator[Any]:
    """`value` and all that it is made of, in an order that is the same in any process."""
    seen = {}  # it holds each part, so that no later one can have the same id
    waiting = [value]
    while waiting:
        part = waiting.pop()
        yield part
        if type(part) not in _PLAIN and id(part) not in seen:
            seen[id(part)] = part
            waiting += _contents(part)


def _contents(part: Any) -> list[Any]:
    """What a part holds directly. For a library's function, class or module, that is its name."""
    if type(part) in (list, tuple):
        return list(part)
    if type(part) is dict:
        return list(part.items())
    if type(part) in (set, frozenset):
        return sorted(part, key=repr)
    if isinstance(part, CodeType):
        return [part.co_code, *part.co_names, *part.co_consts]
    if isinstance(part, ModuleType):
        return _members(part) if _is_own_module(part) else [part.__name__]
    if isinstance(part, FunctionType | type) and not _is_own(part):
        return [part.__module__, part.__qualname__]
    if isinstance(part, type):
        return [*part.__bases__, *_members(part)]
    if isinstance(part, FunctionType):
        return _used_by(part)
    if isinstance(part, property):
        return [part.fget]
    if isinstance(part, _CachedFunction | staticmethod | classmethod):
        return [part.__wrapped__]
    with suppress(Exception):  # a lock, say, has nothing that pickle can see
        recipe = part.__reduce_ex__(4)
        return [list(item) if isinstance(item, Iterator) else item for item in recipe]
    return []


def _members(holder: ModuleType | type) -> list[Any]:
    """Without Python's own notes on it, such as its file."""
    return [item for item in vars(holder).items() if callable(item[1]) or item[0][:2] != "__"]


def _used_by(function: FunctionType) -> list[Any]:
    used: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            used.append(cell.cell_contents)
    package = function.__globals__.get("__package__")
    for code in _parts(function.__code__):
        if isinstance(code, CodeType):
            used += [function.__globals__.get(name) for name in _globals_read(code)]
            used += filter(_is_own_module, map(sys.modules.get, _imported(code, package)))
    return used


def _globals_read(code: CodeType) -> list[str]:
    return [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]


def _imported(code: CodeType, package: str | None) -> Iterator[str]:
    """The names of the modules that this code imports as it runs, and of their packages."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    names = []
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            dots = "." * steps[place - 2].argval
            with suppress(ImportError):  # which the code will raise itself
                names.append(importlib.util.resolve_name(dots + step.argval, package))
    if "import_module" in code.co_names:
        names += [constant for constant in code.co_consts if isinstance(constant, str)]
    for name in names:
        while name:
            yield name
            name = name.rpartition(".")[0]


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, CodeType):  # cloudpickle would drop its file, which errors cite
            return marshal.loads, (marshal.dumps(part),)
        if isinstance(part, _CachedFunction) and _is_own(part):  # which would go by name
            return _cached, (part.__wrapped__, part.cache_parameters())
        return super().reducer_override(part)


def _cached(function: FunctionType, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def packed(attributes: dict[str, Any]) -> bytes:
    """An object's attributes, with the user's code in them as it is now."""
    modules = {part.__name__: part for part in _parts(attributes) if _is_own_module(part)}
    stream = io.BytesIO()
    with _registering, ExitStack() as registered:
        already = cloudpickle.list_registry_pickle_by_value()
        for module in modules_in(attributes):
            if module.__name__ not in already and module.__name__ in sys.modules:
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(stream).dump((attributes, modules))
    return stream.getvalue()


def reduced(value: object, attributes: bytes) -> tuple[Any, ...]:
    """For the `__reduce__` of an object whose attributes are `packed`."""
    origin = os.getpid(), id(value)
    _originals[origin] = value
    return _restored, (origin, type(value), attributes)


def _restored(origin: tuple[int, int], kind: type, pickled: bytes) -> Any:
    """A thread gets the original, since loading a copy would overwrite the user's own classes."""
    if origin[0] == os.getpid() and origin in _originals:
        return _originals[origin]
    attributes, modules = cloudpickle.loads(pickled)
    sys.modules.update(modules)  # so that an import within a function finds the copy
    value: Any = object.__new__(kind)
    vars(value).update(attributes)
    return value

"""A user's code: which it is, what it uses, and a hash that tells its versions apart.

The user's *own* code is whatever is not an installed library: a script, a plugin or a module.
"""

import dis
import functools
import hashlib
import importlib
import importlib.machinery
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard
from weakref import WeakKeyDictionary

import numpy as np

CachedFunction = type(functools.cache(len))

_LIBRARY_FOLDERS = Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
# Libraries keep their caches and their shared randomness in these, which are no part of a version.
_PASSED_OVER = (WeakKeyDictionary, np.random.RandomState)


@functools.cache
def is_own_file(file: str) -> bool:
    path = Path(file)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_library = is_installed or any(map(path.is_relative_to, _LIBRARY_FOLDERS))
    return not is_library and not file.startswith("<frozen")


def is_own_module(module: object) -> TypeGuard[ModuleType]:
    """Whether it was imported from a user's Python file. The running script is not counted."""
    if type(module) is not ModuleType or module.__name__ == "__main__":
        return False
    if file := vars(module).get("__file__"):
        return file.endswith(".py") and is_own_file(file)
    return any(map(is_own_file, vars(module).get("__path__", ())))  # a folder with no __init__.py


def is_own(definition: Any) -> bool:
    """Whether the user wrote this function or class."""
    name = definition.__module__
    return name == "__main__" or name not in sys.modules or is_own_module(sys.modules[name])


def imported_files(script: Path) -> list[Path]:
    """The script, and the user's files that it imports: directly or not, at once or later."""
    files = {script: ""}  # each with its package
    waiting = [script]
    while waiting:
        file = waiting.pop()
        with suppress(SyntaxError):  # which the import will raise itself
            code = compile(file.read_bytes(), file, "exec")
            for spec in map(_own_spec, _imported(code, files[file])):
                if spec and spec.origin and Path(spec.origin) not in files:
                    files[Path(spec.origin)] = spec.parent or ""
                    waiting.append(Path(spec.origin))
    return list(files)


def digest(value: object) -> str:
    """A hash of the user's code in `value`, and of the data that this code reads."""
    hashed = hashlib.sha256()
    for part in parts(value):
        if isinstance(part, bytes):
            hashed.update(part)
        else:
            hashed.update(ascii(part if type(part) in _PLAIN else type(part).__name__).encode())
    return hashed.hexdigest()


def parts(value: object) -> Iterator[Any]:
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
        return _members(part) if is_own_module(part) else [part.__name__]
    if isinstance(part, FunctionType | type) and not is_own(part):
        return [part.__module__, part.__qualname__]
    if isinstance(part, type):
        return [*part.__bases__, *_members(part)]
    if isinstance(part, FunctionType):
        return _used_by(part)
    if isinstance(part, property):
        return [part.fget]
    if isinstance(part, CachedFunction | staticmethod | classmethod):
        return [part.__wrapped__]
    if isinstance(part, _PASSED_OVER):
        return []
    with suppress(Exception):  # a lock, say, has nothing that pickle can see
        if "torch" in sys.modules and isinstance(part, sys.modules["torch"].Tensor):
            return [part.detach().cpu().double().numpy()]  # its pickle holds an address
        recipe = part.__reduce_ex__(4)
        return [list(item) if isinstance(item, Iterator) else item for item in recipe]
    return []


def _members(holder: ModuleType | type) -> list[Any]:
    """Without Python's own notes on it, such as its file."""
    members = [item for item in vars(holder).items() if callable(item[1]) or item[0][:2] != "__"]
    return sorted(members, key=lambda item: item[0])


def _used_by(function: FunctionType) -> list[Any]:
    used: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            used.append(cell.cell_contents)
    for steps in _instructions(function.__code__):
        names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        used += map(function.__globals__.get, names)
    for name in _imported(function.__code__, function.__globals__.get("__package__")):
        with suppress(Exception):  # which the function will raise itself
            if _own_spec(name):
                used.append(importlib.import_module(name))
    return used


def _instructions(code: CodeType) -> Iterator[list[dis.Instruction]]:
    """Those of this code, and of each function or class that is defined in it."""
    for part in parts(code):
        if isinstance(part, CodeType):
            yield [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]


def _imported(code: CodeType, package: str | None) -> Iterator[str]:
    """Names that may be those of modules which this code imports, and of their packages."""
    names = []
    for steps in _instructions(code):
        for place, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                level, members = steps[place - 2].argval, steps[place - 1].argval or ()
                with suppress(ImportError):
                    name = importlib.util.resolve_name("." * level + step.argval, package)
                    names += [name, *(f"{name}.{member}" for member in members)]
            elif step.argval == "import_module":
                names += [after.argval for after in steps[place + 1 :][:2]]
    for name in names:
        while name and isinstance(name, str):
            yield name
            name = name.rpartition(".")[0]


def _own_spec(name: str) -> importlib.machinery.ModuleSpec | None:
    """Where the module of this name is, if it is the user's. No library is imported to find out."""
    package = name.rpartition(".")[0]
    if package and not _own_spec(package):
        return None
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(name)
        if spec and spec.origin:
            return spec if spec.origin.endswith(".py") and is_own_file(spec.origin) else None
        if spec and any(map(is_own_file, spec.submodule_search_locations or ())):
            return spec
    return None

"""Run the real code on arrays that count their own steps, to check `benchmarks.operations`."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_array

from benchmarks import verifier
from maxk_core import proof
from maxk_core.model.forward import multiply_out
from maxk_core.model.weights import Model
from maxk_core.proof.repeats import margins


@dataclass
class Tally:
    on_floats: float = 0  # +, ×, ÷, a comparison, exp or log
    others: float = 0  # steps on integers and booleans, and entries that are copied

    @property
    def total(self) -> float:
        return self.on_floats + self.others

    def add(self, steps: float, on_floats: bool = False) -> None:
        if on_floats:
            self.on_floats += steps
        else:
            self.others += steps


def _is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | float) and np.result_type(value).kind == "f"


def _largest(*values: Any) -> int:
    """The size of the largest array among these, or 0."""
    return max((value.size for value in values if isinstance(value, np.ndarray)), default=0)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, dict):
        return {name: _plain(entry) for name, entry in value.items()}
    return value.view(np.ndarray) if isinstance(value, _Counting) else value


def _counting(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_counting, value))
    return value.view(_Counting) if isinstance(value, np.ndarray) else value


def _copying(name: str) -> Any:
    """The array's method of that name, charged a step for each entry that it makes."""

    def method(self: np.ndarray, *args: Any, **options: Any) -> Any:
        result = getattr(_plain(self), name)(*_plain(args), **options)
        _Counting.tally.add(result.size)
        return _counting(result)

    return method


class _Counting(np.ndarray):
    """An array that tallies each elementary step."""

    tally = Tally()

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        result = getattr(ufunc, method)(*_plain(inputs), **_plain(options))
        if ufunc is np.matmul:
            steps = 2 * result.size * inputs[0].shape[-1]
        else:
            elements = max(np.size(result), np.size(inputs[0]))  # a sum's result is small
            steps = _STEPS.get(ufunc.__name__, 1) * elements
        self.tally.add(steps, any(map(_is_float, (*inputs, result))))
        return _counting(result)

    def __getitem__(self, key: Any) -> Any:
        result = _plain(self)[_plain(key)]
        if not np.may_share_memory(result, _plain(self)):  # a slice copies nothing
            self.tally.add(max(np.size(result), _largest(key)))  # a mask is read in full
        return _counting(result)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.tally.add(max(np.size(_plain(self)[_plain(key)]), _largest(key)))
        _plain(self)[_plain(key)] = _plain(value)

    def argmax(self, *args: Any, **options: Any) -> Any:
        self.tally.add(self.size, _is_float(self))
        return _counting(_plain(self).argmax(*args, **options))

    astype = _copying("astype")
    copy = _copying("copy")
    repeat = _copying("repeat")
    take = _copying("take")


_STEPS = {"expit": 4, "logaddexp": 5, "clip": 2}  # of the ufuncs that take more than one
# The cost of the functions that compute without ufuncs, from their arguments.
_COSTS: dict[str, Callable[..., float]] = {
    "argsort": lambda values, **_: np.size(values) * math.log2(max(np.shape(values)[-1], 1)),
    "partition": lambda values, _: 3 * values.size,
    "bincount": lambda bins, *_: bins.size,
    "empty": lambda *_: 0,
}


class _CountingNumPy:
    """Stands in for `np`, so that the arrays which it makes from nothing are counted too."""

    def __getattr__(self, name: str) -> Any:
        member = getattr(np, name)
        if isinstance(member, type | np.ufunc) or not callable(member):
            return member

        def call(*args: Any, **options: Any) -> Any:
            tally = _Counting.tally
            before = tally.total
            result = member(*args, **options)
            if name in _COSTS:
                tally.add(_COSTS[name](*args, **options), any(map(_is_float, args)))
            elif tally.total == before:  # no ufunc ran: it selects or copies, as `where` does
                tally.add(_largest(result, *args))
            return _counting(result)

        return call


class _CountingSparse:
    def __init__(self, *args: Any, **options: Any) -> None:
        self._matrix = csr_array(*_plain(args), **options)

    def __matmul__(self, dense: Any) -> Any:
        _Counting.tally.add(2 * self._matrix.nnz * dense.shape[1], on_floats=True)
        return _counting(self._matrix @ _plain(dense))


@contextmanager
def counted(model: Model) -> Iterator[tuple[Model, Tally]]:
    """A copy of the model with repeats, and a tally of the steps that proofs about it take.

    The tally starts with the steps that multiply out the circuits.
    """
    with ExitStack() as patches:
        tally = patches.enter_context(patch.object(_Counting, "tally", Tally()))
        weights = {name: _counting(matrix) for name, matrix in model.parameters.items()}
        own_copy = replace(model, input_kind="repeats")
        for name, matrix in multiply_out(weights, model.attn_scale).items():
            object.__setattr__(own_copy.circuits, name, matrix)  # `Circuits` would make it plain

        patches.enter_context(patch.object(margins, "csr_array", _CountingSparse))
        for name, module in list(sys.modules.items()):
            if name.startswith((proof.__name__, verifier.__name__)) and hasattr(module, "np"):
                patches.enter_context(patch.object(module, "np", _CountingNumPy()))
        yield own_copy, tally

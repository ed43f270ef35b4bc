"""How many floating-point operations a proof of arg-max accuracy with repeats takes.

`operations` is the formula of "Counting operations" in docs/derivations/proof.md. `counted` runs
the real code and counts what it asks of NumPy, so that the formula can be checked.
"""

import math
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_array

from maxk_core import proof
from maxk_core.model.forward import multiply_out
from maxk_core.model.weights import Model
from maxk_core.proof.repeats import margins


def operations(model: Model, cells: int) -> int:
    """From the weights onward. Every cell is charged as the dearest kind, so this errs high."""
    n, k, d = model.n, model.k, model.d
    circuits = 2 * d * (3 * n * n + 3 * n * k + 3 * n * d + d * d)
    ranking = n * n * math.ceil(math.log2(n))
    extremes = 2 * n * n * (n + 2 * k)
    each_cell = n * (4 * k + 40) + 60 * k + 200
    return circuits + ranking + extremes + cells * each_cell


def cells_within(model: Model, most_operations: float) -> int:
    before_any = operations(model, 0)
    return int((most_operations - before_any) // (operations(model, 1) - before_any))


def _is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | float) and np.result_type(value).kind == "f"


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


class _Counting(np.ndarray):
    """An array that tallies each elementary step on floats: +, ×, ÷, a comparison, exp or log."""

    tally = 0.0

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        result = getattr(ufunc, method)(*_plain(inputs), **_plain(options))
        if ufunc is np.matmul:
            _Counting.tally += 2 * result.size * inputs[0].shape[-1]
        elif any(map(_is_float, (*inputs, result))):
            elements = max(np.size(result), np.size(inputs[0]))  # a sum's result is small
            _Counting.tally += _STEPS.get(ufunc.__name__, 1) * elements
        return _counting(result)

    def argmax(self, *args: Any, **options: Any) -> Any:
        _Counting.tally += self.size if _is_float(self) else 0
        return _counting(_plain(self).argmax(*args, **options))


_STEPS = {"expit": 4, "logaddexp": 5, "clip": 2}  # of the ufuncs that take more than one
# The cost of the functions that do not work by ufuncs, from their arguments.
_COSTS: dict[str, Callable[..., float]] = {
    "argsort": lambda values, **_: values.size * math.log2(max(values.shape[-1], 1)),
    "partition": lambda values, _: 3 * values.size,
    "bincount": lambda _, weights: weights.size,
}


class _CountingNumPy:
    """Stands in for `np`, so that the arrays which it makes from nothing are counted too."""

    def __getattr__(self, name: str) -> Any:
        member = getattr(np, name)
        if isinstance(member, type | np.ufunc) or not callable(member):
            return member

        def call(*args: Any, **options: Any) -> Any:
            if name in _COSTS and any(map(_is_float, args)):
                _Counting.tally += _COSTS[name](*args, **options)
            return _counting(member(*args, **options))

        return call


class _CountingSparse:
    def __init__(self, *args: Any, **options: Any) -> None:
        self._matrix = csr_array(*_plain(args), **options)

    def __matmul__(self, dense: Any) -> Any:
        _Counting.tally += 2 * self._matrix.nnz * dense.shape[1]
        return _counting(self._matrix @ _plain(dense))


def counted(model: Model, cells: int) -> tuple[proof.Proof, int]:
    """The proof, and the operations that it was seen to take."""
    _Counting.tally = 0.0
    weights = {name: _counting(matrix) for name, matrix in model.parameters.items()}
    products = multiply_out(weights, model.attn_scale)
    own_copy = replace(model, input_kind="repeats")
    for name, matrix in products.items():
        object.__setattr__(own_copy.circuits, name, matrix)  # `Circuits` would make it plain

    with ExitStack() as patches:
        patches.enter_context(patch.object(margins, "csr_array", _CountingSparse))
        for name, module in list(sys.modules.items()):
            if name.startswith(proof.__name__) and hasattr(module, "np"):
                patches.enter_context(patch.object(module, "np", _CountingNumPy()))
        result = proof.prove(own_copy, cells, "argmax")
    return result, round(_Counting.tally)

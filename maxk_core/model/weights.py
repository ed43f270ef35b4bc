"""The model of the note's section 2: its weights, checked and read-only, and ways to change them.

It reads k tokens from a vocabulary of n, and has width d. E and P embed tokens and positions; Q, K,
V and O are the attention head; U unembeds. Each of the last five may have a bias, which is added
to what it puts out. Outputs come from their products, the `Circuits`.
"""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maxk_core import limits
from maxk_core.arrays import Floats, frozen
from maxk_core.errors import MaxKError
from maxk_core.model.circuits import CIRCUITS, SCORES, Circuits
from maxk_core.model.forward import multiply_out
from maxk_core.model.inputs import KINDS, Distinct, Inputs, check_kind, check_tokens

# Noise is drawn in this order: the matrices, and then the biases that a model has.
MATRICES = ("E", "P", "Q", "K", "V", "O", "U")
BIASES = {"Q": "b_Q", "K": "b_K", "V": "b_V", "O": "b_O", "U": "b_U"}  # matrix -> its bias's name
SET_BY_YOU = "set by you"  # the `scale_source` of a scale that is in no file


def shapes(n: int, k: int, d: int, h: int) -> dict[str, tuple[int, int]]:
    """Each weight matrix's shape, for a head of width h."""
    return dict(E=(n, d), P=(k, d), Q=(d, h), K=(d, h), V=(d, h), O=(h, d), U=(d, n))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A one-layer, one-head, attention-only transformer. Immutable."""

    E: Floats  # (n, d)
    P: Floats  # (k, d)
    Q: Floats  # (d, d_head)
    K: Floats  # (d, d_head)
    V: Floats  # (d, d_head)
    O: Floats  # (d_head, d)  # noqa: E741
    U: Floats  # (d, n)
    attn_scale: float = 1.0  # multiplies the attention scores
    name: str = "model"
    metadata: Mapping[str, Any] = field(default_factory=dict)  # JSON; saved with the weights
    source: str = "weights given in memory"  # what was read
    scale_source: str = "given with the weights"  # where attn_scale came from
    notes: tuple[str, ...] = ()  # sentences on what its reader had to assume or choose
    edited: Mapping[str, Floats] = field(default_factory=dict)  # circuit matrices set by hand
    input_kind: str = Distinct.name  # or "repeats": which `inputs` it is judged on
    biases: Mapping[str, Floats] = field(default_factory=dict)  # by matrix: (its columns,)
    # Whether its reading gave a live module's logits. None for weights that needed no reading.
    checked: bool | None = None
    inputs_stated: bool = False  # whether anyone has said that `input_kind` is right for it

    def __post_init__(self) -> None:
        for name in MATRICES:
            object.__setattr__(self, name, _checked_array(name, getattr(self, name)))
        object.__setattr__(self, "attn_scale", limits.check_scale(self.attn_scale))
        check_kind(self.input_kind)
        n, k, d, h = self.n, self.k, self.d, self.d_head
        for name, shape in shapes(n, k, d, h).items():
            actual = getattr(self, name).shape
            if actual != shape:
                raise MaxKError(
                    f"Mismatched shapes: {name} has shape {actual} but must be {shape}, "
                    f"since E gives n={n} and d={d}, and Q gives d_head={h}."
                )
        limits.check_shape(k=k, n=n, d=d)
        limits.whole("The head width d_head", h, 1, limits.MAX_D)
        edited = {name: self._checked_circuit(name) for name in sorted(self.edited)}
        object.__setattr__(self, "edited", MappingProxyType(edited))
        object.__setattr__(self, "biases", MappingProxyType(self._checked_biases()))

    def _checked_biases(self) -> dict[str, Floats]:
        if not isinstance(self.biases, Mapping):
            raise MaxKError('The biases must map matrices to vectors, as in {"U": b_U}.')
        biases = {}
        for letter in limits.some_of("A matrix with a bias", list(self.biases), tuple(BIASES)):
            name = BIASES[letter]
            bias = _checked_array(name, self.biases[letter], axes=1)
            columns = self.weights[letter].shape[1]
            if len(bias) != columns:
                raise MaxKError(
                    f"Mismatched shapes: {name} has {len(bias)} entries but must have {columns}, "
                    f"one for each column of {letter}."
                )
            biases[letter] = bias
        return biases

    def _checked_circuit(self, name: str) -> Floats:
        limits.one_of("A circuit matrix", name, CIRCUITS)
        matrix = _checked_array(name, self.edited[name], limit=limits.MAX_CIRCUIT_MAGNITUDE)
        rows = self.k if name in ("PVOU", "PU") else self.n
        columns = self.k if name == "EQKP" else self.n
        shape = (rows, columns)
        if matrix.shape != shape:
            raise MaxKError(f"{name} has shape {matrix.shape}, but this model's is {shape}.")
        return matrix

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew, so that it is read-only too."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        # A read-only mapping cannot be pickled.
        values["edited"] = dict(self.edited)
        values["biases"] = dict(self.biases)
        return Model, tuple(values.values())

    def __repr__(self) -> str:
        parts = [repr(self.name), f"k={self.k}", f"n={self.n}", f"d={self.d}"]
        if self.biases:
            parts.append(f"biases={list(self.biases)}")
        if self.edited:
            parts.append(f"edited={list(self.edited)}")
        if self.input_kind != Distinct.name:
            parts.append(f"inputs={self.input_kind!r}")
        return f"Model({', '.join(parts)})"

    @property
    def n(self) -> int:
        return self.E.shape[0]

    @property
    def k(self) -> int:
        return self.P.shape[0]

    @property
    def d(self) -> int:
        return self.E.shape[1]

    @property
    def d_head(self) -> int:
        return self.Q.shape[1]

    @property
    def inputs(self) -> Inputs:
        """The distribution of the inputs that every accuracy is about."""
        return KINDS[self.input_kind](self.n, self.k)

    @property
    def weights(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in MATRICES}

    @property
    def parameters(self) -> dict[str, Floats]:
        """The seven `weights`, and then any biases, under the names b_Q to b_U."""
        return self.weights | {BIASES[letter]: bias for letter, bias in self.biases.items()}

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of everything that decides the model's outputs and its accuracy."""
        digest = hashlib.sha256(repr((self.n, self.k, self.d, self.attn_scale)).encode())
        for matrix in self.weights.values():
            digest.update(matrix.astype("<f8").tobytes())
        for letter, bias in self.biases.items():
            digest.update(BIASES[letter].encode() + bias.astype("<f8").tobytes())
        for name, matrix in self.edited.items():
            digest.update(name.encode() + matrix.astype("<f8").tobytes())
        if self.input_kind != Distinct.name:  # saved sweeps hold hashes that leave the default out
            digest.update(self.input_kind.encode())
        return digest.hexdigest()

    @cached_property
    def circuits(self) -> Circuits:
        products = multiply_out(self.parameters, self.attn_scale)
        matrices = {**products, **self.edited}
        return Circuits(**matrices, attn_scale=self.attn_scale, input_kind=self.input_kind)

    def logits(self, tokens: ArrayLike) -> Floats:
        """(..., k) tokens -> (..., n) logits at the last position."""
        checked = check_tokens(tokens, n=self.n, k=self.k)
        flat = self.circuits.logits(checked.reshape(-1, self.k))
        return flat.reshape(*checked.shape[:-1], self.n)

    def with_noise(self, sigma: float, seed: int = 0, only: Collection[str] = MATRICES) -> "Model":
        """A new model with N(0, σ²) added to each weight of the matrices in `only`.

        A bias gets noise when its matrix does. One seed is one draw, scaled by σ, and a matrix gets
        the same draw whichever others are chosen. An edited circuit matrix stays as it was set.
        """
        sigma = limits.check_sigma(sigma)
        seed = limits.check_seed(seed)
        chosen = limits.some_of("A weight matrix", only, MATRICES)
        if not chosen:
            raise MaxKError("Name at least one weight matrix to add noise to.")
        if sigma == 0:
            return replace(self)
        if len(self.edited) == len(CIRCUITS):
            raise MaxKError(
                "All six of this model's circuit matrices were set by hand, so noise on its "
                "weights would change nothing. Set σ to 0."
            )
        rng = np.random.default_rng(seed)
        draws = {name: rng.standard_normal(matrix.shape) for name, matrix in self.weights.items()}
        noised: dict[str, Any] = {name: self.weights[name] + sigma * draws[name] for name in chosen}
        biases = dict(self.biases)
        for letter, bias in self.biases.items():
            draw = rng.standard_normal(bias.shape)
            if letter in chosen:
                biases[letter] = bias + sigma * draw
        noise: dict[str, Any] = {"sigma": sigma, "seed": seed}
        if chosen != MATRICES:
            noise["only"] = list(chosen)
        if "noise" in self.metadata:
            noise["after"] = self.metadata["noise"]
        return replace(self, **noised, biases=biases, metadata={**self.metadata, "noise": noise})

    def with_scale(self, attn_scale: float) -> "Model":
        """The same weights under another attention scale."""
        ratio = limits.check_scale(attn_scale) / self.attn_scale
        edited = dict(self.edited)
        for name in SCORES:
            if name in edited:  # a score matrix has the scale multiplied in
                edited[name] = edited[name] * ratio
        scaled = replace(self, attn_scale=attn_scale, scale_source=SET_BY_YOU, edited=edited)
        if not self.checked or ratio == 1:
            return scaled
        unchecked = (
            "This reading is unchecked, since its attention scale was changed. The live module had "
            f"{self.attn_scale:.5g}."
        )
        return replace(scaled, checked=False, notes=(unchecked, *self.notes))

    def with_inputs(self, inputs: str) -> "Model":
        """The same weights, judged on "distinct" tokens or on inputs with "repeats"."""
        if check_kind(inputs) == self.input_kind and self.inputs_stated:
            return self
        return replace(self, input_kind=inputs, inputs_stated=True)

    def with_circuits(self, **matrices: Any) -> "Model":
        """A new model whose outputs come from these circuit matrices, as in `EU=0 * EU`."""
        metadata = {key: value for key, value in self.metadata.items() if key != "edits"}
        if edits := {name: edit for name, edit in self.edits.items() if name not in matrices}:
            metadata["edits"] = edits
        return replace(self, edited={**self.edited, **matrices}, metadata=metadata)

    @property
    def edits(self) -> Mapping[str, Any]:
        """For each edited circuit matrix that has a record of it, what was done: "EU:zero"."""
        record = self.metadata.get("edits")
        return record if isinstance(record, Mapping) else {}


def check_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise MaxKError(f"Expected a Model, not a {type(model).__name__}. Get one from load_model.")
    return model


def _checked_array(
    name: str, given: Any, axes: int = 2, limit: float = limits.MAX_MAGNITUDE
) -> Floats:
    kind = "a matrix" if axes == 2 else "a vector"
    try:
        if hasattr(given, "detach"):  # a torch tensor or parameter; NumPy lacks bfloat16
            given = given.detach().cpu()
            given = given.double() if given.is_floating_point() else given
        array = np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise MaxKError(f"{name} cannot be read as {kind} of numbers: {error}") from error
    if array.dtype.kind not in "fiu":
        raise MaxKError(f"{name} must hold real numbers, not {array.dtype}.")
    if array.ndim != axes:
        raise MaxKError(f"{name} must be {kind}, but its shape is {array.shape}.")
    if not np.isfinite(array).all():
        raise MaxKError(f"{name} holds NaN or infinite weights. Use a checkpoint that is finite.")
    with np.errstate(over="ignore"):
        checked = frozen(array)
    if np.abs(checked).max(initial=0) > limit:
        raise MaxKError(f"{name} holds a weight past the limit of {limit:g}.")
    return checked

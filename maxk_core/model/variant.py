"""What is done to a model before it is looked at."""

import re
from dataclasses import dataclass, fields, replace

import numpy as np

from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.model.circuits import CIRCUITS
from maxk_core.model.weights import MATRICES, Model

_EDIT = re.compile(rf"({'|'.join(CIRCUITS)}):(zero|mean|rank([1-9]\d{{0,3}}))", re.IGNORECASE)


@dataclass(frozen=True)
class Edit:
    """A change to one circuit matrix, written EU:zero, EU:mean or EQKE:rank1."""

    matrix: str
    change: str  # "zero", "mean" or "rank"
    rank: int = 0

    @classmethod
    def read(cls, text: object) -> "Edit":
        match = _EDIT.fullmatch(str(text))
        if match is None:
            raise MaxKError(
                f"An edit is one of {', '.join(CIRCUITS)}, then :zero, :mean or :rank and a number "
                f"from 1, as in EQKE:rank1. {text!r:.40} is not."
            )
        matrix, change, rank = match.groups()
        if rank:
            return cls(matrix.upper(), "rank", int(rank))
        return cls(matrix.upper(), change.lower())

    def __str__(self) -> str:
        if self.change == "rank":
            return f"{self.matrix}:rank{self.rank}"
        return f"{self.matrix}:{self.change}"

    def of(self, matrix: Floats) -> Floats:
        if self.change == "mean":
            return np.broadcast_to(matrix.mean(axis=0), matrix.shape)
        if self.change == "zero":
            return np.zeros_like(matrix)
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        return left[:, : self.rank] * values[: self.rank] @ right[: self.rank]


@dataclass(frozen=True)
class Variant:
    """Applied in this order."""

    scale: float | None = None  # overrides the attention scale
    sigma: float = 0.0
    seed: int = 0
    noise_on: tuple[str, ...] = MATRICES
    edit: tuple[Edit, ...] = ()
    inputs: str | None = None  # overrides the model's own kind of inputs

    def of(self, model: Model) -> Model:
        if self.scale is not None:
            model = model.with_scale(self.scale)
        if self.sigma:
            model = model.with_noise(self.sigma, self.seed, self.noise_on)
        for edit in self.edit:
            matrix = model.circuits.matrices[edit.matrix]
            model = model.with_circuits(**{edit.matrix: edit.of(matrix)})
            edits = {**model.edits, edit.matrix: str(edit)}
            model = replace(model, metadata={**model.metadata, "edits": edits})
        if self.inputs is not None:
            model = model.with_inputs(self.inputs)
        return model


VARIANT = tuple(field.name for field in fields(Variant))

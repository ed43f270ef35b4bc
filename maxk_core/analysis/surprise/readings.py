"""The three ways to read a model, and the blurred models that each leaves.

A reading divides a model into matrices, its blocks. A plan says how closely each block is read,
and costs so many bits. A blurred model is one random draw of what the plan leaves known.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from maxk_core import limits
from maxk_core.analysis.surprise.channel import Block, Depth, Factored
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.model.circuits import CIRCUITS
from maxk_core.model.forward import Matrices, multiply_out
from maxk_core.model.weights import BIASES, Model

READINGS = {
    "weights": "the budget: the parameters, each read no more closely than it matters",
    "entries": "the note's argument, which reads the circuit matrices entry by entry",
    "low-rank": "an argument that reads each circuit matrix as the product of two thin ones",
}
BUDGET = "weights"
NO_BUDGET = (
    "This model's circuit matrices were edited, so its weights no longer say what it does: "
    "it has no weights reading, and so no budget."
)

Plan = tuple[Depth, ...]  # one for each block of a reading


def with_depth(plan: Plan, i: int, depth: Depth) -> Plan:
    """The plan with block i read at another depth."""
    return (*plan[:i], depth, *plan[i + 1 :])


@dataclass(frozen=True, eq=False)
class Reading:
    name: str
    model: Model
    blocks: tuple[Block, ...]

    @cached_property
    def magnitude(self) -> float:
        """The largest number that goes into a score or a logit."""
        matrices = [block.matrix for block in self.blocks]
        matrices.extend(self.model.circuits.matrices.values())
        largest_entry = max(np.abs(matrix).max() for matrix in matrices)
        return max(self.model.attn_scale, largest_entry)

    def cost(self, plan: Plan) -> float:
        return sum(block.cost(depth) for block, depth in zip(self.blocks, plan, strict=True))

    def everything(self, bits: float) -> Plan:
        """The plan that reads every block at its full rank, with `bits` for each number."""
        depths = []
        for block in self.blocks:
            if block.full_rank == 0:  # a matrix of zeros has no factors to read
                depths.append(Depth(0.0, 0))
            else:
                depths.append(Depth(bits, block.full_rank))
        return tuple(depths)

    @property
    def nothing(self) -> Plan:
        return tuple(depth.unread() for depth in self.everything(0.0))

    def circuits(self, blurred: Sequence[Floats]) -> Matrices:
        """(D, a, b) for each block -> the circuit matrices of D models. PU may be its last row."""
        matrices = {block.name: stack for block, stack in zip(self.blocks, blurred, strict=True)}
        if self.name == BUDGET:
            return multiply_out(matrices, self.model.attn_scale)
        return matrices

    def blurred(self, plan: Plan, seed: int) -> Model:
        """One draw of the model as the plan knows it. A seed is the same noise under any plan."""
        seed = limits.check_seed(seed)
        matrices: dict[str, Any] = {}
        for i, (block, depth) in enumerate(zip(self.blocks, plan, strict=True)):
            rng = np.random.default_rng([seed, 2, i])
            noise = rng.standard_normal((1, block.noise_size(depth)))
            matrices[block.name] = block.blurred(depth, noise)[0]
        about = f"{self.model.name} as {self.name} knows it at {self.cost(plan):,.0f} bits"
        model = replace(self.model, name=f"{self.model.name}, blurred", source=about, metadata={})
        if self.name == BUDGET:
            biases = {letter: matrices.pop(BIASES[letter])[0] for letter in model.biases}
            return replace(model, **matrices, biases=biases)
        matrices["PU"] = matrices["PU"].repeat(model.k, axis=0)  # only its last row was read
        return model.with_circuits(**matrices)


def readings_of(model: Model) -> list[str]:
    if model.edited:
        return [name for name in READINGS if name != BUDGET]
    return list(READINGS)


def centred(matrix: Floats) -> Floats:
    """A softmax ignores a constant added to a row, so nobody need pay to read one."""
    return matrix - matrix.mean(axis=1, keepdims=True)


def reading_of(model: Model, name: str) -> Reading:
    if limits.one_of("The reading", name, READINGS) not in readings_of(model):
        raise MaxKError(NO_BUDGET)
    if name == BUDGET:
        # A bias is read as a matrix of one row.
        blocks = [Block(label, np.atleast_2d(array)) for label, array in model.parameters.items()]
    else:
        # The answer is given at the last position, so no other row of PU matters.
        matrices = model.circuits.matrices | {"PU": model.circuits.PU[-1:]}
        block_type = Block if name == "entries" else Factored
        blocks = [block_type(circuit, centred(matrices[circuit])) for circuit in CIRCUITS]
    return Reading(name, model, tuple(blocks))

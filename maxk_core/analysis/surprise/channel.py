"""What it means to read a block of numbers at so many bits, and what that costs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxk_core.arrays import Floats

RMS_BITS = 8  # the price of a block's size, which even an unread block pays


class Depth(NamedTuple):
    """How closely one block is read."""

    bits: float  # β, for each number read
    rank: int | None = None  # of its two factors; None reads the entries themselves


def rms(matrix: Floats) -> float:
    return math.sqrt(np.mean(np.square(matrix))) if matrix.size else 0.0


def channel(matrix: Floats, bits: float, noise: Floats) -> Floats:
    """The Gaussian rate-distortion channel: (a, b) numbers and (..., a, b) standard normals."""
    blurred = 2**-bits * rms(matrix) * noise
    blurred += (math.sqrt(1 - 4**-bits) * matrix).astype(noise.dtype)
    return blurred


@dataclass(frozen=True, eq=False)
class Block:
    """A matrix that is read entry by entry."""

    name: str
    matrix: Floats  # (a, b)

    @property
    def full_rank(self) -> int | None:
        return None

    def numbers(self, depth: Depth) -> int:
        return self.matrix.size

    def cost(self, depth: Depth) -> float:
        return depth.bits * self.numbers(depth) + RMS_BITS

    def noise_size(self, depth: Depth) -> int:
        return self.matrix.size

    def blurred(self, depth: Depth, noise: Floats) -> Floats:
        """(D, at least `noise_size`) standard normals -> (D, a, b)."""
        return channel(self.matrix, depth.bits, noise.reshape(-1, *self.matrix.shape))


class Factored(Block):
    """A matrix that is read as two factors, U√S and V√S. What they leave out is drawn as noise."""

    @cached_property
    def _factors(self) -> tuple[Floats, Floats, Floats]:
        """(R, a), (R, b) and the (R,) singular values that are more than rounding error."""
        U, S, Vt = np.linalg.svd(self.matrix, full_matrices=False)
        kept = 1e-10 * S[0] < S
        # An SVD's signs differ between processors, and a seed should not.
        root = (np.sqrt(S) * np.where(Vt @ np.cos(np.arange(Vt.shape[1])) < 0, -1, 1))[kept, None]
        return root * U.T[kept], root * Vt[kept], S[kept]

    @property
    def full_rank(self) -> int:
        return len(self._factors[2])

    def numbers(self, depth: Depth) -> int:
        return (depth.rank or 0) * sum(self.matrix.shape)

    def cost(self, depth: Depth) -> float:
        return super().cost(depth) + (2 * RMS_BITS if depth.rank else 0)

    def noise_size(self, depth: Depth) -> int:
        return self.matrix.size + self.numbers(depth)

    def blurred(self, depth: Depth, noise: Floats) -> Floats:
        (a, b), r, (left, right, S) = self.matrix.shape, depth.rank or 0, self._factors
        blurred = math.sqrt(S[r:] @ S[r:] / (a * b)) * noise[:, : a * b].reshape(-1, a, b)
        if r:
            rest = noise[:, a * b : self.noise_size(depth)].reshape(-1, r, a + b)
            first = channel(left[:r], depth.bits, rest[..., :a])
            blurred += first.mT @ channel(right[:r], depth.bits, rest[..., a:])
        return blurred

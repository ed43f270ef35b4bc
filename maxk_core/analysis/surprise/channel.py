"""What it means to read a block of numbers at so many bits, and what that costs.

A block is one matrix of a model. To read it at β bits for each number is to know only a blurred
copy of it: the matrix, shrunk and mixed with noise. Shapes use (a, b) for a block, and D for a
number of draws of the noise.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxk_core.arrays import Floats

RMS_BITS = 8  # the price of a block's size, which even an unread block pays
_ROUNDING = 1e-10  # a singular value below this share of the largest is rounding error


class Depth(NamedTuple):
    """How closely one block is read."""

    bits: float  # β, for each number read
    rank: int | None = None  # of its two factors; None reads the entries themselves

    def unread(self) -> "Depth":
        """The depth at which nothing is known of the same block but its size."""
        return Depth(0.0, None if self.rank is None else 0)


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
        """How many numbers are read."""
        return self.matrix.size

    def cost(self, depth: Depth) -> float:
        return depth.bits * self.numbers(depth) + RMS_BITS

    def noise_size(self, depth: Depth) -> int:
        """How many standard normals one blurred copy takes."""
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
        kept = _ROUNDING * S[0] < S
        # An SVD's signs differ between processors, so each row of Vt is turned to face one fixed
        # direction. A seed then gives the same blurred model everywhere.
        direction = np.cos(np.arange(Vt.shape[1]))
        signs = np.where(Vt @ direction < 0, -1, 1)
        root = (np.sqrt(S) * signs)[kept, None]
        return root * U.T[kept], root * Vt[kept], S[kept]

    @property
    def full_rank(self) -> int:
        return len(self._factors[2])

    def numbers(self, depth: Depth) -> int:
        return (depth.rank or 0) * sum(self.matrix.shape)

    def cost(self, depth: Depth) -> float:
        if not depth.rank:
            return super().cost(depth)
        return super().cost(depth) + 2 * RMS_BITS  # each factor has a size of its own

    def noise_size(self, depth: Depth) -> int:
        return self.matrix.size + self.numbers(depth)

    def blurred(self, depth: Depth, noise: Floats) -> Floats:
        a, b = self.matrix.shape
        r = depth.rank or 0
        left, right, S = self._factors
        residual_rms = math.sqrt(S[r:] @ S[r:] / (a * b))
        blurred = residual_rms * noise[:, : a * b].reshape(-1, a, b)
        if r > 0:
            factor_noise = noise[:, a * b : self.noise_size(depth)].reshape(-1, r, a + b)
            blurred_left = channel(left[:r], depth.bits, factor_noise[..., :a])
            blurred_right = channel(right[:r], depth.bits, factor_noise[..., a:])
            blurred += blurred_left.mT @ blurred_right
        return blurred

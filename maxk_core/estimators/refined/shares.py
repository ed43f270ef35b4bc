"""How attention divides between a leader and the followers that score below it. Eq. 6 and 6′.

The crowd is such a set, of tokens. So are the positions at which one token stands.

Shapes use T for the possible members. Their scores come in B lists, each list has R sizes of set,
and each size has C distributions of the leader.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.moments import Singles
from maxk_core.estimators.refined.tables import NO_ATTENTION


@dataclass(frozen=True, eq=False)
class Shares:
    """A set for each possible leader, with its followers at their mean."""

    copies: Singles  # (B, R, 1, T): of the leader
    present: Singles  # (B, R, 1, T): π, how many times each possible follower stands on average
    total: Singles  # (B, R, 1, T): Z, the set's Σ exp(score) over one leader's
    may_follow: Singles  # (B, T, T): leader, follower; 1 or 0
    weight: Singles  # (B, T, T): e, the follower's exp(score) over the leader's, or 0

    @classmethod
    def of(
        cls, score: Singles, may_follow: NDArray[np.bool_], size: Ints, leader_copies: Floats
    ) -> "Shares":
        """`score` is (B, T), `size` is (B, R) and `leader_copies` is (B, R, T), once broadcast."""
        weight = np.exp(np.clip(score[:, None] - score[..., None], NO_ATTENTION, 0)) * may_follow
        copies = leader_copies.astype(np.float32)[:, :, None]
        followers = size.astype(np.float32)[..., None, None] - copies
        candidates = may_follow.sum(axis=-1, dtype=np.float32)[:, None, None]
        present = followers / np.maximum(candidates, 1)
        total = copies + present * weight.sum(axis=-1)[:, None, None]
        return cls(copies, present, total, may_follow.astype(np.float32), weight)

    def presence(self, leader: Singles) -> Singles:
        """(B, R, C, T) distributions of the leader -> how many times each member stands."""
        return self._mean(leader, self.may_follow)

    def share(self, leader: Singles) -> Singles:
        """Likewise, each member's mean share of the set's attention."""
        return self._mean(leader / self.total, self.weight)

    def square(self, leader: Singles) -> Singles:
        """Likewise, the mean square of that share, summed over the member's copies."""
        return self._mean(leader / self.total**2, self.weight**2)

    def _mean(self, leader: Singles, as_follower: Singles) -> Singles:
        B, R, C, T = leader.shape
        followers = (leader * self.present).reshape(B, R * C, T) @ as_follower
        return leader * self.copies + followers.reshape(B, R, C, T)

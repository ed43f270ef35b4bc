"""What is proved of the margins d_j = logit j - logit v, for every input in each of C cells.

Each (n, C) array is right to within `slack`. Its row v, which is no rival, holds -far.
"""

from dataclasses import dataclass

from maxk_core.arrays import Floats


@dataclass(frozen=True)
class Ends:
    l_j: Floats  # (n, C) the lower end
    h_j: Floats  # (n, C) the upper end
    slack: Floats  # (C,)

    @property
    def arrays(self) -> list[Floats]:
        return [self.l_j, self.h_j]


@dataclass(frozen=True)
class Margins(Ends):
    c_j: Floats  # (n, C) the mean under the tilt
    log_theta0: Floats  # (C,) rounded down
    log_theta1: Floats  # (C,) rounded up

    @property
    def arrays(self) -> list[Floats]:
        return [self.l_j, self.c_j, self.h_j]

    @property
    def of_single_inputs(self) -> bool:
        """Cells of one input each share one array for l_j, c_j and h_j."""
        return self.l_j is self.h_j

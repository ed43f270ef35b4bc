"""The array types that annotations use. Comments beside them state the shapes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def frozen(values: ArrayLike) -> Floats:
    """A copy that cannot be made writeable again, since its memory is a `bytes` object."""
    array = np.asarray(values, dtype=np.float64)
    return np.frombuffer(array.tobytes()).reshape(array.shape)

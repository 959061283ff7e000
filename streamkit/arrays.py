"""The array types that all parts exchange."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]

NOISE = -1
"""The label of a row that belongs to no cluster, true or predicted."""

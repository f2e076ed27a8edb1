"""Array types, and arithmetic on logarithms."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]
Rows = Bools | Ints | slice

LN10 = float(np.log(10))


def log1mexp(x: Floats) -> Floats:
    """ln(1 − eˣ) for x ≤ 0, to full precision at both ends."""
    with np.errstate(divide="ignore"):
        return np.where(x > -0.7, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))

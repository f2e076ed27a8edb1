"""Small numerical tools that the families share."""

from collections.abc import Callable
from functools import cache

import numpy as np

from copulf.arrays import Floats

LN_2PI = float(np.log(2 * np.pi))
_BLOCK = 2048


def ln_normal_pdf(score: Floats) -> Floats:
    return -(score**2 + LN_2PI) / 2


@cache
def legendre(count: int) -> tuple[Floats, Floats]:
    """Gauss–Legendre nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def in_blocks(function: Callable[..., Floats], *arrays: Floats) -> Floats:
    """Apply a function of flat arrays piecewise, so that its points × nodes temporaries stay in the cache."""
    broadcast = np.broadcast_arrays(*arrays)
    flat = [array.ravel() for array in broadcast]
    result = np.empty(len(flat[0]))
    for start in range(0, len(result), _BLOCK):
        result[start : start + _BLOCK] = function(*(array[start : start + _BLOCK] for array in flat))
    return result.reshape(broadcast[0].shape)

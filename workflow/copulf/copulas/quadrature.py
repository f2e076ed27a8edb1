"""Small numerical tools that the families share."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats

_BLOCK = 2048


def in_blocks(function: Callable[..., Floats], *arrays: Floats) -> Floats:
    """Apply a function of flat arrays piecewise, so that its points × nodes temporaries stay in the cache."""
    broadcast = np.broadcast_arrays(*arrays)
    flat = [array.ravel() for array in broadcast]
    result = np.empty(len(flat[0]))
    for start in range(0, len(result), _BLOCK):
        result[start : start + _BLOCK] = function(*(array[start : start + _BLOCK] for array in flat))
    return result.reshape(broadcast[0].shape)


def even_levels(bands: Sequence[str], shape: int | tuple[int, ...]) -> dict[str, Ranks]:
    """Return independent ranks that fill the cube far more evenly than random ones (Halton 1960)."""
    primes = (number for number in count(2) if all(number % factor for factor in range(2, number)))
    return {
        band: Ranks.from_uniform(_digits_reversed(base, int(np.prod(shape))).reshape(shape))
        for band, base in zip(bands, primes, strict=False)
    }


@lru_cache(8)
def _digits_reversed(base: int, size: int) -> Floats:
    places = base ** np.arange(int(np.log(size) // np.log(base)) + 2)
    return np.arange(1, size + 1)[:, None] // places % base @ (1 / (base * places))

"""Evenly spread ranks, which stand for random draws in an integral."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats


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

"""Array types, and arithmetic on logarithms."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]
Rows = Bools | Ints | slice

LN10 = float(np.log(10))


def log1mexp(x: Floats) -> Floats:
    """ln(1 − eˣ) for x ≤ 0, to full precision at both ends."""
    rest = -np.expm1(x)
    # The second term restores what rounding took from a `rest` near 1.
    with np.errstate(divide="ignore"):
        return np.log(rest) + ((1 - rest) - np.exp(x))


def ln_sum_and_shares(ln_terms: Floats, axes: tuple[int, ...] = (0,)) -> tuple[Floats, Floats]:
    """The logarithm of a sum over the leading axes, and each term's share in it."""
    if not axes:
        return ln_terms, np.ones_like(ln_terms)
    peak = ln_terms.max(axis=axes)
    # exp is several times slower where it underflows.
    shares = np.exp(np.maximum(ln_terms - np.maximum(peak, -1e300), -700))
    total = shares.sum(axis=axes)
    return peak + np.log(total), shares / total


@cache
def legendre(size: int) -> tuple[Floats, Floats]:
    """Gauss–Legendre nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return (nodes + 1) / 2, weights / 2


LN_2PI = float(np.log(2 * np.pi))


def ln_normal_pdf(score: Floats) -> Floats:
    return -0.5 * (score**2 + LN_2PI)

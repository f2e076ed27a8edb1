"""Sums of a few terms for each galaxy: the parts of its observation, its rival matches, or its true redshifts."""

from functools import cached_property

import numpy as np

from copulf.core.arrays import Floats, Ints

NEGLIGIBLE = 1e-12
"""A term that has less than this share of its sum may have no finite gradient, and is left out of the mean."""


class WeightedSums:
    """Each term has an `owner` and a weight. The owners are numbered from 0, and each has at least one term."""

    def __init__(self, owner: Ints, ln_weights: Floats | float = 0.0):
        self._is_ordered = bool((owner[1:] >= owner[:-1]).all())
        self._order = np.argsort(owner, kind="stable")
        self._owner, self._ln_weights = self._ordered(owner), ln_weights
        self._is_plain = not len(owner) or self._owner[-1] == len(owner) - 1

    def _ordered(self, array: np.ndarray) -> np.ndarray:
        return array if self._is_ordered else array.take(self._order, axis=-1)

    @cached_property
    def _firsts(self) -> Ints:
        return np.flatnonzero(np.diff(self._owner, prepend=-1))

    def _shares(self, ln_terms: Floats) -> tuple[Floats, Floats]:
        """Return ln of each sum, and the ordered terms' shares. A term is NaN where the model has nothing."""
        terms = self._ordered(np.fmax(ln_terms + self._ln_weights, -np.inf))
        peaks = np.maximum.reduceat(terms, self._firsts)
        shares = np.exp(np.maximum(terms - np.maximum(peaks, -1e300)[self._owner], -700))
        totals = np.add.reduceat(shares, self._firsts)
        return peaks + np.log(totals), shares / totals[self._owner]

    def __call__(self, ln_terms: Floats, *gradients: Floats) -> tuple[Floats, ...]:
        """Return ln of each sum, and its derivatives from those of the terms, which run along the last axis."""
        if self._is_plain:
            return self._ordered(ln_terms + self._ln_weights), *map(self._ordered, gradients)
        from scipy.sparse import csr_array  # Deferred: it is slow to import.

        ln_sums, shares = self._shares(ln_terms)
        starts = np.append(self._firsts, len(shares))
        mean = csr_array((np.where(shares > NEGLIGIBLE, shares, 0), self._order.copy(), starts))
        mean.eliminate_zeros()
        # One row at a time is several times as fast as the whole product, which would transpose the gradient.
        return ln_sums, *(np.reshape([*map(mean.dot, rows)], (-1, len(ln_sums))) for rows in gradients)

    def drawn(self, ln_terms: Floats, rng: np.random.Generator) -> Ints:
        """Draw one of each owner's terms, by its share."""
        shares, firsts = self._shares(ln_terms)[1], self._firsts
        chosen = np.searchsorted(shares.cumsum(), np.arange(len(firsts)) + rng.random(len(firsts)))
        return self._order[chosen.clip(firsts, np.append(firsts[1:], len(shares)) - 1)]

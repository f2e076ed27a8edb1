"""The C⁻ estimator (Lynden-Bell 1971) of luminosities that are seen above cuts that differ from galaxy to galaxy.

    N(> L) / N = Π_{L_k ≤ L} (1 − n_k / r_k)

Here n_k galaxies have the luminosity L_k. The risk set, of r_k galaxies, is those with cut ≤ L_k ≤ luminosity.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from copulf.catalogs.values import as_floats
from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import InputError


@dataclass(frozen=True, eq=False)
class CMinus:
    """The arrays have one entry for each distinct luminosity that was used."""

    log_l: Floats
    """These luminosities ascend."""
    survival: Floats
    """The fraction of the population brighter than `log_l`, among those at least as bright as the first."""
    counts: Floats
    """The galaxies at `log_l`, by weight."""
    at_risk: Floats
    """The galaxies, by weight, that are at least this bright and whose cut is not above it."""
    empty_risk_sets: Floats
    """Each log L at which no brighter galaxy could have been seen. Nothing ties the densities across one,
    so the estimate covers only the stretch between them that holds the most galaxies."""
    used: Bools
    """For each galaxy given, whether it is in that stretch."""

    def fraction_above(self, log_l: ArrayLike) -> Floats:
        """Return the fraction of the population at or above any luminosity."""
        return np.append(1.0, self.survival)[np.searchsorted(self.log_l, as_floats(log_l))]


def c_minus(log_l: ArrayLike, log_l_cut: ArrayLike, weight: ArrayLike | None = None) -> CMinus:
    """Estimate a distribution of luminosities by the C⁻ method of Lynden-Bell (1971), with no bins and no form.

    Parameters
    ----------
    log_l : array_like
        The galaxies' luminosities, each at or above its own cut.
    log_l_cut : array_like
        The lowest luminosity at which each would have been included; −∞ for one that had no cut.
    weight : array_like, optional
        How many galaxies each stands for.

    Returns
    -------
    CMinus
        With `log_l`, `survival` and `fraction_above(log_l)`.

    Raises
    ------
    InputError
        If a galaxy lies below its cut, or a value is missing.

    Examples
    --------
    >>> import copulf
    >>> copulf.c_minus([9.0, 10.0, 11.0], [8.0, 8.0, 9.5]).fraction_above([9.5, 10.5]).tolist()
    [0.5, 0.25]
    """
    log_l, cut, weight = _checked(log_l, log_l_cut, weight)
    risk = _RiskSets(log_l, cut)
    counts, survivors = risk.weighted(weight)
    return CMinus(
        log_l=risk.log_l,
        survival=_survival(counts, survivors),
        counts=counts,
        at_risk=survivors + counts,
        empty_risk_sets=risk.empty,
        used=(log_l >= risk.log_l[0]) & (log_l <= risk.log_l[-1]),
    )


def reweighted_c_minus(log_l: Floats, cut: Floats, at: Floats) -> Callable[[Floats], tuple[Floats, float]]:
    """Return the function of the galaxies' weights that gives `fraction_above(at)`, and the weight that was used."""
    risk = _RiskSets(log_l, cut)
    steps = np.searchsorted(risk.log_l, at)

    def estimate(weight: Floats) -> tuple[Floats, float]:
        counts, survivors = risk.weighted(weight)
        return np.append(1.0, _survival(counts, survivors))[steps], counts.sum()

    return estimate


def _survival(counts: Floats, survivors: Floats) -> Floats:
    return np.cumprod(survivors / (survivors + counts), dtype=np.float64)


def _largest_stretch(counts: Ints, ends_stretch: Bools) -> slice:
    """Return the run with most counts, or the last if they tie. Each run finishes at a true `ends_stretch`."""
    stops = np.flatnonzero(ends_stretch) + 1
    starts = np.append(0, stops[:-1])
    best = len(stops) - 1 - np.argmax(np.add.reduceat(counts, starts)[::-1])
    return slice(int(starts[best]), int(stops[best]))


class _RiskSets:
    """The galaxies that have entered and left the risk set at each luminosity, which no weight changes."""

    def __init__(self, log_l: Floats, cut: Floats):
        self._log_l, self._cut = log_l, cut
        ordered = np.sort(log_l)
        left = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(ordered))
        distinct = ordered[left - 1]
        entered = np.searchsorted(np.sort(cut), distinct, side="right")
        counts = np.diff(left, prepend=0)
        kept = _largest_stretch(counts, entered == left)
        self.log_l, self.empty = distinct[kept], distinct[entered == left][:-1]
        self._counts, self._entered, self._left = counts[kept], entered[kept], left[kept]
        self._orders: tuple[Ints, Ints] | None = None

    def weighted(self, weight: Floats | None) -> tuple[Floats, Floats]:
        """Return the weight at each luminosity, and that of brighter galaxies that could be seen there."""
        if weight is None:
            return self._counts.astype(float), (self._entered - self._left).astype(float)
        self._orders = self._orders or (np.argsort(self._log_l), np.argsort(self._cut))
        by_luminosity, by_cut = (weight[order] for order in self._orders)
        counts = np.add.reduceat(by_luminosity[: self._left[-1]], self._left - self._counts)
        survivors = np.cumsum(by_cut)[self._entered - 1] - np.cumsum(by_luminosity)[self._left - 1]
        return counts, np.where(self._entered > self._left, np.maximum(survivors, 0), 0)


def _checked(
    log_l: ArrayLike, log_l_cut: ArrayLike, weight: ArrayLike | None
) -> tuple[Floats, Floats, Floats | None]:
    log_l, cut = as_floats(log_l), as_floats(log_l_cut)
    weight = None if weight is None else as_floats(weight)
    if log_l.ndim != 1 or not len(log_l):
        raise InputError("C⁻ needs a list of one or more luminosities")
    if cut.shape not in ((), log_l.shape) or (weight is not None and weight.shape != log_l.shape):
        raise InputError(f"C⁻ needs a cut, and any weight, for each of the {len(log_l)} luminosities")
    cut = np.broadcast_to(cut, log_l.shape)
    if len(wrong := np.flatnonzero(~(np.isfinite(log_l) & (log_l >= cut)))):
        raise InputError(
            f"{len(wrong)} galaxies are not at or above their cuts; index {wrong[0]} has log_l "
            f"{log_l[wrong[0]]:g} and cut {cut[wrong[0]]:g}. Give only those that this band selects"
        )
    if weight is not None and len(wrong := np.flatnonzero(~(np.isfinite(weight) & (weight > 0)))):
        raise InputError(f"the weight at index {wrong[0]} is {weight[wrong[0]]:g}; weights must be positive")
    return log_l, cut, weight

"""The C⁻ estimator (Lynden-Bell 1971) of luminosities that are seen above cuts that differ from galaxy to galaxy.

    N(> L) / N = Π_{L_k ≤ L} (1 − n_k / r_k)

Here n_k galaxies have the luminosity L_k. The risk set, of r_k galaxies, is those with cut ≤ L_k ≤ luminosity.
"""

from dataclasses import dataclass
from functools import cached_property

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
    """This share of the population is brighter than `log_l`, among those at least as bright as the first."""
    counts: Floats
    """So many galaxies, by weight, are at `log_l`."""
    at_risk: Floats
    """So many, by weight, are at least this bright and have a cut that is not above it."""
    empty_risk_sets: Floats
    """No brighter galaxy could have been seen at these log L. Nothing ties the densities across one,
    so the estimate covers only the stretch between them that holds the most galaxies."""
    used: Bools
    """It marks the galaxies that are in that stretch."""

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
    return RiskSets(log_l, cut).estimate(weight)


class RiskSets:
    """It counts the galaxies that have entered and left the risk set at each luminosity, which no weight changes."""

    def __init__(self, log_l: Floats, cut: Floats):
        self._log_l, self._cut, ordered = log_l, cut, np.sort(log_l)
        left = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(ordered))
        distinct, counts = ordered[left - 1], np.diff(left, prepend=0)
        entered = np.searchsorted(np.sort(cut), distinct, side="right")
        # Each empty risk set ends a stretch. The one with most galaxies is kept, or the last if they tie.
        ends = np.append(0, np.flatnonzero(entered == left) + 1)
        best = len(ends) - 2 - np.argmax(np.add.reduceat(counts, ends[:-1])[::-1])
        kept = slice(ends[best], ends[best + 1])
        self._distinct, self.empty = distinct[kept], distinct[entered == left][:-1]
        self._counts, self._entered, self._left = counts[kept], entered[kept], left[kept]
        self.used = (log_l >= self._distinct[0]) & (log_l <= self._distinct[-1])

    @cached_property
    def _orders(self) -> tuple[Ints, Ints]:
        return np.argsort(self._log_l), np.argsort(self._cut)

    def estimate(self, weight: Floats | None) -> CMinus:
        """The survivors at each luminosity are the brighter galaxies that could be seen there."""
        if weight is None:
            counts, survivors = self._counts.astype(float), (self._entered - self._left).astype(float)
        else:
            by_luminosity, by_cut = (weight[order] for order in self._orders)
            counts = np.add.reduceat(by_luminosity[: self._left[-1]], self._left - self._counts)
            survivors = np.cumsum(by_cut)[self._entered - 1] - np.cumsum(by_luminosity)[self._left - 1]
            survivors = np.where(self._entered > self._left, np.maximum(survivors, 0), 0)
        at_risk = survivors + counts
        return CMinus(self._distinct, np.cumprod(survivors / at_risk), counts, at_risk, self.empty, self.used)

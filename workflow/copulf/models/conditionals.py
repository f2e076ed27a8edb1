"""What a copula model says of one band, given values or upper limits of others."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from copulf.arrays import Floats
from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Conditionals
from copulf.copulas.vine_integral import VineIntegral
from copulf.errors import ConvergenceError, InputError
from copulf.marginals.marginal import check_values
from copulf.samples.events import Region, measurements

if TYPE_CHECKING:
    from copulf.models.copula_model import CopulaModel

Values = Mapping[str, ArrayLike]
"""log L or log M for each band. The arrays broadcast against each other."""

_NODES = 32
# Far enough below any knee to stand for −∞, which has no rank.
_DARK_DEX = 100
_LEAST_NUMERICAL_LEVEL = 1e-3


class Evidence:
    """What is known of some galaxies, flattened together with the `asked` array of a question about them."""

    def __init__(
        self,
        model: "CopulaModel",
        values: Values,
        is_limit: Values | None,
        z: ArrayLike | None,
        asked: ArrayLike = 0,
    ):
        flags = is_limit or {}
        check_values(model.marginals, dict.fromkeys(flags, np.nan) | dict(values))
        self._model = model
        z = model.z_ref if z is None else z
        self._shape = np.broadcast_shapes(*map(np.shape, (asked, z, *values.values(), *flags.values())))
        self.asked = self._flat(asked)
        self._z = self._flat(z)
        self._values = {band: self._flat(values.get(band, np.nan)) for band in model.bands}
        self._is_limit = {band: self._flat(flags.get(band, False)) > 0 for band in model.bands}

    def _flat(self, value: ArrayLike) -> Floats:
        return np.broadcast_to(np.asarray(value, float), self._shape).ravel()

    def shaped(self, result: Floats) -> Floats:
        """As the arguments were; numbers in give a number out."""
        return result.reshape(self._shape)[()]

    def ln_probability(self, band: str | None = None, is_limit: bool = False) -> Floats:
        """Of the evidence, and of `band` being at, or below, the asked values."""
        values, flags = dict(self._values), dict(self._is_limit)
        if band:
            self._require_unknown(band)
            check_values(self._model.marginals, {band: self.asked})
            values[band] = np.maximum(self.asked, self._model.marginals[band].form.log_l_star - _DARK_DEX)
            flags[band] = np.full(len(self._z), is_limit)
        found = np.zeros(len(self._z))
        with np.errstate(all="ignore"):
            for event in measurements(self._z, values, flags):
                found[event.rows] = self._ln_in(event.region)
        return found

    def conditional(self, band: str, is_limit: bool) -> Floats:
        """NaN where the evidence lies below a floor, since the model has no such galaxies."""
        with np.errstate(invalid="ignore"):
            ratio = np.exp(self.ln_probability(band, is_limit) - self.ln_probability())
        return np.where(np.isnan(self.asked), np.nan, np.minimum(ratio, 1) if is_limit else ratio)

    def quantiles(self, band: str) -> Floats:
        self._require_unknown(band)
        if not np.all((self.asked > 0) & (self.asked < 1)):
            raise InputError("The probability must be above 0 and below 1.")
        levels, marginal = Ranks.from_uniform(self.asked), self._model.marginals[band]
        with np.errstate(all="ignore"):
            found = marginal.quantile(levels, self._z)
            for event in measurements(self._z, self._values, self._is_limit):
                ranks = self._ranks_at(band, levels[event.rows], event.region)
                found[event.rows] = marginal.quantile(ranks, event.region.z)
        return np.where(np.isfinite(self.ln_probability()), found, np.nan)

    def _require_unknown(self, band: str) -> None:
        check_values(self._model.marginals, {band: np.nan})
        if not np.isnan(self._values[band]).all():
            raise InputError(f"{band} is the band to predict, so it cannot also be given.")

    def _ln_in(self, region: Region) -> Floats:
        ln_probability = self._model.integral(region, _NODES).value(self._model)
        return np.nan_to_num(ln_probability, nan=-np.inf, neginf=-np.inf)

    def _ranks_at(self, band: str, levels: Ranks, region: Region) -> Ranks:
        vine, marginals = self._model.vine, self._model.marginals
        points = {name: marginals[name].place(edge, region.z)[0] for name, edge in region.edges.items()}
        edge = vine.structure.spanning.get(frozenset([band, *points]))
        if not region.below and edge is not None and band in vine.structure.edges[edge].pair:
            return Conditionals(vine, points).solve_for(band, frozenset(points), levels)
        if np.minimum(levels.ln_u, levels.ln_s).min() < np.log(_LEAST_NUMERICAL_LEVEL) - 1e-9:
            raise InputError(
                "This quantile needs an integral, so the probability must be from 0.001 to 0.999."
            )

        def ln_vine_part(below: dict[str, Ranks]) -> Floats:
            bounded = replace(region, below={**region.below, **dict.fromkeys(below, region.z)})
            return VineIntegral(vine, bounded, points | below, _NODES).value(vine, points | below)

        # In ranks, which unlike values stay finite where the band is dark.
        if len(points) > 1:
            ln_evidence = ln_vine_part({})
        else:
            ln_evidence = sum((points[name].ln_u for name in region.below), np.zeros(1))

        def miss(score: Floats) -> Floats:
            level = Ranks(ln_u=np.minimum(ln_vine_part({band: Ranks(score=score)}) - ln_evidence, -1e-300))
            return np.nan_to_num(np.clip(level.score, -4, 4) - levels.score)

        return Ranks(score=_solve(miss, len(region.z)))


def _solve(rising: Callable[[Floats], Floats], size: int) -> Floats:
    """The roots of an increasing and nearly linear function of the score, by the Illinois method."""
    old, new = np.full(size, -9.0), np.full(size, 12.0)
    at_old, at_new = np.full(size, -8.0), np.full(size, 8.0)
    for _ in range(60):
        score = new - np.nan_to_num(at_new * (new - old) / (at_new - at_old))
        miss = rising(score)
        crossed = (miss > 0) != (at_new > 0)
        old, at_old = np.where(crossed, new, old), np.where(crossed, at_new, at_old / 2)
        new, at_new = score, miss
        if ((np.abs(miss) < 1e-5) | (np.abs(new - old) < 1e-6)).all():
            return score
    raise ConvergenceError("The conditional quantile did not converge; is a given value far off the scale?")

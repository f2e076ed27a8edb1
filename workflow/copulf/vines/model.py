"""A multivariate mass or luminosity function: marginals, and the vine that joins them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from copulf.arrays import Floats, Ints
from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Vine, make_vine
from copulf.copulas.vine_integral import DETECTED, LIMIT, MISSING, Integral
from copulf.errors import ConvergenceError, InputError
from copulf.marginals.marginal import Marginal, check_values
from copulf.marginals.population import Population, saved_marginals

Values = Mapping[str, ArrayLike]
"""log L or log M for each band. The arrays broadcast against each other."""


def status_of(log_l: ArrayLike, is_limit: ArrayLike) -> Ints:
    return np.where(np.isnan(log_l), MISSING, np.where(np.asarray(is_limit, bool), LIMIT, DETECTED))


def filled(marginal: Marginal, log_l: ArrayLike) -> Floats:
    """A missing value gets a placeholder, which no formula reads."""
    return np.where(np.isnan(log_l), marginal.form.log_l_star, log_l)


def ranks_on(marginal: Marginal, log_l: ArrayLike) -> Ranks:
    return marginal.place(filled(marginal, log_l))[0]


@dataclass(frozen=True)
class VineModel(Population):
    copula: Vine

    def ranks(self, values: Values) -> dict[str, Ranks]:
        check_values(self.marginals, values)
        return {band: ranks_on(self.marginals[band], np.atleast_1d(log_l)) for band, log_l in values.items()}

    def _measured_ranks(self, values: Values) -> dict[str, Ranks]:
        for band, log_l in values.items():
            if np.isnan(log_l).any():
                raise InputError(f"{band} must have a value for every galaxy here, and some are NaN.")
        return self.ranks(values)

    def values(self, points: Mapping[str, Ranks]) -> dict[str, Floats]:
        """−∞ is a galaxy with too little of a band ever to be detected in it."""
        return {band: marginal.quantile(points[band]) for band, marginal in self.marginals.items()}

    def density(self, values: Values) -> Floats:
        """Per Mpc³ and per dex of each band given; the others are integrated out. Zero below a floor."""
        evidence = _Evidence(self, values, {})
        ln_density = evidence.ln_probability()
        for band in values:
            log_l, known = evidence.values[band], evidence.status[band] == DETECTED
            ln_density[known] += self.marginals[band].ln_pdf(log_l[known])
        return np.where(evidence.possible, self.n0 * np.exp(ln_density), 0).reshape(evidence.shape)

    def rosenblatt(self, values: Values) -> dict[str, Floats]:
        """Independent uniform numbers, for complete galaxies that were drawn from the model unselected."""
        return {band: ranks.u for band, ranks in self.copula.rosenblatt(self._measured_ranks(values)).items()}

    def draw(self, n: int, rng: np.random.Generator, given: Values | None = None) -> dict[str, Floats]:
        """`n` of all galaxies, or of those with the given values of one band or of the members of an edge."""
        fixed = {band: np.broadcast_to(np.asarray(log_l, float), n) for band, log_l in (given or {}).items()}
        return self.values(self.copula.simulate(n, rng, self._measured_ranks(fixed))) | fixed

    def conditional_cdf(
        self, band: str, log_l: ArrayLike, given: Values, is_limit: Values | None = None
    ) -> Floats:
        """Of `band`, given other bands' values, upper limits (flagged in `is_limit`) or NaN for unknown."""
        evidence = _Evidence(self, given, is_limit or {}, np.shape(log_l))
        ranks = self.ranks({band: np.broadcast_to(log_l, evidence.shape).ravel()})[band]
        return np.where(np.isnan(log_l), np.nan, evidence.conditional(band)(ranks).u.reshape(evidence.shape))

    def conditional_quantile(
        self, band: str, probability: ArrayLike, given: Values, is_limit: Values | None = None
    ) -> Floats:
        """The inverse of `conditional_cdf`: for instance the median H2 mass, given stars and HI or its limit."""
        check_values(self.marginals, {band: np.nan})
        if not np.all((np.asarray(probability) >= 1e-3) & (np.asarray(probability) <= 1 - 1e-3)):
            raise InputError(f"The probability must be from 0.001 to 0.999, not {probability!r}.")
        evidence = _Evidence(self, given, is_limit or {}, np.shape(probability))
        wanted = Ranks.from_uniform(np.broadcast_to(probability, evidence.shape).ravel()).score
        level = evidence.conditional(band)
        scores = _solve(lambda score: np.clip(level(Ranks(score=score)).score, -4, 4) - wanted, len(wanted))
        return self.marginals[band].quantile(Ranks(score=scores)).reshape(evidence.shape)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"vine": self.copula.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "VineModel":
        return cls(saved_marginals(saved), make_vine(**saved["vine"]))


class _Evidence:
    """What is known of some galaxies, flattened."""

    def __init__(self, model: VineModel, values: Values, is_limit: Values, shape: tuple[int, ...] = ()):
        check_values(model.marginals, dict.fromkeys([*values, *is_limit], np.nan))
        self.vine = model.copula
        self.shape = np.broadcast_shapes(shape, *map(np.shape, (*values.values(), *is_limit.values())))

        def flat(value: ArrayLike) -> Floats:
            return np.broadcast_to(np.asarray(value, float), self.shape).ravel()

        self.values = {band: flat(values.get(band, np.nan)) for band in model.bands}
        self.status = {b: status_of(self.values[b], flat(is_limit.get(b, False))) for b in model.bands}
        self.points = model.ranks(self.values)
        inside = [
            marginal.place(filled(marginal, self.values[band]))[1] | (self.status[band] == MISSING)
            for band, marginal in model.marginals.items()
        ]
        self.possible = np.all(inside, axis=0)

    def ln_probability(self, below: Mapping[str, Ranks] | None = None) -> Floats:
        """Of the evidence, and of further bands lying below these ranks."""
        status = self.status | {band: np.full(len(self.possible), LIMIT) for band in below or {}}
        points = {**self.points, **(below or {})}
        return Integral.of(self.vine.structure, status).adapted(self.vine, points).value(self.vine, points)

    def conditional(self, band: str) -> Callable[[Ranks], Ranks]:
        if (self.status[band] != MISSING).any():
            raise InputError(f"{band} is the band to predict, so it cannot also be given.")
        if not self.possible.all():
            raise InputError(
                f"{(~self.possible).sum()} of the given galaxies lie below a marginal's floor, where the model "
                "has none. Values are base-10 logarithms in solar units; to reach lower, fit with a larger n0."
            )
        ln_all = self.ln_probability()
        return lambda ranks: Ranks(ln_u=np.minimum(self.ln_probability({band: ranks}) - ln_all, -1e-300))


def _solve(rising: Callable[[Floats], Floats], size: int) -> Floats:
    """The roots of an increasing and nearly linear function of the score, by the Illinois method."""
    old, new = np.full(size, -9.0), np.full(size, 12.0)
    at_old, at_new = np.full(size, -8.0), np.full(size, 8.0)
    for _ in range(60):
        score = new - at_new * (new - old) / (at_new - at_old)
        miss = rising(score)
        crossed = (miss > 0) != (at_new > 0)
        old, at_old = np.where(crossed, new, old), np.where(crossed, at_new, at_old / 2)
        new, at_new = score, miss
        if ((np.abs(miss) < 1e-5) | (np.abs(new - old) < 1e-6)).all():
            return score
    raise ConvergenceError("The conditional quantile did not converge; is a given value far off the scale?")

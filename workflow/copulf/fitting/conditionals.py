"""What any model says of one band, given values or upper limits of others.

Each answer is a ratio of two number densities: p(y | evidence) = n(y and evidence) / n(evidence).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Bools, Floats, Ints, Rows
from copulf.core.errors import InputError, MissingInput
from copulf.core.regions import Observation, measurements, with_the_rest

if TYPE_CHECKING:
    from copulf.fitting.model import Model

Values = Mapping[str, ArrayLike]
"""log L or log M for each band. The arrays broadcast against each other."""

NODES = 32
"""How finely a band is summed over, where a model has no closed form."""

# No quantity is this faint, so it can stand for −∞ in arithmetic.
_DARKEST = -100.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of some galaxies, as flat arrays, beside the values that a question asks about."""

    model: "Model"
    z: Floats
    values: dict[str, Floats]
    """Every band's, with NaN for unknown."""
    is_limit: dict[str, Bools]
    asked: Floats
    blank: Floats
    """It has the shape of the answer, and is NaN wherever a bare argument was, and otherwise zero."""

    @classmethod
    def of(
        cls,
        model: "Model",
        bands: Sequence[str],
        arguments: Sequence[Any],
        z: ArrayLike | None,
        is_limit: Values | None = None,
        asked: ArrayLike = 0,
    ) -> Self:
        """Take one mapping by band, in which NaN means unknown, or else one bare argument for each of `bands`."""
        if isinstance(arguments[0], Mapping):
            values, blank = arguments[0], np.zeros(())
        elif len(arguments) == len(bands):
            values = dict(zip(bands, arguments, strict=True))
            blank = np.where(np.isnan(sum(np.abs(np.asarray(each, float)) for each in arguments)), np.nan, 0)
        else:
            raise InputError(f"Give the values by band, as in {{'{model.bands[0]}': 10.0}}.")
        flags, z = is_limit or {}, model.z_ref if z is None else z
        model.check_values(dict.fromkeys(flags, np.nan) | dict(values))
        shape = np.broadcast_shapes(*map(np.shape, (asked, z, *values.values(), *flags.values())))

        def flat(value: ArrayLike) -> Floats:
            return np.broadcast_to(np.asarray(value, float), shape).ravel()

        known = {band: flat(values.get(band, np.nan)) for band in model.bands}
        limits = {band: flat(flags.get(band, False)) > 0 for band in model.bands}
        return cls(model, flat(z), known, limits, flat(asked), np.broadcast_to(blank, shape))

    @classmethod
    def about(
        cls,
        model: "Model",
        band: str,
        asked: ArrayLike,
        given: Values | ArrayLike,
        z: ArrayLike | None,
        is_limit: Values | None,
    ) -> Self:
        """Take the arguments of `Model.conditional_cdf`."""
        model.check_values({band: np.nan})
        if model.given and (band == model.given or (isinstance(given, Mapping) and model.given not in given)):
            raise MissingInput(
                f"The {model} is conditional on {model.given}, so it answers only at given {model.given}."
            )
        evidence = cls.of(model, [each for each in model.bands if each != band], [given], z, is_limit, asked)
        if not np.isnan(evidence.values[band]).all():
            raise InputError(f"{band} is the band to predict, so it cannot also be given.")
        return evidence

    def shaped(self, result: Floats) -> Floats:
        """Give a flat result the shape of the arguments, so that numbers in give a number out."""
        return (result.reshape(self.blank.shape) + self.blank)[()]

    def observations(self) -> Iterator[Observation]:
        return with_the_rest(measurements(self.z, self.values, self.is_limit), self.z)

    def take(self, rows: Rows) -> "Evidence":
        values = {band: column[rows] for band, column in self.values.items()}
        is_limit = {band: column[rows] for band, column in self.is_limit.items()}
        return Evidence(
            self.model, self.z[rows], values, is_limit, self.asked[rows], self.blank.ravel()[rows]
        )

    def with_band(self, band: str, log_l: Floats, is_limit: bool) -> "Evidence":
        values = self.values | {band: np.maximum(log_l, _DARKEST)}
        flags = self.is_limit | {band: np.full(len(self.z), is_limit)}
        return Evidence(self.model, self.z, values, flags, self.asked, self.blank)

    def ln_density(self) -> Floats:
        """Return ln n of the galaxies that agree with the evidence."""
        found = np.empty(len(self.z))
        with np.errstate(all="ignore"):
            for each in self.observations():
                found[each.rows] = self.model.integral(each.region, NODES).value(self.model)
        return np.where(np.isnan(found), -np.inf, found)

    def conditional(self, band: str, log_l: Floats, is_limit: bool) -> Floats:
        """Return the probability that a band is below these values, or else per dex at them."""
        self.model.check_values({band: log_l})
        with np.errstate(invalid="ignore"):
            ratio = np.exp(self.with_band(band, log_l, is_limit).ln_density() - self.ln_density())
        return np.where(np.isnan(log_l), np.nan, np.minimum(ratio, 1) if is_limit else ratio)

    def quantiles(self, band: str) -> Floats:
        """Find where the band's distribution function reaches the `asked` levels (Chandrupatla 1997)."""
        from scipy.optimize.elementwise import find_root  # Deferred: it is slow to import.
        from scipy.special import ndtri, ndtri_exp

        ln_whole, wanted = self.ln_density(), ndtri(self.asked)

        def miss(log_l: Floats, rows: Ints) -> Floats:
            """In normal scores a distribution function is nearly a straight line, so the search is short."""
            ln_below = self.take(rows).with_band(band, log_l, True).ln_density() - ln_whole[rows]
            return ndtri_exp(np.clip(ln_below, -1e6, -1e-17)) - wanted[rows]

        with np.errstate(invalid="ignore"):
            rows = np.arange(len(self.z))
            root = find_root(miss, (_DARKEST, -_DARKEST), args=(rows,), tolerances={"xatol": 1e-8})
        return np.where(root.success & np.isfinite(ln_whole), root.x, np.nan)

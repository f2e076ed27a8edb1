"""A luminosity function as a probability distribution over the n0 galaxies per Mpc³ that all bands share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from copulf.copulas.ranks import Ranks
from copulf.core.arrays import LN10, Bools, Floats
from copulf.core.errors import InputError, suggestion
from copulf.core.parameter import Parameter, Role
from copulf.marginals.forms import Form, LogNormal, form_from_dict

# ln S at or below the floor: a certainty, but still inside the copula's open square.
LN_CERTAIN = -1e-16
# Above the knee; a fitted Saunders function can put its own far below the data.
_OFF_THE_SCALE_DEX = 15
_EVOLUTION = (
    Parameter("q", Role.LUMINOSITY_EVOLUTION, (-15.0, 15.0)),
    Parameter("p", Role.DENSITY_EVOLUTION, (-15.0, 15.0)),
)


@dataclass(frozen=True)
class Marginal:
    """S(L) = min(1, n(>L)/n0). Methods take redshifts `z` only to follow the evolution, if there is any."""

    form: Form
    n0: float
    z_ref: float | None = None
    """The `form` holds here, and elsewhere L* and φ* scale as (1+z)^q and (1+z)^p. None means no evolution."""
    q: float = 0.0
    p: float = 0.0

    def dex(self, z: ArrayLike | None) -> Floats | float:
        """Return log(1 + z), measured from where the form holds."""
        if self.z_ref is None or z is None:
            return 0.0
        return np.log10(np.add(1, z) / (1 + self.z_ref))

    def _frame(self, log_l: ArrayLike, z: ArrayLike | None) -> tuple[Floats, Floats | float]:
        """Return log L carried to z_ref, and ln of the factor from densities there to probabilities."""
        dex, values = self.dex(z), np.asarray(log_l, float)
        return values - self.q * dex if self.q else values, LN10 * (self.p * dex - np.log10(self.n0))

    def ln_pdf(self, log_l: ArrayLike, z: ArrayLike | None = None) -> Floats:
        """Return ln p per dex. Below the floor, where `ln_survival` is 0, the caller must count no galaxies."""
        at_reference, ln_scale = self._frame(log_l, z)
        return self.form.ln_phi(at_reference) + ln_scale

    def ln_survival(self, log_l: ArrayLike, z: ArrayLike | None = None) -> Floats:
        at_reference, ln_scale = self._frame(log_l, z)
        return np.minimum(self.form.ln_cumulative(at_reference) + ln_scale, 0)

    @property
    def is_normal(self) -> bool:
        """Tell whether it is a log-normal of all n0 galaxies, whose scores have an exact and fast closed form."""
        return (
            isinstance(self.form, LogNormal) and not self.p and abs(self.form.ln_total - log(self.n0)) < 1e-14
        )

    def place(self, log_l: ArrayLike, z: ArrayLike | None = None) -> tuple[Ranks, Bools]:
        """Return ranks for a copula, and which of them are above the floor. The others are put just inside it."""
        if self.is_normal:
            scores = (self._frame(log_l, z)[0] - self.form.log_l_star) / self.values["sigma"]
            return Ranks(score=scores), np.isfinite(scores)
        ln_s = self.ln_survival(log_l, z)
        return Ranks(ln_s=np.minimum(ln_s, LN_CERTAIN)), ln_s < LN_CERTAIN

    def quantile(self, ranks: Ranks, z: ArrayLike | None = None) -> Floats:
        """Return log L, which is −∞ for the galaxies that are too faint to detect."""
        dex = self.dex(z)
        return self.form.log_l_at(ranks.ln_s - self._frame(0, z)[1]) + self.q * dex

    @property
    def floor(self) -> float:
        """This is the lowest log L, or −∞ if the function holds fewer than n0 galaxies."""
        return float(self.quantile(Ranks(ln_s=np.zeros(1)))[0])

    @property
    def undetectable_fraction(self) -> float:
        return max(0.0, float(-np.expm1(self.form.ln_total - np.log(self.n0))))

    @property
    def declared(self) -> tuple[Parameter, ...]:
        return self.form.declared + (() if self.z_ref is None else _EVOLUTION)

    @property
    def values(self) -> dict[str, float]:
        return self.form.values | ({} if self.z_ref is None else {"q": self.q, "p": self.p})

    def with_values(self, **values: float) -> "Marginal":
        q, p = values.pop("q", self.q), values.pop("p", self.p)
        return replace(self, form=replace(self.form, **values), q=q, p=p)

    def ln_pdf_gradient(self, log_l: Floats, z: Floats | None = None) -> Floats:
        """Return a row for each of `declared`."""
        return self._with_evolution(self.form.ln_phi_gradient(self._frame(log_l, z)[0]), z)

    def ln_survival_gradient(self, log_l: Floats, z: Floats | None = None) -> Floats:
        """Return a row for each of `declared`, which is valid above the floor."""
        return self._with_evolution(self.form.ln_cumulative_gradient(self._frame(log_l, z)[0]), z)

    def normal_score_gradient(self, scores: Floats, z: Floats | None = None) -> Floats:
        """Return a row for each of `declared`, with the density held, for a marginal that `is_normal`."""
        by_knee = np.full_like(scores, -1 / self.values["sigma"])
        return self._with_evolution(np.array([by_knee, 0 * scores, by_knee * scores]), z)

    def _with_evolution(self, gradient: Floats, z: Floats | None) -> Floats:
        if self.z_ref is None:
            return gradient
        by_shift = gradient[self.form.knees].sum(axis=0)
        return np.concatenate([gradient, np.array([by_shift, np.full_like(by_shift, LN10)]) * self.dex(z)])

    def to_dict(self) -> dict[str, Any]:
        return {
            "function": self.form.to_dict(),
            "n0": self.n0,
            "evolution": None if self.z_ref is None else {"z_ref": self.z_ref, "q": self.q, "p": self.p},
            "log_l_floor": self.floor,
            "undetectable_fraction": self.undetectable_fraction,
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Marginal":
        return cls(form_from_dict(saved["function"]), saved["n0"], **(saved["evolution"] or {}))


def check_values(marginals: Mapping[str, Marginal], values: Mapping[str, ArrayLike]) -> None:
    """Refuse a band that a model lacks, and numbers that cannot be logarithms in its units."""
    for band, log_l in values.items():
        if band not in marginals:
            raise InputError(f"The model has no band '{band}'; {suggestion(band, marginals)}")
        if np.any(np.asarray(log_l) > marginals[band].form.log_l_star + _OFF_THE_SCALE_DEX):
            raise InputError(
                f"{band} = {np.nanmax(log_l):g} is off the scale: give base-10 logarithms, in solar units."
            )

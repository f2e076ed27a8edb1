"""Analytic luminosity and mass functions, φ in Mpc⁻³ dex⁻¹. The faint end rises when α > 1."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import erfcx, expit, log_ndtr, ndtri_exp

from copulf.core.arrays import LN10, Floats, ln_normal_pdf
from copulf.core.parameter import Parameter, Role
from copulf.marginals.cumulative import CumulativeTable

_LONGEST_STEP_DEX = 0.025
_KNEE, _DENSITY = Parameter("log_l_star", Role.KNEE), Parameter("log_phi_star", Role.DENSITY)
_ALPHA = Parameter("alpha", Role.FAINT_SLOPE, (-2.0, 3.0))
_SIGMA = Parameter("sigma", Role.SHAPE, (0.02, 3.0))

SLOPES = {"slope": "alpha", "slope2": "alpha2"}
"""The faint-end slopes as most papers print them, dn/dL ∝ L^slope, and the parameter that each is minus."""


@dataclass(frozen=True, kw_only=True)
class Form(ABC):
    """Gradients have one row for each of the `declared` parameters, in order."""

    log_l_star: float
    log_phi_star: float

    name: ClassVar[str]
    declared: ClassVar[tuple[Parameter, ...]]

    @abstractmethod
    def ln_phi(self, log_l: Floats) -> Floats: ...

    @abstractmethod
    def ln_phi_gradient(self, log_l: Floats) -> Floats: ...

    @property
    def values(self) -> dict[str, float]:
        return {parameter.name: getattr(self, parameter.name) for parameter in self.declared}

    @property
    def knees(self) -> list[bool]:
        """It marks the parameters that move it along log L."""
        return [parameter.role is Role.KNEE for parameter in self.declared]

    def to_dict(self) -> dict[str, Any]:
        return {"form": self.name, **self.values}

    def with_values(self, values: Mapping[str, Any], z: Floats | None = None) -> Self:
        """Return it with some parameters changed. The redshifts matter only to a form with its own evolution."""
        return replace(self, **values)

    def shifted(self, log_l: float = 0, log_phi: float = 0) -> Self:
        """Return the same shape, brighter and denser by so many dex."""
        shifts = {Role.KNEE: log_l, Role.DENSITY: log_phi}
        return replace(self, **{p.name: getattr(self, p.name) + shifts.get(p.role, 0) for p in self.declared})

    def scaled_to(self, ln_cumulative: float, log_l: float) -> Self:
        """Return the same shape, with this ln n(>L)."""
        scaled = self.shifted(log_phi=float(ln_cumulative - self.ln_cumulative(np.array(log_l))) / LN10)
        if "_table" in vars(self):
            # The table is the same for any density, and making it is much of the cost of a small fit.
            vars(scaled)["_table"] = self._table
        return scaled

    @property
    def sharpness(self) -> float:
        """Its bright end turns down so many times faster than Schechter's."""
        return 1.0

    @cached_property
    def _table(self) -> CumulativeTable:
        return CumulativeTable(self.ln_phi, self.ln_phi_gradient, self.log_l_star, self.sharpness)

    def ln_cumulative(self, log_l: Floats) -> Floats:
        """Return ln n(>L)."""
        inside = np.maximum(log_l, self._table.grid[0])
        return self.ln_phi(inside) + self._table.ln_ratio(inside)

    def ln_cumulative_gradient(self, log_l: Floats) -> Floats:
        inside = np.maximum(log_l, self._table.grid[0])
        return self.ln_phi_gradient(inside) + self._table.ln_ratio_gradient(inside)

    def log_l_at(self, ln_cumulative: Floats) -> Floats:
        """Invert `ln_cumulative` by Newton's method, giving −∞ for more galaxies than there are."""
        on_grid = np.minimum.accumulate(self.ln_cumulative(self._table.grid))
        log_l = np.interp(-ln_cumulative, -on_grid, self._table.grid)
        for _ in range(3):
            ln_n = self.ln_cumulative(log_l)
            step = (ln_n - ln_cumulative) * np.exp(np.minimum(ln_n - self.ln_phi(log_l), 50))
            log_l = log_l + np.clip(step, -_LONGEST_STEP_DEX, _LONGEST_STEP_DEX)
        return np.where(ln_cumulative > on_grid[0], -np.inf, log_l)

    @property
    def ln_total(self) -> float:
        """This is ln of the density of all galaxies, which is infinite when α ≥ 1."""
        faintest = self._table.grid[:2]
        ln_phi = self.ln_phi(faintest)
        if (rise := (ln_phi[1] - ln_phi[0]) / (faintest[1] - faintest[0])) <= 0:
            return np.inf
        return float(np.logaddexp(self.ln_cumulative(faintest[0]), ln_phi[0] - np.log(rise)))


@dataclass(frozen=True, kw_only=True)
class Schechter(Form):
    """φ = ln 10 φ* x^(1−α) exp(−x), with x = L/L* (Schechter 1976)."""

    alpha: float
    name = "schechter"
    declared = (_KNEE, _DENSITY, _ALPHA)

    def ln_phi(self, log_l: Floats) -> Floats:
        ln_x = LN10 * (log_l - self.log_l_star)
        return np.log(LN10) + LN10 * self.log_phi_star + (1 - self.alpha) * ln_x - np.exp(ln_x)

    def ln_phi_gradient(self, log_l: Floats) -> Floats:
        ln_x = LN10 * (log_l - self.log_l_star)
        return np.array([LN10 * (np.exp(ln_x) + self.alpha - 1), np.full_like(ln_x, LN10), -ln_x])


@dataclass(frozen=True, kw_only=True)
class ModifiedSchechter(Form):
    """φ = ln 10 φ* x^(1−α) exp(−x^β), with x = L/L*, as for line widths (Sheth et al. 2003)."""

    alpha: float
    beta: float
    name = "modified_schechter"
    declared = (*Schechter.declared, Parameter("beta", Role.SHAPE, (0.2, 6.0)))

    @property
    def sharpness(self) -> float:
        return self.beta

    def ln_phi(self, log_l: Floats) -> Floats:
        ln_x = LN10 * (log_l - self.log_l_star)
        return np.log(LN10) + LN10 * self.log_phi_star + (1 - self.alpha) * ln_x - np.exp(self.beta * ln_x)

    def ln_phi_gradient(self, log_l: Floats) -> Floats:
        ln_x = LN10 * (log_l - self.log_l_star)
        power = np.exp(self.beta * ln_x)
        by_knee = LN10 * (self.beta * power + self.alpha - 1)
        return np.array([by_knee, np.full_like(ln_x, LN10), -ln_x, -power * ln_x])


@dataclass(frozen=True, kw_only=True)
class DoubleSchechter(Form):
    """φ is the sum of two Schechter functions."""

    alpha: float
    log_l_star2: float
    log_phi_star2: float
    alpha2: float
    name = "double_schechter"
    declared = (*Schechter.declared, *(replace(each, name=f"{each.name}2") for each in Schechter.declared))

    @cached_property
    def _terms(self) -> tuple[Schechter, Schechter]:
        return (
            Schechter(alpha=self.alpha, log_l_star=self.log_l_star, log_phi_star=self.log_phi_star),
            Schechter(alpha=self.alpha2, log_l_star=self.log_l_star2, log_phi_star=self.log_phi_star2),
        )

    def ln_phi(self, log_l: Floats) -> Floats:
        return np.logaddexp(*(term.ln_phi(log_l) for term in self._terms))

    def ln_phi_gradient(self, log_l: Floats) -> Floats:
        return _gradient_of_sum([(term.ln_phi(log_l), term.ln_phi_gradient(log_l)) for term in self._terms])

    def ln_cumulative(self, log_l: Floats) -> Floats:
        """Each term has its own table, because their sum turns too sharply where one cut-off takes over."""
        return np.logaddexp(*(term.ln_cumulative(log_l) for term in self._terms))

    def ln_cumulative_gradient(self, log_l: Floats) -> Floats:
        terms = [(term.ln_cumulative(log_l), term.ln_cumulative_gradient(log_l)) for term in self._terms]
        return _gradient_of_sum(terms)


def _gradient_of_sum(terms: list[tuple[Floats, Floats]]) -> Floats:
    """Return the gradient of the logarithm of a sum, from each of two terms' logarithm and its gradient."""
    (first, by_first), (second, by_second) = terms
    return np.concatenate([expit(first - second) * by_first, expit(second - first) * by_second])


@dataclass(frozen=True, kw_only=True)
class Saunders(Form):
    """φ = φ* x^(1−α) exp(−log²(1 + x) / 2σ²), with x = L/L* (Saunders et al. 1990)."""

    alpha: float
    sigma: float
    name = "saunders"
    declared = (_KNEE, _DENSITY, _ALPHA, _SIGMA)

    def ln_phi(self, log_l: Floats) -> Floats:
        ln_x = LN10 * (log_l - self.log_l_star)
        bend = np.log1p(np.exp(ln_x)) / (LN10 * self.sigma)
        return LN10 * self.log_phi_star + (1 - self.alpha) * ln_x - bend**2 / 2

    def ln_phi_gradient(self, log_l: Floats) -> Floats:
        ln_x = LN10 * (log_l - self.log_l_star)
        x = np.exp(ln_x)
        bend = np.log1p(x) / (LN10 * self.sigma)
        by_knee = LN10 * (self.alpha - 1) + bend * x / ((1 + x) * self.sigma)
        return np.array([by_knee, np.full_like(x, LN10), -ln_x, bend**2 / self.sigma])


@dataclass(frozen=True, kw_only=True)
class DoublePowerLaw(Form):
    """φ = φ* / (x^(α−1) + x^(β−1)), with x = L/L*."""

    alpha: float
    beta: float
    name = "double_power_law"
    declared = (_KNEE, _DENSITY, _ALPHA, Parameter("beta", Role.SHAPE, (1.5, 10.0)))

    def ln_phi(self, log_l: Floats) -> Floats:
        ln_x = LN10 * (log_l - self.log_l_star)
        return LN10 * self.log_phi_star - np.logaddexp((self.alpha - 1) * ln_x, (self.beta - 1) * ln_x)

    def ln_phi_gradient(self, log_l: Floats) -> Floats:
        ln_x = LN10 * (log_l - self.log_l_star)
        bright = expit((self.beta - self.alpha) * ln_x)
        by_knee = LN10 * (self.alpha - 1 + bright * (self.beta - self.alpha))
        return np.array([by_knee, np.full_like(ln_x, LN10), (bright - 1) * ln_x, -bright * ln_x])


@dataclass(frozen=True, kw_only=True)
class LogNormal(Form):
    """log L is normal about log L* with σ in dex; φ* is the density of all galaxies."""

    sigma: float
    name = "log_normal"
    declared = (_KNEE, _DENSITY, _SIGMA)

    def ln_phi(self, log_l: Floats) -> Floats:
        t = (log_l - self.log_l_star) / self.sigma
        return self.ln_total + ln_normal_pdf(t) - np.log(self.sigma)

    def ln_phi_gradient(self, log_l: Floats) -> Floats:
        t = (log_l - self.log_l_star) / self.sigma
        return np.array([t / self.sigma, np.full_like(t, LN10), (t**2 - 1) / self.sigma])

    def ln_cumulative(self, log_l: Floats) -> Floats:
        return self.ln_total + log_ndtr((self.log_l_star - log_l) / self.sigma)

    def ln_cumulative_gradient(self, log_l: Floats) -> Floats:
        t = (log_l - self.log_l_star) / self.sigma
        hazard = np.sqrt(2 / np.pi) / (self.sigma * erfcx(t / np.sqrt(2)))
        return np.array([hazard, np.full_like(t, LN10), hazard * t])

    def log_l_at(self, ln_cumulative: Floats) -> Floats:
        return self.log_l_star - self.sigma * ndtri_exp(np.minimum(ln_cumulative - self.ln_total, 0))

    @property
    def ln_total(self) -> float:
        return LN10 * self.log_phi_star


FORMS: dict[str, type[Form]] = {
    "schechter": Schechter,
    "double_schechter": DoubleSchechter,
    "modified_schechter": ModifiedSchechter,
    "saunders": Saunders,
    "double_power_law": DoublePowerLaw,
    "log_normal": LogNormal,
}


def form_from_dict(saved: dict[str, Any]) -> Form:
    return FORMS[saved["form"]](**{key: value for key, value in saved.items() if key != "form"})


def typical_form(name: str, given: Mapping[str, float], log_l: Floats, n0: float) -> Form:
    """Start a form with its knee among these values, and a density that suits `n0` galaxies per Mpc³."""
    values = log_l[~np.isnan(log_l)]
    common, rare = np.percentile(values, [85, 99.5])
    knee = float(values.mean() if name == "log_normal" else max(common, rare - 0.8))
    typical = {
        "log_l_star": knee - 1.0 * (name == "saunders"),
        "log_phi_star": np.log10(n0) - 1.5 * (name != "log_normal"),
        "alpha": 1.1,
        "beta": 1.0 if name == "modified_schechter" else 3.5,
        "sigma": max(float(values.std()), 0.1) if name == "log_normal" else 0.7,
        "log_l_star2": knee + 0.3,
        "log_phi_star2": np.log10(n0) - 2.5,
        "alpha2": 0.5,
    }
    form = FORMS[name]
    return form(**{entry.name: float(typical[entry.name]) for entry in form.declared} | dict(given))

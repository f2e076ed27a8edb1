"""A luminosity or mass function of any number of bands: their marginals, and the vine that joins them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.copulas.base import Copula
from copulf.copulas.families import copula_from_dict
from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Structure, Vine, make_vine
from copulf.core.arrays import Floats
from copulf.core.errors import InputError
from copulf.core.parameter import Parameter, Role
from copulf.core.regions import Region
from copulf.fitting.conditionals import Evidence, Values
from copulf.fitting.model import Integral, Model
from copulf.fitting.optimise import Evaluation
from copulf.fitting.result import Fit
from copulf.marginals.forms import Form
from copulf.marginals.literature import MarginalsSetting, resolve_marginals
from copulf.marginals.marginal import Marginal, check_values
from copulf.models.copula.conditionals import conditional_quantiles
from copulf.models.copula.draws import draw_within
from copulf.models.copula.floors import barrier
from copulf.models.copula.free_marginals import Anchor, FreeMarginals
from copulf.models.copula.integral import integral_over
from copulf.samples.sample import Sample

_ANCHOR = Parameter("log_anchor", Role.DENSITY)


@dataclass(frozen=True)
class CopulaModel(Model):
    """Marginals joined by a copula or a vine: what `fit.model` is.

    Values are base-10 logarithms in solar units, and arguments broadcast. Redshifts `z` matter only where the
    marginals evolve, and default to the sample's median.

    Attributes
    ----------
    marginals : dict of str to Marginal
        Each band's function, cut at the common density `n0`.
    vine : Vine
        The dependence. Two bands have one edge, whose copula is also `copula`.

    Examples
    --------
    >>> import copulf
    >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> model.conditional_quantile("tir", [0.16, 0.5, 0.84], given=10.0).round(2).tolist()
    [9.75, 10.38, 10.92]
    """

    free: FreeMarginals
    vine: Vine
    ridge: tuple[float, ...] = ()
    """If a measured anchor is the last parameter, the others follow it at these rates when n0 is held."""

    @classmethod
    def of(
        cls, marginals: FreeMarginals | dict[str, Marginal], dependence: Vine | Copula | None = None
    ) -> Self:
        """A pair copula joins two marginals in their order, and one marginal needs nothing."""
        free = marginals if isinstance(marginals, FreeMarginals) else FreeMarginals(marginals)
        if not isinstance(dependence, Vine):
            dependence = Vine(Structure(tuple(free.marginals)), (dependence,) if dependence else ())
        return cls(free, dependence)

    @property
    def marginals(self) -> dict[str, Marginal]:
        return self.free.marginals

    @property
    def bands(self) -> list[str]:
        return list(self.marginals)

    @property
    def n0(self) -> float:
        return self.free.n0

    @property
    def z_ref(self) -> float:
        return next((marginal.z_ref for marginal in self.marginals.values() if marginal.z_ref), 0.0)

    @property
    def copula(self) -> Copula:
        if len(self.bands) != 2:
            raise AttributeError(f"A model of {len(self.bands)} bands has no single copula; see its `vine`.")
        return self.vine.copulas[0]

    @property
    def family(self) -> str:
        return self.copula.family

    @property
    def tau(self) -> float:
        return self.copula.tau

    @property
    def anchor(self) -> Anchor | None:
        return self.free.anchor

    @property
    def is_absolute(self) -> bool:
        return True

    @property
    def _log_anchor(self) -> list[float]:
        return [float(np.log10(self.anchor.density))] if self.anchor and self.ridge else []

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        own = map(
            Parameter.starting_at, (*self.free.parameters, _ANCHOR), (*self.free.values, *self._log_anchor)
        )
        return (*self.vine.declared, *own)

    @property
    def values(self) -> Floats:
        return np.array([*self.vine.values, *self.free.values, *self._log_anchor])

    def with_values(self, values: Floats) -> Self:
        free = self.free.with_values(values[self.marginal_rows])
        if self.ridge and (dex := float(values[-1] - self._log_anchor[0])):
            free = free.denser(dex)
        return type(self)(free, self.vine.with_values(values[: self.marginal_rows.start]), self.ridge)

    @cached_property
    def marginal_rows(self) -> slice:
        """The marginals' free parameters lie at these places in `values`."""
        return slice(len(self.vine.values), len(self.vine.values) + len(self.free.parameters))

    @property
    def layout(self) -> Hashable:
        return self.vine.structure

    def integral(self, region: Region, nodes: int) -> Integral:
        return integral_over(self, region, nodes)

    def prior(self) -> Evaluation:
        """Most fits have none. A measured anchor takes no part in the priors of the other parameters."""
        if not any(each.prior for each in self.free.parameters):
            size = self.marginal_rows.stop + bool(self.ridge)
            return Evaluation(0.0, np.zeros(size), np.zeros((size, size)))
        if not self.ridge:
            return super().prior()
        value, gradient, precision = replace(self, ridge=()).prior()
        return Evaluation(value, np.append(gradient, 0), np.pad(precision, (0, 1)))

    def barrier(self, sample: Sample) -> Evaluation | None:
        """Return the part of the prior that keeps each fitted floor below the sample's faintest galaxy."""
        return barrier(self.free, sample, len(self.vine.values), len(self._log_anchor))

    @property
    def response(self) -> Floats:
        response = np.eye(len(self.values))
        response[self.marginal_rows, self.marginal_rows] = self.free.response
        response[: len(self.ridge), -1] = self.ridge
        return response

    @property
    def implied(self) -> dict[str, float]:
        anchor = self.free.anchor
        return {anchor.replaces: self.marginals[anchor.band].form.log_phi_star} if anchor else {}

    @property
    def context(self) -> list[str]:
        return [f"n0 = {self.n0:g} Mpc⁻³", *[f"anchor {self.free.anchor}"] * bool(self.free.anchor)]

    def ranks(self, values: Values, z: ArrayLike | None = None) -> dict[str, Ranks]:
        check_values(self.marginals, values)
        for band, log_l in values.items():
            if np.isnan(log_l).any():
                raise InputError(f"{band} must have a value for every galaxy here, and some are NaN.")
        return {
            band: self.marginals[band].place(np.atleast_1d(log_l), z)[0] for band, log_l in values.items()
        }

    def log_l(self, points: Mapping[str, Ranks], z: ArrayLike | None = None) -> dict[str, Floats]:
        """Invert `ranks`. −∞ is a galaxy with too little of a band ever to be detected in it."""
        return {band: marginal.quantile(points[band], z) for band, marginal in self.marginals.items()}

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        in_ranks = replace(region, blur={}).moved(
            lambda band, edge: self.ranks({band: edge}, region.z)[band].ln_s
        )
        drawn = draw_within(self.vine, in_ranks, rng)
        return self.log_l(drawn, region.z) | dict(region.at)

    def draw(self, n: int, rng: np.random.Generator, given: Values | None = None) -> dict[str, Floats]:
        """Draw galaxies from the whole population, with no selection.

        Parameters
        ----------
        n : int
            How many.
        rng : numpy.random.Generator
            The source of chance.
        given : mapping of str to array_like, optional
            Values to hold: of one band, or of all the members of an edge.

        Returns
        -------
        dict of str to ndarray
            Each band's values. −∞ is too faint ever to be detected.
        """
        at = {band: np.broadcast_to(np.asarray(log_l, float), n) for band, log_l in (given or {}).items()}
        return self.draw_from(Region(np.full(n, self.z_ref), at=at), rng)

    def rosenblatt(self, values: Values) -> dict[str, Floats]:
        """Turn complete, unselected galaxies into numbers that are uniform and independent if the model is right.

        Parameters
        ----------
        values : mapping of str to array_like
            Every band's values.

        Returns
        -------
        dict of str to ndarray
            Each band's rank given those before it in the vine's order.
        """
        return {band: ranks.u for band, ranks in self.vine.rosenblatt(self.ranks(values)).items()}

    def check_values(self, values: Values) -> None:
        check_values(self.marginals, values)

    def quantiles(self, band: str, evidence: Evidence) -> Floats:
        return conditional_quantiles(self, band, evidence)

    def __str__(self) -> str:
        return str(self.vine)

    def to_dict(self) -> dict[str, Any]:
        saved: dict[str, Any] = {"marginals": {band: each.to_dict() for band, each in self.marginals.items()}}
        saved |= {"ridge": self.ridge} if self.ridge else {}
        is_pair = len(self.bands) == 2
        saved |= {"copula": self.copula.to_dict()} if is_pair else {"vine": self.vine.to_dict()}
        tau = {"tau": self.copula.tau} if is_pair else {}
        return tau | {"n0": self.n0, "free": self.free.to_dict(), "model": saved}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own = saved["model"]
        marginals = {band: Marginal.from_dict(entry) for band, entry in own["marginals"].items()}
        dependence = copula_from_dict(own["copula"]) if "copula" in own else make_vine(**own["vine"])
        model = cls.of(FreeMarginals.from_dict(marginals, saved["free"]), dependence)
        return replace(model, ridge=tuple(own.get("ridge", ())))


CopulaFit = Fit[CopulaModel]


def make_model(marginals: MarginalsSetting, dependence: Copula | Vine, n0: float = 0.1) -> CopulaModel:
    """Build a model to plan a survey with, or to draw mocks from.

    Parameters
    ----------
    marginals : str or mapping
        As for `fit_blf`, with every parameter stated. A published set gives a pair copula `fuv` and `tir`.
    dependence : Copula or Vine
        From `make_copula` for two bands, or `make_vine` for more.
    n0 : float, default 0.1
        The density, in Mpc⁻³, at which each marginal is cut.

    Returns
    -------
    CopulaModel

    Examples
    --------
    >>> import copulf
    >>> copulf.make_model({"uv": "z0:fuv", "ir": "z0:tir"}, copulf.make_copula("frank", [5.0])).bands
    ['uv', 'ir']
    """
    if not n0 > 0:
        raise InputError(f"n0 is a number density in Mpc^-3 and must be positive, not {n0}.")
    joined = list(dependence.structure.order) if isinstance(dependence, Vine) else ["fuv", "tir"]
    bands = joined if isinstance(marginals, str) else list(marginals)
    if len(bands) != len(joined) or (isinstance(dependence, Vine) and set(bands) != set(joined)):
        raise InputError(
            f"The marginals are of {', '.join(bands)}, which are not the bands that {dependence} joins."
        )
    placed = {}
    for band, form in resolve_marginals(marginals, bands).items():
        if not isinstance(form, Form):
            raise InputError(
                f"marginals.{band}: with no fit, the {form.name} form needs all of its parameters."
            )
        placed[band] = Marginal(form, n0)
    return CopulaModel.of(placed, dependence)

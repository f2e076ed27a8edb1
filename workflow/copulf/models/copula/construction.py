"""A model from stated marginals and a stated dependence, with no fit."""

from copulf.copulas.base import Copula
from copulf.copulas.vine import Vine
from copulf.core.errors import InputError
from copulf.marginals.forms import Form
from copulf.marginals.literature import MarginalsSetting, resolve_marginals
from copulf.marginals.marginal import Marginal
from copulf.models.copula.model import CopulaModel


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

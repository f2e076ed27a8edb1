"""One band's own function by maximum likelihood, with its density from the galaxies counted."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from copulf.core.errors import ConvergenceError, InputError, MissingInput, suggestion
from copulf.core.parameter import Role
from copulf.fitting.counts import normalised
from copulf.fitting.estimation import fit_model
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.outliers import fit_both_ways
from copulf.fitting.preparation import SampleSource, as_sample
from copulf.fitting.result import Fit
from copulf.marginals.density import why_no_density
from copulf.marginals.literature import UnfittedForm, resolve_marginals
from copulf.marginals.marginal import Marginal
from copulf.marginals.typical import typical_form
from copulf.models.function.companion import Companion
from copulf.models.function.model import FunctionModel, selected_part
from copulf.models.smooth.outliers import marked
from copulf.samples.sample import Sample

FunctionFit = Fit[FunctionModel]

# Unasked, evolution is tried over so many dex in 1 + z or more, and kept if it gains so much in ln L (3 σ).
_LEAST_SPAN_DEX, _EVOLUTION_GAIN = 0.06, 4.5


def fit_own_function(
    sample: Sample, band: str, form: str | Mapping[str, Any], evolve: bool | None, z_ref: float | None = None
) -> FunctionFit:
    """The arguments are those of `fit_function`. An evolving function holds at `z_ref`, or else at the median."""
    start = starting_function(sample, band, form)
    part = start.part_of(sample)
    likelihood = Likelihood(part, start)
    evolving = replace(
        start,
        marginal=replace(start.marginal, z_ref=z_ref or float(np.median(part.z))),
        free=(*start.free, "q"),
    )
    fit = _best_shape(likelihood, evolving if evolve else start)
    if evolve is None and np.ptp(np.log10(1 + np.percentile(part.z, [5, 95]))) > _LEAST_SPAN_DEX:
        with suppress(ConvergenceError):
            values = np.insert(fit.model.values, len(start.free), 0)
            evolved = _best_shape(likelihood, evolving.with_values(values))
            fit = evolved if evolved.log_posterior > fit.log_posterior + _EVOLUTION_GAIN else fit
    if why_no_density(sample, band) is None:
        with suppress(MissingInput):
            return normalised(fit, part)
    return fit


def starting_function(sample: Sample, band: str, form: str | Mapping[str, Any]) -> FunctionModel:
    """Whatever would stop the fit before it starts is raised here."""
    if band not in sample.bands:
        raise InputError(f"{sample.name} has no band '{band}'; {suggestion(band, sample.bands)}")
    if sample.given or not sample.bands[band].selected.any():
        raise MissingInput(
            f"The function of {band} needs galaxies that it selects: give its cut (log_l_{band}_cut). In a complete "
            "sample, that is the value down to which it is complete."
        )
    others = (
        [name for name in sample.selecting_bands if name != band]
        if sample.selection.couples_bands(sample)
        else []
    )
    if len(others) > 1:
        raise MissingInput(
            f"The function of {band} can allow for a cut in one other band, not in {' and '.join(others)}."
        )
    resolved = resolve_marginals({band: {"form": form} if isinstance(form, str) else form}, [band])[band]
    if not isinstance(resolved, UnfittedForm) or "log_phi_star" in resolved.given:
        raise InputError(f"The function of {band} is to be fitted, so leave log_phi_star out of its form.")
    part = selected_part(sample, [band, *others])
    x = part.bands[band].log_l
    marginal = Marginal(typical_form(resolved.name, resolved.given, x, 0.1), 1.0)
    free = tuple(name for name in marginal.values if name not in (*resolved.given, "log_phi_star"))
    if not free or np.ptp(x) == 0:
        raise MissingInput(
            f"The function of {band} has no shape to fit: leave a parameter free, and check its values."
        )
    companion = None
    for other in others:
        y = part.bands[other].log_l
        companion = Companion.guessed(other, x[~np.isnan(y)], y[~np.isnan(y)])
    return FunctionModel(band, marginal, free, companion)


def _best_shape(likelihood: Likelihood, start: FunctionModel) -> FunctionFit:
    """A form with two knees has lesser maxima, and any form may fail from one start: so it gets others."""
    knees = np.array([parameter.role is Role.KNEE for parameter in start.parameters])
    fits, failure = [], None
    for shift in (0, 0.5, -0.5):
        try:
            moved = start.values + shift * knees * np.where(np.cumsum(knees) > 1, -1, 1)
            fits.append(fit_model(likelihood, start.with_values(moved)))
        except ConvergenceError as error:
            failure = failure or error
        if fits and knees.sum() < 2 and not (shift == 0 and fits[0].undetermined):
            break
    if not fits:
        raise failure or ConvergenceError()
    return max(fits, key=lambda fit: fit.log_posterior)


def fit_function(
    sample: SampleSource,
    band: str,
    form: str | Mapping[str, Any] = "schechter",
    *,
    evolve: bool | None = None,
    outliers: str = "set_aside",
) -> FunctionFit:
    """Fit one band's own luminosity or mass function to the galaxies that it selects.

    The shape is that of greatest likelihood at the galaxies' own redshifts (Sandage, Tammann & Yahil 1979), so
    clustering does not bias it. It allows for every kind of selection, for weights, and for the Eddington bias of
    measurement errors. It needs no copula and no n0.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The galaxies, or a standard table of them.
    band : str
        One that has a cut.
    form : str or mapping, default "schechter"
        One of schechter, double_schechter, saunders, double_power_law and log_normal. A mapping holds some
        parameters, as in ``{"form": "schechter", "slope": -1.3}``.
    evolve : bool, optional
        Whether L* scales as (1+z)^q about the median redshift. By default it does if the data demand it, by 3 σ.
    outliers : {"set_aside", "keep"}, default "set_aside"
        As for `fit_blf`.

    Returns
    -------
    Fit
        Its `parameters` and `errors` have `slope`, `log_l_star` and any others of the form. Where the area is known
        they have `log_phi_star` too, in Mpc⁻³, whose error leaves out cosmic variance. `model.density(log_l)` is
        the function.

    Raises
    ------
    InputError, ConvergenceError
        As for `fit_blf`.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> cut = copulf.flux_limit(19, "ABmag", "1530 Angstrom")
    >>> fit = copulf.fit_function(copulf.mock_catalogue(truth, copulf.Survey(2000, (0, 0.1), {"fuv": cut})), "fuv")
    >>> {name: round(value, 1) for name, value in fit.parameters.items()}
    {'log_l_star': 9.6, 'log_phi_star': -2.3, 'slope': -1.2}
    """
    return fit_both_ways(
        lambda part: fit_own_function(part, band, form, evolve), marked(as_sample(sample), outliers)
    )

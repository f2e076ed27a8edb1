"""One band's own function by maximum likelihood, with its density from the galaxies counted."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from copulf.core.errors import InputError, MissingInput
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.outliers import fit_both_ways, if_kept, with_outliers
from copulf.fitting.preparation import SampleSource, as_sample, conditioned_on
from copulf.marginals.density import why_no_density
from copulf.models.factored.evolution import Evolve, evolving_from, named_terms, with_density
from copulf.models.factored.factors import KNEE
from copulf.models.factored.intervals import with_intervals
from copulf.models.function.shape import FunctionFit, fit_shape, starting_function, widened, with_rivals
from copulf.models.function.user_fit import fit_user_form
from copulf.models.function.user_form import Phi
from copulf.models.smooth.outliers import marked
from copulf.samples.sample import Sample

FormSetting = str | Mapping[str, Any] | None


def fit_own_function(
    sample: Sample, band: str, form: FormSetting, evolve: Evolve, z_ref: float | None = None
) -> FunctionFit:
    """Do the work of `fit_function`, with no search for outliers. The form holds at `z_ref`, or else at the median."""
    start = starting_function(sample, band, form)
    part = start.part_of(sample)
    start = evolving_from(start, part, named_terms(start, evolve, KNEE), z_ref)
    likelihood = Likelihood(part, start)
    fit = fit_shape(likelihood, start, evolve)
    if form is not None:
        return with_intervals(_counted(fit, sample, evolve), part)
    rivals = with_rivals(likelihood, fit)
    if rivals[0] is not fit:
        # The wrong form may have made up for its misfit with evolution, so that is chosen afresh.
        fit = fit_shape(likelihood, replace(rivals[0].model, evolution=start.evolution), evolve)
    narrow = _counted(fit, sample, evolve)
    return with_intervals(widened(narrow, rivals), part, narrow)


def _counted(fit: FunctionFit, sample: Sample, evolve: Evolve) -> FunctionFit:
    """Give a fit its density, if the sample can measure one."""
    if why_no_density(sample, fit.model.band) is None:
        with suppress(MissingInput):
            return with_density(fit, fit.model.part_of(sample), evolve)
    return fit


def fit_function(
    sample: SampleSource,
    band: str,
    form: FormSetting | Phi = None,
    *,
    start: Mapping[str, float] | None = None,
    given: str | None = None,
    evolve: Evolve = None,
    ignore_errors: bool = False,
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
    form : str, mapping or callable, optional
        One of schechter, double_schechter, modified_schechter, saunders, double_power_law and log_normal. By default
        the data choose, and the errors allow for forms that fit nearly as well. A mapping holds some parameters, as
        in ``{"form": "schechter", "slope": -1.3}``, or gives a double Schechter function ``"knees": 2``. A callable
        ``form(log_l, z, **parameters)`` returns the density per Mpc³ and dex. It is fitted to the counts as well as
        to the shape, so clustering does affect it.
    start : mapping of str to float, optional
        A first guess at each parameter of a callable form.
    given : str, optional
        A band on which the sample was chosen by a rule that its cuts do not state. Such a rule can imitate any
        function, so the fit is refused, with that reason.
    evolve : bool or list of str, optional
        By default any parameter follows a polynomial in log(1 + z), about the median redshift, if the data demand
        it by 3 σ. True makes L* scale as (1+z)^q in any case, and False allows no evolution. A list names exactly
        the terms to fit, as in ``["q", "p", "p2", "slope_z"]``, where φ* scales as (1+z)^p.
    ignore_errors : bool, default False
        Describe the measured values, where by default their errors are folded in to describe the true ones.
    outliers : {"set_aside", "keep"}, default "set_aside"
        As for `fit_blf`.

    Returns
    -------
    Fit
        Its `parameters` and `errors` have `slope`, `log_l_star` and any others of the form. Where the area is known
        they have `log_phi_star` too, in Mpc⁻³, and the errors allow for large-scale structure.
        `model.density(log_l, z)` is the function, and `intervals` has asymmetric intervals for a small sample.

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
    whole = marked(conditioned_on(as_sample(sample), given), outliers)
    whole = whole.without_errors() if ignore_errors else whole
    if callable(form):
        if evolve is not None:
            raise InputError("A form of your own has its evolution written into it, so leave `evolve` out.")
        fit = fit_both_ways(lambda part: fit_user_form(part, band, form, start), whole)
        # The search for influential galaxies refits the shape alone, which would mislead here.
        return replace(fit, find_influential=dict)
    if start is not None:
        raise InputError("`start` is for a form of your own. A built-in form finds its own start.")
    fit = fit_own_function(whole.without_outliers(), band, form, evolve)
    # The fit that keeps the outliers is for comparison, so it must have the same form.
    same = form or fit.model.function.form.name
    return with_outliers(fit, whole, if_kept(lambda part: fit_own_function(part, band, same, evolve), whole))

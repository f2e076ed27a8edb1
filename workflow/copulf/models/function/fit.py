"""One band's own function by maximum likelihood, with its density from the galaxies counted."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from copulf.core.errors import MissingInput
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.outliers import fit_both_ways
from copulf.fitting.preparation import SampleSource, as_sample
from copulf.marginals.density import why_no_density
from copulf.models.factored.evolution import Evolve, evolving_from, named_terms, with_density
from copulf.models.factored.factors import KNEE
from copulf.models.function.shape import FunctionFit, fit_shape, starting_function
from copulf.models.smooth.outliers import marked
from copulf.samples.sample import Sample


def fit_own_function(
    sample: Sample, band: str, form: str | Mapping[str, Any], evolve: Evolve, z_ref: float | None = None
) -> FunctionFit:
    """Do the work of `fit_function`, with no search for outliers. The form holds at `z_ref`, or else at the median."""
    start = starting_function(sample, band, form)
    part = start.part_of(sample)
    start = evolving_from(start, part, named_terms(start, evolve, KNEE), z_ref)
    fit = fit_shape(Likelihood(part, start), start, evolve)
    if why_no_density(sample, band) is None:
        with suppress(MissingInput):
            return with_density(fit, part, evolve)
    return fit


def fit_function(
    sample: SampleSource,
    band: str,
    form: str | Mapping[str, Any] = "schechter",
    *,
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
    form : str or mapping, default "schechter"
        One of schechter, double_schechter, saunders, double_power_law and log_normal. A mapping holds some
        parameters, as in ``{"form": "schechter", "slope": -1.3}``.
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
    whole = marked(as_sample(sample), outliers)
    whole = whole.without_errors() if ignore_errors else whole
    return fit_both_ways(lambda part: fit_own_function(part, band, form, evolve), whole)

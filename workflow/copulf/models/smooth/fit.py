"""The smooth fit, as users call it."""

import logging

from copulf.fitting.outliers import if_kept, with_outliers
from copulf.fitting.preparation import SampleSource, as_sample
from copulf.models.smooth.averaging import SmoothFit
from copulf.models.smooth.outliers import marked
from copulf.models.smooth.search import prepared, refitted, smooth_fit_of

log = logging.getLogger(__name__)


def fit_smooth(
    sample: SampleSource,
    *,
    given: str | None = None,
    ignore_errors: bool = False,
    evolve: bool | None = None,
    outliers: str = "set_aside",
) -> SmoothFit:
    """Fit the number density of galaxies in one to six bands and redshift, with no bins, marginals or settings.

    It allows for any pattern of limits and gaps, and for selection, fields, weights and measurement errors. The model
    is an average of Gaussian mixtures that move with redshift. Nothing in the fit is random.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The galaxies, or a standard table of them.
    given : str, optional
        The band that the sample was chosen on, by any rule. The fit is then conditional on it. A sample with no
        cuts that ends abruptly at the faint end of one band is taken to be given that band, with a warning.
    ignore_errors : bool, default False
        Describe the measured values, where by default their errors are folded in to describe the true ones.
    evolve : bool, optional
        Whether the population changes with redshift. By default it may, as far as the data demand, wherever 1 + z
        spans 0.03 dex.
    outliers : {"set_aside", "keep"}, default "set_aside"
        As for `fit_blf`.

    Returns
    -------
    Fit
        Its `model` is a `SmoothModel`.

    Raises
    ------
    InputError
        If the sample is wrong or has over six bands, or a band has under 20 different detected values.
    ConvergenceError
        If there is no maximum to report.

    References
    ----------
    Bovy, Hogg & Roweis 2011, on Gaussian mixtures with measurement errors.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gumbel", [2.0]))
    >>> survey = copulf.Survey(10, (0.01, 0.05), cuts={"tir": 9.0}, depths={"fuv": 8.5})
    >>> fit = copulf.fit_smooth(copulf.mock_catalogue(truth, survey, n=3000))
    >>> median = fit.model.conditional_quantile("fuv", 0.5, given=10.0)
    >>> bool(abs(median - truth.conditional_quantile("fuv", 0.5, given=10.0)) < 0.05)
    True
    """
    sample = marked(as_sample(sample), outliers)
    fit = smooth_fit_of(sample.without_outliers(), given, ignore_errors, evolve)
    kept = if_kept(lambda whole: refitted(prepared(whole, fit.given, ignore_errors), fit.model), sample)
    if fit.given != (given or sample.given):
        message = "%s has no cuts but ends abruptly at low %s, so the fit is conditioned on it."
        log.warning(message, sample.name, fit.given)
    return with_outliers(fit, sample, kept)

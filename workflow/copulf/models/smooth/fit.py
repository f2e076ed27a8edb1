"""Fitting the smooth model to any sample of two bands.

A coarse pilot fit supplies each band's normal score, in which the knots are even. The errors come from the Hessian.
"""

import logging
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.fitting.estimation import weighted_covariance
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.fitting.outliers import fit_both_ways
from copulf.fitting.preparation import SampleSource, as_pair, conditioned_on
from copulf.fitting.requirements import abrupt_bands, check_measurements, require_enough_galaxies
from copulf.fitting.result import Fit
from copulf.models.smooth.layout import pilot_start, refined, start_from
from copulf.models.smooth.model import EVOLUTION_PRIOR, SmoothModel
from copulf.models.smooth.normalisation import normalisation
from copulf.models.smooth.objective import SmoothObjective
from copulf.models.smooth.outliers import marked
from copulf.models.smooth.search import Point, as_fit, best_smoothed, maximum, point_at
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

SmoothFit = Fit[SmoothModel]

# Those of a Gaussian copula with its marginals: the fewest that smoothing can leave.
_FEWEST_PARAMETERS = 5
_FEWEST_DETECTIONS = 20
_COARSE_STEPS = 0.7
_PILOT_GALAXIES = 2000
# From this size, the walk to the maximum is on coarsely merged galaxies.
_MANY = 20_000
# Along each measurement error, each time that they are placed anew.
_ERROR_NODES = (3, 3, 3, 3, 3, 5, 5, 7, 7)
_MOST_MOVED_DEX = 0.1
_FASTEST_EVOLUTION = 4 * EVOLUTION_PRIOR
_BLOCK = 2**14


def fit_smooth(
    sample: SampleSource,
    *,
    given: str | None = None,
    ignore_errors: bool = False,
    outliers: str = "set_aside",
) -> SmoothFit:
    """Fit a smooth joint function to two bands, with no assumed marginals, no floor and no settings.

    It allows for limits, missing values, selection, weights, measurement errors and evolution. The surface is a
    Gaussian copula unless the data ask for more, and they choose how much more.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The galaxies, or a standard table of them.
    given : str, optional
        The band that the sample was chosen on, by any rule. The fit is then conditional on it. A sample with no
        cuts that ends abruptly at the faint end of one band is taken to be given that band, with a warning.
    ignore_errors : bool, default False
        Describe the measured values, where by default their errors are folded in to describe the true ones.
    outliers : {"set_aside", "keep"}, default "set_aside"
        As for `fit_blf`.

    Returns
    -------
    Fit
        Its `model` is a `SmoothModel`.

    Raises
    ------
    InputError
        If the sample is wrong, or a band has under 20 different detected values.
    ConvergenceError
        If there is no maximum to report.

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
    sample = as_pair(sample)
    fit = fit_both_ways(lambda part: smooth_fit_of(part, given, ignore_errors), marked(sample, outliers))
    if fit.given != (given or sample.given):
        log.warning(
            "%s has no cuts but ends abruptly at low %s, so the fit is conditioned on it.",
            sample.name,
            fit.given,
        )
    return fit


def smooth_fit_of(sample: Sample, given: str | None = None, ignore_errors: bool = False) -> SmoothFit:
    """Of every galaxy of the sample."""
    sample = _prepared(sample, given, ignore_errors)
    try:
        point, likelihood = _searched(sample)
    except ConvergenceError as error:
        raise ConvergenceError(f"{sample.name}, smooth model: {error}") from None
    fit = as_fit(point, likelihood)
    fit = replace(fit, model=replace(fit.model, normalisation=normalisation(likelihood, fit.model)))
    if likelihood.weights is None:
        return fit
    scatter = _weighted_scatter(sample, fit.model, likelihood.weights) + point.prior
    return replace(fit, search_covariance=weighted_covariance(fit.covariance, scatter))


def _prepared(sample: Sample, given: str | None, ignore_errors: bool) -> Sample:
    sample = conditioned_on(sample.without_errors() if ignore_errors else sample, given)
    check_measurements(sample)
    for name, band in sample.bands.items():
        if (count := len(np.unique(band.log_l[band.detected]))) < _FEWEST_DETECTIONS:
            raise MissingInput(
                f"{sample.name} has {count} different detected values of {name}, and a smooth fit needs "
                f"{_FEWEST_DETECTIONS}."
            )
    require_enough_galaxies(sample, _FEWEST_PARAMETERS)
    if any(True for _ in sample.selection.events(sample)):
        return sample
    return conditioned_on(sample, abrupt_band(sample))


def abrupt_band(sample: Sample) -> str | None:
    """The fully measured band whose faint end is most plainly a cut, if any is."""
    if (name := next(iter(abrupt_bands(sample)), None)) is None:
        return None
    return name


def _searched(sample: Sample) -> tuple[Point, Likelihood]:
    model = pilot_start(sample)
    objective = SmoothObjective.of(
        Likelihood(sample.without_errors(), model), model, _COARSE_STEPS, _PILOT_GALAXIES
    )
    # Far from the maximum, evolution would stand in for the correlation.
    static = maximum(objective, point_at(objective, model), 3, evolve=False)
    model = start_from(maximum(objective, static, 0.5).model, sample)
    for count in _ERROR_NODES:
        placed, likelihood = model, Likelihood(sample, model, Nodes(count))
        coarser = SmoothObjective.of(likelihood, model, _COARSE_STEPS) if len(sample) >= _MANY else None
        if coarser:
            model = best_smoothed(coarser, point_at(coarser, model)).model
        objective = SmoothObjective.of(likelihood, model)
        objective.coarser = coarser
        point = best_smoothed(objective, point_at(objective, model))
        # Galaxies were merged under the evolution at the start, and serve while it has moved them little.
        moved = np.abs(point.model.evolution - model.evolution).max() * np.ptp(model.grid.epoch(sample.z))
        # The errors' nodes serve for as long as each galaxy's own probability hardly changes.
        gain = abs(point.value - objective.value_and_gradient(placed)[0]) if likelihood.places_nodes else 0
        model = refined(_credible(point.model, sample), point.effective_parameters, sample)
        if model is point.model and moved < _MOST_MOVED_DEX and gain < 1 + 0.01 * len(sample):
            # The errors need the exact Hessian.
            objective.coarser = None
            return maximum(objective, point_at(objective, model)) if coarser else point, likelihood
    raise ConvergenceError(
        "the fit does not settle. Are the measurement errors larger than the scatter, or not in dex?"
    )


def _credible(model: SmoothModel, sample: Sample) -> SmoothModel:
    """A trend that no galaxies could have is the survey's, and would bend the functions if it were followed."""
    if np.abs(model.evolution).max() < _FASTEST_EVOLUTION:
        return model
    fastest = np.abs(model.evolution).argmax()
    log.warning(
        "%s: %s seems to change as (1 + z)^%.0f, far faster than galaxies do, so no evolution is fitted. "
        "Check its limits and distances.",
        *(sample.name, model.bands[fastest], model.evolution[fastest]),
    )
    return model.without_evolution()


def _weighted_scatter(sample: Sample, model: SmoothModel, weights: Floats) -> Floats:
    """Of the galaxies' weighted gradients, a block at a time."""
    scatter = np.zeros((len(model.values),) * 2)
    for start in range(0, len(sample), _BLOCK):
        rows = slice(start, start + _BLOCK)
        gradients = Likelihood(sample.take(rows), model).gradient_per_galaxy(model)[1] * weights[rows]
        scatter += gradients @ gradients.T
    return scatter

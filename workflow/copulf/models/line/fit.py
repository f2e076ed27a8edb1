"""Fitting a scaling relation: the slope, normalisation and intrinsic scatter of one band on another."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from copulf.core.errors import InputError, MissingInput
from copulf.fitting.estimation import best_fit, fit_model, rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.measurement_errors import whole_errors
from copulf.fitting.outliers import fit_both_ways
from copulf.fitting.preparation import SampleSource, as_sample, conditioned_on
from copulf.fitting.requirements import abrupt_bands, check_measurements
from copulf.fitting.result import Fit
from copulf.marginals.density import why_no_density
from copulf.models.factored.evolution import Evolve, evolving_from, named_terms, with_density, with_evolution
from copulf.models.factored.factors import Term
from copulf.models.factored.intervals import with_intervals
from copulf.models.line.line import Line
from copulf.models.line.model import RelationModel
from copulf.models.line.population import Population
from copulf.models.line.selection import allows_conditioning, is_unselected, regression_pair
from copulf.models.smooth.outliers import marked
from copulf.samples.sample import Sample

RelationFit = Fit[RelationModel]

_FEWEST_DETECTIONS, _FEWEST_TO_BEND, _FEWEST_TO_SEE_AN_EDGE = 5, 20, 50
# These quantiles of the detections in x say between which a bend may lie, and where the searches for it start.
_BEND_QUANTILES, _BEND_STARTS = (0.03, 0.97), (0.2, 0.5, 0.8)
# A straight line's best bend gains so much in ln L by chance in about one sample in twenty.
_BEND_GAIN = 3.5
_NORMALISATION, _TILT = "normalisation", "population0"


def fit_relation(
    sample: SampleSource,
    y: str,
    x: str,
    *,
    bend: bool = False,
    pivot: float | None = None,
    given: str | None = None,
    evolve: Evolve = None,
    ignore_errors: bool = False,
    outliers: str = "set_aside",
) -> RelationFit:
    """Fit log y = normalisation + slope × (log x − pivot), with normal intrinsic scatter in log y.

    It allows for upper limits, missing values and errors in both bands, errors of distance, weights and selection.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The galaxies, or a standard table of them, in two or more bands.
    y, x : str
        The band to predict, and the band to predict it from.
    bend : bool, default False
        Let the slope change to `slope_above` at a fitted log x, `bend`.
    pivot : float, optional
        The log x at which the normalisation holds. By default the median detection, to 0.1 dex.
    given : str, optional
        Name x here if the sample was chosen on it by a rule that its cuts do not state.
    evolve : bool or list of str, optional
        By default the normalisation follows a polynomial in log(1 + z), about the median redshift, if the data
        demand it by 3 σ. True fits its first term, `normalisation_z`, in any case, and False allows no evolution.
        A list names exactly the terms to fit, as in ``["normalisation_z", "slope_z"]``.
    ignore_errors : bool, default False
        Describe the measured values, where by default their errors are folded in to describe the true ones.
    outliers : {"set_aside", "keep"}, default "set_aside"
        As for `fit_blf`.

    Returns
    -------
    Fit
        With `slope`, `normalisation` and `scatter`, each with its `_err`. Its `model` is a `RelationModel`.

    Raises
    ------
    InputError
        If the sample is wrong, has too few detections, or is selected in a way that the two bands do not describe.
    ConvergenceError
        If there is no maximum to report.

    Examples
    --------
    >>> import copulf, numpy as np, pandas
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(10, 0.5, 500)
    >>> y = 9 + 0.7 * (x - 10) + rng.normal(0, 0.3, 500)
    >>> table = {"id": range(500), "z": 0.03, "log_l_a": x, "log_l_b": np.maximum(y, 8.9)}
    >>> table |= {"a_is_limit": False, "b_is_limit": y < 8.9, "log_l_a_cut": 8.0, "log_l_b_cut": np.nan}
    >>> line = copulf.fit_relation(pandas.DataFrame(table), y="b", x="a")
    >>> abs(line.slope - 0.7) < 2 * line.slope_err, round(line.scatter, 1)
    (True, 0.3)
    """
    if pivot is not None and not np.isfinite(pivot):
        raise InputError(f"The pivot must be a finite value of log {x}, not {pivot}.")
    pair = regression_pair(conditioned_on(marked(as_sample(sample), outliers), given), x, y)
    check_measurements(pair)
    return fit_both_ways(lambda part: _fitted(part, bend, pivot, evolve, ignore_errors), pair)


def _fitted(
    pair: Sample, bend: bool, pivot: float | None, evolve: Evolve, ignore_errors: bool
) -> RelationFit:
    pair = pair.without_errors() if ignore_errors else pair
    start = _starting_model(pair, _FEWEST_TO_BEND if bend else _FEWEST_DETECTIONS)
    start = evolving_from(start, pair, [])
    likelihood = Likelihood(start.part_of(pair), start)
    fit = _bent(likelihood, start) if bend else fit_model(likelihood, start)
    fit = fit if pivot is None else _at_pivot(fit, float(pivot))
    # Brighter galaxies at higher redshift tilt the distribution of x, which is no evolution of the line.
    tilt = [_TILT] if start.population else []
    if terms := named_terms(fit.model, evolve, _NORMALISATION):
        evolving = evolving_from(fit.model, pair, [*terms, *(Term(label, 1) for label in tilt)])
        fit = fit_model(likelihood, evolving).with_undetermined(set(fit.undetermined))
    fit = with_evolution(likelihood, fit, evolve, [_NORMALISATION], tilt).with_undetermined(
        set(fit.undetermined)
    )
    if pair.given and start.population:
        # The population served only to undo the errors in x, so the fit is judged at each galaxy's measured x.
        fit = replace(
            fit, given=pair.given, log_likelihood=Likelihood(pair, fit.model, fit.nodes).total(fit.model)
        )
    elif start.population and any(why_no_density(pair, band) is None for band in pair.bands):
        with suppress(MissingInput):
            fit = with_density(fit, likelihood.sample, evolve)
    return with_intervals(fit, likelihood.sample)


def _starting_model(pair: Sample, fewest: int) -> RelationModel:
    """Start from least squares, through the limits as if they were detections."""
    (x_name, x), (y_name, y) = pair.bands.items()
    both = x.detected & y.detected
    if (count := min(len(np.unique(band.log_l[both])) for band in (x, y))) < fewest:
        raise MissingInput(
            f"{pair.name} has {count} different values detected in both {x_name} and {y_name}, and this relation "
            f"needs {fewest}."
        )
    detections, known = x.log_l[x.detected], ~np.isnan(x.log_l + y.log_l)
    pivot = round(float(np.median(detections)), 1)
    slope, normalisation = np.polyfit(x.log_l[known] - pivot, y.log_l[known], 1)
    scatter = max(np.std(y.log_l[known] - slope * x.log_l[known]), 0.01)
    line = Line(pivot, (float(slope), float(normalisation), float(scatter)))
    margin = max(0.5, 2 * float(scatter))
    y_range = float(np.nanmin(y.log_l)) - margin, float(np.nanmax(y.log_l)) + margin
    model = RelationModel(x_name, y_name, line, x.detected_range, y_range)
    x_errors = whole_errors(pair, x_name)
    is_conditional = allows_conditioning(pair) and not x_errors.any()
    if is_unselected(pair) and len(pair) >= _FEWEST_TO_SEE_AN_EDGE:
        abrupt = [name for name in abrupt_bands(pair) if name == y_name or not is_conditional]
        model = replace(model, edges={name: pair.bands[name].detected_range[0] for name in abrupt})
    if is_conditional:
        return model
    sigma = float(detections.std())
    lowest_limit = x.log_l.min(where=x.is_limit, initial=np.inf)
    span = min(x.detected_range[0], float(lowest_limit) - 2 * sigma), x.detected_range[1]
    reach = 4 * float(np.quantile(x_errors, 0.9))
    return replace(model, population=Population.normal(span, float(np.nanmean(x.log_l)), sigma, reach))


def _bent(likelihood: Likelihood, start: RelationModel) -> RelationFit:
    """Fit a line with a bend. The place of the bend has lesser maxima, so it gets several starts."""
    straight, x = rough_fit(likelihood, start), likelihood.sample.bands[start.x]
    line, detections = straight.model.line, x.log_l[x.detected]
    low, high = np.quantile(detections, _BEND_QUANTILES).tolist()
    starts = [
        replace(
            straight.model,
            line=replace(line, values=(*line.values, place, line.values[0]), bend_range=(low, high)),
        )
        for place in np.quantile(detections, _BEND_STARTS).tolist()
    ]
    fit = best_fit(likelihood, starts)
    is_needed = fit.log_posterior > straight.log_posterior + _BEND_GAIN
    return fit if is_needed else fit.with_undetermined({"slope", "bend", "slope_above"})


def _at_pivot(fit: RelationFit, pivot: float) -> RelationFit:
    """Move a fit to another pivot. The search keeps its own, where slope and normalisation are nearly independent."""
    line, there = fit.model.line, np.array([pivot])
    # One scatter above the line, the derivatives of ln p are those of the mean over the scatter.
    by_line = np.ravel(line.ln_probability("at", there, line.mean(there) + line.scatter)[1]) * line.scatter
    jacobian = np.eye(len(fit.search_covariance))
    jacobian[1, : len(by_line)] = by_line
    moved = replace(line, pivot=pivot, values=(line.values[0], float(line.mean(there)[0]), *line.values[2:]))
    return replace(
        fit,
        model=replace(fit.model, line=moved),
        search_covariance=jacobian @ fit.search_covariance @ jacobian.T,
    )

"""The likelihood's term for the counts, which makes a model's density absolute.

The Poisson likelihood of a survey (Marshall et al. 1983) is the product of two factors. One is conditional on each
galaxy's redshift. The other is that of the redshifts themselves:

    ln L_counts = Σᵢ wᵢ ln n_sel(zᵢ) − ∫ n_sel(z) dV,

where n_sel is the density of galaxies that the survey would select. Clustering disturbs only the second factor. So a
model's shape comes from the first alone, and the second then sets the terms that change nothing but the density.
"""

from copy import copy
from dataclasses import replace
from typing import TypeVar

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.core.parameter import Role
from copulf.fitting.likelihood import chance_of_selection
from copulf.fitting.model import Model
from copulf.fitting.optimise import Evaluation, maximise
from copulf.fitting.result import Fit
from copulf.fitting.true_redshifts import OverRedshifts, with_usual_errors
from copulf.samples.patches import CountedSlabs
from copulf.samples.sample import Sample
from copulf.samples.survey import Shells, shells_of

M = TypeVar("M", bound=Model)

# In ln n, how far the search may take a term from where the total count puts it.
_REACH = 50.0
_DIFFERENCE_STEP = 1e-4
_MOST_STEPS, _SMALL_STEP = 60, 1e-5


class ExpectedCounts:
    """The galaxies that a model puts in each shell of a survey. It serves the models near the one that is given."""

    def __init__(self, shells: Shells, model: Model):
        self.shells = shells
        with np.errstate(all="ignore"):
            self._selected = chance_of_selection(with_usual_errors(shells.template), model)

    def __call__(self, model: Model) -> Floats:
        with np.errstate(all="ignore"):
            return self.shells.counts_at(np.exp(self._selected.value(model)))

    def gradient(self, model: Model) -> Floats:
        """Return the derivatives of each shell's ln count, with a row for each parameter."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(self._selected.gradient(model, len(model.values))[1])

    def matched(
        self, model: Model, observed: Floats, start: Floats
    ) -> tuple["ExpectedCounts", Floats, Floats]:
        """Find the density terms that give the galaxies' own sums of them, where the terms act at true redshifts.

        Return the counts with those terms, their coefficients, and the derivatives of the sums by the coefficients.
        """
        assert isinstance(self._selected, OverRedshifts)
        (listed, precision), coefficients = model.density_terms(self.shells.template.z), start

        def terms(z: Floats) -> Floats:
            return model.density_terms(z)[0]

        with np.errstate(all="ignore"):
            at = self._selected.evaluated(model, 0, terms, again=True)
            for _ in range(_MOST_STEPS):
                ln_densities, _, true = at(coefficients)
                counts = self.shells.counts_at(np.exp(ln_densities))
                jacobian = listed * counts @ true.T + precision
                step = np.linalg.solve(jacobian, observed - listed @ counts - precision @ coefficients)
                if (change := np.abs(step @ true).max()) < _SMALL_STEP:
                    denser = copy(self)
                    denser._selected = self._selected.denser(terms, coefficients)
                    return denser, coefficients, jacobian
                coefficients = coefficients + step / max(change, 1)
        raise ConvergenceError(
            f"{self.shells.template.name}: no density gives the counts; is the share of failures right?"
        )

    def leverage(self, model: Model) -> Floats:
        """Return how much a galaxy in each shell adds to the density, over the mean for its zone.

        The area at each depth is inferred from its galaxies, so one that is found where few could be stands for more.
        """
        shells = self.shells
        with np.errstate(all="ignore"):
            in_whole_area = np.exp(self._selected.value(model)) * shells.volume
            totals = np.bincount(shells.depth, in_whole_area)
            each = np.divide(1, totals, np.zeros(len(totals)), where=totals > 0)
            mean = np.bincount(shells.zone, shells.counts * each) / np.bincount(shells.zone, shells.counts)
            return np.nan_to_num(each / mean[shells.zone])[shells.depth]


def normalised(fit: Fit[M], sample: Sample, shells: Shells | None = None, are_real: bool = True) -> Fit[M]:
    """Give a fit the density that its sample's counts ask for, with errors from the shape, counting and structure.

    The `shells` are by default the sample's own. Unless they are real they have no structure. Raise MissingInput
    if the sample has no volume.
    """
    model, expected = fit.model, ExpectedCounts(shells or shells_of(sample), fit.model)
    counts, weights = expected(model), np.ones(len(sample)) if sample.weight is None else sample.weight
    if not 0 < counts.sum() < np.inf:
        raise MissingInput(f"{sample.name} could have held none of its galaxies within its z_range.")
    in_shells, precision = model.density_terms(expected.shells.template.z)
    at_galaxies = model.density_terms(sample.z)[0]
    observed = at_galaxies @ weights

    def ln_posterior(coefficients: Floats) -> Evaluation:
        scaled, penalty = counts * np.exp(coefficients @ in_shells), precision @ coefficients
        value = observed @ coefficients - scaled.sum() - coefficients @ penalty / 2
        return Evaluation(
            value, observed - in_shells @ scaled - penalty, in_shells * scaled @ in_shells.T + precision
        )

    level = np.full(len(counts), np.log(weights.sum() / counts.sum()))
    start = np.linalg.lstsq(np.vstack([in_shells.T, precision]), np.append(level, 0 * observed))[0]
    best = maximise(ln_posterior, start, np.add.outer(start, [-_REACH, _REACH]), None, False, 1e-10)
    found, jacobian = best.x, best.evaluation.scatter
    if expected.shells.template.has_distance_errors:
        expected, found, jacobian = expected.matched(model, observed, found)
        counts = expected(model) / np.exp(found @ in_shells)

    # The coefficients follow the shape, because they must still give the counts.
    inverse, scaled = np.linalg.inv(jacobian), counts * np.exp(found @ in_shells)
    by_shell, depth = inverse @ (in_shells * scaled), expected.shells.depth
    # A galaxy moves the density directly, and also through the area of its depth, which its whole zone shares.
    zone = expected.shells.zone[depth]
    in_zone = np.array([np.bincount(zone, row) for row in by_shell]) / np.bincount(zone, scaled).clip(1e-300)
    by_area = in_zone[:, zone] * (expected.leverage(model) - 1)
    by_shape = -(by_shell + by_area * scaled) @ expected.gradient(model).T
    counting = inverse @ (at_galaxies * weights**2 @ at_galaxies.T + precision) @ inverse.T
    counting += by_area * scaled @ by_area.T * (weights @ weights / weights.sum())
    absolute = model.denser(found)

    def change(shape: Floats, density: Floats) -> Floats:
        moved = model.with_values(model.values + _DIFFERENCE_STEP * shape)
        return (moved.denser(found + _DIFFERENCE_STEP * density).values - absolute.values) / _DIFFERENCE_STEP

    with_shape = np.array(list(map(change, np.eye(len(model.values)), by_shape.T)))
    with_counts = np.array([change(0 * model.values, each) for each in np.eye(len(start))])
    covariance = with_shape.T @ fit.search_covariance @ with_shape + with_counts.T @ counting @ with_counts
    fit = replace(fit, model=absolute, search_covariance=covariance)
    if are_real:
        fit = _with_slabs(fit, CountedSlabs(sample, expected.shells, counts), with_counts.T @ by_shell)
    # A density rests on the whole shape, so it is undetermined if any part of that is.
    quoted = [each for each in absolute.parameters if each.role is not Role.COEFFICIENT]
    is_loose = any(each.label in fit.undetermined for each in quoted)
    return fit.with_undetermined({each.label for each in quoted if is_loose and each.role is Role.DENSITY})


def with_structure_in_counts(fit: Fit[M], sample: Sample) -> Fit[M]:
    """Add structure to the errors of a fit that maximised the whole Poisson likelihood, counts and all."""
    expected = ExpectedCounts(shells_of(sample), fit.model)
    counts = expected(fit.model)
    slabs = CountedSlabs(sample, expected.shells, counts)
    by_shell = fit.search_covariance @ (expected.gradient(fit.model) * counts) / slabs.mean_weight
    return _with_slabs(fit, slabs, by_shell)


def _with_slabs(fit: Fit[M], slabs: CountedSlabs, by_shell: Floats) -> Fit[M]:
    """Add structure to a fit's errors, from how its parameters (rows) follow the overdensity of each shell."""
    by_slab = by_shell @ slabs.shares
    fit = fit.widened_by_structure(by_slab @ slabs.covariance @ by_slab.T)
    return replace(fit, cosmic_variance=slabs.scatter_in_number(slabs.covariance))

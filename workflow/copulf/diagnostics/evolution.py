"""Whether one dependence holds in every redshift bin: a likelihood-ratio test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, InputError, some_of
from copulf.core.parameter import Role
from copulf.fitting.estimation import profile
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.optimise import Evaluation, maximise
from copulf.fitting.preparation import SampleSource, as_fitted_sample
from copulf.models.copula.model import CopulaFit
from copulf.samples.sample import Sample


@dataclass(frozen=True)
class EvolutionTest:
    """The outcome of `evolution_test`.

    Attributes
    ----------
    common, common_errors : dict of str to float
        The copula's parameters when every sample shares them. NaN is the error of one that is undetermined.
    statistic : float
        Twice the gain in ln L from giving each sample its own.
    degrees_of_freedom : int
    p_value : float
    n0 : float
    """

    common: dict[str, float]
    common_errors: dict[str, float]
    statistic: float
    degrees_of_freedom: int
    p_value: float
    n0: float


def evolution_test(samples: Sequence[SampleSource], fits: Sequence[CopulaFit]) -> EvolutionTest:
    """Test whether samples share one copula or vine, by the ratio of likelihoods. Free marginals stay free in each.

    Parameters
    ----------
    samples : sequence of Sample, str, Path, astropy.table.Table or pandas.DataFrame
        Two or more, such as redshift bins, with no galaxies in common.
    fits : sequence of Fit
        Each sample's own, all with the same bands, n0, structure and families.

    Returns
    -------
    EvolutionTest
        It assumes that the model is right in every sample.

    Examples
    --------
    >>> import copulf
    >>> models = [copulf.make_model("z0", copulf.make_copula("gaussian", [rho])) for rho in (0.6, 0.8)]
    >>> surveys = [copulf.Survey(10, z_range, {"tir": 9.5}) for z_range in [(0.01, 0.05), (0.05, 0.1)]]
    >>> samples = [copulf.mock_catalogue(*pair, n=500) for pair in zip(models, surveys)]
    >>> copulf.evolution_test(samples, [copulf.fit_blf(sample, "z0") for sample in samples]).p_value < 0.001
    True
    """
    if len(fits) < 2 or len(fits) != len(samples):
        raise InputError("The evolution test needs two or more samples, and one fit for each.")
    if len({(fit.n0, str(fit.vine), *fit.model.bands) for fit in fits}) > 1:
        raise InputError(
            "The evolution test needs fits with the same bands, structure, copula families and n0."
        )
    own = [as_fitted_sample(sample, fit) for sample, fit in zip(samples, fits, strict=True)]
    _refuse_shared_galaxies(own)
    try:
        return _test(own, fits)
    except ConvergenceError:
        # A shared copula can drive a floor to its faintest galaxy. Both hypotheses then repel the floors alike.
        return _test(own, [replace(fit, floor_limited_by="any") for fit in fits])


def _test(samples: Sequence[Sample], fits: Sequence[CopulaFit]) -> EvolutionTest:
    shared = [parameter for parameter in fits[0].model.parameters if parameter.role is Role.DEPENDENCE]
    labels = [parameter.label for parameter in shared]
    places = [np.flatnonzero(np.isin(list(fit.parameters), labels)) for fit in fits]
    likelihoods = [
        Likelihood(sample, fit.model, fit.nodes) for sample, fit in zip(samples, fits, strict=True)
    ]
    own = np.array([fit.model.values[at] for fit, at in zip(fits, places, strict=True)])
    precisions = [
        np.linalg.pinv(fit.covariance[np.ix_(at, at)]) for fit, at in zip(fits, places, strict=True)
    ]
    information = np.sum(precisions, axis=0)

    def profiled(values: Floats) -> Evaluation:
        """The sum over the samples, each held at its row of values."""
        total, gradient = 0.0, np.zeros(len(shared))
        for likelihood, fit, at, held in zip(likelihoods, fits, places, values, strict=True):
            optimum = profile(likelihood, fit, dict(zip(labels, held, strict=True)))
            total, gradient = total + optimum.value, gradient + optimum.evaluation.gradient[at]
        return Evaluation(total, gradient, information)

    def in_common(values: Floats) -> Evaluation | None:
        try:
            return profiled(np.broadcast_to(values, own.shape))
        except ConvergenceError:
            return None

    mean = own.mean(axis=0)
    start = mean + np.linalg.pinv(information) @ np.einsum("sij,sj->i", precisions, own - mean)
    best = maximise(in_common, start, [parameter.bounds for parameter in shared], curvature=False)
    statistic, freedom = max(2 * (profiled(own).value - best.value), 0.0), len(shared) * (len(fits) - 1)
    errors = np.where(
        best.undetermined, np.nan, np.sqrt(np.diag(best.covariance + best.covariance_from_bounds))
    )
    return EvolutionTest(
        common=dict(zip(labels, best.x.tolist(), strict=True)),
        common_errors=dict(zip(labels, errors.tolist(), strict=True)),
        statistic=statistic,
        degrees_of_freedom=freedom,
        p_value=float(chdtrc(freedom, statistic)),
        n0=fits[0].n0,
    )


def _refuse_shared_galaxies(samples: Sequence[Sample]) -> None:
    spans = [(sample, sample.z.min(), sample.z.max()) for sample in samples]
    for (one, low, high), (other, other_low, other_high) in combinations(spans, 2):
        if high < other_low or other_high < low:
            continue
        names, here, there = np.intersect1d(one.id, other.id, return_indices=True)
        shared = names[one.z[here] == other.z[there]]
        # Row numbers as names, and rounded redshifts, give a few coincidences.
        if len(shared) > 0.5 * len(names):
            raise InputError(
                f"{one.name} and {other.name} share galaxies ({some_of(shared)}), so they are not independent; "
                "leave one out of the evolution test (`evolution_test: false`)."
            )

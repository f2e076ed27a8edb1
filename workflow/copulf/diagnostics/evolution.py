"""Whether one dependence holds in every redshift bin: a likelihood-ratio test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import chdtrc

from copulf.arrays import Floats
from copulf.errors import ConvergenceError, InputError, some_of
from copulf.fitting.api import as_fitted_sample
from copulf.fitting.estimation import profile
from copulf.fitting.likelihood import PairLikelihood
from copulf.fitting.optimise import Evaluation, maximise
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample


@dataclass(frozen=True)
class EvolutionTest:
    common: dict[str, float]
    """The copula's parameters when every sample shares them."""
    common_errors: dict[str, float]
    """NaN for a parameter that is undetermined."""
    statistic: float
    """Twice the gain in ln L from giving each sample its own."""
    degrees_of_freedom: int
    p_value: float
    n0: float


def evolution_test(samples: Sequence[Any], fits: Sequence[Fit]) -> EvolutionTest:
    """`fits` are the samples' own, which must share no galaxies. Free marginals stay free in each."""
    if len(fits) < 2 or len(fits) != len(samples):
        raise InputError("The evolution test needs two or more samples, and one fit for each.")
    if len({(fit.n0, fit.family, fit.model.copula.rotation, *fit.model.bands) for fit in fits}) > 1:
        raise InputError("The evolution test needs fits with the same bands, copula family and n0.")
    samples = [as_fitted_sample(sample, fit) for sample, fit in zip(samples, fits, strict=True)]
    _refuse_shared_galaxies(samples)
    try:
        return _test(samples, fits)
    except ConvergenceError:
        # A shared copula can drive a floor to its faintest galaxy. Both hypotheses then repel the floors alike.
        return _test(samples, [replace(fit, floor_limited_by="any") for fit in fits])


def _test(samples: Sequence[Sample], fits: Sequence[Fit]) -> EvolutionTest:
    copula = fits[0].model.copula
    count = len(copula.parameters)
    pairs = [(PairLikelihood(sample), fit) for sample, fit in zip(samples, fits, strict=True)]
    precisions = [np.linalg.pinv(fit.covariance[:count, :count]) for fit in fits]
    information = np.sum(precisions, axis=0)

    def shared(parameters: Floats) -> Evaluation | None:
        try:
            optima = [profile(likelihood, fit, parameters.tolist()) for likelihood, fit in pairs]
        except ConvergenceError:
            return None
        gradient = np.sum([optimum.evaluation.gradient[:count] for optimum in optima], axis=0)
        return Evaluation(sum(optimum.value for optimum in optima), gradient, information)

    own = np.array([fit.model.copula.parameters for fit in fits])
    mean = own.mean(axis=0)
    start = mean + np.linalg.pinv(information) @ np.einsum("sij,sj->i", precisions, own - mean)
    best = maximise(shared, start, copula.bounds, curvature=False)
    separate = sum(profile(likelihood, fit, fit.model.copula.parameters).value for likelihood, fit in pairs)
    statistic, freedom = max(2 * (separate - best.value), 0.0), count * (len(fits) - 1)
    errors = np.where(best.undetermined, np.nan, np.sqrt(np.diag(best.covariance)))
    return EvolutionTest(
        common=dict(zip(copula.parameter_names, best.x.tolist(), strict=True)),
        common_errors=dict(zip(copula.parameter_names, errors.tolist(), strict=True)),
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

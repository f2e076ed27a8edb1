"""Whether several samples, such as redshift bins, share a model's shape.

The model in which they share k parameters is nested in that in which each of m samples has its own. If they do share
them, twice the difference in ln L follows χ² with k (m − 1) degrees of freedom (Wilks 1938).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, MissingInput, attempt, some_of
from copulf.core.parameter import Parameter, Role
from copulf.fitting.estimation import profile
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.model import Model
from copulf.fitting.optimise import Evaluation, maximise
from copulf.fitting.preparation import SampleSource, as_fitted_sample
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample

_SHAPE = (Role.KNEE, Role.FAINT_SLOPE, Role.SHAPE)


@dataclass(frozen=True)
class EvolutionTest:
    """This is the outcome of `evolution_test`.

    Attributes
    ----------
    common, common_errors : dict of str to float
        The tested parameters when every sample shares them. NaN is the error of one that is undetermined.
    statistic : float
        Twice the gain in ln L from giving each sample its own.
    degrees_of_freedom : int
    p_value : float
    n0 : float or None
        That of the fits, if they are copulas.
    """

    common: dict[str, float]
    common_errors: dict[str, float]
    statistic: float
    degrees_of_freedom: int
    p_value: float
    n0: float | None


def evolution_test(samples: Sequence[SampleSource], fits: Sequence[Fit[Model]]) -> EvolutionTest:
    """Test whether samples share one copula, function or line, by the ratio of likelihoods.

    Copulas and vines share their dependence, and free marginals stay free in each. Functions share their knee and
    slopes, and each keeps its density. Lines share their slope, normalisation and scatter.

    Parameters
    ----------
    samples : sequence of Sample, str, Path, astropy.table.Table or pandas.DataFrame
        Two or more, such as redshift bins, with no galaxies in common.
    fits : sequence of Fit
        Each sample's own, all of one kind: with the same bands, form, pivot, n0, structure and families.

    Returns
    -------
    EvolutionTest
        It assumes that the model is right in every sample.

    Raises
    ------
    InputError
        If the fits are of different kinds, or are smooth. For those, use `fit_across_bins`.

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
    if any(fit.effective_parameters for fit in fits):
        raise MissingInput(
            "The parameters of a smooth fit mean nothing one by one, so samples cannot share them. "
            "Use fit_across_bins(samples) to test smooth fits for evolution."
        )
    if len({_kind_of(fit.model) for fit in fits}) > 1:
        raise InputError(
            "The evolution test needs fits with the same bands, form, pivot, structure, copula families and n0."
        )
    own = [as_fitted_sample(sample, fit) for sample, fit in zip(samples, fits, strict=True)]
    _refuse_shared_galaxies(own)
    return _nested_test(own, fits)


def _tested(model: Model) -> list[Parameter]:
    """Return a model's dependence if it has one, and otherwise its shape."""
    dependence = [each for each in model.parameters if each.role is Role.DEPENDENCE]
    return dependence or [each for each in model.parameters if each.role in _SHAPE]


def _kind_of(model: Model) -> tuple[object, ...]:
    """Return whatever must agree if the tested parameters of two models are to mean the same."""
    settings = (getattr(model, name, None) for name in ("n0", "pivot"))
    return str(model), *model.bands, *(each.label for each in _tested(model)), *settings


def _nested_test(samples: Sequence[Sample], fits: Sequence[Fit[Model]]) -> EvolutionTest:
    """Maximise the sum of the samples' profile likelihoods over the parameters that they share."""
    labels = [parameter.label for parameter in _tested(fits[0].model)]
    likelihoods = [
        Likelihood(sample, fit.model, fit.nodes) for sample, fit in zip(samples, fits, strict=True)
    ]
    places = [np.flatnonzero(np.isin(list(fit.parameters), labels)) for fit in fits]
    own = np.array([fit.model.values[at] for fit, at in zip(fits, places, strict=True)])
    precisions = [
        np.linalg.pinv(fit.covariance[np.ix_(at, at)]) for fit, at in zip(fits, places, strict=True)
    ]
    information = np.sum(precisions, axis=0)

    def profiled(values: Floats) -> Evaluation:
        """Sum over the samples, each held at its row of values."""
        total, gradient = 0.0, np.zeros(len(labels))
        for likelihood, fit, at, held in zip(likelihoods, fits, places, values, strict=True):
            optimum = profile(likelihood, fit, dict(zip(labels, held, strict=True)))
            total, gradient = total + optimum.value, gradient + optimum.evaluation.gradient[at]
        return Evaluation(total, gradient, information)

    def in_common(values: Floats) -> Evaluation | None:
        return attempt(lambda: profiled(np.broadcast_to(values, own.shape))) or None

    mean = own.mean(axis=0)
    start = mean + np.linalg.pinv(information) @ np.einsum("sij,sj->i", precisions, own - mean)
    best = maximise(in_common, start, [each.bounds for each in _tested(fits[0].model)], curvature=False)
    statistic, freedom = max(2 * (profiled(own).value - best.value), 0.0), len(labels) * (len(fits) - 1)
    errors = np.sqrt(np.diag(best.covariance + best.covariance_from_bounds))
    return EvolutionTest(
        common=dict(zip(labels, best.x.tolist(), strict=True)),
        common_errors=dict(zip(labels, np.where(best.undetermined, np.nan, errors).tolist(), strict=True)),
        statistic=statistic,
        degrees_of_freedom=freedom,
        p_value=float(chdtrc(freedom, statistic)),
        n0=getattr(fits[0].model, "n0", None),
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

"""The fits that users call, on a file, a table or a Sample."""

from collections.abc import Sequence
from typing import Any

from copulf.copulas.families import family_named
from copulf.errors import InputError, some_of
from copulf.fitting.estimate import Estimate
from copulf.fitting.estimation import fit_family
from copulf.fitting.families import Ranking, rank_families
from copulf.fitting.likelihood import PairLikelihood
from copulf.fitting.result import Fit
from copulf.fitting.starting_values import set_up_marginals
from copulf.marginals.literature import MarginalsSetting
from copulf.samples.sample import Sample


def as_sample(source: Any) -> Sample:
    if not isinstance(source, Sample):
        from copulf.samples.standard import read_sample  # Deferred: it brings in pandas and astropy.

        return read_sample(source)
    if not (passes := source.passes_cuts).all():
        raise InputError(f"{source.name}: {some_of(source.id[~passes])} could not have passed their cuts.")
    return source


def as_fitted_sample(source: Any, fit: Estimate) -> Sample:
    sample, bands = as_sample(source), list(fit.free.marginals)
    if (len(sample), list(sample.bands)) != (fit.n_galaxies, bands):
        raise InputError(
            f"{sample.name} has {len(sample)} galaxies in {', '.join(sample.bands)}, but the fit was made to "
            f"{fit.n_galaxies} in {', '.join(bands)}. Give the fit's own sample, with its bands in that order."
        )
    return sample


def fit_blf(
    sample: Any,
    marginals: MarginalsSetting,
    family: str = "gaussian",
    n0: float = 0.1,
    joint: bool = False,
    *,
    rotation: int = 0,
    **options: Any,
) -> Fit:
    """Fit a copula to two bands, with upper limits, selection, weights and measurement errors.

    `joint` frees the marginals too. The `options` are `hold`, `priors`, `evolve` and `anchor`.
    """
    kind = family_named(family, rotation)
    likelihood = PairLikelihood(as_sample(sample))
    free = set_up_marginals(likelihood.sample, marginals, n0, joint, **options)
    return fit_family(likelihood, kind, rotation, free)


def compare_families(
    sample: Any,
    marginals: MarginalsSetting,
    families: Sequence[str] | None = None,
    n0: float = 0.1,
    joint: bool = False,
    **options: Any,
) -> Ranking:
    """Fit each family and rotation as `fit_blf` would, and rank them by AIC."""
    likelihood = PairLikelihood(as_sample(sample))
    return rank_families(
        likelihood, set_up_marginals(likelihood.sample, marginals, n0, joint, **options), families
    )

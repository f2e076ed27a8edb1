"""From fits of single mixtures to the smooth fit: giving them one density, and averaging them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.fitting.counts import ExpectedCounts, normalised
from copulf.fitting.likelihood import Likelihood, Nodes, chance_of_selection
from copulf.fitting.result import Fit
from copulf.models.smooth.frame import likeliest_scale
from copulf.models.smooth.mixture import Mixture
from copulf.models.smooth.model import SmoothModel
from copulf.samples.pooling import pooled
from copulf.samples.sample import Sample
from copulf.samples.selection import Cuts
from copulf.samples.survey import Shells, shells_of

SmoothFit = Fit[SmoothModel]

# A mixture's share falls by e for each so much in AIC, and so much more for each galaxy.
_TEMPER = 4.0, 0.005


def given_band_alone(sample: Sample) -> Sample:
    """Return the band that a sample is conditioned on, as if the sample were its whole population."""
    assert sample.given
    band = replace(sample.bands[sample.given], cut=np.full(len(sample), np.nan))
    return replace(sample, bands={sample.given: band}, selection=Cuts.EITHER).without_rivals()


def _with_densities(fits: list[SmoothFit], sample: Sample, priors: Floats) -> list[SmoothFit]:
    """Scale every mixture to the same counts, with terms of about these sizes.

    The density follows the counts against redshift as closely as they demand. So in a narrow field it shows the walls
    and voids along the line of sight, and in an even sample it is a power of 1 + z.
    """
    shells, is_absolute = _shells(sample, fits[0].model)

    def scaled(fits: list[SmoothFit], priors: Floats) -> list[SmoothFit]:
        frame, added = replace(fits[0].model.frame, density_priors=priors), (0, len(priors))
        found = []
        for fit in fits:
            mixture = Mixture(frame, fit.model.mixtures[0].size, np.pad(fit.model.values, added))
            model = replace(fit.model, mixtures=(mixture,), is_absolute=is_absolute)
            fit = replace(fit, model=model, search_covariance=np.pad(fit.search_covariance, added))
            found.append(normalised(fit, sample, shells, is_absolute))
        return found

    if len(priors) > 1:
        trial = scaled(fits[:1], priors)[0].model
        (terms, prior), values = trial.density_terms(shells.template.z), trial.mixtures[0].arrays["density"]
        posterior = terms * ExpectedCounts(shells, trial)(trial) @ terms.T + prior
        scale = likeliest_scale([(values, posterior, prior, np.arange(2, len(values)))])
        priors = np.append(priors[0], priors[1:] * scale)
    return scaled(fits, priors)


def _shells(sample: Sample, model: SmoothModel) -> tuple[Shells, bool]:
    """Return the sample's volumes, and whether they are known.

    If they are not, volumes are imagined in which the model gives the counts, so that all the mixtures evolve as it
    does. The unit is then the number of galaxies that pass the sample's typical cut.
    """
    if not sample.given:
        with suppress(MissingInput):
            return shells_of(sample), True
    pools, rows = pooled((given_band_alone(sample) if sample.given else sample).without_errors())
    counts, ln_density = np.bincount(rows, sample.weight), chance_of_selection(pools, model).value(model)
    volume = np.exp(np.average(ln_density, weights=counts) - ln_density) * counts.astype(float)
    return Shells.of_one_depth(pools, volume), False


def averaged(fits: list[SmoothFit], sample: Sample, density_priors: Floats) -> SmoothFit:
    """Average fits of single mixtures. The variance of a result is the mean of their own, plus that between them.

    A mixture has the share w of the average, so its covariance over w gives the first part. Letting ln w vary with
    the variance 1/w gives the second.
    """
    from scipy.linalg import block_diag  # Deferred: it is slow to import.

    fits = _with_densities(fits, sample, density_priors)
    # Akaike's own weights would go to one mixture alone, so they are tempered, the more so as the sample grows.
    aics = np.array([fit.aic for fit in fits])
    shares = np.exp(np.maximum((aics.min() - aics) / (_TEMPER[0] + _TEMPER[1] * len(sample)), -5))
    shares /= shares.sum()
    model = replace(fits[0].model, mixtures=tuple(fit.model.mixtures[0] for fit in fits))
    covariance = block_diag(*(fit.search_covariance / share for fit, share in zip(fits, shares, strict=True)))
    values = model.values.copy()
    by_mixture = zip(model.mixtures, model.by_mixture(np.arange(len(values))), strict=True)
    levels = [mixture.split(rows)["density"][0] for mixture, rows in by_mixture]
    values[levels] += np.log(len(fits) * shares)
    covariance[np.ix_(levels, levels)] += np.diag(1 / shares) - 1
    model = model.with_values(values)
    if not np.isfinite((ln_likelihood := Likelihood(sample, model).total(model)) + covariance.sum()):
        raise ConvergenceError(f"{sample.name}, smooth model: the maximum has no finite errors.")
    return replace(
        fits[0],
        model=model,
        search_covariance=covariance,
        log_likelihood=ln_likelihood,
        given=sample.given,
        error_nodes=Nodes().errors if sample.has_errors else 1,
        effective_parameters=float(shares @ [fit.effective_parameters or 0 for fit in fits]),
    )

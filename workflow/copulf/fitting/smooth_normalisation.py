"""Scaling the smooth model so that, through the sample's selection, it gives the sample's number of galaxies."""

import numpy as np

from copulf.arrays import Floats
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.smooth_objective import SmoothObjective, counted
from copulf.marginals.volumes import poisson_fraction
from copulf.models.smooth_model import Normalisation, SmoothModel
from copulf.samples.sample import Sample

_SHELL_GALAXIES = 10


def normalisation(likelihood: Likelihood, model: SmoothModel) -> Normalisation:
    sample = likelihood.sample
    weights = np.ones(len(sample)) if sample.weight is None else sample.weight
    # A sample that is conditioned on a band is described as it stands.
    events = [] if sample.given else likelihood.selected.events
    ln_selected = np.log(model.mass) + (likelihood.selected.value(model) if events else np.zeros(len(sample)))
    in_volume = None if sample.given else _per_volume(sample, weights, np.exp(ln_selected))
    ln_scale, influence = in_volume or (-np.average(ln_selected, weights=weights), weights / weights.sum())
    gradient = -SmoothObjective(counted(events, influence), model).derivatives(model)[1]
    intercept = float(ln_scale - gradient @ model.values)
    return Normalisation(intercept, gradient, poisson_fraction(weights), in_volume is not None)


def _per_volume(sample: Sample, weights: Floats, selected: Floats) -> tuple[float, Floats] | None:
    """ln(galaxies / ∫ selected mass dV), and each galaxy's part in that integral. None with no volume.

    The selection is known only where there are galaxies, so the integral runs over thin shells of them. They crowd
    where it is generous, which makes a shell's harmonic mean its mean over the volume.
    """
    if sample.area_deg2 is None:
        return None
    cosmology, size = sample.cosmology, len(sample)
    own = cosmology.volume(
        cosmology.redshift_at_luminosity_distance(sample.luminosity_distance), sample.area_deg2
    )
    order, count = np.argsort(own), max(size // max(_SHELL_GALAXIES, int(size**0.5 / 2)), 1)
    shell = np.empty(size, np.intp)
    shell[order] = np.arange(size) * count // size
    edges = np.quantile(own, np.linspace(0, 1, count + 1))
    if sample.z_range:
        near, far = cosmology.volume(sample.z_range, sample.area_deg2)
        # Far past the last galaxy, nothing could have been selected. Galaxies at one redshift fill the whole range.
        reach = max(edges[-1] - edges[-2], 0.2 * edges[-1]) if np.ptp(own) else np.inf
        edges[[0, -1]] = near, min(far, edges[-1] + reach)
        edges = np.clip(edges, edges[0], edges[-1])
    inverse = np.bincount(shell, weights / selected)
    in_shells = np.diff(edges) * np.bincount(shell, weights) / inverse
    if not (total := in_shells.sum()) > 0:
        return None
    return float(np.log(weights.sum() / total)), (in_shells / total / inverse)[shell] * weights / selected

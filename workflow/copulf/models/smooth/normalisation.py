"""Scaling the smooth model so that, through the sample's selection, it gives the sample's number of galaxies."""

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.regions import with_the_rest
from copulf.core.uncertainty import poisson_fraction
from copulf.fitting.likelihood import Likelihood, Probability
from copulf.models.smooth.model import Normalisation, SmoothModel
from copulf.models.smooth.objective import SmoothObjective, counted
from copulf.samples.sample import Sample

_SHELL_GALAXIES = 10
# How far the last shell may run on, in units of the volume out to the last galaxy.
_REACH = 1.5


def normalisation(likelihood: Likelihood, model: SmoothModel) -> Normalisation:
    sample, selected = likelihood.sample, likelihood.selected
    weights = np.ones(len(sample)) if sample.weight is None else sample.weight
    if sample.given:
        # Such a sample is described as it stands.
        selected = Probability(with_the_rest([], sample.z), [], model, likelihood.nodes, len(sample))
    masses = np.exp(selected.value(model)) / model.scale
    parts = np.zeros(len(sample))
    fields = sample.by_field()
    if not sample.given and all(field.area_deg2 for field in fields):
        for index, field in enumerate(fields):
            rows = np.flatnonzero(sample.field_index == index) if sample.fields else slice(None)
            parts[rows] = _parts_of_integral(field, weights[rows], masses[rows]) if len(field) else 0
    if is_absolute := bool(parts.sum() > 0):
        ln_scale, influence = np.log(weights.sum() / parts.sum()), parts / parts.sum()
    else:
        ln_scale, influence = -np.average(np.log(masses), weights=weights), weights / weights.sum()
    objective = SmoothObjective(counted(selected.events, selected.by_event_row(influence)), model)
    gradient = -objective.value_and_gradient(model)[1]
    return Normalisation(
        float(ln_scale - gradient @ model.values), gradient, poisson_fraction(weights), is_absolute
    )


def _parts_of_integral(field: Sample, weights: Floats, masses: Floats) -> Floats:
    """∫ (the mass that would be selected) dV over one field, shared among its galaxies by their say in it.

    The selection is known only where there are galaxies, so the integral runs over thin shells of them. They crowd
    where it is generous, which makes a shell's harmonic mean its mean over the volume.
    """
    assert field.area_deg2
    cosmology, size = field.cosmology, len(field)
    own = cosmology.volume(
        cosmology.redshift_at_luminosity_distance(field.luminosity_distance), field.area_deg2
    )
    order, count = np.argsort(own), max(size // max(_SHELL_GALAXIES, int(size**0.5 / 2)), 1)
    shell = np.empty(size, np.intp)
    shell[order] = np.arange(size) * count // size
    edges = np.quantile(own, np.linspace(0, 1, count + 1))
    if field.z_range:
        near, far = cosmology.volume(field.z_range, field.area_deg2)
        # Far past the last galaxy, nothing could have been selected. Galaxies at one redshift fill the whole range.
        edges[[0, -1]] = near, min(far, _REACH * edges[-1]) if np.ptp(own) else far
        edges = np.clip(edges, edges[0], edges[-1])
    inverse = np.bincount(shell, weights / masses)
    return (np.diff(edges) * np.bincount(shell, weights) / inverse**2)[shell] * weights / masses

"""Laying the smooth model's grid over a sample: evenly for a pilot fit, then in that fit's normal scores."""

from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats
from copulf.models.smooth.grid import INNER, SmoothGrid
from copulf.models.smooth.model import Smoothing, SmoothModel
from copulf.samples.sample import Sample

_NODES = 64
# The `sharpness` from which they are doubled.
_SHARP = 0.6
_PILOT_SPLINES = 8
_PROBES = 200
_FIRST_SMOOTHING = Smoothing(-3.0)
# How many times closer the nodes may lie at the bright end than at the faint.
_MOST_STRETCH = 4.0
# Along each band. The finer serve a large sample, or one that has spent so many effective parameters.
_SPLINES, _FINER_SPLINES = 12, 16
_LARGE, _INTRICATE = 20_000, 32


def _extent(sample: Sample, name: str, shift: Floats | float) -> tuple[float, float]:
    """Past the galaxies by as far as their tails promise, but not out to a few that lie apart."""
    band = sample.bands[name]
    values = np.sort((band.log_l - shift)[~np.isnan(band.log_l)])
    bright = np.sort((band.log_l - shift)[band.detected])
    few = int(np.clip(len(bright) // 50, 2, 8))
    inward = min(5 * few, len(bright) // 2)
    low = values[few] - 2.5 * (values[inward] - values[few])
    high = bright[-1 - few] + 2.5 * (bright[-1 - few] - bright[-1 - inward])
    high = max(high, values[-1 - few])
    span = high - low
    blur = 3 * float(np.nanmedian(band.err)) if band.err is not None and band.has_errors else 0
    # What lies below the limits and the cuts needs room, though little is known of it.
    is_whole = band.detected.all() and not band.selects.any()
    low, high = low - blur - span * (0.05 if is_whole else 0.25), high + 0.05 * span
    # Above what could be selected, nothing would keep the surface from rising again.
    probes = sample.thinned(_PROBES)
    brighter = {other: np.full(len(probes), each.detected_range[1]) for other, each in sample.bands.items()}
    is_open = probes.selection.probability(probes, brighter | {name: np.full(len(probes), high)}).any()
    return low, high if is_open else min(high, bright[-1])


def pilot_start(sample: Sample) -> SmoothModel:
    """Two independent normal distributions, somewhat wider than the sample's."""
    nodes = {name: np.linspace(*_extent(sample, name, 0), _NODES) for name in sample.bands}
    grid = SmoothGrid(nodes, _PILOT_SPLINES, float(np.median(sample.z)))
    first, second = (
        -(((x - np.nanmedian(sample.bands[name].log_l)) / (np.ptp(x) / 5)) ** 2) / 2
        for name, x in nodes.items()
    )
    return _through(grid, np.log(10 * len(sample)) + first[:, None] + second, np.zeros(2))


def start_from(pilot: SmoothModel, sample: Sample) -> SmoothModel:
    """The pilot's surface, on a grid that is even in its normal scores."""
    epoch, nodes = pilot.grid.epoch(sample.z), {}
    for index, (name, band) in enumerate(sample.bands.items()):
        shift = pilot.evolution[index] * epoch
        x = np.linspace(*_extent(sample, name, shift), 200)
        slope = _score_slope(pilot, index, x, (band.log_l - shift)[band.detected])
        score = np.concatenate([[0], np.cumsum(slope[1:] + slope[:-1])])
        nodes[name] = np.interp(np.linspace(0, score[-1], _NODES), score, x)
    grid = SmoothGrid(nodes, _FINER_SPLINES if len(sample) >= _LARGE else _SPLINES, pilot.z_ref)
    first, second = (
        np.array([np.interp(new, old, column) for column in np.eye(_NODES)]).T
        for new, old in zip(nodes.values(), pilot.grid.inner.values(), strict=True)
    )
    ln_surface = first @ (pilot.spline[INNER, INNER] + np.log(pilot.grid.flat[INNER, INNER])) @ second.T
    return _through(grid, ln_surface - np.log(grid.flat[INNER, INNER]), pilot.evolution)


def refined(model: SmoothModel, effective_parameters: float, sample: Sample) -> SmoothModel:
    """The same surface on more nodes or splines, if the data show more than these can hold. Otherwise the model."""
    grid, (first, second) = model.grid, model.bands
    typical = np.quantile(sample.bands[first].log_l[sample.bands[first].detected], [0.2, 0.5, 0.8])
    if len(grid.inner[first]) == _NODES and (model.sharpness(second, typical) > _SHARP).any():
        places = np.linspace(0, _NODES - 1, 2 * _NODES - 1)
        nodes = {band: np.interp(places, np.arange(_NODES), x) for band, x in grid.inner.items()}
        return replace(model, grid=replace(grid, inner=nodes))
    if grid.splines == _FINER_SPLINES or effective_parameters < _INTRICATE:
        return model
    finer = _through(replace(grid, splines=_FINER_SPLINES), model.spline[INNER, INNER], model.evolution)
    return replace(finer, smoothing=model.smoothing)


def _score_slope(pilot: SmoothModel, index: int, x: Floats, detections: Floats) -> Floats:
    """The derivative of a band's normal score, held where the pilot knows little and made to rise smoothly."""
    from scipy.special import ndtri

    axis, other = pilot.grid.axes[index], pilot.grid.axes[1 - index]
    density = (pilot.surface.T if index else pilot.surface) @ other.quadrature
    above = axis.operator[2 * len(axis) : 3 * len(axis)] @ density
    low, high = np.quantile(detections, [0.02, 1 - max(5 / len(detections), 1e-3)])
    held = np.clip(x, low, max(high, low))
    # A faint end that still rises may hold any number. Then the faintest galaxies' score is kept near zero.
    total = min(2 * np.interp(low, axis.nodes, above), 1.001 * above[0])
    ln_density, ln_above = (np.interp(held, axis.nodes, np.log(each + 1e-300)) for each in (density, above))
    ln_slope = ln_density + ndtri(np.exp(ln_above) / total) ** 2 / 2
    ln_slope = np.minimum.accumulate(ln_slope[::-1])[::-1]
    ln_slope = np.maximum(ln_slope - ln_slope[-1], -np.log(_MOST_STRETCH))
    kernel = np.exp(-(np.linspace(-3, 3, 91) ** 2) / 2)
    return np.exp(np.convolve(np.pad(ln_slope, 45, "edge"), kernel / kernel.sum(), "valid"))


def _through(grid: SmoothGrid, spline: Floats, evolution: Floats) -> SmoothModel:
    inverse = np.linalg.pinv(grid.basis[INNER])
    return SmoothModel(
        grid, np.concatenate([(inverse @ spline @ inverse.T).ravel(), evolution]), _FIRST_SMOOTHING
    )

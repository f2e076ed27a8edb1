"""Sky noise: an event about measured fluxes becomes a weighted set of regions of true ones.

A measured score ρ is the true score y plus a standard normal deviate (`samples.noise`). Well above the sky, that is
a normal error in log L, with a shifted centre. Nearer to it, a few nodes in y stand for the error. They are the same
for every model, and are Gauss's for the weight L(y) = exp(−(y − ρ)²/2), over true values or true bounds.

L stays flat as y → 0, so a function that rises without end towards faint fluxes would give infinitely many detections
(Hogg & Turner 1998). Galaxies under a tenth of the noise are therefore taken never to be detected. Forced photometry
needs them all. There L is split into a peak, L(y) − L(0) exp(−y²/2) if ρ > 0, and the rest, which only falls and so is
a sum of upper limits.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
from scipy.special import exprel, ndtr

from copulf.core.arrays import LN10, LN_2PI, Floats
from copulf.core.regions import Observation, groups
from copulf.samples.noise import Noise
from copulf.samples.sample import Band, Sample
from copulf.samples.soft_limits import gauss_rule

Kind = Literal["bound", "detection", "peak", "rest"]

# From this score up, an error is taken as normal in the logarithm.
_NEARLY_NORMAL = 4.5
_NODES: dict[Kind, int] = {"bound": 6, "detection": 6, "peak": 6, "rest": 4}
_FAINTEST_DETECTED = 0.1
# The rules are tabulated at these scores. Above the last they keep their shape.
_SCORES = np.arange(-6, 12.1, 0.25)
_DEVIATES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(3)


def with_band_errors(event: Observation, sample: Sample) -> list[Observation]:
    """Place the sky's noise, and leave what is normal in the logarithm in each region's `blur`.

    A galaxy's forced photometry is the sum of two of these observations.
    """
    noisy = {name: band for name in event.region.edges if (band := sample.bands[name]).has_errors}
    blur = {name: event.at_points(band.sigma) for name, band in noisy.items()}
    parts = [replace(event, region=replace(event.region, blur=blur))]
    for name, band in noisy.items():
        if band.sky_share is not None:
            parts = [placed for part in parts for placed in _placed(part, name, band)]
    return parts


def noise_at(event: Observation, name: str, band: Band) -> Noise:
    """Return the noise at each point. Where a cut follows another band, such as a line's width, the sky follows it."""
    noise = Noise.of(band, np.tile(event.rows, event.nodes))
    if band.pivot is None or name not in event.region.above:
        return noise
    factor = 10 ** (event.region.above[name] - event.at_points(band.cut))
    return Noise(noise.sky * factor, noise.photon * factor, noise.fraction)


def _placed(event: Observation, name: str, band: Band) -> Iterator[Observation]:
    scores = noise_at(event, name, band).score(10 ** event.region.edges[name])
    is_faint = scores.reshape(event.nodes, -1).min(axis=0) < _NEARLY_NORMAL
    is_forced = band.is_forced[event.rows] & (name in event.region.below)
    for rows in groups([is_faint, is_forced]):
        part = event if len(rows) == len(event.rows) else event.part(rows)
        if is_forced[rows[0]]:
            yield from _forced(part, name, band)
        else:
            yield (on_nodes if is_faint[rows[0]] else _as_normal)(part, name, noise_at(part, name, band))


def _as_normal(event: Observation, name: str, noise: Noise) -> Observation:
    """Give the error in log L the mean and variance that the true value, or the true bound, has about the edge."""
    region = event.region
    edge = 10 ** region.edges[name]
    flux = noise.flux(noise.score(edge) + noise.lag(edge) + _DEVIATES[:, None])
    weights = _WEIGHTS[:, None] * (noise.sigma(flux) / flux if name in region.at else np.ones_like(flux))
    mean = np.average(log_l := np.log10(flux), axis=0, weights=weights)
    sigma = np.sqrt(np.average((log_l - mean) ** 2, axis=0, weights=weights))
    region = region.moved(lambda band, own: mean if band == name else own)
    return replace(event, region=replace(region, blur={**region.blur, name: sigma}))


def on_nodes(event: Observation, name: str, noise: Noise) -> Observation:
    """Put one band's edge at each of the true fluxes that stand for its error."""
    score = noise.score(flux := 10 ** event.region.edges[name]) + noise.lag(flux)
    if name in event.region.at:
        log_l, ln_weights = _values("detection", score, noise)
        return _spread(event, name, log_l, ln_weights + np.log(LN10 * flux / noise.sigma(flux)) - LN_2PI / 2)
    nodes, ln_weights = _rule("bound", score)
    return _spread(event, name, np.log10(noise.flux(nodes)), ln_weights)


def _forced(event: Observation, name: str, band: Band) -> Iterator[Observation]:
    """Put each flux in the place of its limit. Like a limit's, its likelihood is scaled to be 1 at its highest."""
    assert band.forced is not None
    noise = noise_at(event, name, band)
    score = noise.score(event.at_points(band.forced) * 10 ** event.region.below[name])
    nodes, ln_weights = _rule("rest", np.minimum(score, 0))
    yield _spread(event, name, np.log10(noise.flux(nodes)), ln_weights - np.maximum(score, 0) ** 2 / 2)
    if (is_positive := band.forced[event.rows] > 0).any():
        points, event = np.tile(is_positive, event.nodes), event.part(is_positive)
        below = dict(event.region.below)
        region = replace(event.region, at={**event.region.at, name: below.pop(name)}, below=below)
        yield _spread(
            replace(event, region=region), name, *_values("peak", score[points], noise_at(event, name, band))
        )


def _values(kind: Kind, score: Floats, noise: Noise) -> tuple[Floats, Floats]:
    """Return true values of log L, and the logarithms of their weights in an integral over log L."""
    nodes, ln_weights = _rule(kind, score)
    flux = noise.flux(nodes)
    scale = np.minimum(score, 1) if kind == "peak" else 1
    return np.log10(flux), ln_weights + np.log(scale * noise.sigma(flux) / (LN10 * flux))


def _spread(event: Observation, name: str, log_l: Floats, ln_weights: Floats) -> Observation:
    """Repeat the event with one band's edge at each of these values, which run as (nodes, points)."""
    blur = {band: sigma for band, sigma in event.region.blur.items() if band != name}
    region = replace(event.region, blur=blur).mapped(lambda array: np.tile(array, len(log_l)))
    region = region.moved(lambda band, edge: log_l.ravel() if band == name else edge)
    if event.ln_weights is not None:
        ln_weights = ln_weights + event.ln_weights.ravel()
    return Observation(event.rows, region, ln_weights.reshape(-1, len(event.rows)))


def _rule(kind: Kind, score: Floats) -> tuple[Floats, Floats]:
    """Return the true scores and the logarithms of their weights, as (nodes, points)."""
    offsets, ln_weights = np.array(
        [[np.interp(score, _SCORES, row) for row in rows] for rows in _table(kind)]
    )
    return offsets + np.maximum(score, 0), ln_weights


@cache
def _table(kind: Kind) -> Floats:
    """Return the nodes less any positive ρ, and ln of their weights, as (2, nodes, scores).

    The rules are Gauss's in √y. Those for values have the weight over y, since a population is counted per dex. A peak
    vanishes with ρ, so under ρ = 1 it is tabulated without that factor.
    """
    lowest = _FAINTEST_DETECTED if kind in ("bound", "detection") else 0
    edges, rules = np.linspace(np.sqrt(lowest), np.sqrt(_SCORES[-1] + 7), 221), []
    y = (root := (edges[1:] + edges[:-1]) / 2) ** 2
    for score in _SCORES:
        weights = np.exp(-((y - score) ** 2) / 2) * np.diff(edges**2)
        if kind == "bound":
            weights[0] += np.sqrt(2 * np.pi) * ndtr(lowest - score)
        else:
            peak = exprel(-score * y) * max(score, 1)
            weights *= {"detection": 1 / y, "peak": peak, "rest": y - min(score, 0)}[kind]
        nodes, shares = gauss_rule(root, weights / weights.sum(), _NODES[kind])
        shares *= weights.sum() * nodes**2 if kind in ("detection", "peak") else 1
        rules.append([nodes**2 - max(score, 0), np.log(shares)])
    return np.transpose(rules, (1, 2, 0))

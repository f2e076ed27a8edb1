"""The volume in which each galaxy could have been selected, over all fields, and the tests that rest on it."""

from dataclasses import dataclass

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.cosmology import WHOLE_SKY_DEG2
from copulf.core.uncertainty import poisson_fraction
from copulf.marginals.chances import chance, deciding_bands, members
from copulf.marginals.reach import reach_in_field
from copulf.samples.sample import Sample
from copulf.samples.survey import Shells, shells_of

# The grid on which fields' volumes are compared: its points in all, and along one band.
_GRID_POINTS, _MOST_ALONG_A_BAND = 10_000, 400


@dataclass(frozen=True, eq=False)
class Volumes:
    """Comoving, in Mpc³ for each deg² of sky. NaN for a galaxy that a band's estimates do not use."""

    accessible: dict[str, Floats]
    """Vmax for each band, summed over the fields and divided by the whole area."""
    own: dict[str, Floats]
    """Vmax in the galaxy's own field."""
    nearer: dict[str, Floats]
    """The part of that which lies in front of the galaxy."""
    any_cut: Floats
    """Vmax in its own field under the whole selection; NaN for a galaxy with no cut."""
    any_nearer: Floats
    near_edges: list[float]
    """The volume in front of each field."""


def volumes(sample: Sample) -> Volumes | None:
    """None if a field has every galaxy at one distance, and no redshift range."""
    parts, coupled = sample.by_field(), sample.selection.couples_bands(sample)
    whole = np.full((2, len(sample)), np.nan)
    by_band = {name: whole.copy() for name in sample.bands}
    near_edges = [0.0] * len(parts)
    for index, part in enumerate(parts):
        if not len(part):
            continue
        found = reach_in_field(part, coupled)
        if found is None:
            return None
        rows = np.flatnonzero(sample.field_index == index) if sample.fields else slice(None)
        whole[:, rows], near_edges[index] = found.whole, found.near_edge
        for name, pair in found.by_band.items():
            by_band[name][:, rows] = pair
    if coupled:
        by_band |= {name: np.where(members(sample, name), whole, np.nan) for name in sample.selecting_bands}
    own = {name: pair[1] for name, pair in by_band.items()}
    accessible = dict(own)
    if len(parts) > 1 and sample.area_deg2 and all(part.area_deg2 for part in parts):
        shells = shells_of(sample)
        areas = np.array([part.area_deg2 for part in parts])[sample.field_index]
        for name, volume in own.items():
            if (volume > 0).any():
                accessible[name] = _over_fields(sample, name, volume * areas, shells) / sample.area_deg2
    nearer = {name: pair[0] for name, pair in by_band.items()}
    return Volumes(accessible, own, nearer, whole[1], whole[0], near_edges)


def _over_fields(sample: Sample, name: str, own: Floats, shells: Shells) -> Floats:
    """The sum over fields of Avni & Bahcall 1980, as a galaxy's own volume over its field's share of the sum.

    Shares add up to one, so the densities are unbiased even where a field's depths are only roughly known.
    """
    from scipy.ndimage import map_coordinates

    names = deciding_bands(sample, name)
    values = np.array([sample.bands[each].log_l for each in names])
    low, high = np.nanmin(values[:, own > 0], axis=1), np.nanmax(values[:, own > 0], axis=1) + 1e-12
    size = min(_MOST_ALONG_A_BAND, round(_GRID_POINTS ** (1 / len(names))))
    axes = np.meshgrid(*np.linspace(low, high, size).T, indexing="ij")
    grid = {each: axis[..., None] for each, axis in zip(names, axes, strict=True)}
    tables = np.zeros((len(sample.fields), *axes[0].shape))
    shares = shells.counts / np.bincount(shells.zone, shells.counts)[shells.zone]
    coupled = sample.selection.couples_bands(sample)
    for depth, share in enumerate(shares):
        run = shells.depth == depth
        template = shells.template.take(run)
        field = np.asarray(template.field_index)[0]
        tables[field] += share * chance(template, None if coupled else name, grid) @ shells.volume[run]

    places = np.nan_to_num((values.T - low) / (high - low) * (size - 1)).T
    total, found = tables.sum(axis=0), own.copy()
    for index, table in enumerate(tables):
        rows = np.flatnonzero((sample.field_index == index) & (own > 0))
        here, everywhere = (
            map_coordinates(each, places[:, rows], order=1, mode="nearest") for each in (table, total)
        )
        found[rows] += (everywhere - here) * np.divide(own[rows], here, np.ones(len(rows)), where=here > 0)
    return found


def mean_v_over_vmax(nearer: Floats, accessible: Floats, weight: Floats | None) -> dict[str, float] | None:
    """A complete, uniform sample has 0.5; the error is the scatter that such a sample would show."""
    rows = accessible > 0
    if not rows.any():
        return None
    weight = np.ones(rows.sum()) if weight is None else weight[rows]
    mean = np.average(nearer[rows] / accessible[rows], weights=weight)
    return {"mean": float(mean), "err": poisson_fraction(weight) / 12**0.5}


def cosmic_variance(area_deg2: float, near_edge: float, volume: float, h0: float) -> float:
    """The fractional scatter in density between square fields, by the fit of Driver & Robotham 2010.

    The volumes are for one deg². The fit is for H0 = 70, and is held at its minimum for larger volumes.
    """
    near, far = np.array([near_edge, near_edge + volume]) * (h0 / 70) ** 3
    depth = np.cbrt(3 * WHOLE_SKY_DEG2 / (4 * np.pi)) * (np.cbrt(far) - np.cbrt(near))
    face = area_deg2 * (far - near) / depth
    x = min(np.log10(291 * face), 52.4 / (2 * 3.21))
    return float((219.7 - 52.4 * x + 3.21 * x**2) / np.sqrt(depth / 291) / 100)

"""Samples that could be real, but are far likelier to be misread. Each doubt stops a run until it is confirmed."""

from collections.abc import Collection, Iterator

import numpy as np

from copulf.catalogs.crossmatch import cross_match
from copulf.core.arrays import Floats, Ints
from copulf.core.errors import some_of
from copulf.core.plausible import PLAUSIBLE
from copulf.samples.sample import Sample
from copulf.samples.soft_limits import Completeness

_SAME_ARCSEC, _SAME_Z, _SAME_DEX = 1.0, 0.003, 0.2
_FEWEST_REPEATS, _LEAST_REPEATED = 4, 0.005

_SLICE, _MOST_GALAXIES = 40, 20_000
# A dependence stops the run if it is this significant, and shifts the limits by this much.
_SIGMAS, _LEAST_DEX = 5, 0.01


def doubts(sample: Sample, confirmed: Collection[str]) -> list[str]:
    """Return what is hard to believe of a sample that is otherwise sound."""
    found = list(repeated_galaxies(sample, confirmed))
    for part in filter(len, sample.by_field()):
        if "values" not in confirmed:
            found += _implausible_values(part)
        if "independent_cuts" not in confirmed:
            found += _dependent_limits(part.thinned(_MOST_GALAXIES))
    return list(dict.fromkeys(found))


def _quantities(sample: Sample) -> Iterator[tuple[str, str, Floats | None]]:
    """Yield each quantity of `PLAUSIBLE`, the band that it belongs to, and its values, which may be NaN."""
    yield "redshift", "", sample.z
    if len(distinct := np.unique(sample.z)) > 10 and distinct[-1] >= 5:
        yield "highest redshift over the next", "", distinct[-1:] / distinct[-2]
    yield "area in deg²", "", np.array([sample.area_deg2], float)
    yield "weight", "", sample.weight
    yield "distance in Mpc", "", sample.luminosity_distance
    if sample.distance_err is not None:
        yield "error of the distance over the distance", "", sample.distance_err / sample.luminosity_distance
    if sample.distance is not None:
        # Nearby, a redshift says little of the distance.
        expected = sample.cosmology.luminosity_distance(np.where(sample.z > 0.005, sample.z, np.nan))
        yield "distance over that of the redshift", "", sample.distance / expected
    for name, band in sample.bands.items():
        if quantity := {"mass": "log mass in M☉", "luminosity": "log luminosity in L☉"}.get(band.quantity):
            yield quantity, name, band.log_l
        if band.is_signed and str(band.unit).endswith("mag"):
            yield "magnitude or colour", name, band.log_l
        if band.err is not None and not band.is_signed:
            yield "error in dex", name, np.where(band.detected & (band.err > 0), band.err, np.nan)


def _implausible_values(sample: Sample) -> Iterator[str]:
    for quantity, band, values in _quantities(sample):
        if values is None or np.isnan(values).all():
            continue
        each, usual, cause = PLAUSIBLE[quantity]
        median, rows = np.nanmedian(values), np.flatnonzero((values < each[0]) | (values > each[1]))
        if not usual[0] <= median <= usual[1]:
            finding = f"has a median of {median:.3g}, outside {usual[0]:g} to {usual[1]:g}"
        elif len(rows):
            whose = f" for {some_of(sample.id[rows])}" * (len(values) == len(sample))
            finding = f"is outside {each[0]:g} to {each[1]:g}{whose}, as {values[rows[0]]:.3g} is"
        else:
            continue
        yield f"the {quantity}{band and f' of {band}'} {finding}; {cause}. If it is right, add `confirm: values`"


def repeated_galaxies(sample: Sample, confirmed: Collection[str]) -> Iterator[str]:
    """Find galaxies that are listed twice under different ids, as where tiles overlap."""
    if "duplicates" in confirmed or len(sample) < _FEWEST_REPEATS:
        return
    first, second, share_found = _likely_twins(sample)
    alike = np.abs(sample.z[first] - sample.z[second]) < _SAME_Z * (1 + sample.z[first])
    for band in sample.bands.values():
        both = band.detected[first] & band.detected[second]
        alike &= ~both | (np.abs(band.log_l[first] - band.log_l[second]) < _SAME_DEX)
    if (count := alike.sum() / share_found) >= max(_FEWEST_REPEATS, _LEAST_REPEATED * len(sample)):
        yield (
            f"about {count:,.0f} galaxies seem to be listed twice, as '{sample.id[first[alike][0]]}' and "
            f"'{sample.id[second[alike][0]]}' are; keep each once, as with a flag for primary objects in `where`. "
            "If they are different galaxies, add `confirm: duplicates`"
        )


def _likely_twins(sample: Sample) -> tuple[Ints, Ints, float]:
    """Return pairs of rows at one place, or else with the very same numbers, and the share of such pairs found."""
    if sample.ra is not None and sample.dec is not None:
        one, other = np.array_split(np.random.default_rng(0).permutation(len(sample)), 2)
        i, j, _ = cross_match(
            sample.ra[one], sample.dec[one], sample.ra[other], sample.dec[other], _SAME_ARCSEC
        )
        return one[i], other[j], 0.5
    numbers = np.array([*(np.nan_to_num(band.log_l) for band in sample.bands.values()), sample.z])
    order = np.lexsort(numbers)
    is_same = np.diff(numbers[:, order]) == 0
    is_twin = is_same.all(axis=0)
    # Rounding makes twins too, but it makes many more galaxies that share only their redshift.
    is_twin &= 4 * is_twin.sum() > is_same[-1].sum() and is_same[-1].mean() < 0.75
    return order[:-1][is_twin], order[1:][is_twin], 1


def _dependent_limits(sample: Sample) -> Iterator[str]:
    """Find limits that depend on the galaxies' values, which every estimator assumes that they do not."""
    curves = sample.selection.curves if isinstance(sample.selection, Completeness) else {}
    # Another band can be tried if its own limits have not shaped it.
    whole = [name for name, band in sample.bands.items() if band.detected.all() and not band.selects.any()]
    for name, band in sample.bands.items():
        if name in curves or (rows := band.selected).sum() < _SLICE:
            continue
        # A cut that is stated to follow another band is allowed for, by moving the value and the limit alike.
        value, limit = (band.log_l - band.cut + band.level)[rows], band.level[rows]
        distance = sample.luminosity_distance[rows]
        ordered = limit[np.argsort(distance)]
        if (np.maximum.accumulate(ordered) - ordered).max() < _LEAST_DEX:
            continue  # The distance alone sets the limit.
        others = {other: sample.bands[other].log_l[rows] for other in whole}
        tests = independence_tests(distance, value, limit, others)
        if found := {
            key: sigmas for key, (sigmas, dex) in tests.items() if sigmas > _SIGMAS and dex > _LEAST_DEX
        }:
            other = max(found, key=lambda key: (bool(key), found[key]))
            yield (
                f"at a fixed redshift the cut of {name} follows {other or 'its own value'} ({found[other]:.0f}σ), "
                "which would bias every result. Make what sets the cut a band, and write "
                f"`cut: {{follows: {other or 'BAND'}, points: ...}}`; or state one cut that all galaxies could pass. "
                "If a galaxy would have had the same cut whatever its values, add `confirm: independent_cuts`"
            )


def independence_tests(
    distance: Floats, value: Floats, limit: Floats, others: dict[str, Floats]
) -> dict[str, tuple[float, float]]:
    """Test whether limits depend on values in a truncated sample (Efron & Petrosian 1992, ApJ 399, 345).

    In a thin slice of distance, galaxy i is compared with the set of those j that are at least as bright, and could
    have been seen at its value: limit_j ≤ value_i ≤ value_j. If limits are independent, its own is a random draw from
    that set, with mean m_i and variance v_i. So Σ w_i (limit_i − m_i) / √(Σ w_i² v_i) is standard normal, for any
    weights w that depend only on values. We take w = 1, and each of the `others` in standard deviations of its slice.

    Return the significance and the mean shift in dex, under "" for the band's own value and under each other name.
    """
    order = np.argsort(distance, kind="stable")[: len(distance) // _SLICE * _SLICE].reshape(-1, _SLICE)
    own, limits = value[order][:, :, None], limit[order] - limit[order].mean(axis=1, keepdims=True)
    is_peer = (limit[order][:, None] <= own) & (own <= value[order][:, None]) | np.eye(_SLICE, dtype=bool)
    mean, mean_square = (np.einsum("sij,sj->si", is_peer, limits**n) / is_peer.sum(axis=2) for n in (1, 2))
    weights = {"": np.ones(order.shape)}
    for name, values in others.items():
        centred = values[order] - values[order].mean(axis=1, keepdims=True)
        weights[name] = centred / (centred.std() or 1)
    found = {}
    for name, weight in weights.items():
        shift, variance = abs(np.sum(weight * (limits - mean))), np.sum(weight**2 * (mean_square - mean**2))
        found[name] = float(shift / np.sqrt(max(variance, 1e-20))), float(shift / order.size)
    return found

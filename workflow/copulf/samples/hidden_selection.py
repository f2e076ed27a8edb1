"""Selection that a table's cuts betray, though nobody stated it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from copulf.core.arrays import Floats
from copulf.samples.sample import Band, Sample

INDEPENDENT_CUTS = "independent_cuts"

_MOST_GALAXIES, _FEWEST_GALAXIES = 20_000, 40
# A cut follows another band if that explains this share of what varies in it, and this many dex.
_SHARE, _SMALLEST_DEX = 0.3, 0.02
# Twice the gain in ln L, for 3 parameters: by chance once in a million.
_SIGNIFICANT = 31
# Half the least step between two tracks, in dex; it is too wide for rounding to 0.1.
_HALF_STEPS = np.geomspace(0.06, 1.5, 15)
_FEWEST_ON_A_TRACK = 5


def hidden_dependences(sample: Sample) -> list[str]:
    """Cuts that follow another band's values. A fit that took them for fixed would be far off."""
    if INDEPENDENT_CUTS in sample.provenance.get("confirmed", ()):
        return []
    found: dict[tuple[str, str], float] = {}
    for part in _parts(sample):
        for name, other in permutations(part.bands, 2):
            if other != sample.given and (share := _share_explained(part, name, other)) > _SHARE:
                found.setdefault((name, other), share)
    return [
        f"the cut of {name} follows {other}, which explains {share:.0%} of how it varies at a fixed redshift; "
        f"state that in the band, as `cut: {{follows: {other}, points: ...}}`. If a galaxy would have had the "
        f"same cut whatever its {other}, add `confirm: {INDEPENDENT_CUTS}` to the sample"
        for (name, other), share in found.items()
    ]


def with_confirmation(sample: Sample, confirm: Sequence[str]) -> Sample:
    """So that its exported table needs none."""
    if INDEPENDENT_CUTS not in confirm:
        return sample
    return replace(sample, provenance=sample.provenance | {"confirmed": [INDEPENDENT_CUTS]})


def _parts(sample: Sample) -> Iterator[Sample]:
    return (part.thinned(_MOST_GALAXIES) for part in sample.by_field())


def _share_explained(sample: Sample, name: str, other: str) -> float:
    """Of the cut's variance that distance, the band's own value and the other's limits leave.

    Where depth varies over the sky, shallow parts hold brighter galaxies. Allowing for their brightness undoes that.
    """
    rows = sample.bands[name].selected & sample.bands[other].detected
    if rows.sum() < _FEWEST_GALAXIES:
        return 0
    own, theirs = sample.bands[name].take(rows), sample.bands[other].take(rows)
    known = [np.ones(len(own.level)), *_hinges(np.log10(sample.luminosity_distance[rows]), 6)]
    known += [*_hinges(own.log_l, 4), *_limits(theirs)]
    before = _variance_left(own.level, known)
    after = _variance_left(own.level, [*known, *_hinges(theirs.log_l, 3)])
    is_real = before - after > _SMALLEST_DEX**2
    is_real &= after < before * np.exp(-_SIGNIFICANT / (len(own.level) - len(known) - 3))
    return 1 - after / before if is_real else 0


def _hinges(values: Floats, count: int) -> list[Floats]:
    """Their sums are the curves of `count` straight pieces."""
    return [np.maximum(values - knot, 0) for knot in np.quantile(values, np.arange(count) / count)]


def _limits(band: Band) -> Iterator[Floats]:
    # A depth that was estimated from the galaxy's own value would hide the band itself.
    is_own = band.depth is None or (band.depth == band.log_l).mean() > 0.05
    for limit in (band.level, None if is_own else band.depth):
        if limit is not None and not np.isnan(limit).all():
            yield from (np.nan_to_num(limit), np.isnan(limit).astype(float))


def _variance_left(values: Floats, columns: Sequence[Floats]) -> float:
    design = np.transpose(columns)
    return float(np.var(values - design @ np.linalg.lstsq(design, values)[0]))


def without_false_area(sample: Sample) -> Sample:
    """Fields of different depth under one area give wrong densities. With no area, nothing can give one."""
    if sample.area_deg2 is None:
        return sample
    provenance = dict(sample.provenance)
    earlier = provenance.pop("no_area", None)
    notes = tuple(note for note in sample.notes if note != earlier)
    for part in _parts(sample):
        for name, band in part.bands.items():
            if step := _step_between_tracks(part.luminosity_distance[band.selects], band.level[band.selects]):
                why = (
                    f"The area of {part.name} is not used, and so it has no densities: its {name} cuts lie on "
                    f"tracks {step:.1f} dex apart, as fields of different depth do. List them under `fields`, "
                    "each with its own area_deg2."
                )
                fields = tuple(replace(field, area_deg2=None) for field in sample.fields)
                provenance["no_area"] = why
                return replace(
                    sample, area_deg2=None, fields=fields, notes=(*notes, why), provenance=provenance
                )
    return replace(sample, notes=notes, provenance=provenance) if earlier else sample


def _step_between_tracks(distance: Floats, level: Floats) -> float:
    """0 if there is one track, however wide. On several, neighbours in distance differ by a step or not at all."""
    if len(level) < 2 * _FEWEST_ON_A_TRACK:
        return 0
    # Ties in distance come in no order of field.
    order = np.lexsort((np.random.default_rng(0).random(len(level)), distance))
    rises, runs = np.diff(level[order]), np.diff(np.log10(distance[order]))
    # A limit in flux, or one in luminosity.
    steps = min((rises - 2 * runs, rises), key=lambda each: np.count_nonzero(np.abs(each) > np.abs(runs)))
    sizes = np.abs(steps)
    for half in _HALF_STEPS:
        is_jump, n_level = sizes > 2 * half, np.count_nonzero(sizes <= half)
        n_jumps = np.count_nonzero(is_jump)
        is_clear = len(steps) - n_level - n_jumps <= 0.05 * min(n_jumps, n_level)
        # A limit never falls with distance within one field, though it may rise in steps.
        if is_clear and n_level >= max(0.1 * len(steps), 8) and (rises[is_jump] < -half).any():
            track = np.cumsum(steps * is_jump)
            n_apart = np.count_nonzero(np.abs(track - np.median(track)) > half)
            is_narrow = min(n_jumps, n_level) >= 20 or np.quantile(sizes[sizes <= half], 0.9) < half / 3
            if is_narrow and n_apart >= max(_FEWEST_ON_A_TRACK, 0.002 * len(steps)):
                return float(np.median(sizes[is_jump]))
    return 0

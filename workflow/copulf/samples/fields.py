"""Samples of several fields: joining them into one, and restating what holds for each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copulf.catalogs.declared_units import read_unit
from copulf.core.errors import InputError, some_of
from copulf.samples.redshifts import with_redshifts_of
from copulf.samples.sample import RIVAL_ARRAYS, Band, Field, Sample
from copulf.samples.selection import ByField, Cuts, Selection
from copulf.samples.soft_limits import Completeness, FollowingCut

_FEWEST_TWINS, _TWIN_DEX = 3, 0.1
_SAMPLE_BLANKS = {
    "id": "",
    "z": np.nan,
    "weight": 1,
    "z_err": 0,
    "distance_err": 0,
    "ra": np.nan,
    "dec": np.nan,
}
_BAND_BLANKS = dict.fromkeys(("log_l", "is_limit", "cut", "depth", "z_max", "pivot", "forced"), np.nan)
_BAND_BLANKS |= dict.fromkeys(("err", "sky_share", "photon_share", "err_skew"), 0)


def with_fields(sample: Sample, fields: Sequence[Field]) -> Sample:
    areas = [field.area_deg2 for field in fields if field.area_deg2 is not None]
    ranges = [field.z_range for field in fields if field.z_range]
    return replace(
        sample,
        fields=tuple(fields),
        area_deg2=sum(areas) if len(areas) == len(fields) else None,
        z_range=(min(ranges)[0], max(high for _, high in ranges)) if len(ranges) == len(fields) else None,
    )


def with_area(sample: Sample, area_deg2: float) -> Sample:
    if sample.fields and not np.isclose(area_deg2, sample.area_deg2 or np.nan):
        names = some_of(field.name for field in sample.fields)
        raise InputError(f"{sample.name} has the fields {names}, so give each its own area_deg2, by name")
    return sample if sample.fields else replace(sample, area_deg2=area_deg2)


def within(sample: Sample, z_range: Sequence[float]) -> Sample:
    """Narrow every redshift range to this one. A field that lies outside it is left out."""

    def narrowed(own: tuple[float, float] | None) -> tuple[float, float]:
        low, high = zip(z_range, own or z_range, strict=True)
        return max(low), min(high)

    if not sample.fields:
        return replace(sample, z_range=narrowed(sample.z_range))
    fields = [replace(field, z_range=narrowed(field.z_range)) for field in sample.fields]
    index, selection = np.asarray(sample.field_index), sample.selection
    kept = np.union1d(index, np.flatnonzero(list(map(has_volume, fields))))
    if isinstance(selection, ByField) and len(kept):
        selection = _one_selection([selection.selections[at] for at in kept])
    sample = replace(sample, field_index=np.searchsorted(kept, index), selection=selection)
    return with_fields(sample, [fields[at] for at in kept]) if len(kept) else sample


def with_rule(sample: Sample, rule: str) -> Sample:
    """Return the sample with the same limits, of which a galaxy had to pass `either` or `both`. None is `given`."""

    def restated(own: Selection) -> Selection:
        if isinstance(own, Completeness):
            return replace(own, rule=Cuts(rule))
        return own if isinstance(own, FollowingCut) else Cuts(rule)

    provenance = {key: value for key, value in sample.provenance.items() if key != "given"}
    return replace(
        sample, selection=_one_selection(list(map(restated, _selections(sample)))), provenance=provenance
    )


def _selections(sample: Sample) -> Sequence[Selection]:
    return sample.selection.selections if isinstance(sample.selection, ByField) else [sample.selection]


def require_deciding_bands(sample: Sample) -> Sample:
    """Refuse a choice of bands that leaves out one on which the selection depends."""
    for own in _selections(sample):
        if isinstance(own, FollowingCut) and not {own.band, own.follows} <= sample.bands.keys():
            raise InputError(f"The cut of {own.band} follows {own.follows}, so `bands` must have both")
    return sample


def has_volume(part: Sample | Field) -> bool:
    return part.z_range is None or part.z_range[0] < part.z_range[1]


def mismatches(parts: Mapping[str, Sample]) -> Iterator[str]:
    """Yield what keeps these fields from being one sample."""
    (first, model), *others = parts.items()
    for name, part in others:
        if part.bands.keys() != model.bands.keys():
            yield f"{first} has the bands {some_of(model.bands)} and {name} {some_of(part.bands)}; name the same"
            continue
        for key, band in part.bands.items():
            if _meaning(band) != _meaning(model.bands[key]):
                yield f"{key} differs in kind, unit or distance_power between {first} and {name}; make them agree"
        if part.cosmology != model.cosmology:
            yield f"{first} and {name} were made with different cosmologies; make them with one"
    if 0 < len(lacking := [name for name, part in parts.items() if part.area_deg2 is None]) < len(parts):
        yield f"there is no `area_deg2` for {some_of(lacking)}; give every field its area, or none"
    for name in (name for name, part in parts.items() if part.fields):
        yield f"the table of {name} has fields of its own; list those instead"


def _meaning(band: Band) -> tuple[Any, ...]:
    is_solar = band.quantity != "other" and band.distance_power is None
    return band.quantity, band.is_signed, read_unit(band.unit), 2 if is_solar else band.distance_power


def join_fields(parts: Mapping[str, Sample]) -> Sample:
    """One of them must hold a galaxy. Where two use the same id, every id takes its field's name."""
    parts = {name: part for name, part in parts.items() if len(part) or has_volume(part)}
    held = {name: part for name, part in parts.items() if len(part)}
    samples = list(held.values())
    model, sizes = samples[0], list(map(len, samples))

    def stacked(records: Sequence[Any], blanks: Mapping[str, Any]) -> dict[str, Any]:
        """Join the arrays under these keys. A field that lacks one gets the blank beside its key."""
        return {key: _stacked([own.get(key) for own in records], sizes, blanks[key]) for key in blanks}

    width = max(0 if part.rival_odds is None else part.rival_odds.shape[1] for part in samples)
    arrays = stacked(list(map(vars, samples)), _SAMPLE_BLANKS)
    if any(part.distance is not None for part in samples):
        arrays["distance"] = np.concatenate([part.luminosity_distance for part in samples])
    if width:
        arrays["rival_odds"] = _widened(
            [part.rival_odds for part in samples], [0 * own.z for own in samples], width
        )
    for key, blank in (("error_correlations", 0), ("extra", np.nan)):
        records = [getattr(part, key) for part in samples]
        arrays[key] = stacked(records, {name: blank for own in records for name in own})
    bands, selections = {}, dict(zip(held, _with_shared_spans(samples), strict=True))
    for name, first in model.bands.items():
        each = [part.bands[name] for part in samples]
        bands[name] = replace(
            first, **stacked(list(map(vars, each)), _BAND_BLANKS), **_joined_rivals(each, width)
        )
        if any(band.z_max is None and band.selects.any() for band in each):
            bands[name] = replace(bands[name], z_max=None)
    sample = replace(
        model,
        **arrays,
        bands=bands,
        field_index=np.repeat(np.arange(len(parts)), list(map(len, parts.values()))),
        selection=_one_selection([selections.get(name, selections[next(iter(held))]) for name in parts]),
        provenance={key: value for part in parts.values() for key, value in part.provenance.items()},
        simulated=any(part.simulated for part in parts.values()),
    )
    sample = with_redshifts_of(sample, samples)
    sample = with_fields(sample, [Field(name, part.area_deg2, part.z_range) for name, part in parts.items()])
    distinct, codes = np.unique(sample.id, return_inverse=True)
    if len(distinct) == len(sample):
        return sample
    _refuse_overlap(sample, codes)
    return replace(sample, id=np.concatenate([f"{name}:" + part.id for name, part in held.items()]))


def _stacked(columns: Sequence[NDArray[Any] | None], sizes: Sequence[int], blank: float = np.nan) -> Any:
    if not (present := [column for column in columns if column is not None]):
        return None
    filling = {"b": False, "U": ""}.get(present[0].dtype.kind, blank)
    return np.concatenate(
        [np.full(size, filling) if own is None else own for own, size in zip(columns, sizes, strict=True)]
    )


def _joined_rivals(bands: Sequence[Band], width: int) -> dict[str, Any]:
    """Where a field has no rival, its adopted values stand in."""
    if all(band.rival_log_l is None for band in bands):
        return {}
    zeros = [np.zeros(len(band.log_l)) for band in bands]
    errors = [zero if band.err is None else band.err for band, zero in zip(bands, zeros, strict=True)]
    adopted: Any = [band.log_l for band in bands], [band.is_limit for band in bands], errors, zeros
    fillings = dict(zip(RIVAL_ARRAYS, adopted, strict=True))
    return {key: _widened([getattr(band, key) for band in bands], fillings[key], width) for key in fillings}


def _widened(tables: Sequence[NDArray[Any] | None], fillings: Sequence[Any], width: int) -> NDArray[Any]:
    """Return the fields' tables of rivals as one. Where a field has fewer, its filling stands in."""
    wide = [np.tile(filling[:, None], width) for filling in fillings]
    for whole, own in zip(wide, tables, strict=True):
        if own is not None:
            whole[:, : own.shape[1]] = own
    return np.concatenate(wide)


def _one_selection(selections: Sequence[Selection]) -> Selection:
    return selections[0] if all(each == selections[0] for each in selections) else ByField(tuple(selections))


def _with_shared_spans(parts: Sequence[Sample]) -> Iterator[Selection]:
    """What one field found of a followed band, any could have found, down to a cut of its own."""
    following = [part.selection for part in parts if isinstance(part.selection, FollowingCut)]
    for part in parts:
        if isinstance(own := part.selection, FollowingCut):
            lows, highs = zip(*(each.span for each in following if each.follows == own.follows), strict=True)
            low = own.span[0] if part.bands[own.follows].selects.any() else min(lows)
            own = replace(own, span=(low, max(highs)))
        yield own


def _refuse_overlap(sample: Sample, codes: NDArray[np.intp]) -> None:
    """Catalogues that each count from 1 share ids too, but not the redshifts and values that go with them."""
    index, log_l = sample.field_index, sample.bands[sample.reference_band].log_l
    assert index is not None
    order = np.lexsort((index, sample.z, codes))
    is_twin = (np.diff(codes[order]) == 0) & (np.diff(sample.z[order]) == 0)
    is_twin &= np.abs(np.diff(log_l[order])) < _TWIN_DEX
    first, second = order[:-1][is_twin], order[1:][is_twin]
    pairs, at, counts = np.unique(
        [index[first], index[second]], axis=1, return_index=True, return_counts=True
    )
    for (one, other), row, count in zip(pairs.T, first[at], counts, strict=True):
        if count >= _FEWEST_TWINS and 2 * count > np.isin(codes[index == one], codes[index == other]).sum():
            raise InputError(
                f"The fields {sample.fields[one].name} and {sample.fields[other].name} both hold {count:,} "
                f"galaxies, such as '{sample.id[row]}'. Give each field its own file or `where`, and take "
                "sky that two share out of the shallower one and its area."
            )

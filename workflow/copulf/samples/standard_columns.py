"""Which column of a standard table holds which of a sample's arrays, for writing and for reading."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import count, permutations, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copulf.catalogs.columns import Catalogue, Column, column_key
from copulf.catalogs.declared_units import converted
from copulf.core.errors import InputError, noted, raise_if_any, some_of
from copulf.samples.fields import require_deciding_bands
from copulf.samples.noise import percentile_errors
from copulf.samples.redshifts import from_percentiles
from copulf.samples.sample import FAILURE_ARRAYS, Band, Sample
from copulf.samples.selection import Given
from copulf.samples.storage import FORMAT_VERSION, from_description, labelled

_MASS_BANDS = ("mstar", "hi", "h2")
_USUAL_ORDER = ("fuv", "tir", *_MASS_BANDS)
# An array with several values for each galaxy has a column for each, numbered by {n} from 1.
_BAND_COLUMNS = {
    "log_l": "log_l_{band}",
    "is_limit": "{band}_is_limit",
    "cut": "log_l_{band}_cut",
    "err": "log_l_{band}_err",
    "depth": "log_l_{band}_depth",
    "z_max": "{band}_z_max",
    "pivot": "log_l_{band}_pivot",
    "sky_share": "{band}_sky_share",
    "photon_share": "{band}_photon_share",
    "forced": "{band}_flux_over_limit",
    "err_skew": "{band}_err_skew",
    "rival_log_l": "rival{n}_{band}",
    "rival_is_limit": "rival{n}_{band}_limit",
    "rival_err": "rival{n}_{band}_err",
    "rival_ln_prior": "rival{n}_{band}_ln_prior",
}
_SAMPLE_COLUMNS = {key: key for key in ("distance", "weight", "z_err", "distance_err", *FAILURE_ARRAYS)}
_SAMPLE_COLUMNS |= {"rival_odds": "rival{n}_odds", "z_offsets": "z_offset_{n}", "z_shares": "z_share_{n}"}
_CORRELATION = "{}_{}_err_corr"
_OF_EXPORTS_ONLY = ("pivot", "z_offsets", "z_shares")


def columns_of(sample: Sample) -> tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]:
    """Return the standard columns and the extra ones. Two that differ may not share a name."""

    def spread(
        record: Sample | Band, patterns: Mapping[str, str], band: str = ""
    ) -> Iterator[tuple[str, Any]]:
        for key, pattern in patterns.items():
            if (array := getattr(record, key)) is not None:
                for n, own in enumerate(np.atleast_2d(array.T), 1):
                    yield pattern.format(band=band, n=n), own

    named = [("id", sample.id), ("z", sample.z)]
    named += [pair for name, band in sample.bands.items() for pair in spread(band, _BAND_COLUMNS, name)]
    # Positions that the recipe carries over take the place of the sample's own.
    axes = {axis: axis for axis in ("ra", "dec") if axis not in sample.extra}
    named += spread(sample, _SAMPLE_COLUMNS | axes)
    named += [(_CORRELATION.format(*pair.split(",")), own) for pair, own in sample.error_correlations.items()]
    if sample.fields:
        named.append(("field", np.array([field.name for field in sample.fields])[sample.field_index]))
    standard = dict(named)
    for name, values in [*named, *sample.extra.items()]:
        taken = standard.get(name, values)
        if taken is not values and not np.array_equal(taken, values, equal_nan=taken.dtype.kind == "f"):
            raise InputError(
                f"{sample.name} would have two columns called '{name}' in its table; rename a band, flag or column"
            )
    return standard, {name: values for name, values in sample.extra.items() if name not in standard}


def as_given(sample: Sample) -> Sample:
    """Return the sample as conditional on the band that its recipe named as `given`, if it still has that band."""
    band = sample.provenance.get("given")
    return replace(sample, selection=Given(band)) if band in sample.bands else sample


def field_names(table: Catalogue) -> NDArray[np.str_]:
    return _labels(table["field"]) if "copulf" in table.table.meta else table["field"].ids


def in_fields(sample: Sample, table: Catalogue) -> Sample:
    """Place each galaxy in one of the sample's fields, by the table's column `field`."""
    distinct, index = np.unique(field_names(table), return_inverse=True)
    places = {field.name: at for at, field in enumerate(sample.fields)}
    if unknown := [repr(name) for name in distinct.tolist() if name not in places]:
        raise InputError(
            f"{sample.name}: the column 'field' has {some_of(unknown)}, but only {some_of(places)} are known"
        )
    return replace(sample, field_index=np.array([places[name] for name in distinct.tolist()], np.intp)[index])


def sample_from(table: Catalogue, bands: Sequence[str] | None = None, signed: Sequence[str] = ()) -> Sample:
    """Return one galaxy for each row, not yet validated."""
    saved = table.table.meta.get("copulf", {})
    if saved and saved.get("format") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{table.file} has format {saved.get('format')}, not {FORMAT_VERSION}; upgrade copulf"
        )
    bands = list(bands or saved.get("bands") or _bands_in(table))
    if unknown := [name for name in signed if name not in bands]:
        raise InputError(f"{table.file} has no band '{unknown[0]}' to be signed; it has {some_of(bands)}")
    sample = _Reader(table, saved, bands).sample(signed)
    if not saved:
        file = Path(table.table.meta.get("file", sample.name))
        return replace(sample, name=Path(file.name.removesuffix(".gz")).stem)
    labels = {name: own for name, own in saved.get("labels", {}).items() if name not in signed}
    named = {name: labelled(band, labels.get(name, {})) for name, band in sample.bands.items()}
    sample = require_deciding_bands(replace(sample, bands=named, **from_description(saved["sample"])))
    return in_fields(sample, table) if sample.fields else sample


def _bands_in(table: Catalogue) -> list[str]:
    """A band whose value column is misspelt is still found by its others, so that the mistake is reported."""
    keys = ["_".join(name.split()) for name in table.table.colnames]
    patterns = (r"(.+)_is_limit", r"log_l_(.+)_cut", r"log_l_(.+?)(?:_err|_depth|_pivot|_p16|_p84)?")
    flagged, cut, valued = (
        [found[1] for key in keys if (found := re.fullmatch(each, key, re.I))] for each in patterns
    )
    prefixes = tuple(f"{band.lower()}_" for band in flagged + cut)
    bands = [*flagged, *cut, *(band for band in valued if not band.lower().startswith(prefixes))]
    # Letter case is dropped, unless it tells two bands apart, as in log_l_R and log_l_r.
    lowered = [key.lower() for key in keys]
    bands = [band if lowered.count(f"log_l_{band.lower()}") > 1 else band.lower() for band in bands]
    rank = {band: at for at, band in enumerate(_USUAL_ORDER)}
    return sorted(dict.fromkeys(bands), key=lambda band: rank.get(band, len(rank))) or ["fuv", "tir"]


class _Reader:
    """A column that is absent or unreadable gives None, so that every mistake is found in one pass."""

    def __init__(self, table: Catalogue, saved: dict[str, Any], bands: list[str]):
        self.table, self.saved, self.bands, self.problems = table, saved, bands, list[str]()
        self.masses, self.extra = saved.get("masses", _MASS_BANDS), saved.get("extra", {})
        # Letter case counts in an exported table, and wherever it tells two bands apart.
        self.is_exact = bool(saved) or len({*map(column_key, bands)}) < len(bands)

    def has(self, name: str) -> bool:
        return name in (self.table.table.colnames if self.is_exact else self.table)

    def read(self, name: str, reader: Callable[..., Any], *arguments: Any) -> Any:
        with noted(self.problems):
            return reader(self.table[name], *arguments) if self.has(name) else None
        return None

    def optional(self, key: str, pattern: str, unit: str | None, band: str = "") -> Any:
        """Return an array, unless it has no column or is wholly blank."""
        if (key in _OF_EXPORTS_ONLY and not self.saved) or pattern.format(band=band, n=1) in self.extra:
            return None
        names = (pattern.format(band=band, n=n) for n in (count(1) if "{n}" in pattern else [1]))
        reader = (Column.flags,) if key.endswith("is_limit") else (Column.numbers, unit)
        found = [self.read(name, *reader) for name in takewhile(self.has, names)]
        if not found or any(each is None for each in found):
            return None
        return np.transpose(found) if "{n}" in pattern else None if np.isnan(found).all() else found[0]

    def percentiles(self, name: str, unit: str, plain: Any) -> list[Any]:
        """Return the 16th and 84th percentiles of a column, if they stand in for its `plain` error."""
        read = (self.read(f"{name}_{key}", Column.numbers, unit) for key in ("p16", "p84"))
        ends = [end for end in read if end is not None]
        if len(ends) == 1 or (ends and plain is not None):
            self.problems.append(f"give either {name}_err, or both {name}_p16 and {name}_p84")
        return ends if len(ends) == 2 else []

    def band(self, band: str, is_signed: bool) -> Band:
        name, flag, _ = (pattern.format(band=band) for pattern in [*_BAND_COLUMNS.values()][:3])
        unit, blank = "dex(Msun)" if band in self.masses else "dex(Lsun)", np.full(len(self.table), np.nan)
        kind: dict[str, Any] = {"quantity": "mass" if band in self.masses else "luminosity"}
        if is_signed:
            unit = self.read(name, lambda column: str(column.unit or ""))
            kind = {"quantity": "other", "is_signed": True, "unit": unit, "distance_power": 0}
        read = self.read(name, lambda own: (converted(own.values, own.unit, unit, str(own)), own.limits()))
        log_l, marked = read or (blank, np.isnan(blank))
        flagged = self.read(flag, Column.flags, np.isnan(log_l) | marked)
        # The error of a logarithm is the same in any unit, so this conversion serves only to refuse % or Jy.
        self.read(f"{name}_err", lambda own: converted(blank, own.unit, unit, str(own)))
        units = {"cut": unit, "depth": unit, "z_max": ""}
        rest = [*_BAND_COLUMNS.items()][2:]
        arrays = {key: self.optional(key, pattern, units.get(key), band) for key, pattern in rest}
        if ends := self.percentiles(name, unit, arrays["err"]):
            arrays |= percentile_errors(log_l, *ends)
        if len({arrays[key] is None for key in ("rival_log_l", "rival_is_limit", "rival_ln_prior")}) > 1:
            self.problems.append(f"rival1_{band} goes with rival1_{band}_limit and rival1_{band}_ln_prior")
        arrays["cut"] = blank if arrays["cut"] is None else arrays["cut"]
        return Band(log_l, marked if flagged is None else marked | flagged, **arrays, **kind)

    def sample(self, signed: Sequence[str]) -> Sample:
        self._require_columns([*self.masses, *signed])
        readers: dict[str, Any] = {"b": Column.flags, "f": Column.numbers}
        readers |= dict.fromkeys("iu", lambda column: column.cells)
        extra = {name: self.read(name, readers.get(kind, _labels)) for name, kind in self.extra.items()}
        units = {"distance": "Mpc", "distance_err": "Mpc"}
        arrays = {key: self.optional(key, own, units.get(key, "")) for key, own in _SAMPLE_COLUMNS.items()}
        z = self.read("z", Column.numbers, "")
        if not self.saved and (ends := self.percentiles("z", "", arrays["z_err"])) and z is not None:
            arrays |= from_percentiles(z, *ends)
        if self.has("ra") and self.has("dec"):
            ra, dec = self.read("ra", Column.degrees, "RA"), self.read("dec", Column.degrees, "Dec")
            arrays |= {} if ra is None or dec is None or np.isnan(ra + dec).all() else {"ra": ra, "dec": dec}
        pairs = {
            ",".join(pair): self.read(_CORRELATION.format(*pair), Column.numbers)
            for pair in permutations(self.bands, 2)
        }
        sample = Sample(
            id=self.read("id", _labels if self.saved else lambda column: column.ids),
            z=z,
            bands={band: self.band(band, band in signed) for band in self.bands},
            **arrays,
            error_correlations={pair: values for pair, values in pairs.items() if values is not None},
            extra={name: values for name, values in extra.items() if values is not None},
            notes=tuple(self._near_misses()),
        )
        raise_if_any(self.problems, f"{self.table.file} has problems")
        return sample

    def _require_columns(self, need_no_cut: Sequence[str]) -> None:
        needed = {"id": "a name for each galaxy", "z": "the redshift"}
        for band in self.bands:
            needed[f"log_l_{band}"] = "the logarithm of the measurement or upper limit"
            if not self.read(f"log_l_{band}", lambda column: column.marked("<").any()):
                needed[f"{band}_is_limit"] = "true for an upper limit"
            if band not in need_no_cut:
                needed[f"log_l_{band}_cut"] = "the selection cut, empty where the band does not select"
        spare = [name for key, name in self.table.names.items() if key not in map(column_key, needed)]
        for name in (absent := [name for name in needed if not self.has(name)]):
            nearest = "".join(f"; is it '{near}'?" for near in get_close_matches(name, spare, 1))
            self.problems.append(f"there is no column '{name}' ({needed[name]}){nearest}")
        self.problems += [f"the columns present are {some_of(self.table.table.colnames, 80)}"] * bool(absent)

    def _near_misses(self) -> Iterator[str]:
        """Yield a note for each unused column that looks like an optional one."""
        patterns = [own for own in (_SAMPLE_COLUMNS | _BAND_COLUMNS).values() if "{n}" not in own]
        known = {column_key(pattern.format(band=band)) for band in self.bands for pattern in patterns}
        for key in filter(lambda key: key not in known, self.table.names):
            for near in get_close_matches(key, known - self.table.names.keys(), 1, 0.88):
                yield f"The column '{self.table.names[key]}' was not used; name it '{near}' if it is that."


def _labels(column: Column) -> NDArray[Any]:
    """Return text as `write_sample` wrote it."""
    return np.array([label.removeprefix("'") for label in column.texts.tolist()], str)

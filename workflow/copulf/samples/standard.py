"""The standard sample table: what users bring, and what every analysis exports."""

import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import count, permutations, takewhile
from pathlib import Path
from typing import Any, Literal

import numpy as np
from astropy.table import Table
from numpy.typing import NDArray

from copulf.catalogs import columns
from copulf.catalogs.declared_units import converted
from copulf.catalogs.readers import as_table
from copulf.core.arrays import Bools, Floats
from copulf.core.cosmology import Cosmology
from copulf.core.errors import InputError, raise_if_any, some_of
from copulf.core.files import atomic, check_size, spreadsheet_text
from copulf.core.settings import as_settings
from copulf.core.settings import problems as settings_problems
from copulf.samples.fields import require_deciding_bands, with_area, with_fields, with_rule, within
from copulf.samples.noise import percentile_errors, with_noise_learnt
from copulf.samples.plausibility import doubts
from copulf.samples.redshifts import from_percentiles
from copulf.samples.rival_columns import rival_columns, with_rival_columns
from copulf.samples.sample import ERROR_ARRAYS, FAILURE_ARRAYS, Band, Field, Sample
from copulf.samples.storage import FORMAT_VERSION, LABELS, describe, from_description, labelled
from copulf.samples.validation import sample_problems, selection_problems

MASS_BANDS = ("mstar", "hi", "h2")
_USUAL_ORDER = ("fuv", "tir", *MASS_BANDS)
_BAND_COLUMNS = {
    "log_l": "log_l_{}",
    "is_limit": "{}_is_limit",
    "cut": "log_l_{}_cut",
    "err": "log_l_{}_err",
    "depth": "log_l_{}_depth",
    "z_max": "{}_z_max",
    "pivot": "log_l_{}_pivot",
    "sky_share": "{}_sky_share",
    "photon_share": "{}_photon_share",
    "forced": "{}_flux_over_limit",
    "err_skew": "{}_err_skew",
}
_PERCENTILES, _CORRELATION = ("log_l_{}_p16", "log_l_{}_p84"), "{}_{}_err_corr"
# With the unit of each.
_OPTIONAL = {"distance": "Mpc", "weight": "", "z_err": "", "distance_err": "Mpc"} | dict.fromkeys(
    FAILURE_ARRAYS, ""
)
_REDSHIFT_NODES = {"z_offsets": "z_offset_{}", "z_shares": "z_share_{}"}
_LABELS = ("quantity", *LABELS)
_NAMES = {"type": ["array", "null"], "items": {"type": "string"}}
_ARGUMENTS = {
    "properties": {
        **dict.fromkeys(("bands", "confirm", "signed"), _NAMES),
        "area_deg2": {"type": ["number", "object", "null"], "additionalProperties": {"type": "number"}},
        "z_range": {"type": ["array", "null"], "items": {"type": "number"}, "minItems": 2, "maxItems": 2},
    }
}


def read_sample(
    source: Any,
    bands: Sequence[str] | None = None,
    *,
    selection: Literal["either", "both"] | None = None,
    area_deg2: float | Mapping[str, float] | None = None,
    z_range: tuple[float, float] | None = None,
    cosmology: Cosmology | None = None,
    name: str | None = None,
    hdu: int | str | None = None,
    confirm: str | Sequence[str] = (),
    signed: Sequence[str] = (),
) -> Sample:
    """Read and check a standard sample table.

    Parameters
    ----------
    source : str, Path, astropy.table.Table, pandas.DataFrame or Sample
        With the columns `id` and `z`, and for each band `log_l_BAND`, `BAND_is_limit` and `log_l_BAND_cut`.
    bands : sequence of str, optional
        By default every `log_l_BAND` column is one.
    selection : {"either", "both"}, optional
        Whether a galaxy had to pass one of its cuts or all. Like the next four, it overrides what an exported table
        records.
    area_deg2 : float or mapping of str to float, optional
        A mapping gives the area of each field that the table's `field` column names.
    z_range : (float, float), optional
    cosmology : Cosmology, optional
    name : str, optional
    hdu : int or str, optional
        The number or name of the table, in a file that holds several.
    confirm : str or sequence of str, optional
        What is meant, though the table is hard to believe: "independent_cuts", "values" or "duplicates".
    signed : sequence of str, optional
        The bands, such as a colour, whose columns hold the quantity itself and not its logarithm.

    Returns
    -------
    Sample

    Raises
    ------
    InputError
        Naming every row and column that is wrong, and the fix.

    Examples
    --------
    >>> import pandas, copulf
    >>> columns = {"id": ["a", "b"], "z": [0.01, 0.02], "log_l_hi": [9.1, 9.8], "hi_is_limit": False, "log_l_hi_cut": 9}
    >>> copulf.read_sample(pandas.DataFrame(columns)).bands["hi"].log_l.tolist()
    [9.1, 9.8]
    """
    given = {"cosmology": cosmology, "name": name}
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    bands, confirm, signed = (_as_list(each) for each in (bands, confirm, signed))
    arguments = {
        "bands": bands,
        "area_deg2": area_deg2,
        "z_range": z_range,
        "confirm": confirm,
        "signed": signed,
    }
    problems = list(settings_problems(as_settings(arguments), _ARGUMENTS))
    problems += ["cosmology: give a copulf.Cosmology"] * (not isinstance(cosmology, Cosmology | None))
    raise_if_any(problems, "The arguments of read_sample have problems")

    def restated(sample: Sample, table: Table | None) -> Sample:
        sample = require_deciding_bands(replace(sample, **settings)) if settings else sample
        if selection is not None:
            sample = replace(sample, selection=with_rule(sample.selection, selection))
        if isinstance(area_deg2, Mapping):
            sample = _with_areas(sample, area_deg2, table)
        elif area_deg2 is not None:
            sample = with_area(sample, area_deg2)
        if z_range is not None:
            sample = within(sample, z_range) if sample.fields else replace(sample, z_range=z_range)
        return sample

    if isinstance(source, Sample):
        if absent := [band for band in bands or () if band not in source.bands]:
            raise InputError(f"The sample has no band '{absent[0]}'; it has {some_of(source.bands)}")
        settings |= {"bands": {band: source.bands[band] for band in bands}} if bands else {}
        return restated(source, None)

    table = as_table(source, text=["id", "field"], hdu=hdu)
    sample = restated(sample_from_table(table, bands, signed or ()), table)
    where = columns.file_of(table)
    problems = sample_problems(sample, where, lambda row: columns.locate(table, row))
    if not problems and "copulf" not in table.meta:
        problems = [*(() if selection else selection_problems(sample)), *doubts(sample, confirm or ())]
    raise_if_any(problems, f"{where} has problems")
    return sample if "copulf" in table.meta else with_noise_learnt(sample)


def _as_list(names: Any) -> Any:
    return [names] if isinstance(names, str) else list(names) if isinstance(names, Iterable) else names


def field_names(table: Table) -> NDArray[np.str_]:
    return _labels(table, "field") if "copulf" in table.meta else columns.identifiers(table, "field")


def _in_fields(sample: Sample, fields: Sequence[Field], names: NDArray[np.str_]) -> Sample:
    distinct, index = np.unique(names, return_inverse=True)
    places = {field.name: at for at, field in enumerate(fields)}
    if unknown := [repr(name) for name in distinct.tolist() if name not in places]:
        raise InputError(
            f"{sample.name}: the column 'field' has {some_of(unknown)}, but only {some_of(places)} are known"
        )
    return replace(sample, field_index=np.array([places[name] for name in distinct.tolist()], np.intp)[index])


def _with_areas(sample: Sample, areas: Mapping[str, float], table: Table | None) -> Sample:
    areas = {str(name): area for name, area in areas.items()}
    if not sample.fields:
        if table is None:
            raise InputError(f"{sample.name} has no fields, so give its area_deg2 as one number")
        fields = [Field(name, area, sample.z_range) for name, area in areas.items()]
        sample = with_fields(_in_fields(sample, fields, field_names(table)), fields)
        sizes = np.bincount(np.asarray(sample.field_index), minlength=len(fields))
        if empty := [field.name for field, size in zip(fields, sizes, strict=True) if not size]:
            raise InputError(
                f"{sample.name}: no row has the field {some_of(empty)}; take it out of area_deg2"
            )
    if areas.keys() != {field.name for field in sample.fields}:
        raise InputError(f"area_deg2 must name the fields {some_of(field.name for field in sample.fields)}")
    return with_fields(sample, [replace(field, area_deg2=areas[field.name]) for field in sample.fields])


def sample_from_table(table: Table, bands: Sequence[str] | None = None, signed: Sequence[str] = ()) -> Sample:
    """Return one galaxy for each row, not yet validated."""
    where = columns.file_of(table)
    check_size(len(table), where)
    saved = table.meta.get("copulf", {})
    if saved and saved.get("format") not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{where} has format {saved.get('format')}, not {FORMAT_VERSION}; upgrade copulf")
    bands = list(bands or saved.get("bands") or _bands_in(table))
    if unknown := [name for name in signed if name not in bands]:
        raise InputError(f"{where} has no band '{unknown[0]}' to be signed; it has {some_of(bands)}")
    sample = _from_columns(table, bands, saved, signed)
    sample = with_rival_columns(sample, table)
    if saved:
        labels = {name: own for name, own in saved.get("labels", {}).items() if name not in signed}
        sample = replace(
            sample, bands={name: labelled(b, labels.get(name, {})) for name, b in sample.bands.items()}
        )
        sample = require_deciding_bands(replace(sample, **from_description(saved["sample"])))
        return _in_fields(sample, sample.fields, field_names(table)) if sample.fields else sample
    file = Path(table.meta.get("file", sample.name))
    return replace(sample, name=Path(file.name.removesuffix(".gz")).stem)


def columns_of(sample: Sample) -> tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]:
    """Return the standard columns and the extra ones. Two that differ may not share a name."""
    named: list[tuple[str, Any]] = [("id", sample.id), ("z", sample.z)]
    for name, band in sample.bands.items():
        named += [(pattern.format(name), getattr(band, key)) for key, pattern in _BAND_COLUMNS.items()]
    named += [
        *((key, getattr(sample, key)) for key in (*_OPTIONAL, "ra", "dec")),
        *rival_columns(sample).items(),
        *((_CORRELATION.format(*pair.split(",")), own) for pair, own in sample.error_correlations.items()),
    ]
    for key, pattern in _REDSHIFT_NODES.items():
        if (nodes := getattr(sample, key)) is not None:
            named += [(pattern.format(number), own) for number, own in enumerate(nodes.T, 1)]
    if sample.fields:
        named.append(("field", np.array([field.name for field in sample.fields])[sample.field_index]))
    standard = {name: values for name, values in named if values is not None}
    # Positions that the recipe carries over take the place of the sample's own.
    standard |= {
        name: sample.extra[name] for name in ("ra", "dec") if name in sample.extra and name in standard
    }
    for name, values in [*(each for each in named if each[0] not in ("ra", "dec")), *sample.extra.items()]:
        taken = standard.get(name, values)
        if taken is not values and not np.array_equal(taken, values, equal_nan=taken.dtype.kind == "f"):
            raise InputError(
                f"{sample.name} would have two columns called '{name}' in its table; rename a band, flag or column"
            )
    return standard, {name: values for name, values in sample.extra.items() if name not in standard}


def write_sample(sample: Sample, path: str | Path) -> None:
    """Write a sample as a standard table, which `read_sample` opens with nothing lost.

    Parameters
    ----------
    sample : Sample
    path : str or Path
        The format is ECSV.

    Examples
    --------
    >>> import tempfile, copulf
    >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> sample = copulf.mock_catalogue(model, copulf.Survey(100, (0.01, 0.05), {"tir": 10.0}), n=50)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     copulf.write_sample(sample, f"{folder}/sample.ecsv")
    ...     len(copulf.read_sample(f"{folder}/sample.ecsv"))
    50
    """
    # Astropy writes the header and Arrow, which is far faster, the rows.
    import pyarrow as pa
    import pyarrow.csv

    arrays, extra = columns_of(sample)
    arrays |= extra
    header = Table({name: values[:0] for name, values in arrays.items()})
    header.meta["copulf"] = {
        "format": FORMAT_VERSION,
        "bands": list(sample.bands),
        "masses": [name for name, band in sample.bands.items() if band.quantity == "mass"],
        "labels": {name: {key: getattr(band, key) for key in _LABELS} for name, band in sample.bands.items()},
        "extra": {name: values.dtype.kind for name, values in extra.items()},
        "sample": describe(sample),
    }
    text = io.StringIO()
    header.write(text, format="ascii.ecsv", delimiter=",")

    def cells(values: NDArray[Any]) -> pa.Array:
        if values.dtype.kind == "b":
            return pa.array(["False", "True"]).take(values.astype(np.int8))
        if values.dtype.kind in "iuf":
            return pa.array(values, mask=np.isnan(values))
        # An apostrophe of the text's own is doubled, so that reading can always take one off.
        labels = values.astype(str).tolist()
        return pa.array(
            ["'" * label.startswith("'") + spreadsheet_text(label) for label in labels], pa.string()
        )

    with atomic(Path(path)) as partial, partial.open("wb") as file:
        file.write(text.getvalue().encode())
        rows = pa.table({name: cells(values) for name, values in arrays.items()})
        pyarrow.csv.write_csv(rows, file, pyarrow.csv.WriteOptions(include_header=False))


def _bands_in(table: Table) -> list[str]:
    """A band whose value column is misspelt is still found by its others, so that the mistake is reported."""
    keys = [columns.column_key(name) for name in table.colnames]
    patterns = (r"(.+)_is_limit", r"log_l_(.+)_cut", r"log_l_(.+?)(?:_err|_depth|_pivot|_p16|_p84)?")
    matches = [[match[1] for key in keys if (match := re.fullmatch(pattern, key))] for pattern in patterns]
    flagged = {*matches[0], *matches[1]}
    found = [band for band in matches[2] if not any(band.startswith(f"{other}_") for other in flagged)]
    rank = {band: at for at, band in enumerate(_USUAL_ORDER)}
    bands = sorted(dict.fromkeys([*matches[0], *matches[1], *found]), key=lambda b: rank.get(b, len(rank)))
    return bands or ["fuv", "tir"]


def _from_columns(table: Table, bands: list[str], saved: dict[str, Any], signed: Sequence[str]) -> Sample:
    where = columns.file_of(table)
    masses = saved.get("masses", MASS_BANDS)
    problems = _column_problems(table, bands, [*masses, *signed])

    def read(reader: Callable[..., Any], name: str, *arguments: Any) -> Any:
        """Return None for a column that is absent or unreadable, so that every mistake is found in one pass."""
        try:
            return reader(table, name, *arguments) if columns.has_column(table, name) else None
        except InputError as error:
            problems.append(str(error).removeprefix(where).lstrip(",: "))
            return None

    def read_band(band: str) -> Band:
        names = {key: pattern.format(band) for key, pattern in _BAND_COLUMNS.items()}
        blank = np.full(len(table), np.nan)
        unit = "dex(Msun)" if band in masses else "dex(Lsun)"
        if band in signed:
            unit = read(lambda table, name: str(columns.column_of(table, name).unit or ""), names["log_l"])
        log_l, marked = read(_logarithms_and_limits, names["log_l"], unit) or (blank, np.isnan(blank))
        flagged = read(columns.booleans, names["is_limit"], np.isnan(log_l) | marked)
        cut = read(columns.numbers_in, names["cut"], unit)
        errors = {key: _unless_blank(read(columns.numbers, names[key])) for key in ERROR_ARRAYS[1:]}
        errors["err"] = _unless_blank(read(_errors_in_dex, names["err"], unit))
        low, high = (read(columns.numbers_in, pattern.format(band), unit) for pattern in _PERCENTILES)
        if low is not None and high is not None and errors["err"] is None:
            errors |= percentile_errors(log_l, low, high)
        elif low is not None or high is not None:
            problems.append(
                f"give either {names['err']}, or both {' and '.join(_PERCENTILES).format(band, band)}"
            )
        return Band(
            log_l=log_l,
            is_limit=marked if flagged is None else marked | flagged,
            cut=blank if cut is None else cut,
            **(
                {"quantity": "other", "is_signed": True, "unit": unit, "distance_power": 0}
                if band in signed
                else {"quantity": "mass" if band in masses else "luminosity"}
            ),
            **errors,
            depth=_unless_blank(read(columns.numbers_in, names["depth"], unit)),
            z_max=_unless_blank(read(columns.numbers_in, names["z_max"], "")),
            pivot=_unless_blank(read(columns.numbers, names["pivot"])) if saved else None,
        )

    readers: dict[str, Any] = {"b": columns.booleans, "f": columns.numbers, "i": _integers, "u": _integers}
    extra = {name: read(readers.get(kind, _labels), name) for name, kind in saved.get("extra", {}).items()}
    optional: dict[str, Any] = {
        key: _unless_blank(read(columns.numbers_in, key, unit))
        for key, unit in _OPTIONAL.items()
        if key not in extra
    }
    for key, pattern in _REDSHIFT_NODES.items() if saved else ():
        nodes = (read(columns.numbers, pattern.format(number)) for number in count(1))
        if found := list(takewhile(lambda node: node is not None, nodes)):
            optional[key] = np.transpose(found)
    z = read(columns.numbers_in, "z", "")
    low, high = (None if saved else read(columns.numbers_in, name, "") for name in ("z_p16", "z_p84"))
    if low is not None and high is not None and optional["z_err"] is None:
        optional |= {} if z is None else from_percentiles(z, low, high)
    elif low is not None or high is not None:
        problems.append("give either z_err, or both z_p16 and z_p84")
    if columns.has_column(table, "dec") and (position := read(columns.positions, "ra", "dec")):
        optional["ra"], optional["dec"] = map(_unless_blank, position)
    sample = Sample(
        id=read(_labels if saved else columns.identifiers, "id"),
        z=z,
        bands={band: read_band(band) for band in bands},
        **optional,
        error_correlations={
            ",".join(pair): values
            for pair in permutations(bands, 2)
            if (values := read(columns.numbers, _CORRELATION.format(*pair))) is not None
        },
        extra={name: values for name, values in extra.items() if values is not None},
        notes=tuple(_near_misses(table, bands)),
    )
    raise_if_any(problems, f"{where} has problems")
    return sample


def _column_problems(table: Table, bands: list[str], need_no_cut: Sequence[str]) -> list[str]:
    needed = {"id": "a name for each galaxy", "z": "the redshift"}
    for band in bands:
        value, flag, cut = (_BAND_COLUMNS[key].format(band) for key in ("log_l", "is_limit", "cut"))
        needed[value] = "the logarithm of the measurement or upper limit"
        if not (columns.has_column(table, value) and _marks_limits(table, value)):
            needed[flag] = "true for an upper limit"
        if band not in need_no_cut:
            needed[cut] = "the selection cut, empty where the band does not select"
    spare = [
        name for name in table.colnames if columns.column_key(name) not in map(columns.column_key, needed)
    ]
    problems = [
        f"there is no column '{name}' ({meaning})"
        + "".join(f"; is it '{near}'?" for near in get_close_matches(name, spare, 1))
        for name, meaning in needed.items()
        if not columns.has_column(table, name)
    ]
    return problems and [*problems, f"the columns present are {some_of(table.colnames, 80)}"]


def _marks_limits(table: Table, name: str) -> bool:
    is_text = table[columns.find_column(table, name)].dtype.kind in "OSU"
    return is_text and bool(np.strings.startswith(columns.texts(table, name), "<").any())


def _near_misses(table: Table, bands: list[str]) -> list[str]:
    """Return a note for each unused column that looks like an optional one."""
    known = [*_OPTIONAL, *(pattern.format(band) for band in bands for pattern in _BAND_COLUMNS.values())]
    absent = [name for name in known if not columns.has_column(table, name)]
    return [
        f"The column '{name}' was not used; name it '{near}' if it is that."
        for name in table.colnames
        if columns.column_key(name) not in map(columns.column_key, known)
        for near in get_close_matches(columns.column_key(name), absent, 1, 0.88)
    ]


def _unless_blank(values: Any) -> Any:
    return None if values is None or np.isnan(values).all() else values


def _logarithms_and_limits(table: Table, name: str, unit: str) -> tuple[Floats, Bools]:
    values, is_limit = columns.numbers_and_limits(table, name)
    return converted(values, columns.column_of(table, name).unit, unit, f"column '{name}'"), is_limit


def _errors_in_dex(table: Table, name: str, unit: str) -> Floats:
    """The error of a logarithm is the same in any unit, so the conversion serves only to refuse % or Jy."""
    converted(np.empty(0), columns.column_of(table, name).unit, unit, f"column '{name}'")
    return columns.numbers(table, name)


def _integers(table: Table, name: str) -> NDArray[Any]:
    return np.asarray(table[columns.find_column(table, name)])


def _labels(table: Table, name: str) -> NDArray[Any]:
    """Return text as `write_sample` wrote it."""
    return np.array([label.removeprefix("'") for label in columns.texts(table, name).tolist()], str)

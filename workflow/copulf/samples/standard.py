"""The standard sample table: what users bring, and what every analysis exports."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from astropy.table import Table
from numpy.typing import NDArray

from copulf.catalogs.columns import Catalogue
from copulf.catalogs.readers import as_table
from copulf.core.cosmology import Cosmology
from copulf.core.errors import InputError, raise_if_any, some_of
from copulf.core.files import atomic, spreadsheet_text
from copulf.samples.fields import require_deciding_bands, with_area, with_fields, with_rule, within
from copulf.samples.noise import with_noise_learnt
from copulf.samples.plausibility import doubts
from copulf.samples.sample import Field, Sample
from copulf.samples.standard_columns import as_given, columns_of, in_fields, sample_from
from copulf.samples.storage import FORMAT_VERSION, describe, labels_of
from copulf.samples.validation import sample_problems, selection_problems

Meant = Literal["independent_cuts", "values", "duplicates"]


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
    confirm: Meant | Sequence[Meant] = (),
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
    bands, confirmed, signed = (_as_list(names) for names in (bands, confirm, signed))
    if isinstance(source, Sample) and (signed or hdu is not None):
        raise InputError("`signed` and `hdu` say how to read a table, and have no effect on a Sample")
    table = None if isinstance(source, Sample) else Catalogue(as_table(source, ["id", "field"], hdu))
    sample = source if table is None else sample_from(table, bands, signed)
    if absent := [band for band in bands if band not in sample.bands]:
        raise InputError(f"The sample has no band '{absent[0]}'; it has {some_of(sample.bands)}")
    stated: dict[str, Any] = {"cosmology": cosmology, "name": name}
    stated["bands"] = {band: sample.bands[band] for band in bands}
    if any(stated.values()):
        sample = require_deciding_bands(replace(sample, **{key: own for key, own in stated.items() if own}))
    if selection is not None:
        sample = with_rule(sample, selection)
    if isinstance(area_deg2, Mapping):
        sample = _with_areas(sample, area_deg2, table)
    elif area_deg2 is not None:
        sample = with_area(sample, area_deg2)
    if z_range is not None:
        sample = within(sample, z_range) if sample.fields else replace(sample, z_range=z_range)
    if table is None:
        return sample
    where = f"{table.file} has problems"
    raise_if_any(sample_problems(sample, table.locate), where)
    if "copulf" in table.table.meta:
        return as_given(sample)
    raise_if_any([*(() if selection else selection_problems(sample)), *doubts(sample, confirmed)], where)
    return with_noise_learnt(sample)


def _as_list(names: str | Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _with_areas(sample: Sample, areas: Mapping[str, float], table: Catalogue | None) -> Sample:
    areas = {str(name): area for name, area in areas.items()}
    if not sample.fields:
        if table is None:
            raise InputError(f"{sample.name} has no fields, so give its area_deg2 as one number")
        fields = tuple(Field(name, None, sample.z_range) for name in areas)
        sample = in_fields(replace(sample, fields=fields), table)
        if empty := [name for name, part in zip(areas, sample.by_field(), strict=True) if not len(part)]:
            raise InputError(
                f"{sample.name}: no row has the field {some_of(empty)}; take it out of area_deg2"
            )
    if areas.keys() != {field.name for field in sample.fields}:
        raise InputError(f"area_deg2 must name the fields {some_of(field.name for field in sample.fields)}")
    return with_fields(sample, [replace(field, area_deg2=areas[field.name]) for field in sample.fields])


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
        "labels": {
            name: labels_of(band) | {"quantity": band.quantity} for name, band in sample.bands.items()
        },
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

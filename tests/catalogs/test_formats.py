"""Every format gives the same masks, units and types, and any part of a file can be named."""

import io

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.io import fits, votable
from astropy.table import Column, MaskedColumn, QTable, Table
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from copulf.catalogs.columns import Catalogue
from copulf.catalogs.readers import as_table, read_catalogue
from copulf.catalogs.sources import read_source
from copulf.core.errors import InputError
from copulf.samples.recipe import build_sample
from support.recipes import positions

pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")

GAP = [False, True, False]
IDS = [1237645876861272165, 1237645876861272166, 1237645876861272167]
WITH_GAP = [str(IDS[0]), "", str(IDS[2])]
WITH_UNITS = ["fits", "votable", "parquet", "hdf5", "ascii.ecsv", "ascii.ipac"]
WITHOUT_UNITS = ["csv", "tab", "latex", "aastex", "html", "rdb", "fixed_width", "rst"]


def galaxies():
    return Table(
        [
            Column(["007", "08", "9"], "name"),
            MaskedColumn(IDS, "objid", GAP),
            MaskedColumn([1.5, 7, 2.5], "flux", GAP, unit="mJy"),
            Column([5e3, 8e3, 12.5], "d", unit="kpc"),
            Column([5, 8, 10], "error", unit="%"),
            Column([0.5, 1, 2], "odd", unit="microJy"),
        ]
    )


def written(table, folder, format, **options):
    options |= {"path": "data", "serialize_meta": True} if format == "hdf5" else {}
    table.write(folder / "t", format=format, **options)
    return folder / "t"


def assert_same_values(table):
    assert table.colnames == galaxies().colnames
    assert [table[name].dtype.kind for name in table.colnames[1:]] == list("iffif")
    assert [np.ma.getmaskarray(table[name]).tolist() for name in ("objid", "flux")] == [GAP, GAP]
    assert Catalogue(table)["name"].ids.tolist() == ["007", "08", "9"]
    assert Catalogue(table)["objid"].ids.tolist() == WITH_GAP
    assert_array_equal(Catalogue(table)["flux"].numbers(), [1.5, nan, 2.5])


def assert_same_units(table):
    expected = [None, None, u.mJy, u.kpc, u.percent, u.UnrecognizedUnit("microJy")]
    assert [column.unit for column in table.itercols()] == expected
    assert isinstance(table["odd"].unit, u.UnrecognizedUnit)


@pytest.mark.parametrize("kind", [Table, QTable])
@pytest.mark.parametrize("format", WITH_UNITS)
def test_every_format_gives_the_same_table(tmp_path, format, kind):
    table = kind(galaxies())
    table["error"] = table["error"].astype(int)
    path = written(table, tmp_path, format)
    if format == "fits":  # Astropy declines to write these two units.
        fits.setval(path, "TUNIT5", value="%", ext=1)
        fits.setval(path, "TUNIT6", value="microJy", ext=1)
    table = read_catalogue(path)
    if kind is QTable:  # A quantity is a float.
        table["error"] = table["error"].astype(int)
    assert_same_values(table)
    assert_same_units(table)


@pytest.mark.parametrize("format", ["fits", "ascii.ecsv"])
def test_a_mask_stored_as_a_column_of_its_own(tmp_path, format):
    assert_same_values(read_catalogue(written(galaxies(), tmp_path, format, serialize_method="data_mask")))


@pytest.mark.parametrize("format", WITHOUT_UNITS)
def test_text_formats_without_units(tmp_path, format):
    table = galaxies()
    for column in table.itercols():
        column.unit = None
    path = written(table, tmp_path, f"ascii.{format}")
    assert_same_values(read_catalogue(path, format))
    if format not in ("fixed_width", "rst"):
        assert_same_values(read_catalogue(path))


def test_the_units_row_of_vizier(tmp_path):
    rows = f"007\t{IDS[0]}\t1.5\t5e3\t5\t.5\n08\t\t\t8e3\t8\t1\n9\t{IDS[2]}\t2.5\t12.5\t10\t2\n"
    head = (
        "#RESOURCE=x\n\nname\tobjid\tflux\td\terror\todd\n \t\tmJy\tkpc\t%\tmicroJy\n" + "--\t" * 5 + "--\n"
    )
    (tmp_path / "t").write_text(head + rows)
    assert_same_values(table := read_catalogue(tmp_path / "t"))
    assert_same_units(table)
    (tmp_path / "t").write_text(head.replace("kpc", "[solMass]") + rows)
    assert read_catalogue(tmp_path / "t")["d"].unit == u.dex(u.Msun)


def test_parquet_and_hdf5_as_other_programs_write_them(tmp_path):
    table = galaxies()
    fields = [
        pa.field(c.name, pa.array(c.tolist()).type, metadata={"unit": str(c.unit)} if c.unit else None)
        for c in table.itercols()
    ]
    stored = pa.table([column.tolist() for column in table.itercols()], pa.schema(fields))
    pyarrow.parquet.write_table(stored, tmp_path / "t")
    assert_same_values(read := read_catalogue(tmp_path / "t"))
    assert_same_units(read)

    table[:0].write(description := io.BytesIO(), format="votable")
    bare = pa.table({column.name: column.tolist() for column in table.itercols()})
    described = bare.replace_schema_metadata({"IVOA.VOTable-Parquet.content": description.getvalue()})
    pyarrow.parquet.write_table(described, tmp_path / "t")
    assert_same_units(read_catalogue(tmp_path / "t"))

    pd.DataFrame({"kind": pd.Categorical(["a", None])}).rename_axis("id").to_parquet(tmp_path / "t")
    read = read_catalogue(tmp_path / "t")
    assert [Catalogue(read)[name].texts.tolist() for name in ("id", "kind")] == [["0", "1"], ["a", ""]]

    with h5py.File(tmp_path / "h", "w") as file:
        file["galaxies/objid"], file["galaxies/d"] = IDS, [1.0, 2, 3]
        file["galaxies/d"].attrs["units"] = "kpc"
    read = read_catalogue(tmp_path / "h")
    assert (read["objid"].tolist(), read["d"].unit) == (IDS, u.kpc)


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", object, "string"])
def test_long_ids_with_a_gap_in_a_data_frame(dtype):
    frame = pd.DataFrame({"objid": pd.Series([IDS[0], None, IDS[2]], dtype=object).astype(dtype)})
    assert Catalogue(as_table(frame))["objid"].ids.tolist() == WITH_GAP


@pytest.mark.parametrize("blank", ["", "NaN", "null", "--"])
@pytest.mark.parametrize("first", [2**53 + 1, IDS[0], 2**64 - 3, 10**25])
def test_long_ids_with_a_gap_in_text(tmp_path, blank, first):
    (tmp_path / "t").write_text(f"objid,z\n{first},1\n{blank},2\n{first + 1},3\n")
    ids = Catalogue(read_catalogue(tmp_path / "t"))["objid"].ids
    assert ids.tolist() == [str(first), "", str(first + 1)]


@pytest.mark.parametrize("format", ["fits", "parquet", "hdf5", "ascii.ecsv"])
def test_coordinates_and_flags(tmp_path, format):
    table = Table({"sky": SkyCoord([1, 2], [3, 4], unit="deg"), "flag": [True, False]})
    for read in (read_catalogue(written(table, tmp_path, format)), as_table(table)):
        assert_allclose(positions(read, "sky.ra", "sky.dec"), [[1, 2], [3, 4]])
        assert read["flag"].tolist() == [True, False]


def test_blanks_in_a_fits_ascii_table(tmp_path):
    made = [
        fits.Column("a", "F4.1", null="NaN", array=[1.5, 7.7, 0]),
        fits.Column("b", "F4.1", array=[1.5, 8.8, 0]),
        fits.Column("c", "I6", null="-32768", array=[15, -32768, 0], unit="mJy"),
        fits.Column("d", "I3", array=[15, 555, 0]),
    ]
    fits.TableHDU.from_columns(made).writeto(path := tmp_path / "t")
    content = path.read_bytes().replace(b"7.7", b"NaN").replace(b"8.8", b"   ").replace(b"555", b"   ")
    path.write_bytes(content)
    table = read_catalogue(path)
    assert_array_equal(
        [Catalogue(table)[n].numbers() for n in "abcd"], [[1.5, nan, 0]] * 2 + [[15, nan, 0]] * 2
    )
    assert table["c"].unit == u.mJy


def test_blanks_in_scaled_and_logical_fits_columns(tmp_path):
    made = [
        fits.Column("a", "I", null=77, array=[15, 77, 0]),
        fits.Column("b", "L", array=[True, True, False]),
    ]
    fits.BinTableHDU.from_columns(made).writeto(path := tmp_path / "t")
    fits.setval(path, "TSCAL1", value=0.5, ext=1)
    path.write_bytes(path.read_bytes().replace(b"\0MT", b"\0M\0"))
    table = read_catalogue(path)
    assert_array_equal(Catalogue(table)["a"].numbers(), [7.5, nan, 0])
    assert table["b"].tolist() == [True, None, False]


def two_tables(path, format):
    tables = {"north": Table({"z": [0.1], "s": [1]}), "south": Table({"z": [0.2, 0.3], "s": [1, 2]})}
    if format == "fits":
        units = [fits.BinTableHDU(table, name=name) for name, table in tables.items()]
        fits.HDUList([fits.PrimaryHDU(), *units]).writeto(path)
    elif format == "votable":
        file = votable.from_table(tables["north"])
        file.resources[0].tables.append(votable.tree.TableElement.from_table(file, tables["south"]))
        file.resources[0].tables[1].name = "south"
        file.to_xml(str(path))
    elif format == "hdf5":
        for name, table in tables.items():
            table.write(path, format="hdf5", path=name, append=True, serialize_meta=True)
    else:
        with path.open("w") as file:
            for table in tables.values():
                table.write(file, format=f"ascii.{format}")
    return path


@pytest.mark.parametrize("format", ["fits", "votable", "hdf5", "latex", "html"])
def test_one_of_several_tables_must_be_named(tmp_path, format):
    path = two_tables(tmp_path / "t", format)
    with pytest.raises(InputError, match=r"holds 2 tables.*`hdu`.*1.*2"):
        read_catalogue(path)
    with pytest.raises(InputError, match="has no table '3'"):
        read_catalogue(path, hdu=3)
    assert read_catalogue(path, hdu=1)["z"].tolist() == [0.1]
    assert read_catalogue(path, hdu=2 if format in ("latex", "html") else "South")["z"].tolist() == [0.2, 0.3]


def test_hdu_in_recipes_and_sources(tmp_path):
    path, bands = str(two_tables(tmp_path / "t", "fits")), {"m": {"column": "s", "unit": "1e9 Msun"}}
    for origin in ({"file": path, "hdu": 2}, {"catalogues": {"a": {"file": path, "hdu": "south"}}}):
        assert build_sample(origin | {"bands": bands}).z.tolist() == [0.2, 0.3]
    assert len(build_sample({"source": "a", "hdu": 2, "bands": bands}, {"a": path})) == 2
    assert len(read_source("a", {"hdu": 2}, path)) == 2
    (tmp_path / "text").write_text("z,s\n1,2\n")
    with pytest.raises(InputError, match="remove `hdu`"):
        read_catalogue(tmp_path / "text", hdu=1)


@pytest.mark.parametrize("format", ["fits", "votable", "parquet", "hdf5", "ascii.ecsv"])
def test_an_element_of_a_vector(tmp_path, format):
    vector = MaskedColumn([[1.0, 2], [3, 4]], mask=[[0, 0], [0, 1]], unit="mJy")
    path = written(Table({"FLUX_APER": vector, "m[3]": [5, 6]}), tmp_path, format)
    table = read_catalogue(path)
    assert_array_equal(Catalogue(table)["flux_aper[0]"].numbers(), [1, 3])
    assert_array_equal(Catalogue(table)["FLUX_APER[1]"].numbers(), [2, nan])
    assert_array_equal(Catalogue(table)["m[3]"].numbers(), [5, 6])
    source = read_source("a", {"columns": {"s": {"names": ["FLUX_APER[0]"], "unit": "Jy"}}}, path)
    assert_allclose(source["s"], [1e-3, 3e-3])
    for name in ("FLUX_APER", "FLUX_APER[2]"):
        with pytest.raises(InputError, match=r"from FLUX_APER\[0\] to FLUX_APER\[1\]"):
            Catalogue(table)[name].numbers()
    with pytest.raises(InputError, match="is no vector"):
        Catalogue(table)["m[3][0]"].numbers()

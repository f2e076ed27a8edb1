import gzip

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_array_equal

from copulf.catalogs import readers
from copulf.catalogs.columns import Catalogue
from copulf.catalogs.readers import read_catalogue
from copulf.core import files
from copulf.core.errors import InputError

CLEAN = "id,z,flux\n007,0.61,10.125\nNGC 1,0.7,\nA3,1.25,3\n"
SPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "My survey, release 2\n\n" + CLEAN,
    "padded title": "My survey,,\n,,\n" + CLEAN + ",,\n",
    "comments": "# made by hand\n" + CLEAN.replace("A3", "\n# B2,0.5,1\nA3"),
    "commented header": "# " + CLEAN,
    "upper case": CLEAN.replace("id,z,flux", "ID,Z, Flux"),
    "index column": ",id,z,flux\n0,007,0.61,10.125\n1,NGC 1,0.7,\n2,A3,1.25,3\n",
    "whitespace": '# id z flux\n# from the archive\n007   0.61 10.125\n"NGC 1" 0.7\t-99\n  A3 1.25 3\n',
    "vizier": "#RESOURCE\n\nid\tz\tflux\n \t\tJy\n---\t---\t---\n" + CLEAN[10:].replace(",", "\t"),
    "remark over two lines": 'id,z,flux,note\n007,0.61,10.125,"a,\nb"\nNGC 1,0.7,,\nA3,1.25,3,\n',
}


def assert_is_the_table(table):
    assert Catalogue(table)["id"].ids.tolist() == ["007", "NGC 1", "A3"]
    assert_array_equal(Catalogue(table)["z"].numbers(), [0.61, 0.7, 1.25])
    assert_array_equal(Catalogue(table)["flux"].numbers(), [10.125, np.nan, 3])


def saved(tmp_path, content, name="table.txt"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_as_people_save_it(tmp_path, spelling):
    assert_is_the_table(read_catalogue(saved(tmp_path, SPELLINGS[spelling])))


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("format", ["fits", "votable", "parquet", "ascii.ecsv", "ascii.ipac", "ascii.mrt"])
def test_formats_are_recognised_by_content(tmp_path, format, compressed):
    flux = MaskedColumn([10.125, 0, 3], mask=[False, True, False])
    table, path = Table({"id": ["007", "NGC 1", "A3"], "z": [0.61, 0.7, 1.25], "flux": flux}), tmp_path / "t"
    table.to_pandas().to_parquet(path) if format == "parquet" else table.write(path, format=format)
    if compressed:
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert_is_the_table(read_catalogue(path))


@pytest.mark.parametrize("files", ["table1.dat", "a.dat, table1.dat", "table*.dat", "table[12].dat"])
def test_a_cds_table_is_read_by_the_readme_beside_it(tmp_path, files):
    rule = "-" * 60
    description = [
        f"Byte-by-byte Description of file: {files}",
        rule,
        " Bytes Format Units Label Explanations",
        rule,
        "  1-  5 A5   --- id   Name",
        "  7- 10 F4.2 --- z    Redshift",
        " 12- 17 F6.3 Jy  flux ? Flux",
        rule,
    ]
    saved(tmp_path, "\n".join(description), "ReadMe")
    rows = gzip.compress(b"007   0.61 10.125\nNGC 1 0.70\nA3    1.25  3.000\n")
    assert_is_the_table(read_catalogue(saved(tmp_path, rows, "table1.dat.gz")))
    assert_is_the_table(read_catalogue(saved(tmp_path, CLEAN, "other.csv")))


def test_source_extractor_and_headerless_tables(tmp_path):
    table = read_catalogue(
        saved(tmp_path, "#   1 NUMBER  Running number\n#   2 FLUX_AUTO  Flux\n1 2.5\n2 3.5\n")
    )
    assert table["FLUX_AUTO"].tolist() == [2.5, 3.5]
    assert read_catalogue(saved(tmp_path, "1 2.5\n2 3.5\n"))["col2"].tolist() == [2.5, 3.5]
    assert read_catalogue(saved(tmp_path, "# two words\n1 2.5\n"), "ascii.no_header").colnames == [
        "col1",
        "col2",
    ]


def test_ids_that_look_like_numbers_stay_as_written(tmp_path):
    path = saved(tmp_path, "ID,z,big\n1.10,1,587722981736120347\n1.1,2,\n12E3,3,587722981736120348\n")
    table = read_catalogue(path, text=["id"])
    assert Catalogue(table)["id"].ids.tolist() == ["1.10", "1.1", "12E3"]
    assert Catalogue(table)["big"].ids.tolist() == ["587722981736120347", "", "587722981736120348"]


def test_messages_name_the_line_of_the_file(tmp_path):
    table = read_catalogue(saved(tmp_path, "A title\n\nid,z\na,1\n\n# note\nb,about 2\n"))
    with pytest.raises(InputError, match=r"table.txt, column 'z', line 7 \('about 2'\)"):
        Catalogue(table)["z"].numbers()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CLEAN + "A4,0.5\n", "line 5 .* does not have 3 values between commas"),
        (CLEAN + "A4,0,5,2\n", "line 5 .* does not have 3 values"),
        ("id z flux\nA 1 2\nNGC 1 1 2\nB 1 2\n", "line 3 .* between spaces"),
        (CLEAN + "#4,0.5,2\n", "line 5 could be a row or a comment"),
        ('id,z,note\na,1,"big\nb,2,\nc,3,\n', "line 2 opens a double quote"),
        ("id,z,z\na,1,2\n", "two columns are named 'z'"),
        ("id;z;distance\na;0,61;3.600\n", "points in column 'distance'"),
        ("id,z\nMüller,1\n".encode("latin-1"), "line 2: this is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04....", "spreadsheet"),
        (gzip.compress(CLEAN.encode())[:-12], "file is whole"),
        ("# %ECSV 1.0\n# ---\n# datatype: [\nid\n1\n", "header is damaged"),
        ("<VOTABLE><RESOURCE><TABLE>", "file is whole"),
        (b"PAR1 and no more", "file is whole"),
    ],
)
def test_a_damaged_or_ambiguous_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_catalogue(saved(tmp_path, content))


def test_fits_without_a_whole_table(tmp_path):
    fits.PrimaryHDU(np.zeros(3)).writeto(tmp_path / "image.fits")
    with pytest.raises(InputError, match="holds no table"):
        read_catalogue(tmp_path / "image.fits")
    Table({"z": np.arange(5000.0)}).write(tmp_path / "whole.fits")
    with pytest.raises(InputError, match="file is whole"):
        read_catalogue(saved(tmp_path, (tmp_path / "whole.fits").read_bytes()[:9000]))


@pytest.mark.parametrize("format", ["ascii.csv", "fits", "votable"])
def test_the_limits(tmp_path, monkeypatch, format):
    Table({"a": np.arange(30), "b": np.arange(30)}).write(tmp_path / "t", format=format)
    monkeypatch.setattr(readers, "MAX_TEXT_BYTES", 50)
    if format != "fits":
        with pytest.raises(InputError, match="of text, which is the limit"):
            read_catalogue(tmp_path / "t")
    monkeypatch.undo()
    monkeypatch.setattr(files, "MAX_ROWS", 20)
    with pytest.raises(InputError, match="more than 20 rows"):
        read_catalogue(tmp_path / "t")


def test_one_long_remark_does_not_widen_every_row(tmp_path):
    table = read_catalogue(saved(tmp_path, "id,z,note\n" + "a,1,\n" * 1000 + "b,2," + "x" * 50_000))
    assert table["note"].nbytes < 10_000
    with pytest.raises(InputError, match=r"line 1002 .*: the value is longer than 200"):
        Catalogue(table)["note"].numbers()


@pytest.mark.parametrize(
    ("file", "format", "column"),
    [
        ("3dhst/GOODSS_huge.dat", "ascii.commented_header", "f24tot"),
        ("bai2015/Table2.txt", "ascii.cds", "AsyFUV"),
        ("rbgs/iras_rgbs.txt", "ascii.cds", "60F"),
        ("iras-galaxies/table_irsa_catalog_search_results.csv", "ascii.csv", "fnu_60"),
        ("published-functions/lf60_EEP_takeuchi03.data", "ascii.no_header", "col2"),
        ("xgass/xCOLDGASS_PubCat.fits", "fits", "LOGMH2"),
        ("xgass/xGASS_representative_sample.fits", "fits", "lgMHI"),
    ],
)
@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
def test_real_tables_read_as_astropy_reads_them_when_told_the_format(shared, file, format, column):
    path = shared / "catalogs" / file
    ours, theirs = read_catalogue(path), Table.read(path, format=format)
    assert ours.colnames == theirs.colnames
    expected = np.ma.filled(theirs[column].astype(float), np.nan)
    np.testing.assert_allclose(Catalogue(ours)[column].written, expected, rtol=1e-7)

from io import BytesIO

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table

from copulf.catalogs.archives.connection import ArchiveError
from copulf.catalogs.archives.services import write_parts
from copulf.catalogs.archives.votable import read_votable
from copulf.catalogs.readers import read_catalogue
from support.archive import votable, written_by_astropy


def cells(column):
    values = column.astype(str) if column.dtype.kind in "SO" else column
    return [value if value != "" else None for value in values.tolist()]


def test_a_recorded_reply_reads_as_it_does_in_astropy(shared):
    raw = (shared / "service-replies/vizier/kang2010.xml").read_bytes()
    ours, theirs = read_votable(raw), Table.read(BytesIO(raw), format="votable", use_names_over_ids=True)
    assert (ours.colnames, len(ours)) == (theirs.colnames, 50)
    for name in ours.colnames:
        single = theirs[name].dtype == np.float32
        assert cells(ours[name].astype(np.float32) if single else ours[name]) == cells(theirs[name])


@pytest.mark.parametrize("seed", range(10))
def test_random_tables_survive_any_writer_and_storage(seed, tmp_path):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 60))
    columns = {
        "objid": rng.choice([999_999, 0, -3, 2**62 + 1], size),
        "E(B-V)": rng.normal(size=size) * 10.0 ** rng.integers(-30, 30, size),
        "b": ["".join(rng.choice(list("a<>&\"'/TD"), 6)) for _ in range(size)],
        "B": rng.normal(size=size),
    }
    table = Table(
        {name: MaskedColumn(values, mask=rng.random(size) < 0.3) for name, values in columns.items()}
    )
    for raw in (votable(table), written_by_astropy(table, "tabledata")):
        (path := tmp_path / "t.fits").unlink(missing_ok=True)
        write_parts([read_votable(raw)], path)
        stored = read_catalogue(path)
        for name in ("objid", "E(B-V)", "B"):
            assert cells(stored[name]) == cells(table[name])
    assert cells(read_votable(votable(table))["b"]) == cells(table["b"])


def document(fields, rows):
    table = f"<TABLE>{fields}<DATA><TABLEDATA>{rows}</TABLEDATA></DATA></TABLE>"
    return f"<VOTABLE><RESOURCE>{table}</RESOURCE></VOTABLE>".encode()


def test_null_codes_signs_comments_and_scaled_units(tmp_path):
    field = '<FIELD name="n" datatype="short" unit="0.1arcmin"><VALUES null="-32768"/></FIELD>'
    rows = "<TR><TD>+020</TD></TR><!-- <TR> --><TR><TD>-32768</TD></TR>\n<TR> <TD/> </TR>"
    write_parts([read_votable(document(field, rows))], tmp_path / "t.fits")
    column = read_catalogue(tmp_path / "t.fits")["n"]
    assert (column.tolist(), column.unit) == ([2.0, None, None], "arcmin")


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        ("char", "<![CDATA[a<b]]>", "a<b"),
        ("short", "70000", 70_000),
        ("float", "123.456789012", 123.456789012),
    ],
)
def test_a_value_is_not_cut_to_its_declared_size(kind, cell, value):
    raw = document(f'<FIELD name="s" datatype="{kind}"/>', f"<TR><TD>{cell}</TD></TR>")
    assert read_votable(raw)["s"].tolist() == [value]


@pytest.mark.parametrize("kind", ["int", "double"])
@pytest.mark.parametrize("rows", ["<TR></TR>", "<TR><TD>1</TD><TR><TD>2</TD></TR>", "<TR><TD>oops</TD></TR>"])
def test_damaged_rows_are_refused(kind, rows):
    with pytest.raises(ArchiveError, match="damaged"):
        read_votable(document(f'<FIELD name="n" datatype="{kind}"/>', rows))


def test_no_prefix_of_a_reply_is_accepted(galaxies):
    raw = votable(galaxies[:3])
    for length in range(len(raw)):
        with pytest.raises(ArchiveError):
            read_votable(raw[:length])


def test_parts_are_stored_as_valid_fits_only_if_their_columns_agree(tmp_path):
    parts = [Table({"s": [text], "flag": [True], "pair": [[1.0, 2.0]]}) for text in ("a", "longer")]
    write_parts(parts, tmp_path / "t.fits")
    with fits.open(tmp_path / "t.fits") as file:
        file.verify("exception")
        assert [(s, flag, list(pair)) for s, flag, pair in file[1].data] == [
            ("a", 1, [1, 2]),
            ("longer", 1, [1, 2]),
        ]
    with pytest.raises(ArchiveError, match="differ in their columns"):
        write_parts([Table({"a": [1]}), Table({"b": [1]})], tmp_path / "u.fits")

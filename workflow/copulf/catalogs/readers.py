"""The one place where users' files are read."""

import io
import lzma
import re
import warnings
import zlib
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatch
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np
from astropy.io import ascii
from astropy.table import Column, MaskedColumn, Table, represent_mixins_as_columns, vstack
from astropy.units import UnrecognizedUnit
from astropy.utils.data import get_readable_fileobj
from astropy.utils.exceptions import AstropyWarning

from copulf.catalogs import containers
from copulf.catalogs.columns import number_or_none
from copulf.catalogs.containers import Hdu
from copulf.core.errors import InputError, suggestion
from copulf.core.files import MAX_ROWS, check_size, files_in

MAX_TEXT_BYTES = 4 * 2**30

_SEPARATORS = {"csv": ",;\t|", "tsv": "\t", "tab": "\t", "whitespace": " "} | dict.fromkeys(
    ("ascii", "basic", "commented_header", "no_header"), "\t;,| "
)
_CONTAINERS = ("fits", "votable", "hdf5")
FORMATS = tuple(dict.fromkeys([*_SEPARATORS, *_CONTAINERS, "parquet", *ascii.core.FORMAT_CLASSES]))
# Documents may hold several tables, each of which starts like this.
_TABLE_STARTS = {"latex": r"\\begin\{tabular", "aastex": r"\\begin\{deluxetable", "html": r"<table\b"}
# Astropy would guess these formats' types, and make 7 of the id 007.
_UNTYPED = (
    *_TABLE_STARTS,
    "rst",
    "fixed_width",
    "fixed_width_no_header",
    "fixed_width_two_line",
    "sextractor",
)

_SIGNATURES = {
    "fits": rb"\ASIMPLE  =",
    "parquet": rb"\APAR1",
    "hdf5": rb"\A\x89HDF",
    "votable": rb"(?s)\A\W*<.*<VOTABLE|\A\W*<VOTABLE",
    "ecsv": rb"\A\W*%ECSV",
    "cds": rb"(?mi)^Byte-by-byte Description",
    "ipac": rb"\A(\s*\\.*\n)*\s*\|.*\|\s*\n\|(?![-:| ]*\r?\n)",
    "sextractor": rb"\A# +1 +[A-Z_0-9]+ .*\n# +\d+ +[A-Z_]",
    "daophot": rb"\A#K ",
    "rdb": rb"\A(#.*\n)*.*\n\d*[NS](\t\d*[NS])+\r?\n",
    "html": rb"(?is)\A\W*<(!doctype html|html|table)\b",
    "aastex": rb"(?m)^ *\\begin\{deluxetable",
    "latex": rb"(?m)^ *\\begin\{tabular",
}
_UNREADABLE = (OSError, EOFError, ValueError, TypeError, LookupError, zlib.error, lzma.LZMAError)


def read_catalogue(
    path: str | Path, format: str | None = None, text: Collection[str] = (), hdu: Hdu = None
) -> Table:
    """Return the file's table, or of several the one that `hdu` numbers or names.

    The content, not the name, decides the format and the compression. Whatever the format, blanks are masked,
    integers keep every digit, and a declared unit stays on its column, as an `UnrecognizedUnit` if need be.

    The columns named in `text`, such as ids, are never turned into numbers. Read values through a
    `Catalogue`, before dropping any rows: its messages then name the file and the line.
    """
    path, format = Path(path), format and format.lower().removeprefix("ascii.").removeprefix("fast_")
    if format is not None and format not in FORMATS:
        raise InputError(f"{path}: '{format}' is not a table format; {suggestion(format, FORMATS)}")
    if path.is_dir():
        return _read_parts(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    try:
        with path.open("rb") as raw, get_readable_fileobj(raw, encoding="binary") as file:
            format = format or _recognise(file, path)
            with warnings.catch_warnings():
                # Published tables are full of units and keywords that astropy frowns on.
                warnings.simplefilter("ignore", AstropyWarning)
                table = _with_plain_columns(_read(file, path, format, text, hdu))
    except InputError:
        raise
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None
    except _UNREADABLE as error:
        raise InputError(
            f"{path} cannot be read as {format or 'a table'}: {error}. "
            "Check that the file is whole, or name its format"
        ) from None
    check_size(len(table), path)
    table.meta["file"] = str(path)
    return table


def _read_parts(folder: Path) -> Table:
    """Read a Parquet catalogue in parts. A folder called KEY=VALUE gives its parts that column."""
    parts = []
    for file in files_in(folder):
        if file.suffix in (".parquet", ".parq", ".pq"):
            parts.append(part := read_catalogue(file))
            check_size(sum(map(len, parts)), folder)
            for key, equals, value in (name.partition("=") for name in file.relative_to(folder).parts[:-1]):
                if equals and key not in part.colnames:
                    part[key] = np.full(len(part), unquote(value))
    layouts = {frozenset((column.name, column.unit) for column in part.itercols()) for part in parts}
    with suppress(ValueError):
        if len(layouts) == 1:
            return Table(vstack(parts, metadata_conflicts="silent"), copy=False, meta={"file": str(folder)})
    raise InputError(
        f"{folder} is a folder, so it must hold Parquet files that have the same columns, types and units; "
        "or name one file"
    )


def as_table(source: Any, text: Collection[str] = (), hdu: Hdu = None) -> Table:
    """Make a table of a path, an astropy Table, a DataFrame or a mapping of columns."""
    if isinstance(source, str | Path):
        return read_catalogue(source, text=text, hdu=hdu)
    if hdu is not None:
        raise InputError("`hdu` picks a table in a file, and has no effect on one that is open already")
    try:
        if hasattr(source, "to_pandas") and not isinstance(source, Table):
            source = source.to_pandas()  # Arrow's and Polars' tables have this.
        if hasattr(source, "iloc") and not isinstance(source, Table):
            check_size(len(source), "The table")
            frame = source.rename(columns=str)
            for name in [name for name, kind in frame.dtypes.items() if "pyarrow" in str(kind)]:
                frame[name] = frame[name].convert_dtypes()  # Astropy 7.0 cannot read Arrow's types.
            return Table.from_pandas(frame, index=source.index.name is not None)
        table = Table(source, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Give a path, a Table, a DataFrame or a mapping of equal columns: {error}"
        ) from None
    check_size(len(table), "The table")
    table.line_numbers = getattr(source, "line_numbers", None)
    return _with_plain_columns(table)


class _NullsAsNumbers(ascii.TableOutputter):
    """Astropy compares a declared null as text, so it misses 9.9900 for 9.99, and fails on dashes."""

    def __call__(self, cols: list[Any], meta: dict[str, Any]) -> Table:
        for column in (each for each in cols if issubclass(each.type, ascii.NumType)):
            declared = re.search(r"\?=(\S+)", getattr(column, "description", None) or "")
            null = number_or_none(declared[1] if declared else getattr(column, "null", ""))
            numbers = [number_or_none(cell) for cell in column.str_vals]
            blank = np.array([not cell.strip("-. ") for cell in column.str_vals], bool)
            blank |= np.array([null is not None and number == null for number in numbers], bool)
            column.mask = blank | getattr(column, "mask", False)
            column.str_vals = np.where(blank, "0", column.str_vals).tolist()
            if any(number is None for number in compress(numbers, ~blank)):
                column.type = ascii.StrType  # The cell is named when the column is used.
        return super().__call__(cols, meta)


def _with_plain_columns(table: Table) -> Table:
    """Remove quantities and coordinates, and put each mask that astropy stored apart back on its column."""
    if not all(isinstance(column, Column) for column in table.itercols()):
        table = Table(represent_mixins_as_columns(table), copy=False)
    if table.meta.pop("__serialized_columns__", None):
        for name in [name for name in table.colnames if f"{name}.mask" in table.colnames]:
            table[name] = MaskedColumn(table[name], mask=np.asarray(table[f"{name}.mask"]), copy=False)
            del table[f"{name}.mask"]
    for column in table.itercols():
        if isinstance(column.unit, UnrecognizedUnit):
            # Each format knows its own few units: FITS lacks % and Msun.
            column.unit = column.unit.name if column.unit.name.strip("- ") else None
    return table


def _recognise(file: BinaryIO, path: Path) -> str:
    start = file.read(2**16)
    file.seek(0)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a spreadsheet or a zip archive; save the table as CSV, or unpack it")
    signed = (name for name, signature in _SIGNATURES.items() if re.search(signature, start))
    return next(signed, "cds" if _readme_of(path) else "ascii")


def _read(file: BinaryIO, path: Path, format: str, text: Collection[str], hdu: Hdu) -> Table:
    if hdu is not None and format not in (*_CONTAINERS, *_TABLE_STARTS):
        raise InputError(f"{path} holds a single table, as {format}; remove `hdu`")
    if format == "fits":
        return containers.read_fits(file, path, hdu)
    if format == "hdf5":
        return containers.read_hdf5(file, path, hdu)
    if format == "parquet":
        return containers.read_parquet(file, path)
    if format == "votable":
        return containers.read_votable(_within_limits(file, path, b"<TR"), path, hdu)

    from copulf.catalogs import delimited  # Deferred: FITS needs no pyarrow.

    content = io.TextIOWrapper(_within_limits(file, path, b"\n"), encoding="utf-8-sig").read()
    if format in _TABLE_STARTS:
        tables = re.split(f"(?i)(?={_TABLE_STARTS[format]})", content)
        content = tables[containers.chosen_table(dict.fromkeys(range(1, len(tables)), ""), hdu, path)]
    lines = content.split("\n")
    del content
    if format == "ecsv":
        return delimited.read_ecsv(lines, path, text)
    if format in _SEPARATORS:
        return delimited.read_delimited(lines, path, _SEPARATORS[format], text, format != "no_header")
    lines = [line for line in lines if line.strip()]
    if format in _UNTYPED:
        reader = ascii.get_reader(ascii.core.FORMAT_CLASSES[format], converters={"*": str})
        # The HTML reader's own `read` discards the converters.
        table = ascii.BaseReader.read(reader, lines) if format == "html" else reader.read(lines)
        return delimited.with_numbers(table, text)
    if format == "cds" and (readme := _readme_of(path)) and not any("Byte-by-byte" in line for line in lines):
        reader = ascii.get_reader(ascii.Cds, readme=str(readme), outputter_cls=_NullsAsNumbers)
        reader.data.table_name = path.name.removesuffix(".gz")
        return reader.read(lines)
    options = {"outputter_cls": _NullsAsNumbers} if format in ("cds", "mrt", "ipac") else {}
    return ascii.read(lines, format=format, guess=False, **options)


def _readme_of(path: Path) -> Path | None:
    """Return the CDS ReadMe beside a file, if it describes that file by name or by a pattern such as table*.dat."""
    readme, name = path.with_name("ReadMe"), path.name.removesuffix(".gz").encode()
    if not readme.is_file():
        return None
    headings = re.findall(rb"(?mi)^Byte-by-byte Description of file:(.*)", readme.read_bytes())
    patterns = b" ".join(headings).replace(b",", b" ").split()
    return readme if any(fnmatch(name, pattern) for pattern in patterns) else None


def _within_limits(file: BinaryIO, path: Path, row_mark: bytes) -> io.BytesIO:
    """Read block by block, so that a file past the limits is refused before it fills the memory."""
    content, rows = io.BytesIO(), 0
    while block := file.read(2**24):
        content.write(block)
        rows += block.count(row_mark)
        check_size(rows - MAX_ROWS // 1000, path)  # with room for a header
        if content.tell() > MAX_TEXT_BYTES:
            raise InputError(f"{path} holds more than 4 GB of text, which is the limit; use FITS or Parquet")
    content.seek(0)
    return content

"""The one place where users' files are read."""

import io
import lzma
import re
import warnings
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, BinaryIO

from astropy.io import ascii, fits
from astropy.table import Table
from astropy.utils.data import get_readable_fileobj
from astropy.utils.exceptions import AstropyWarning

from copulf.errors import InputError, suggestion
from copulf.samples.validation import MAX_ROWS, check_size

MAX_TEXT_BYTES = 4 * 2**30

_SEPARATORS = {"csv": ",;\t|", "tsv": "\t", "tab": "\t", "whitespace": " "} | dict.fromkeys(
    ("ascii", "basic", "commented_header", "no_header"), "\t;,| "
)
FORMATS = (*_SEPARATORS, "ecsv", "fits", "votable", "parquet", "cds", "mrt", "ipac", "sextractor")

_SIGNATURES = {
    "fits": rb"\ASIMPLE  =",
    "parquet": rb"\APAR1",
    "votable": rb"(?s)\A\W*<.*<VOTABLE|\A\W*<VOTABLE",
    "ecsv": rb"\A\W*%ECSV",
    "cds": rb"(?mi)^Byte-by-byte Description",
    "ipac": rb"\A(\s*\\.*\n)*\s*\|.*\|\s*\n\|(?![-:| ]*\r?\n)",
    "sextractor": rb"\A# +1 +[A-Z_0-9]+ .*\n# +\d+ +[A-Z_]",
}
_UNREADABLE = (OSError, EOFError, ValueError, TypeError, LookupError, zlib.error, lzma.LZMAError)


def read_catalogue(path: str | Path, format: str | None = None, text: Collection[str] = ()) -> Table:
    """The file's first table. Its content, not its name, decides the format and the compression.

    The columns named in `text`, such as ids, are never turned into numbers. Read values with
    `copulf.catalogs.columns`, before dropping any rows: its messages then name the file and the line.
    """
    path, format = Path(path), format and format.lower().removeprefix("ascii.")
    if format is not None and format not in FORMATS:
        raise InputError(f"{path}: '{format}' is not a table format; {suggestion(format, FORMATS)}")
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    try:
        with path.open("rb") as raw, get_readable_fileobj(raw, encoding="binary") as file:
            format = format or _recognise(file, path)
            with warnings.catch_warnings():
                # Published tables are full of units and keywords that astropy frowns on.
                warnings.simplefilter("ignore", AstropyWarning)
                table = _read(file, path, format, text)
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


def as_table(source: Any, text: Collection[str] = ()) -> Table:
    """From a path, an astropy Table, a DataFrame or a mapping of columns."""
    if isinstance(source, str | Path):
        return read_catalogue(source, text=text)
    if isinstance(source, Table):
        return source
    if hasattr(source, "iloc"):
        check_size(len(source), "The table")
        return Table.from_pandas(source.rename(columns=str), index=source.index.name is not None)
    return Table(source, copy=False)


def _recognise(file: BinaryIO, path: Path) -> str:
    start = file.read(2**16)
    file.seek(0)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a spreadsheet or a zip archive; save the table as CSV, or unpack it")
    signed = (name for name, signature in _SIGNATURES.items() if re.search(signature, start))
    return next(signed, "cds" if _readme_of(path) else "ascii")


def _read(file: BinaryIO, path: Path, format: str, text: Collection[str]) -> Table:
    if format == "fits":
        return _read_fits(file, path)
    if format == "parquet":
        from pyarrow.parquet import ParquetFile

        parquet = ParquetFile(file)
        check_size(parquet.metadata.num_rows, path)
        return as_table(parquet.read().to_pandas())
    if format == "votable":
        content = _within_limits(file, path, b"<TR")
        return Table.read(content, format="votable", table_id=0, use_names_over_ids=True)
    lines = io.TextIOWrapper(_within_limits(file, path, b"\n"), encoding="utf-8-sig").read().split("\n")
    if format in _SEPARATORS or format == "ecsv":
        from copulf.catalogs import delimited  # only text needs pyarrow

        if format == "ecsv":
            return delimited.read_ecsv(lines, path, text)
        return delimited.read_delimited(lines, path, _SEPARATORS[format], text, format != "no_header")
    lines = [line for line in lines if line.strip()]
    if format == "cds" and (readme := _readme_of(path)) and not any("Byte-by-byte" in line for line in lines):
        reader = ascii.get_reader(ascii.Cds, readme=str(readme))
        reader.data.table_name = path.name.removesuffix(".gz")
        return reader.read(lines)
    return Table.read(lines, format=f"ascii.{format}", guess=False)


def _readme_of(path: Path) -> Path | None:
    """The CDS ReadMe beside a file, if it describes that file."""
    readme, name = path.with_name("ReadMe"), re.escape(path.name.removesuffix(".gz").encode())
    heading = rb"(?mi)^Byte-by-byte Description of file.*[ :,]" + name + rb"(?!\S)"
    return readme if readme.is_file() and re.search(heading, readme.read_bytes()) else None


def _read_fits(file: BinaryIO, path: Path) -> Table:
    with fits.open(file, memmap=False, character_as_bytes=True) as units:
        for unit in units:
            if isinstance(unit, fits.BinTableHDU | fits.TableHDU):
                check_size(unit.header["NAXIS2"], path)
                return Table.read(unit)
    raise InputError(f"{path} is a FITS file that holds no table")


def _within_limits(file: BinaryIO, path: Path, row_mark: bytes) -> io.BytesIO:
    """Block by block, so that a file past the limits is refused before it fills the memory."""
    content, rows = io.BytesIO(), 0
    while block := file.read(2**24):
        content.write(block)
        rows += block.count(row_mark)
        check_size(rows - MAX_ROWS // 1000, path)  # with room for a header
        if content.tell() > MAX_TEXT_BYTES:
            raise InputError(f"{path} holds more than 4 GB of text, which is the limit; use FITS or Parquet")
    content.seek(0)
    return content

"""A simulated sky as one FITS file, with an extension for each source."""

from collections.abc import Mapping
from pathlib import Path

from astropy.io import fits
from astropy.table import Table

from copulf.core.errors import InputError

FORMAT_VERSION = 1


def save_sky(catalogues: Mapping[str, Table], path: Path) -> None:
    primary = fits.PrimaryHDU()
    primary.header["COPULF"] = (FORMAT_VERSION, "format version")
    primary.header["COMMENT"] = "Simulated data: no row is a real object."
    extensions = [fits.BinTableHDU(table, name=name) for name, table in catalogues.items()]
    fits.HDUList([primary, *extensions]).writeto(path, overwrite=True)


def load_sky(path: Path) -> dict[str, Table]:
    with fits.open(path, memmap=False) as file:
        if file[0].header.get("COPULF") != FORMAT_VERSION:
            raise InputError(f"{path} is not a simulated sky of format {FORMAT_VERSION}; delete it and rerun")
        return {extension.name.lower(): Table.read(extension) for extension in file[1:]}

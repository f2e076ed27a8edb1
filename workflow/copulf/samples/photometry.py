"""One band of a recipe: from catalogued values to luminosities, upper limits, depths and cuts."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import NDArray

from copulf.arrays import LN10, Bools, Floats
from copulf.catalogs import columns
from copulf.configuration.analysis import Settings
from copulf.errors import InputError
from copulf.samples.akari import akari_colours
from copulf.samples.conditions import all_hold, any_holds, number_in
from copulf.samples.galaxies import Galaxies
from copulf.samples.inputs import listed
from copulf.samples.luminosities import FORMULAE
from copulf.samples.places import Place
from copulf.samples.table import Band
from copulf.samples.units import MAGNITUDE, Passband, Unit, frequency

# Catalogues write 99 and the like where there is no magnitude.
_FAINTEST_MAGNITUDE = 90
# A value catalogued at its cut must pass it, whichever units the two came through.
_ROUNDING = 1e-9
_QUANTITY = re.compile(r"([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s+(.+)")


@dataclass(frozen=True)
class Measured:
    band: Band
    covered: Bools
    extra: dict[str, NDArray[Any]] = field(default_factory=dict)


def measure(name: str, settings: Settings, galaxies: Galaxies, place: Place) -> Measured:
    try:
        return _Photometry(name, settings, galaxies, place).measure()
    except InputError as error:
        galaxies.problems.append(f"bands.{name}: {error}")
        blank, nowhere = np.full(len(galaxies), np.nan), np.zeros(len(galaxies), bool)
        return Measured(Band(blank, nowhere, blank), nowhere)


class _Photometry:
    """Until the last step every array is linear, in L☉ or M☉, and corrected for extinction."""

    def __init__(self, name: str, settings: Settings, galaxies: Galaxies, place: Place):
        self.name, self.settings, self.galaxies, self.place = name, settings, galaxies, place
        self.columns = listed(settings["column"])
        observed, rest = (frequency(settings[k]) if k in settings else None for k in _WAVELENGTHS)
        self.passband = Passband(observed, rest, settings.get("spectral_index"))
        self.unit = self.passband.unit(settings["unit"])
        self.covered = all_hold(galaxies, settings.get("covered_if"))
        self.dereddening = self._dereddening()
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = self._plain(settings.get("scale", 1)) / self._plain(settings.get("divide_by", 1))
        self.solar_per_catalogued = self._solar(self.unit) * np.where(
            np.isfinite(scale) & (scale > 0), scale, np.nan
        )

    def measure(self) -> Measured:
        settings, galaxies = self.settings, self.galaxies
        written, origin, marked, is_sentinel = self._catalogued()
        corrected = listed(settings.get("extinction", {}).get("already_in"))
        is_corrected = np.isin(self.columns, corrected)[origin]
        solar = self.solar_per_catalogued / np.where(is_corrected, self.dereddening, 1)
        value = self.unit.linear(written) * solar

        def uncertainty(references: str | list[str]) -> Floats:
            errors = np.choose(origin, [galaxies.numbers(reference) for reference in listed(references)])
            return self.unit.linear_error(written, np.where(errors >= 0, errors, np.nan)) * solar

        depth = self._level("depth")[0]
        if "min_snr" in settings:
            noise = uncertainty(settings.get("noise") or settings["error"])
            depth = np.fmax(depth, settings["min_snr"] * noise)
        cut, cut_unit = self._level("cut")
        last_z = settings.get("selects_below_z", np.inf)
        selects = all_hold(galaxies, settings.get("selects_if")) & (self.place.z < last_z) & ~np.isnan(cut)
        # A galaxy cannot be selected below the depth at which it is detected.
        cut = np.where(selects, np.fmax(cut, depth), np.nan)
        for level in (depth, cut):
            value = np.where(np.abs(value - level) < _ROUNDING * level, level, value)

        flagged = marked | any_holds(galaxies, settings.get("limit_if"))
        unseen = is_sentinel | (value <= 0) | (np.isnan(value) & (settings.get("if_missing") == "limit"))
        stated = self._level("limit")[0] if "limit" in settings else np.where(value > 0, value, np.nan)
        limit = np.fmax(np.where(flagged | unseen, stated, np.nan), depth)
        is_limit = flagged | unseen | (value < depth)
        # A band that selects is complete above its cut, so what it did not detect is below that.
        value = np.where(is_limit, np.where(np.isnan(limit), cut, limit), value)

        extra: dict[str, NDArray[Any]] = {}
        if len(self.columns) > 1:
            extra[f"{self.name}_from"] = np.where(is_limit, "", np.array(self.columns)[origin])
        boost: Floats | float = 1.0
        if "akari" in settings:
            per_flux = self._solar(self.unit)
            boost, cut, extra_akari = akari_colours(settings["akari"], galaxies, value, cut, per_flux)
            extra |= extra_akari

        def logarithm(linear: Floats) -> Floats:
            log_l = np.log10(linear * boost)
            return FORMULAE[settings["formula"]](log_l) if "formula" in settings else log_l

        err = z_max = None
        if "error" in settings:
            slope = (logarithm(value * 10) - logarithm(value / 10)) / 2
            err = np.where(is_limit, np.nan, slope * uncertainty(settings["error"]) / value / LN10)
        if "cut" in settings:
            margin = np.where(is_limit, np.nan, value / cut)
            reach = self.passband.redshift_at_cut(cut_unit, self.place.distance, margin, self.place.cosmology)
            z_max = np.minimum(reach, last_z)
        band = Band(
            log_l=logarithm(value),
            is_limit=is_limit,
            cut=logarithm(cut),
            err=err,
            depth=None if np.isnan(depth).all() else logarithm(depth),
            z_max=z_max,
            quantity="mass" if self.unit.kind == "mass" else "luminosity",
        )
        return Measured(band, self.covered, extra)

    def _catalogued(self) -> tuple[Floats, NDArray[np.intp], Bools, Bools]:
        """Each galaxy's first value, which column gave it, whether it had a `<`, and whether it is a sentinel."""
        count, is_magnitude = len(self.galaxies), self.unit.dex == MAGNITUDE
        written, origin = np.full(count, np.nan), np.zeros(count, np.intp)
        marked, is_sentinel = np.zeros((2, count), bool)
        sentinels = tuple(listed(self.settings.get("sentinel")))
        for index, reference in enumerate(self.columns):
            self._check_declared_unit(reference)
            cells = self.galaxies.read(reference, _NO_CELL, _cells, is_magnitude, sentinels)
            used = np.isnan(written) & ~np.isnan(cells["value"])
            written[used], origin[used], marked[used] = cells["value"][used], index, cells["marked"][used]
            is_sentinel |= cells["sentinel"]
        return written, origin, marked, is_sentinel & np.isnan(written)

    def _check_declared_unit(self, reference: str) -> None:
        try:
            catalogue, column = self.galaxies.find(reference)
            table = self.galaxies.catalogues[catalogue].table
            text = str(table[columns.find_column(table, column)].unit)
            declared = self.passband.unit("ABmag" if text in ("mag", "mag(AB)") else text)
        except InputError:
            return
        same_size = bool(np.isclose(declared.size / self.unit.size, 1, rtol=1e-3))
        # A logarithm's column often carries the unit of what it is the logarithm of.
        same_scale = declared.dex == self.unit.dex or (declared.dex is None and self.unit.dex != MAGNITUDE)
        agrees = same_scale and (same_size or declared.dex == MAGNITUDE)
        if not agrees and "scale" not in self.settings:
            self.galaxies.problems.append(
                f"bands.{self.name}: {columns.file_of(table)} gives '{column}' in {text}, but `unit` is "
                f"{self.settings['unit']}; correct `unit`, or add `scale: 1` if the file is wrong"
            )

    def _plain(self, amount: float | str) -> Floats:
        number = number_in(amount)
        return self.galaxies.numbers(str(amount)) if number is None else np.full(len(self.galaxies), number)

    def _dereddening(self) -> Floats | float:
        if not (extinction := self.settings.get("extinction")):
            return 1.0
        ebv = self._plain(extinction["ebv"])
        fix = "give it for undetected galaxies too, or leave them out with `covered_if`"
        self.galaxies.refuse(self.covered & np.isnan(ebv), f"bands.{self.name}: E(B−V) is missing", fix)
        return 10 ** (0.4 * extinction["per_ebv"] * ebv)

    def _solar(self, unit: Unit) -> Floats:
        return self.passband.solar_per_unit(unit, self.place.z, self.place.distance) * self.dereddening

    def _level(self, key: str) -> tuple[Floats, Unit]:
        """A cut, depth or limit: a number in the band's unit, a number with a unit, or a column."""
        if (amount := self.settings.get(key)) is None:
            return np.full(len(self.galaxies), np.nan), self.unit
        unit, number = self.unit, number_in(amount)
        if number is None and (quantity := _QUANTITY.fullmatch(amount)) and not self.galaxies.holders(amount):
            number, unit = float(quantity[1]), self.passband.unit(quantity[2])
            if (unit.kind == "mass") != (self.unit.kind == "mass"):
                raise InputError(f"`{key}: {amount}` cannot be converted to {self.settings['unit']}")
        if number is None:
            self._check_declared_unit(amount)
            cells = self.galaxies.read(amount, _NO_CELL, _cells, unit.dex == MAGNITUDE, ())
            level = unit.linear(cells["value"]) * self.solar_per_catalogued
            return np.where(level > 0, level, np.nan), unit
        if not 0 < (linear := unit.linear(np.array(number))) < np.inf:
            raise InputError(f"`{key}: {amount}` is not a positive, finite {unit.kind}; is its unit right?")
        return linear * self._solar(unit), unit


_WAVELENGTHS = ("wavelength", "rest_wavelength")
_NO_CELL = np.array((np.nan, False, False), [("value", float), ("marked", bool), ("sentinel", bool)])


def _cells(table: Table, column: str, is_magnitude: bool, sentinels: tuple[float, ...]) -> NDArray[Any]:
    if is_magnitude and table[column := columns.find_column(table, column)].dtype.kind in "OSU":
        # Fainter than a magnitude is written with `>`.
        original, table = table, table[[column]]
        table[column] = np.strings.replace(columns.texts(original, column), ">", "<")
        table.line_numbers = getattr(original, "line_numbers", None)
    cells = np.full(len(table), _NO_CELL)
    values, cells["marked"] = columns.numbers_and_limits(table, column)
    if sentinels:
        cells["sentinel"] = np.isin(columns.numbers_as_written(table, column)[0], sentinels)
    is_null = cells["sentinel"] | np.isinf(values) | (is_magnitude & (np.abs(values) >= _FAINTEST_MAGNITUDE))
    cells["value"] = np.where(is_null, np.nan, values)
    return cells

"""One band of a recipe: from catalogued values to luminosities, upper limits, depths and cuts."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from astropy import units
from astropy.table import Table
from numpy.typing import NDArray

from copulf.arrays import LN10, Bools, Floats
from copulf.catalogs import columns
from copulf.cosmology import MAX_REDSHIFT
from copulf.errors import InputError
from copulf.pipeline.configuration.user_config import Settings
from copulf.samples.inputs import listed
from copulf.samples.luminosities import FORMULAE
from copulf.samples.recipe.akari import akari_colours
from copulf.samples.recipe.conditions import all_hold, any_holds, number_in
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.positions import Place
from copulf.samples.recipe.units import MAGNITUDE, Passband, Unit, astropy_unit, frequency
from copulf.samples.sample import Band

# Catalogues write 99 and the like where there is no magnitude.
_FAINTEST_MAGNITUDE = 90
# What they write in place of a magnitude, or of a logarithm in solar units.
_CODES = (0, -1)
# A value catalogued at its cut must pass it, whichever units the two came through.
_ROUNDING = 1e-9
_WAVELENGTHS = ("wavelength", "rest_wavelength")
_NO_CELL = np.array((np.nan, False, False), [("value", float), ("marked", bool), ("sentinel", bool)])
_QUANTITY = re.compile(r"([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s+(.+)")


@dataclass(frozen=True)
class Measured:
    band: Band
    covered: Bools
    extra: dict[str, NDArray[Any]]


def measure(name: str, settings: Settings, galaxies: Galaxies, place: Place) -> Measured | None:
    """None for a band that cannot be read; `galaxies.problems` then says why."""
    own = replace(galaxies, problems=[])
    try:
        measured = _Photometry(name, settings, own, place).measure()
    except InputError as error:
        own.problems.append(str(error))
    galaxies.problems.extend(f"bands.{name}: {problem}" for problem in own.problems)
    return None if own.problems else measured


class _Photometry:
    """Until the last step every array is linear, in L☉ or M☉, and corrected for extinction."""

    def __init__(self, name: str, settings: Settings, galaxies: Galaxies, place: Place):
        self.name, self.settings, self.galaxies, self.place = name, settings, galaxies, place
        self.columns = listed(settings["column"])
        observed, rest = (frequency(settings[k]) if k in settings else None for k in _WAVELENGTHS)
        self.passband = Passband(observed, rest, settings.get("spectral_index"))
        self.unit = self.passband.unit(settings["unit"])
        self.last_z = settings.get("selects_below_z", MAX_REDSHIFT)
        self.covered = all_hold(galaxies, settings.get("covered_if"))
        self.dereddening = self._dereddening()
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = self._plain(settings.get("scale", 1)) / self._plain(settings.get("divide_by", 1))
        self.solar_per_catalogued = self._solar(self.unit) * _positive(scale)

    def measure(self) -> Measured:
        settings, galaxies = self.settings, self.galaxies
        written, origin, marked, is_sentinel = self._catalogued()
        corrected = listed(settings.get("extinction", {}).get("already_in"))
        is_corrected = np.isin(self.columns, corrected)[origin]
        solar = self.solar_per_catalogued / np.where(is_corrected, self.dereddening, 1)
        value = self.unit.linear(written) * solar

        def uncertainty(key: str) -> Floats:
            errors = np.choose(origin, list(map(self._errors, listed(settings[key]), self.columns)))
            return self.unit.linear_error(written, errors) * solar

        depth = self._level("depth")[0]
        if "min_snr" in settings:
            noise = _positive(uncertainty("noise" if "noise" in settings else "error"))
            depth = np.fmax(depth, settings["min_snr"] * noise)
        cut, cut_unit = self._cut(depth)
        for level in (depth, cut):
            value = np.where(np.abs(value - level) < _ROUNDING * level, level, value)

        unseen = marked | is_sentinel | any_holds(galaxies, settings.get("limit_if")) | (value <= 0)
        if settings.get("if_missing") == "limit":
            unseen |= np.isnan(written)
        stated = self._level("limit")[0] if "limit" in settings else _positive(value)
        limit = np.fmax(np.where(unseen, stated, np.nan), depth)
        is_limit = unseen | (value < depth)
        self._refuse_false_detections(np.where(is_limit | ~self.covered, np.nan, written), depth)
        # A band that selects is complete above its cut, so what it did not detect is below that.
        value = np.where(is_limit, np.where(np.isnan(limit), cut, limit), value)
        if settings.get("if_missing") == "keep":
            cut = np.where(np.isnan(value), np.nan, cut)

        boost = np.ones(len(value))
        extra: dict[str, NDArray[Any]] = {}
        if "akari" in settings:
            boost, cut, extra = akari_colours(settings["akari"], galaxies, value, cut, self._solar(self.unit))
        if len(self.columns) > 1:
            extra[f"{self.name}_from"] = np.where(is_limit, "", np.array(self.columns)[origin])

        def logarithm(linear: Floats) -> Floats:
            log_l = np.log10(linear * boost)
            return FORMULAE[settings["formula"]](log_l) if "formula" in settings else log_l

        err = None
        if "error" in settings:
            slope = (logarithm(value * 10) - logarithm(value / 10)) / 2
            err = np.where(is_limit, np.nan, slope * uncertainty("error") / value / LN10)
        band = Band(
            log_l=logarithm(value),
            is_limit=is_limit,
            cut=logarithm(cut),
            err=err,
            depth=None if np.isnan(depth).all() else logarithm(depth),
            z_max=self._z_max(np.where(is_limit, np.nan, value), cut, cut_unit),
            quantity="mass" if self.unit.kind == "mass" else "luminosity",
        )
        return Measured(band, self.covered, extra)

    def _refuse_false_detections(self, written: Floats, depth: Floats) -> None:
        """`written` has only what would count as detected."""
        if self.galaxies.problems:
            return
        catalogue = self.galaxies.find(self.columns[0])[0]
        if self.unit.dex == MAGNITUDE or (self.unit.dex == 1 and self.unit.size == 1):
            self.galaxies.refuse(
                np.isin(written, _CODES),
                f"a value of 0 or -1 in {self.settings['unit']} is a code, and no measurement",
                "name it in `sentinel` or `limit_if` if it is a non-detection, or leave these out with `where`",
                catalogue,
            )
        if "min_snr" in self.settings:
            self.galaxies.refuse(
                ~np.isnan(written) & np.isnan(depth),
                "`min_snr` cannot judge a value whose error is blank or not positive",
                "give a `depth` to judge it by, or leave these out with `where`",
                catalogue,
            )

    def _cut(self, depth: Floats) -> tuple[Floats, Unit]:
        cut, unit = self._level("cut")
        selects = all_hold(self.galaxies, self.settings.get("selects_if")) & (self.place.z < self.last_z)
        # A galaxy cannot be selected below the depth at which it is detected.
        return np.where(selects & ~np.isnan(cut), np.fmax(cut, depth), np.nan), unit

    def _z_max(self, value: Floats, cut: Floats, unit: Unit) -> Floats | None:
        """None where cuts in luminosity vary, since nothing says how they depend on distance."""
        if np.isnan(cut).all():
            return None
        if unit.kind == "flux":
            z_max = self.passband.redshift_at_cut(
                unit, self.place.distance, value / cut, self.place.cosmology
            )
            return np.minimum(z_max, self.last_z)
        return np.where(value >= cut, self.last_z, np.nan) if np.nanmin(cut) == np.nanmax(cut) else None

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
        text = str(self.galaxies.declared_unit(reference))
        try:
            declared = self.passband.unit("ABmag" if text == "mag" else text)
        except InputError:
            return
        same_size = np.isclose(declared.size / self.unit.size, 1, rtol=1e-3) or declared.dex == MAGNITUDE
        # A logarithm's column often carries the unit of what it is the logarithm of.
        same_scale = declared.dex == self.unit.dex or (declared.dex is None and self.unit.dex == 1)
        if not (same_size and same_scale) and number_in(self.settings.get("scale", "")) is None:
            self.galaxies.problems.append(
                f"the file gives '{reference}' in {text}, but `unit` is {self.settings['unit']}; "
                "correct `unit`, or add `scale: 1` if the file is wrong"
            )

    def _errors(self, reference: str, of: str) -> Floats:
        """In the unit of the column `of`. Catalogues give errors of fluxes in Jy in mJy, or in per cent."""
        errors = self.galaxies.numbers(reference)
        own, wanted = (self.galaxies.declared_unit(column) for column in (reference, of))
        if self.unit.dex is None and own is not None:
            if own == units.percent:
                errors = errors / 100 * np.abs(self.galaxies.read(of, _NO_CELL, _cells, False, ())["value"])
            elif own.is_equivalent(wanted := wanted or astropy_unit(self.settings["unit"])):
                errors = errors * own.to(wanted)
        return np.where(errors >= 0, errors, np.nan)

    def _plain(self, amount: float | str) -> Floats:
        number = number_in(amount)
        return self.galaxies.numbers(str(amount)) if number is None else np.full(len(self.galaxies), number)

    def _dereddening(self) -> Floats | float:
        if not (extinction := self.settings.get("extinction")):
            return 1.0
        ebv = self._plain(extinction["ebv"])
        fix = "give it for undetected galaxies too, or leave them out with `covered_if`"
        self.galaxies.refuse(self.covered & np.isnan(ebv), "E(B−V) is missing", fix)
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
            return _positive(level), unit
        if not 0 < (linear := unit.linear(np.array(number))) < np.inf:
            raise InputError(f"`{key}: {amount}` is not a positive, finite {unit.kind}; is its unit right?")
        return linear * self._solar(unit), unit


def _positive(values: Floats) -> Floats:
    return np.where((values > 0) & np.isfinite(values), values, np.nan)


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

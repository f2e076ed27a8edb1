"""A band's columns as numbers in its unit. A unit that a column declares is converted, or refused by name."""

from contextlib import suppress
from typing import Any

import numpy as np
from astropy import units as u

from copulf.catalogs.columns import number_or_none
from copulf.catalogs.declared_units import RESTATE, is_linear, read_unit
from copulf.core.arrays import LN10, Floats
from copulf.core.errors import InputError
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.units import MAGNITUDE, Passband, Unit


class BandColumns:
    """Linear values here are in the band's unit once they are multiplied by `scale`."""

    def __init__(self, settings: Settings, galaxies: Galaxies, passband: Passband):
        self._settings, self._galaxies, self._passband = settings, galaxies, passband
        self.names, self._unit = listed(settings["column"]), passband.own
        factors = settings.get("scale", 1), settings.get("divide_by", 1)
        over, under = map(number_or_none, factors)
        self._stated_scale = (over or 1) / (under or 1)
        # Two columns may be in any one unit, but a single one is a pure number.
        shared = read_unit(galaxies.unit(factors[0])) if over is under is None else ""
        shared = shared and (str(shared) if is_linear(shared) else "")
        with np.errstate(divide="ignore", invalid="ignore"):
            self.scale = positive(np.divide(*(galaxies.numbers(each, shared) for each in factors)))
        self._sizes = {name: self._size(name) for name in self.names}

        self.written, self.origin = np.full(len(galaxies), np.nan), np.zeros(len(galaxies), np.intp)
        """Each galaxy has the value of the first column that holds one, and that column's place in the list."""
        self.is_limit, self.is_faulty = np.zeros((2, len(galaxies)), bool)
        """A limit is written as one, or is a sentinel. A fault is a number that overflowed, or a failed correction."""
        is_sentinel, sentinels = np.zeros(len(galaxies), bool), listed(settings.get("sentinel"))
        for index, name in enumerate(self.names):
            column, _, computed = source = galaxies[name]
            values, cells = source.gathered(column.values), source.gathered(column.written)
            coded = np.isin(cells, sentinels)
            # An infinite magnitude is a flux of 0, unless it stands for asterisks.
            self.is_faulty |= (cells == np.inf) & (self._unit.dex != MAGNITUDE or not column.is_numeric)
            if computed and (measured := computed.measured):
                coded |= np.isin(measured.values, sentinels)
                is_seen = measured.floats > (0 if self._unit.dex is None else -np.inf)
                self.is_faulty |= np.isnan(cells) & is_seen
            used = np.isnan(self.written) & np.isfinite(values) & ~coded
            self.written[used], self.origin[used] = values[used], index
            self.is_limit |= used & source.gathered(column.limits(), False)
            is_sentinel |= coded
        self.is_limit |= is_sentinel & np.isnan(self.written)
        self.is_faulty &= np.isnan(self.written) & ~is_sentinel

    def errors(self, key: str) -> Floats:
        """Return linear errors, from the number or the columns under `error` or `noise`."""
        stated = [str(each) for each in listed(self._settings[key])]
        pairs = zip(stated * (len(self.names) // len(stated)), self.names, strict=True)
        errors = np.choose(self.origin, [self._error(name, of) for name, of in pairs])
        return np.where(np.isfinite(errors), errors, np.nan)

    def level(self, name: str) -> tuple[Floats, Unit]:
        """Return a column of cuts, depths or limits as linear values, and the unit that they are in."""
        declared, unit, size, source = self._declared(name), self._unit, 1.0, self._galaxies[name]
        if declared is not None and declared != self._declared(self.names[0]):
            size = self._size_beside(name, self.names[0])
            unit = unit if self._is_unit(declared) else self._convertible(name, declared)
        values = source.gathered(source.column.values)
        is_code = (np.abs(values) >= 90) & (unit.dex == MAGNITUDE)
        return positive(unit.linear(np.where(is_code, np.nan, values)) / size), unit

    def _declared(self, name: str) -> Any:
        return read_unit(self._galaxies.unit(name, self._settings["unit"]))

    def _parsed(self, declared: Any) -> Unit | None:
        with suppress(InputError):
            return self._passband.unit(str(declared))
        return None

    def _is_unit(self, declared: Any, scale: float = 1) -> bool:
        """Tell whether a declared unit is the band's, times `scale`."""
        if declared == (u.mag if self._unit.dex == MAGNITUDE else u.dex):
            return self._unit.dex is not None
        if declared == u.ABmag and "ab" in self._settings["unit"].lower().replace("absolute", ""):
            return True
        if (own := self._parsed(declared)) is None or own.kind != self._unit.kind:
            return False
        # A logarithm's column often carries the unit of what it is the logarithm of.
        same_scale = own.dex == self._unit.dex or (own.dex is None and self._unit.dex == 1)
        return same_scale and bool(np.isclose(own.size / self._unit.size, scale, rtol=1e-3, atol=0))

    def _size(self, name: str) -> float | None:
        """Return the unit that a column of values declares, over the band's. It is 1 unless `scale` converts it."""
        if (declared := self._declared(name)) is None:
            return None
        if size := next((size for size in (1, self._stated_scale) if self._is_unit(declared, size)), None):
            return size
        wanted = self._settings["unit"]
        raise InputError(f"the file gives '{name}' in {declared}, but `unit` is {wanted}; mend it, {RESTATE}")

    def _size_beside(self, name: str, of: str) -> float:
        """Return the size of the unit of the values `of`, for converting a column that declares its own."""
        if (size := self._sizes[of]) is None and self._stated_scale != 1:
            raise InputError(
                f"'{name}' declares a unit and '{of}' does not, so `scale` may or may not apply to it; "
                f"state the unit of '{of}' under the sample's `units`"
            )
        return size or 1

    def _convertible(self, name: str, declared: Any) -> Unit:
        own, wanted = self._parsed(declared), self._settings["unit"]
        # Beside a logarithm, a column that declares a linear unit may hold either.
        if own is None or not self._unit.is_like(own) or (self._unit.dex == 1 and own.dex is None):
            raise InputError(f"'{name}' is in {declared}, which cannot be converted to {wanted}; {RESTATE}")
        return own

    def _error(self, name: str, of: str) -> Floats:
        errors, declared, dex = self._galaxies.numbers([name]), self._declared(name), self._unit.dex
        size = np.abs(self._unit.linear(self.written))
        if declared is None and "ivar" in name.lower() and self._galaxies.home(name):
            raise InputError(f"'{name}' seems an inverse variance; write `1 / sqrt({name})`, {RESTATE}")
        if declared is None or declared == self._declared(of):
            return errors if dex is None else size * LN10 * abs(dex) * errors
        if isinstance(declared, u.UnitBase) and not isinstance(declared, u.UnrecognizedUnit):
            root = declared**-0.5
            is_flux = root.bases and self._parsed(root) and not self._parsed(declared)
            if is_flux or root.is_equivalent(u.mag):
                with np.errstate(divide="ignore"):
                    errors, declared = errors**-0.5, root
        step = getattr(declared, "function_unit", declared)
        if step.is_equivalent(u.dex) and not is_linear(step):
            return errors * abs(step.to(u.dex)) * LN10 * size
        if declared == u.percent and not self._is_unit(declared):
            return errors / 100 * size
        if (own := self._convertible(name, declared)).kind != self._unit.kind:
            raise InputError(f"'{name}' is a {own.kind}, so it is no error of a {self._unit.kind}; {RESTATE}")
        return errors * own.size / self._unit.size / self._size_beside(name, of)


def positive(values: Floats) -> Floats:
    return np.where((values > 0) & np.isfinite(values), values, np.nan)

"""A band's columns as numbers in its unit. A unit that a column declares is converted, or refused by name."""

from typing import Any, NamedTuple

import numpy as np
from astropy import units as u

from copulf.catalogs.declared_units import is_linear
from copulf.core.arrays import LN10, Bools, Floats, Ints
from copulf.core.errors import InputError
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.recipe.column_rules import MAGNITUDE_CODES
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.phrases import number_in
from copulf.samples.recipe.units import MAGNITUDE, Passband, Unit

_RESTATE = "state the column's true unit under the sample's `units`"


class Values(NamedTuple):
    written: Floats
    """Each galaxy has the value of the first column that holds one."""
    origin: Ints
    """This is that column's place in the list."""
    is_marked_limit: Bools
    is_sentinel: Bools
    is_faulty: Bools
    """These are blank though something was measured, because a number overflowed or a correction failed."""


class BandColumns:
    """Linear values here are in `unit` once they are multiplied by `scale`."""

    def __init__(self, settings: Settings, galaxies: Galaxies, passband: Passband):
        self._settings, self._galaxies, self._passband = settings, galaxies, passband
        self.names = listed(settings["column"])
        self.unit = passband.unit(settings["unit"])
        factors = settings.get("scale", 1), settings.get("divide_by", 1)
        over, under = (1.0 if (number := number_in(each)) is None else number for each in factors)
        self._stated_scale = over / under if under else np.nan
        self.scale = self._scale(*factors)
        # The size of each column's own unit, over `unit`. It is not 1 where `scale` converts between them.
        self._sizes = {name: self._size(name) for name in self.names}

    def values(self) -> Values:
        count = len(self._galaxies)
        written, origin = np.full(count, np.nan), np.zeros(count, np.intp)
        marked, is_sentinel, is_faulty = np.zeros((3, count), bool)
        codes = listed(self._settings.get("sentinel"))
        for index, name in enumerate(self.names):
            values, marks = self._galaxies.numbers_and_limits(name, self.unit.dex == MAGNITUDE)
            cells = self._galaxies.written(name)
            coded = np.isin(cells, codes)
            if self.unit.dex != MAGNITUDE:
                is_faulty |= cells == np.inf
            if (computed := self._galaxies.computed(name)) and (measured := computed.measured):
                coded = coded | np.isin(measured.values, codes)
                is_seen = (measured.floats > 0) | (self.unit.dex == MAGNITUDE) & ~np.isnan(measured.floats)
                is_faulty |= np.isnan(cells) & is_seen
            used = np.isnan(written) & ~np.isnan(values) & ~coded
            written[used], origin[used], marked[used] = values[used], index, marks[used]
            is_sentinel |= coded
        blank = np.isnan(written)
        return Values(written, origin, marked, is_sentinel & blank, is_faulty & blank & ~is_sentinel)

    def errors(self, key: str, written: Floats, origin: Ints) -> Floats:
        """Return linear errors, from the columns under `error` or `noise`."""
        stated = [str(each) for each in listed(self._settings[key])]
        pairs = zip(stated * (len(self.names) // len(stated)), self.names, strict=True)
        errors = np.choose(origin, [self._error(name, of, written) for name, of in pairs])
        return np.where(np.isfinite(errors), errors, np.nan)

    def level(self, name: str) -> tuple[Floats, Unit]:
        """Return a column of cuts, depths or limits as linear values, and the unit that they are in."""
        declared, unit, size = self._declared(name), self.unit, 1.0
        if declared is not None and declared != self._declared(self.names[0]):
            size = self._size_beside(name, self.names[0])
            unit = self.unit if self._is_unit(declared) else self._convertible(name, declared)
        values = self._galaxies.numbers_and_limits(name, unit.dex == MAGNITUDE)[0]
        is_code = MAGNITUDE_CODES.among(values) & (unit.dex == MAGNITUDE)
        return unit.linear(np.where(is_code, np.nan, values)) / size, unit

    def _declared(self, name: str) -> Any:
        return self._galaxies.declared_unit(name, self._settings["unit"])

    def _scale(self, over: float | str, under: float | str) -> Floats:
        """Two columns may be in any one unit; a single one is a pure number."""
        shared: str | None = ""
        if isinstance(over, str) and number_in(over) is None and number_in(under) is None:
            declared = self._galaxies.declared_unit(over)
            shared = None if declared is None else str(declared) if is_linear(declared) else ""
        with np.errstate(divide="ignore", invalid="ignore"):
            return amounts(self._galaxies, over, shared) / amounts(self._galaxies, under, shared)

    def _parsed(self, declared: Any) -> Unit | None:
        try:
            return self._passband.unit(str(declared))
        except InputError:
            return None

    def _is_unit(self, declared: Any, scale: float = 1) -> bool:
        """Tell whether a declared unit is the band's, times `scale`."""
        if declared == (u.mag if self.unit.dex == MAGNITUDE else u.dex):
            return self.unit.dex is not None
        if declared == u.ABmag and "ab" in self._settings["unit"].lower().replace("absolute", ""):
            return True
        if (own := self._parsed(declared)) is None or own.kind != self.unit.kind:
            return False
        # A logarithm's column often carries the unit of what it is the logarithm of.
        same_scale = own.dex == self.unit.dex or (own.dex is None and self.unit.dex == 1)
        return same_scale and bool(np.isclose(own.size / self.unit.size, scale, rtol=1e-3, atol=0))

    def _size(self, name: str) -> float | None:
        if (declared := self._declared(name)) is None:
            return None
        for size in (1, self._stated_scale):
            if self._is_unit(declared, size):
                return size
        self._galaxies.problems.append(
            f"the file gives '{name}' in {declared}, but `unit` is {self._settings['unit']}; "
            f"correct `unit` or, if the file is wrong, {_RESTATE}"
        )
        return 1

    def _size_beside(self, name: str, of: str) -> float:
        """Return the size of the unit of the values `of`, for converting a column that declares its own."""
        if (size := self._sizes[of]) is None and self._stated_scale != 1:
            raise InputError(
                f"'{name}' declares a unit and '{of}' does not, so `scale` may or may not apply to it; "
                f"state the unit of '{of}' under the sample's `units`"
            )
        return size or 1

    def _convertible(self, name: str, declared: Any) -> Unit:
        own = self._parsed(declared)
        # Beside a logarithm, a column that declares a linear unit may hold either.
        if own is None or not self.unit.is_like(own) or (self.unit.dex == 1 and own.dex is None):
            raise InputError(
                f"the file gives '{name}' in {declared}, which cannot be converted to "
                f"{self._settings['unit']}; name another column, or {_RESTATE}"
            )
        return own

    def _error(self, name: str, of: str, written: Floats) -> Floats:
        errors, declared = self._galaxies.numbers(name), self._declared(name)
        if declared is None and "ivar" in name.lower() and self._galaxies.holders(name.rpartition(".")[2]):
            raise InputError(
                f"'{name}' is named like an inverse variance; write `1 / sqrt({name})` in its place, or {_RESTATE}"
            )
        if declared is None or declared == self._declared(of):
            return self.unit.linear_error(written, errors)
        if isinstance(declared, u.UnitBase) and not isinstance(declared, u.UnrecognizedUnit):
            root = declared**-0.5
            if root.is_equivalent(u.mag) or (
                root.bases and self._parsed(root) and not self._parsed(declared)
            ):
                with np.errstate(divide="ignore"):
                    errors, declared = errors**-0.5, root
        step = getattr(declared, "function_unit", declared)
        if step.is_equivalent(u.dex) and not is_linear(step):
            return errors * abs(step.to(u.dex)) * LN10 * np.abs(self.unit.linear(written))
        if declared == u.percent and not self._is_unit(declared):
            return errors / 100 * np.abs(self.unit.linear(written))
        own = self._convertible(name, declared)
        if own.kind != self.unit.kind:
            raise InputError(
                f"'{name}' is a {own.kind} in {declared}, so it is no error of a {self.unit.kind}"
            )
        return errors * own.size / self.unit.size / self._size_beside(name, of)


def amounts(galaxies: Galaxies, amount: Any, unit: str | None) -> Floats:
    """Return a setting that is a number, a column or a list of columns, for each galaxy."""
    number = None if isinstance(amount, list) else number_in(amount)
    return galaxies.numbers(amount, unit) if number is None else np.full(len(galaxies), number)

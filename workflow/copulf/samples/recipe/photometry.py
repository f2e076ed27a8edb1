"""One band of a recipe: from catalogued values to luminosities, upper limits, depths and cuts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from copulf.catalogs.columns import number_or_none
from copulf.core.arrays import LN10, Bools, Floats, Ints
from copulf.core.cosmology import MAX_REDSHIFT
from copulf.core.errors import InputError
from copulf.core.plausible import PLAUSIBLE
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.noise import percentile_errors
from copulf.samples.recipe.akari import akari_colours
from copulf.samples.recipe.band_columns import BandColumns, positive
from copulf.samples.recipe.curves import Conversion, completeness_curve
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.units import MAGNITUDE, Passband, Unit, distance_power, linear_name
from copulf.samples.sample import Band, Sample
from copulf.samples.validation import Check

# A value catalogued at its cut must pass it, whichever units the two came through.
_ROUNDING = 1e-9
# Up to here the kinds of distance differ by less than 0.1 dex in an HI mass.
_NEARBY_Z = 0.1
_TRIAL_GALAXIES, _TRIAL_Z = 3, np.expm1(np.linspace(1e-4, np.log1p(MAX_REDSHIFT), 2000))
_QUANTITY = re.compile(r"([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s+(.+)")
_NEIGHBOURS = 9
_REDDENING = PLAUSIBLE["E(B−V)"]
# Where more of a band's non-detections lack a flux, having one is itself a selection, and all stay upper limits.
_MOST_WITHOUT_FLUX = 0.05


@dataclass(frozen=True)
class Measured:
    band: Band
    conversion: Conversion
    written: Floats
    """This is the detections as the catalogue has them; NaN for the other galaxies."""
    extra: dict[str, Any] = field(default_factory=dict)
    mistakes: list[Check] = field(default_factory=list)
    """These could hide a flux, so they count wherever the band was observed, and not only in the final sample."""
    lacks_cut: Bools | bool = False
    lacks_reddening: Bools | bool = False


def measure(name: str, settings: Settings, galaxies: Galaxies) -> Measured:
    if not settings.get("signed"):
        return _Photometry(settings, galaxies).measure(name)
    # A signed quantity, such as a colour, is taken as it stands.
    unit, error = settings["unit"], settings.get("error")
    value, cut = (galaxies.numbers(settings.get(key, np.nan), unit) for key in ("column", "cut"))
    is_limit = galaxies.holds(settings.get("limit_if"), np.logical_or)
    band = Band(value, is_limit, np.where(np.isnan(value), np.nan, cut), distance_power=0, is_signed=True)
    if isinstance(error, dict):
        ends = (galaxies.numbers(error[key], unit) for key in ("p16", "p84"))
        band = replace(band, **percentile_errors(value, *ends))
    elif error is not None:
        band = replace(band, err=galaxies.numbers(error, unit))
    band = replace(band, quantity="other", unit=unit, label=settings.get("label"))
    return Measured(band, Conversion.none(len(value)), value)


def reread(settings: Settings, galaxies: Galaxies) -> Band:
    """Return a band that has been measured, for other rows. One that the recipe would leave out has no value."""
    with np.errstate(all="ignore"):
        band = measure("", settings, galaxies).band
    is_known = galaxies.holds(settings.get("covered_if")) & np.isfinite(band.log_l)
    return replace(band, log_l=np.where(is_known, band.log_l, np.nan), is_limit=band.is_limit & is_known)


class _Photometry:
    """Until the last step every array is linear, in L☉ or M☉, and corrected for extinction."""

    def __init__(self, settings: Settings, galaxies: Galaxies):
        self.settings, self.galaxies, self.place = settings, galaxies, galaxies.place
        self.passband = Passband(settings, 0 if self.place.is_as_catalogued else 2)
        self.unit, self.columns = self.passband.own, BandColumns(settings, galaxies, self.passband)
        if self.passband.hi_stretch == 0 and (self.place.z > _NEARBY_Z).any():
            raise InputError(
                f"beyond z = {_NEARBY_Z} an HI mass depends on the kind of distance; "
                "give `distance` its `kind`, luminosity or comoving"
            )
        self.last_z, self.kinds = settings.get("selects_below_z", MAX_REDSHIFT), {self.unit.kind}
        extinction = settings.get("extinction", {"ebv": 0, "per_ebv": 0})
        ebv = galaxies.numbers(extinction["ebv"], "mag")
        self.has_ebv = (ebv >= _REDDENING.each[0]) & (ebv <= _REDDENING.each[1])
        # E(B−V) often comes with the flux, so a galaxy that has none takes the median for its limits.
        ebv = np.where(self.has_ebv, ebv, np.median(ebv[self.has_ebv]) if self.has_ebv.any() else np.nan)
        self.dereddening = 10 ** (0.4 * extinction["per_ebv"] * ebv)
        corrected = np.isin(self.columns.names, listed(extinction.get("already_in")))
        self.is_corrected = corrected[self.columns.origin]

    def measure(self, name: str) -> Measured:
        settings, columns, written = self.settings, self.columns, self.columns.written
        solar = self._solar(self.unit) * columns.scale / np.where(self.is_corrected, self.dereddening, 1)
        value = self.unit.linear(written) * solar
        depth, stated = self._level("depth")[0], self._level("limit")[0]
        if "min_snr" in settings:
            noise = positive(columns.errors("noise" if "noise" in settings else "error") * solar)
            depth = np.fmax(depth, settings["min_snr"] * noise)
        selects = self.galaxies.holds(settings.get("selects_if")) & (self.place.z < self.last_z)
        cut, cut_unit = self._cut(depth, selects)
        if "spectral_index" in settings and "flux" not in self.kinds:
            raise InputError("`spectral_index` has no effect, since neither the values nor a limit is a flux")
        for level in (depth, cut):
            value = np.where(np.abs(value - level) < _ROUNDING * level, level, value)

        marked = columns.is_limit | self.galaxies.holds(settings.get("limit_if"), np.logical_or)
        unseen = marked | (value <= 0) | (np.isnan(written) & (settings.get("if_missing") == "limit"))
        flux, is_limit = np.where(marked, np.nan, value), unseen | (value < depth)
        limit = np.fmax(np.where(unseen, stated if "limit" in settings else positive(value), np.nan), depth)
        # A band that selects is complete above its cut, so what it did not detect is below that.
        if "completeness" not in settings:
            limit = np.where(np.isnan(limit), cut, limit)
        value, detected = np.where(is_limit, limit, value), np.where(is_limit, np.nan, written)
        lacks_cut = selects & np.isnan(cut) & isinstance(settings.get("cut"), str)
        if settings.get("if_missing") == "keep":
            cut = np.where(np.isnan(value), np.nan, cut)

        boost, extra, error = np.ones(len(value)), dict[str, Any](), settings.get("error")
        relative = None if isinstance(error, dict | None) else columns.errors("error") * solar / value
        conversion = Conversion(self.unit, self._solar(self.unit), settings.get("formula"))
        if "akari" in settings:
            found = akari_colours(settings, self.galaxies, value, cut, conversion.solar, relative)
            boost, cut, relative, extra = found
        if len(columns.names) > 1:
            extra[f"{name}_from"] = np.where(is_limit, "", np.array(columns.names)[columns.origin])

        def log_l(linear: Floats) -> Floats:
            return conversion.by_formula(np.log10(linear * boost))

        band = Band(log_l(value), is_limit, log_l(cut), depth=None if np.isnan(depth).all() else log_l(depth))
        if relative is not None:
            slope = (log_l(value * 10) - log_l(value / 10)) / 2
            band = self._with_errors(band, slope * relative / LN10, flux / value)
        elif isinstance(error, dict):
            # The brighter of two magnitudes is the lower one.
            levels = (columns.level(error[key]) for key in sorted(error, reverse=self.unit.dex == MAGNITUDE))
            per_unit = np.where(is_limit, np.nan, solar / conversion.solar)
            ends = (own * per_unit * self._solar(unit) for own, unit in levels)
            band = replace(band, **percentile_errors(band.log_l, *map(log_l, ends)))
        band = replace(self._named(band), z_max=self._z_max(np.where(is_limit, np.nan, value), cut, cut_unit))
        mistakes = list(self._mistakes(marked, ~np.isnan(detected), depth))
        lacks_reddening = ~self.has_ebv & ~np.isnan(value)
        return Measured(band, conversion, detected, extra, mistakes, lacks_cut, lacks_reddening)

    def _named(self, band: Band) -> Band:
        text, power = self.settings["unit"], self.settings.get("distance_power")
        band = replace(band, label=self.settings.get("label"), distance_power=power)
        if self.unit.kind == "other":
            power = distance_power(text) if power is None else power
            return replace(band, quantity="other", unit=linear_name(text), distance_power=power)
        is_mass = self.unit.kind == "mass" or self.passband.hi_stretch is not None
        return replace(band, quantity="mass" if is_mass else "luminosity")

    def _mistakes(self, marked: Bools, detected: Bools, depth: Floats) -> Iterator[Check]:
        columns, or_else = self.columns, "or leave these out with `where`"
        if self.settings.get("if_missing") == "limit":
            mistake = "a value overflowed, or its expression has no result though its first column has one"
            fix = f"that is no non-detection, so mend it {or_else}; name a measurement before its corrections"
            yield columns.is_faulty & ~marked, mistake, fix
        mistake = "`scale` or `divide_by` is blank, zero or negative where there is a value"
        fix = f"fill it in, as with `mu if mu > 0 else 1`, {or_else}"
        yield ~np.isnan(columns.written) & np.isnan(columns.scale), mistake, fix
        lacking = (detected & ~self.has_ebv & ~self.is_corrected) | np.isnan(self.dereddening)
        yield lacking, "E(B−V) is missing, or outside {:g} to {:g}".format(*_REDDENING.each), _REDDENING.cause
        if "min_snr" in self.settings:
            mistake = "`min_snr` cannot judge a value whose error is blank or not positive"
            yield detected & np.isnan(depth), mistake, f"give a `depth` to judge it by, {or_else}"

    def _with_errors(self, band: Band, err: Floats, flux_over_value: Floats) -> Band:
        """Add the errors, given each one in dex at the value or the limit."""
        limits = band.is_limit & self.galaxies.holds(self.settings.get("covered_if"))
        is_forced = band.is_limit & np.isfinite(flux_over_value) & (err > 0)
        is_forced &= (limits & ~is_forced).sum() <= _MOST_WITHOUT_FLUX * limits.sum()
        # An error that sets the depth is the sky's, whatever the flux, so every upper limit has it too.
        is_sky = "min_snr" in self.settings and "noise" not in self.settings
        return replace(
            band,
            err=np.where(band.is_limit & ~is_forced & (not is_sky), np.nan, err),
            sky_share=np.ones(len(err)) if is_sky else None,
            forced=np.where(is_forced, flux_over_value, np.nan) if is_forced.any() else None,
        )

    def _cut(self, depth: Floats, selects: Bools) -> tuple[Floats, Unit]:
        """Return the cut and its unit. One that follows another band is set later, when both are measured."""
        if "completeness" in self.settings:
            foot = 10 ** completeness_curve(self.unit, self.settings)[0][0]
            return np.where(selects, foot * self._solar(self.unit), np.nan), self.unit
        cut, unit = self._level("cut")
        # A galaxy cannot be selected below the depth at which it is detected.
        return np.where(selects & ~np.isnan(cut), np.fmax(cut, depth), np.nan), unit

    def _z_max(self, value: Floats, cut: Floats, unit: Unit) -> Floats | None:
        """Return None where cuts in luminosity vary, and nothing says how they depend on distance."""
        if np.isnan(cut).all():
            return None
        trend, place = self._trend_of_cut(np.flatnonzero(~np.isnan(cut))), self.place
        if unit.kind == "flux" or trend is not None:
            z_max = self.passband.redshift_at_cut(unit, place.distance, value / cut, place.cosmology, trend)
            return np.minimum(z_max, self.last_z)
        return np.where(value >= cut, self.last_z, np.nan) if np.nanmin(cut) == np.nanmax(cut) else None

    def _trend_of_cut(self, rows: Ints) -> Floats | None:
        """Return redshifts and the logarithm of the cut there, if it is an expression that depends on redshift.

        A few galaxies are tried at every redshift, and the median of their cuts is taken.
        """
        if not isinstance(cut := self.settings.get("cut"), str) or self._quantity(cut):
            return None
        moved = self.galaxies.at_redshifts(rows, _TRIAL_GALAXIES, _TRIAL_Z)
        trial = BandColumns(self.settings, moved, self.passband)
        ln_cut = np.median(np.log(trial.level(cut)[0] * trial.scale).reshape(-1, len(_TRIAL_Z)), axis=0)
        known = ~np.isnan(ln_cut)
        return np.array([_TRIAL_Z, ln_cut])[:, known] if known.any() and np.ptp(ln_cut[known]) else None

    def _solar(self, unit: Unit) -> Floats:
        return self.passband.solar_per_unit(unit, self.place.z, self.place.distance) * self.dereddening

    def _level(self, key: str) -> tuple[Floats, Unit]:
        """Return a cut, depth or limit: a number in the band's unit, a number with a unit, or a column."""
        if isinstance(amount := self.settings.get(key), dict | None):
            return np.full(len(self.galaxies), np.nan), self.unit
        if quantity := self._quantity(amount):
            linear, unit = quantity[1].linear(np.array(quantity[0])), quantity[1]
            if not 0 < linear < np.inf:
                raise InputError(f"`{key}: {amount}` is not a positive {unit.kind}; is its unit right?")
        else:
            linear, unit = self.columns.level(amount)
            linear = linear * self.columns.scale
        self.kinds.add(unit.kind)
        return linear * self._solar(unit), unit

    def _quantity(self, amount: float | str) -> tuple[float, Unit] | None:
        """Return the number and unit of a setting, or None if it is a column or arithmetic such as `3 * rms`."""
        if (number := number_or_none(amount)) is not None:
            return number, self.unit
        found = _QUANTITY.fullmatch(str(amount))
        if not found or found[2].startswith((*"*/+-", "if ")) or self.galaxies.has(found[0]):
            return None
        if not self.unit.is_like(unit := self.passband.unit(found[2])):
            raise InputError(f"`{amount}` cannot be converted to {self.settings['unit']}")
        return float(found[1]), unit


def with_estimated_depth(sample: Sample, name: str, follows: str) -> Sample:
    """A detection takes the median limit of the non-detections nearest in the other band, or its own value if lower."""
    band, guide = sample.bands[name], sample.bands[follows]
    if len(known := np.flatnonzero(band.is_limit & guide.detected)):
        windows = sliding_window_view(known[np.argsort(guide.log_l[known])], min(_NEIGHBOURS, len(known)))
        centres, limits = (np.median(each.log_l[windows], axis=1) for each in (guide, band))
        estimate = np.fmin(np.interp(guide.log_l, centres, limits), band.log_l)
        sample = sample.with_band(name, depth=np.where(band.is_limit, band.log_l, estimate))
    note = (
        f"The {sample.symbol(name)} depth of a detected galaxy is estimated from the upper limits at similar "
        f"{sample.symbol(follows)}. Mock samples and the goodness of fit use it; the fit does not."
    )
    return replace(sample, notes=(*sample.notes, note))

"""One band of a recipe: from catalogued values to luminosities, upper limits, depths and cuts."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from copulf.core.arrays import LN10, Bools, Floats, Ints
from copulf.core.cosmology import MAX_REDSHIFT
from copulf.core.errors import InputError
from copulf.core.plausible import PLAUSIBLE
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.luminosities import FORMULAE
from copulf.samples.noise import percentile_errors
from copulf.samples.recipe.akari import akari_colours
from copulf.samples.recipe.band_columns import BandColumns, amounts
from copulf.samples.recipe.conditions import all_hold, any_holds
from copulf.samples.recipe.curves import Conversion, completeness_curve, follows
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.phrases import number_in
from copulf.samples.recipe.positions import Place
from copulf.samples.recipe.units import MAGNITUDE, Passband, Unit, distance_power, linear_name
from copulf.samples.sample import Band

# A value catalogued at its cut must pass it, whichever units the two came through.
_ROUNDING = 1e-9
# Up to here the kinds of distance differ by less than 0.1 dex in an HI mass.
_NEARBY_Z = 0.1
_TRIAL_GALAXIES, _TRIAL_Z = 3, np.expm1(np.linspace(1e-4, np.log1p(MAX_REDSHIFT), 2000))
_QUANTITY = re.compile(r"([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s+(.+)")
_NEIGHBOURS = 9
REDDENING = PLAUSIBLE["E(B−V)"].each
# Where more of a band's non-detections lack a flux, having one is itself a selection, and all stay upper limits.
_MOST_WITHOUT_FLUX = 0.05


@dataclass(frozen=True)
class Measured:
    band: Band
    conversion: Conversion
    written: Floats
    """This is the detections as the catalogue has them; NaN for the other galaxies."""
    covered: Bools
    extra: dict[str, NDArray[Any]]


def measure(name: str, settings: Settings, galaxies: Galaxies, place: Place) -> Measured | None:
    """Return None for a band that cannot be read; `galaxies.problems` then says why."""
    own = replace(galaxies, problems=[])
    try:
        measured = _measure(name, settings, own, place)
    except InputError as error:
        own.problems.append(str(error))
    galaxies.problems.extend(f"bands.{name}: {problem}" for problem in own.problems)
    return None if own.problems else measured


def reread(name: str, settings: Settings, galaxies: Galaxies, place: Place) -> Band:
    """Return a band that has been measured, for other rows.

    One that the recipe would refuse or leave out has no value.
    """
    with np.errstate(all="ignore"):
        measured = _measure(name, settings, replace(galaxies, problems=[]), place)
    is_known = measured.covered & np.isfinite(measured.band.log_l)
    log_l = np.where(is_known, measured.band.log_l, np.nan)
    return replace(measured.band, log_l=log_l, is_limit=measured.band.is_limit & is_known)


def _measure(name: str, settings: Settings, galaxies: Galaxies, place: Place) -> Measured:
    if not settings.get("signed"):
        return _Photometry(name, settings, galaxies, place).measure()
    # A signed quantity, such as a colour, is taken as it stands.
    unit = settings["unit"]
    value = galaxies.numbers(settings["column"], unit)
    errors: dict[str, Any] = {}
    if isinstance(error := settings.get("error"), dict):
        errors = percentile_errors(value, *(galaxies.numbers(error[key], unit) for key in ("p16", "p84")))
    elif error is not None:
        errors = {"err": amounts(galaxies, error, unit)}
    band = Band(
        log_l=value,
        is_limit=any_holds(galaxies, settings.get("limit_if")),
        cut=np.where(np.isnan(value), np.nan, amounts(galaxies, settings.get("cut", np.nan), unit)),
        **errors,
        quantity="other",
        unit=unit,
        label=settings.get("label"),
        distance_power=0,
        is_signed=True,
    )
    conversion = Conversion(Unit("other", 1, dex=1), np.ones(len(value)))
    return Measured(band, conversion, value, all_hold(galaxies, settings.get("covered_if")), {})


class _Photometry:
    """Until the last step every array is linear, in L☉ or M☉, and corrected for extinction."""

    def __init__(self, name: str, settings: Settings, galaxies: Galaxies, place: Place):
        self.name, self.settings, self.galaxies, self.place = name, settings, galaxies, place
        self.passband = Passband.of(settings, 0 if place.is_as_catalogued else 2)
        self.columns = BandColumns(settings, galaxies, self.passband)
        self.unit = self.columns.unit
        if self.passband.hi_stretch == 0 and (place.z > _NEARBY_Z).any():
            raise InputError(
                f"beyond z = {_NEARBY_Z} an HI mass depends on the kind of distance; "
                "give `distance` its `kind`, luminosity or comoving"
            )
        self.last_z = settings.get("selects_below_z", MAX_REDSHIFT)
        self.covered = all_hold(galaxies, settings.get("covered_if"))
        extinction = settings.get("extinction", {"ebv": 0, "per_ebv": 0})
        self.ebv = amounts(galaxies, extinction["ebv"], "mag")
        self.dereddening = 10 ** (0.4 * extinction["per_ebv"] * self.ebv.clip(*REDDENING))
        self.scale = _positive(self.columns.scale)
        self._level_kinds: set[str] = set()

    def measure(self) -> Measured:
        settings, galaxies = self.settings, self.galaxies
        written, origin, marked, is_sentinel, is_faulty = self.columns.values()
        corrected = listed(settings.get("extinction", {}).get("already_in"))
        is_corrected = np.isin(self.columns.names, corrected)[origin]
        solar = self._solar(self.unit) * self.scale / np.where(is_corrected, self.dereddening, 1)
        value = self.unit.linear(written) * solar

        def uncertainty(key: str) -> Floats:
            return self.columns.errors(key, written, origin) * solar

        depth, stated = self._level("depth")[0], self._level("limit")[0]
        if "min_snr" in settings:
            noise = _positive(uncertainty("noise" if "noise" in settings else "error"))
            depth = np.fmax(depth, settings["min_snr"] * noise)
        cut, cut_unit = self._cut(depth)
        if "spectral_index" in settings and "flux" not in {self.unit.kind, *self._level_kinds}:
            raise InputError("`spectral_index` has no effect, since neither the values nor a limit is a flux")
        for level in (depth, cut):
            value = np.where(np.abs(value - level) < _ROUNDING * level, level, value)

        unseen = marked | is_sentinel | any_holds(galaxies, settings.get("limit_if"))
        flux, unseen = np.where(unseen, np.nan, value), unseen | (value <= 0)
        if settings.get("if_missing") == "limit":
            self._refuse(
                is_faulty & ~unseen,
                "a value overflowed, or its expression has no result though its first column has a value",
                "that is no non-detection, so mend it or leave these out with `where`; in an expression, "
                "name the measurement before its corrections",
            )
            unseen |= np.isnan(written)
        self._check_corrections(~np.isnan(written), unseen)
        stated = stated if "limit" in settings else _positive(value)
        limit = np.fmax(np.where(unseen, stated, np.nan), depth)
        is_limit = unseen | (value < depth)
        detected = np.where(is_limit | ~self.covered, np.nan, written)
        if "min_snr" in settings and not galaxies.problems:
            self._refuse(
                ~np.isnan(detected) & np.isnan(depth),
                "`min_snr` cannot judge a value whose error is blank or not positive",
                "give a `depth` to judge it by, or leave these out with `where`",
            )
        # A band that selects is complete above its cut, so what it did not detect is below that.
        if "completeness" not in settings:
            limit = np.where(np.isnan(limit), cut, limit)
        value = np.where(is_limit, limit, value)
        if settings.get("if_missing") == "keep":
            cut = np.where(np.isnan(value), np.nan, cut)

        boost = np.ones(len(value))
        has_percentiles = isinstance(settings.get("error"), dict)
        relative = uncertainty("error") / value if "error" in settings and not has_percentiles else None
        extra: dict[str, NDArray[Any]] = {}
        if "akari" in settings:
            per_flux = self._solar(self.unit)
            boost, cut, relative, extra = akari_colours(
                settings["akari"], settings["unit"], galaxies, value, cut, per_flux, relative
            )
        if len(self.columns.names) > 1:
            extra[f"{self.name}_from"] = np.where(is_limit, "", np.array(self.columns.names)[origin])

        def logarithm(linear: Floats) -> Floats:
            log_l = np.log10(linear * boost)
            return FORMULAE[settings["formula"]](log_l) if settings.get("formula") in FORMULAE else log_l

        errors: dict[str, Any] = {}
        if relative is not None:
            slope = (logarithm(value * 10) - logarithm(value / 10)) / 2
            errors = self._errors(slope * relative / LN10, flux / value, is_limit)
        elif has_percentiles:
            # The brighter of two magnitudes is the lower one.
            keys = ("p84", "p16") if self.unit.dex == MAGNITUDE else ("p16", "p84")
            levels = (self.columns.level(settings["error"][key]) for key in keys)
            ends = (
                np.where(is_limit, np.nan, own * solar * self._solar(unit) / self._solar(self.unit))
                for own, unit in levels
            )
            errors = percentile_errors(logarithm(value), *(logarithm(_positive(end)) for end in ends))
        is_mass = self.unit.kind == "mass" or self.passband.hi_stretch is not None
        is_other = self.unit.kind == "other"
        band = Band(
            log_l=logarithm(value),
            is_limit=is_limit,
            cut=logarithm(cut),
            **errors,
            depth=None if np.isnan(depth).all() else logarithm(depth),
            z_max=self._z_max(np.where(is_limit, np.nan, value), cut, cut_unit),
            quantity="other" if is_other else "mass" if is_mass else "luminosity",
            unit=linear_name(settings["unit"]) if is_other else None,
            label=settings.get("label"),
            distance_power=settings.get(
                "distance_power", distance_power(settings["unit"]) if is_other else None
            ),
        )
        conversion = Conversion(self.unit, self._solar(self.unit), settings.get("formula"))
        return Measured(band, conversion, detected, self.covered, extra)

    def _errors(self, err: Floats, flux_over_value: Floats, is_limit: Bools) -> dict[str, Any]:
        """Return the band's arrays of errors, given each one in dex at the value or the limit."""
        is_forced = is_limit & np.isfinite(flux_over_value) & (err > 0)
        is_forced &= (is_limit & ~is_forced & self.covered).sum() <= _MOST_WITHOUT_FLUX * is_limit[
            self.covered
        ].sum()
        # An error that sets the depth is the sky's, whatever the flux, so every upper limit has it too.
        is_sky = "min_snr" in self.settings and "noise" not in self.settings
        return {
            "err": np.where(is_limit & ~is_forced & (not is_sky), np.nan, err),
            "sky_share": np.ones(len(err)) if is_sky else None,
            "forced": np.where(is_forced, flux_over_value, np.nan) if is_forced.any() else None,
        }

    def _cut(self, depth: Floats) -> tuple[Floats, Unit]:
        """Return the cut and its unit. One that follows another band is set later, when both are measured."""
        selects = all_hold(self.galaxies, self.settings.get("selects_if")) & (self.place.z < self.last_z)
        if "completeness" in self.settings:
            foot = 10 ** completeness_curve(self.unit, self.settings)[0][0]
            return np.where(selects, foot * self._solar(self.unit), np.nan), self.unit
        if follows(self.settings):
            return np.full(len(depth), np.nan), self.unit
        cut, unit = self._level("cut")
        # A galaxy cannot be selected below the depth at which it is detected.
        return np.where(selects & ~np.isnan(cut), np.fmax(cut, depth), np.nan), unit

    def _z_max(self, value: Floats, cut: Floats, unit: Unit) -> Floats | None:
        """Return None where cuts in luminosity vary, and nothing says how they depend on distance."""
        if np.isnan(cut).all():
            return None
        trend = self._trend_of_cut(np.flatnonzero(~np.isnan(cut)))
        if unit.kind == "flux" or trend is not None:
            place, margin = self.place, value / cut
            z_max = self.passband.redshift_at_cut(unit, place.distance, margin, place.cosmology, trend)
            return np.minimum(z_max, self.last_z)
        return np.where(value >= cut, self.last_z, np.nan) if np.nanmin(cut) == np.nanmax(cut) else None

    def _trend_of_cut(self, rows: Ints) -> tuple[Floats, Floats] | None:
        """Return redshifts and the logarithm of the cut there, if it is an expression that depends on redshift.

        A few galaxies are tried at every redshift, and the median of their cuts is taken.
        """
        if not isinstance(cut := self.settings.get("cut"), str) or self._quantity(cut):
            return None
        few = rows[:: -(-len(rows) // _TRIAL_GALAXIES)]
        moved = replace(self.galaxies.take(few.repeat(len(_TRIAL_Z))), problems=[])
        trial = BandColumns(self.settings, replace(moved, trial_z=np.tile(_TRIAL_Z, len(few))), self.passband)
        ln_cut = np.median(np.log(_positive(trial.level(cut)[0] * trial.scale)).reshape(len(few), -1), axis=0)
        known = ~np.isnan(ln_cut)
        return (_TRIAL_Z[known], ln_cut[known]) if known.any() and np.ptp(ln_cut[known]) else None

    def _refuse(self, wrong: Bools, mistake: str, fix: str) -> None:
        if not self.galaxies.problems:
            self.galaxies.refuse(
                wrong & self.covered, mistake, fix, self.galaxies.home(self.columns.names[0])
            )

    def _check_corrections(self, has_value: Bools, is_limit: Bools) -> None:
        """A correction is needed wherever there is a flux to correct, and its failure must not hide the flux."""
        self._refuse(
            has_value & np.isnan(self.scale),
            "`scale` or `divide_by` is blank, zero or negative where there is a value",
            "fill it in, as with `mu if mu > 0 else 1`, or leave these out with `where`",
        )
        self._refuse(
            (has_value | is_limit) & ~((self.ebv >= REDDENING[0]) & (self.ebv <= REDDENING[1])),
            f"E(B−V) is missing, or outside {REDDENING[0]:g} to {REDDENING[1]:g}",
            "give it for undetected galaxies too, or leave them out with `covered_if`",
        )

    def _solar(self, unit: Unit) -> Floats:
        return self.passband.solar_per_unit(unit, self.place.z, self.place.distance) * self.dereddening

    def _level(self, key: str) -> tuple[Floats, Unit]:
        """Return a cut, depth or limit: a number in the band's unit, a number with a unit, or a column."""
        if (amount := self.settings.get(key)) is None:
            return np.full(len(self.galaxies), np.nan), self.unit
        unit, number = self.unit, None
        if quantity := self._quantity(amount):
            number, unit = quantity
        if number is None:
            level, unit = self.columns.level(amount)
        self._level_kinds.add(unit.kind)
        if number is None:
            return _positive(level * self._solar(unit) * self.scale), unit
        if not 0 < (linear := unit.linear(np.array(number))) < np.inf:
            raise InputError(f"`{key}: {amount}` is not a positive, finite {unit.kind}; is its unit right?")
        return linear * self._solar(unit), unit

    def _quantity(self, amount: float | str) -> tuple[float, Unit] | None:
        """Return the number and unit of a setting, or None if it is a column or arithmetic such as `3 * rms`."""
        if (number := number_in(amount)) is not None:
            return number, self.unit
        found = _QUANTITY.fullmatch(str(amount))
        if not found or found[2].startswith((*"*/+-", "if ")) or self.galaxies.has(found[0]):
            return None
        if not self.unit.is_like(unit := self.passband.unit(found[2])):
            raise InputError(f"`{amount}` cannot be converted to {self.settings['unit']}")
        return float(found[1]), unit


def _positive(values: Floats) -> Floats:
    return np.where((values > 0) & np.isfinite(values), values, np.nan)


def with_estimated_depth(band: Band, guide: Band) -> Band:
    """A detection takes the median limit of the non-detections nearest in `guide`, or its own value if lower."""
    known = np.flatnonzero(band.is_limit & guide.detected)
    if not len(known):
        return band
    known = known[np.argsort(guide.log_l[known])]
    width = min(_NEIGHBOURS, len(known))
    centres, limits = (
        np.median(sliding_window_view(each.log_l[known], width), axis=1) for each in (guide, band)
    )
    estimate = np.fmin(np.interp(guide.log_l, centres, limits), band.log_l)
    return replace(band, depth=np.where(band.is_limit, band.log_l, estimate))

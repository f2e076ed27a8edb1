"""Where the data contradict their recipe. Each stops the run, unless the recipe says that it is meant."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations, product

import numpy as np
from astropy import units

from copulf.core.arrays import Floats
from copulf.core.errors import InputError
from copulf.core.settings import Settings
from copulf.samples.inputs import bands_of, fields_of, listed
from copulf.samples.luminosities import REST_WAVELENGTHS_UM
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.units import MAGNITUDE, Unit
from copulf.samples.sample import Sample
from copulf.samples.validation import MAX_ERROR_DEX, Check, log_range

# What catalogues write in place of a magnitude, or of a logarithm in solar units.
_CODES = (0, -1)
_CONDITIONS = ("exclude", "limit_if", "selects_if")
_NINES = re.compile(r"9{2,}(\.9*)?|9\.9{2,}")
# So that the two MIPS formulae, 12 and 15 µm, can stand in for each other.
_WAVELENGTH_RATIO = 1.35
# Of 100 galaxies, even in counts that are flat over 4 dex, none is this near the cut once in 600,000 samples.
_FEWEST_TO_JUDGE_A_CUT, _GAP_ABOVE_A_CUT_DEX = 100, 0.5
_FEWEST_GALAXIES = 10
_SIGMAS = 4
_CLIPPINGS = 3


def is_confirmed(settings: Settings, what: str) -> bool:
    return what in listed(settings.get("confirm"))


def mistyped_words(recipe: Settings, absent_words: Mapping[tuple[str, str], str | None]) -> Iterator[str]:
    """Yield the words of conditions that their columns hold in no field, unless the recipe confirms them."""
    parts = list(fields_of(recipe).values()) or [recipe]
    owners = [*parts, *(band for part in parts for band in bands_of(part).values())]
    confirmed = " ".join(str(own.get(key)) for own in owners for key in _CONDITIONS if is_confirmed(own, key))
    for (column, word), held in absent_words.items():
        if held and word not in confirmed and not any(is_confirmed(part, "text") for part in parts):
            yield (
                f"a condition looks for '{word}', but '{column}' holds {held}; correct it (a list is written "
                f"`{column} in A, B`, and conditions are joined by `and`), or add `confirm: text` to the sample"
            )


def unmet_conditions(recipe: Settings, galaxies: Galaxies) -> Iterator[str]:
    """Judge on whole catalogues, since one redshift bin may well have no upper limit."""

    def is_met(rows: Galaxies, condition: str) -> bool | None:
        with suppress(InputError):
            return bool(rows.holds(condition).any())
        return None  # What cannot be read is reported with its band.

    for (name, band), key in product(bands_of(recipe).items(), _CONDITIONS[1:]):
        for condition in listed(band.get(key)) if len(galaxies) and not is_confirmed(band, key) else ():
            wholes = (is_met(galaxies.only(own), condition) for own in galaxies.rows)
            if is_met(galaxies, condition) is False and not any(wholes):
                yield f"bands.{name}: no row meets `{key}: {condition}`; mend it, or add `confirm: {key}` to the band"


def band_problems(
    sample: Sample, name: str, settings: Settings, unit: Unit, written: Floats, galaxies: Galaxies
) -> Iterator[str]:
    """Yield what is wrong in a band of the chosen galaxies. `written` has its detections as they were catalogued."""
    checks = [*_unexplained(sample, name, settings), *_codes(settings, unit, written)]
    yield from galaxies.mistakes(checks, settings["column"])
    yield from _unlikely_settings(sample, name, settings, unit)


def _unexplained(sample: Sample, name: str, settings: Settings) -> Iterator[Check]:
    """A blank may be a non-detection or no observation, and a wrong guess would bias the fit."""
    band, (low, high) = sample.bands[name], log_range(sample.bands[name])
    blank = np.isnan(band.log_l)
    yield blank & band.is_limit, "a non-detection has no upper limit", "give `depth`, `limit` or `min_snr`"
    fix = "set `if_missing: limit` if the survey looked and saw nothing, or `if_missing: drop` if it never looked"
    yield blank & ~band.is_limit & (settings.get("if_missing") != "keep"), "a galaxy has no value", fix
    fix = f"check that the column is in {settings['unit']}, and name any code for a limit in `sentinel`"
    yield (band.log_l < low) | (band.log_l > high), "no galaxy is so bright or so faint", fix
    if band.err is not None:
        fix = "fill it in, leave these out with `where`, or remove `error`"
        yield band.detected & np.isnan(band.err), "a detection's error is blank or negative", fix
        fix = "make such a galaxy an upper limit with `min_snr` or `limit_if`, or leave it out with `where`"
        mistake = f"an error of over {MAX_ERROR_DEX:g} dex ({2.5 * MAX_ERROR_DEX:g} mag) marks no detection"
        yield band.detected & (band.err > MAX_ERROR_DEX) & (not band.is_signed), mistake, fix


def _codes(settings: Settings, unit: Unit, written: Floats) -> Iterator[Check]:
    is_solar = unit.dex == 1 and unit.size == 1 and unit.kind != "other"
    codes = [*(_CODES if unit.dex == MAGNITUDE or is_solar else ()), *_piles(written[~np.isnan(written)])]
    for code in () if settings.get("signed") else dict.fromkeys(codes):
        yield (
            (written == code) & (code not in listed(settings.get("confirm"))),
            f"exactly {code:.15g} in {settings['unit']} looks like a code or a limit",
            "name it in `sentinel` or `limit_if` if it is a non-detection, or leave it out with `where` if it was not "
            f"observed; if it is real, add `confirm: {code:.15g}` to the band",
        )


def _piles(values: Floats) -> Iterator[float]:
    """Yield values that recur far more often than their neighbours, which rounding alone would not make them do."""
    distinct, counts = np.unique(values, return_counts=True)
    padded = np.pad(counts, 1)
    excess = counts / np.maximum(padded[:-2], padded[2:]) if len(distinct) > 1 else 0 * counts
    # Where some values are rounded more coarsely than others, many stand out alike.
    usual = np.sort(counts)[-5] if len(counts) >= 10 else np.inf
    for at in np.flatnonzero(excess >= 5):
        is_pile = excess[at] >= 10 and counts[at] >= 5 * usual
        if _NINES.fullmatch(f"{distinct[at]:.15g}"):
            # A run of nines need only outnumber the values within a quarter of it, where other rounded ones would be.
            near = np.delete(counts * (np.abs(distinct / distinct[at] - 1) < 0.25), at)
            is_pile |= counts[at] >= 5 * near.max(initial=1)
        if is_pile:
            yield float(distinct[at])


def _unlikely_settings(sample: Sample, name: str, settings: Settings, unit: Unit) -> Iterator[str]:
    band, formula = sample.bands[name], settings.get("formula")
    curves = getattr(sample.selection, "curves", {})
    margins = (band.log_l - band.cut)[band.selected]
    rise, key = (curves[name][-1][0], "completeness") if name in curves else (0, "cut")
    is_judged = len(margins) >= _FEWEST_TO_JUDGE_A_CUT and not is_confirmed(settings, "cut")
    if is_judged and margins.min() > rise + _GAP_ABOVE_A_CUT_DEX:
        yield (
            f"the faintest of {len(margins):,} selected galaxies is {margins.min():.1f} dex above "
            f"`{key}: {settings[key]}`, so the catalogue was cut higher or is in another unit; "
            f"correct `{key}` or `unit`, or add `confirm: cut` to the band"
        )
    stated = settings.get("rest_wavelength", settings.get("wavelength"))
    if formula in REST_WAVELENGTHS_UM and stated and len(sample) and not is_confirmed(settings, "formula"):
        z, at = float(np.median(sample.z)), units.Quantity(stated).to_value(units.um, units.spectral())
        # A luminosity's wavelength may be meant in either frame.
        rest = [at] if "spectral_index" in settings else [at / (1 + z), *[at] * (unit.kind != "flux")]
        if np.abs(np.log(np.divide(rest, REST_WAVELENGTHS_UM[formula]))).min() > np.log(_WAVELENGTH_RATIO):
            yield (
                f"`formula: {formula}` is for {REST_WAVELENGTHS_UM[formula]} µm in the rest frame, but this band is at "
                f"{rest[0]:.3g} µm there (median z = {z:.2g}); correct `formula` or `wavelength`, or add "
                "`confirm: formula` to the band"
            )


def check_extinction(name: str, settings: Settings, unit: Unit, galaxies: Galaxies) -> Iterator[str]:
    """Test whether a band's columns agree on which are corrected for Galactic extinction, and yield notes if none can.

    Where two list the same galaxies, a wrong claim makes their difference follow the extinction with a slope of ±1.
    """
    extinction, names = settings.get("extinction", {}), listed(settings["column"])
    if not extinction or len(names) < 2 or is_confirmed(settings, "extinction"):
        return
    dimming = extinction["per_ebv"] * galaxies.numbers(extinction["ebv"], "mag")
    corrected, magnitudes, tested = listed(extinction.get("already_in")), {}, set()
    for own in names:
        column = galaxies[own].column
        values = galaxies[own].gathered(np.where(column.limits(), np.nan, column.values))
        with np.errstate(all="ignore"):
            magnitudes[own] = -2.5 * np.log10(unit.linear(values)) - dimming * (own not in corrected)
    for first, second in combinations(names, 2):
        known = np.isfinite(difference := magnitudes[first] - magnitudes[second])
        slope, error = _trend(dimming[known], difference[known])
        if abs(slope) > max(0.5, _SIGMAS * error):
            too_dim, other = (first, second) if slope > 0 else (second, first)
            raise InputError(
                f"for {known.sum():,} galaxies, {first} less {second} follows the Galactic extinction with a slope of "
                f"{slope:.2f} ± {error:.2f}, so {too_dim} is not corrected or {other} is corrected twice; "
                "mend `extinction.already_in`, or add `confirm: extinction` to the band"
            )
        if _SIGMAS * error < 1:
            tested |= {first, second}
    if untested := " and ".join(column for column in corrected if column not in tested):
        yield f"Too few galaxies have two {name} values to test that the extinction is already removed from {untested}."


def _trend(x: Floats, y: Floats) -> tuple[float, float]:
    """Return a slope and its error. Wild points, such as the fragments of a galaxy, are clipped."""
    kept = np.ones(len(x), bool)
    for _ in range(_CLIPPINGS):
        if len(x) < _FEWEST_GALAXIES or np.ptp(x[kept]) == 0:
            return 0, np.inf
        centred = x - x[kept].mean()
        slope = centred[kept] @ y[kept] / (centred[kept] @ centred[kept])
        residual = y - y[kept].mean() - slope * centred
        # The sandwich estimate, since a few dusty sight lines carry the slope; but no less than the usual one.
        squares = centred[kept] ** 2
        variance = max(squares @ residual[kept] ** 2 / squares.sum(), np.mean(residual[kept] ** 2))
        error = np.sqrt(variance / squares.sum() * kept.sum() / (kept.sum() - 2))
        kept = np.abs(residual - np.median(residual)) <= 5 * np.median(np.abs(residual - np.median(residual)))
    return float(slope), float(error)

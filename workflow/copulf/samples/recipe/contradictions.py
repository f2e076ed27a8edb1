"""Where the data contradict their recipe. Each stops the run, unless the recipe says that it is meant."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.settings import Settings
from copulf.samples.inputs import bands_of, listed
from copulf.samples.luminosities import REST_WAVELENGTHS_UM
from copulf.samples.recipe.band_columns import amounts
from copulf.samples.recipe.conditions import holds
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.units import MAGNITUDE, Passband, Unit, frequency, micrometres
from copulf.samples.sample import Sample
from copulf.samples.soft_limits import Completeness
from copulf.samples.validation import (
    MAX_ERROR_DEX,
    log_range,
)

# What catalogues write in place of a magnitude, or of a logarithm in solar units.
_CODES = (0, -1)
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


def unmet_conditions(recipe: Settings, galaxies: Galaxies) -> Iterator[str]:
    """Judge on whole catalogues, since one redshift bin may well have no upper limit."""
    confirmed = listed(recipe.get("exclude")) * is_confirmed(recipe, "exclude")
    for name, band in bands_of(recipe).items():
        for key in ("limit_if", "selects_if"):
            for condition in listed(band.get(key)):
                if is_confirmed(band, key):
                    confirmed.append(condition)
                elif _is_never_met(galaxies, condition):
                    yield (
                        f"bands.{name}: no row meets `{key}: {condition}`; "
                        f"correct it, or add `confirm: {key}` to the band"
                    )
    for column, word in galaxies.absent_words:
        if is_confirmed(recipe, "text") or any(word in condition for condition in confirmed):
            galaxies.absent_words[column, word] = None


def _is_never_met(galaxies: Galaxies, condition: str) -> bool:
    joined = replace(galaxies, problems=[])
    if not len(joined) or holds(joined, condition).any() or joined.problems:
        return False
    wholes = (replace(galaxies.whole(name), problems=[]) for name in galaxies.rows)
    return not any(holds(whole, condition).any() and not whole.problems for whole in wholes)


def refuse_codes(name: str, settings: Settings, unit: Unit, detected: Floats, galaxies: Galaxies) -> None:
    """`detected` has the values as written, and is NaN for all but the detections."""
    is_solar = unit.dex == 1 and unit.size == 1 and unit.kind != "other"
    codes = [*(_CODES if unit.dex == MAGNITUDE or is_solar else ()), *_piles(detected[~np.isnan(detected)])]
    for code in dict.fromkeys(codes):
        if code not in listed(settings.get("confirm")):
            galaxies.refuse(
                detected == code,
                f"bands.{name}: exactly {code:.15g} in {settings['unit']} looks like a code or a limit",
                "name it in `sentinel` or `limit_if` if it is a non-detection, or leave it out with `where` if "
                f"it was not observed; if it is real, add `confirm: {code:.15g}` to the band",
                galaxies.home(listed(settings["column"])[0]),
            )


def _piles(values: Floats) -> list[float]:
    """Return values that recur far more often than their neighbours, which rounding alone would not make them do."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return []
    padded = np.pad(counts, 1)
    excess = counts / np.maximum(padded[:-2], padded[2:])
    # Where some values are rounded more coarsely than others, many stand out alike.
    usual = np.sort(counts)[-5] if len(counts) >= 10 else np.inf
    return [
        float(distinct[at])
        for at in np.flatnonzero(excess >= 5).tolist()
        if (excess[at] >= 10 and counts[at] >= 5 * usual)
        or (_NINES.fullmatch(f"{distinct[at]:.15g}") and _is_alone(distinct, counts, at))
    ]


def _is_alone(distinct: Floats, counts: Ints, at: int) -> bool:
    """Compare its count with those of all values within a quarter of it, where other rounded ones would be."""
    near = np.abs(distinct / distinct[at] - 1) < 0.25
    near[at] = False
    return bool(counts[at] >= 5 * counts[near].max(initial=1))


def band_contradictions(name: str, settings: Settings, unit: Unit, sample: Sample) -> Iterator[str]:
    band, formula = sample.bands[name], settings.get("formula")
    margins = (band.log_l - band.cut)[band.selected]
    is_judged = len(margins) >= _FEWEST_TO_JUDGE_A_CUT and not is_confirmed(settings, "cut")
    curves = sample.selection.curves if isinstance(sample.selection, Completeness) else {}
    rise, key = (curves[name][-1][0], "completeness") if name in curves else (0, "cut")
    if is_judged and margins.min() > rise + _GAP_ABOVE_A_CUT_DEX:
        yield (
            f"bands.{name}: the faintest of {len(margins):,} selected galaxies is {margins.min():.1f} dex above "
            f"`{key}: {settings[key]}`, so the catalogue was cut higher or is in another unit; "
            f"correct `{key}` or `unit`, or add `confirm: cut` to the band"
        )
    stated = settings.get("rest_wavelength", settings.get("wavelength"))
    if formula in REST_WAVELENGTHS_UM and stated and len(sample) and not is_confirmed(settings, "formula"):
        z, at = float(np.median(sample.z)), micrometres(frequency(stated))
        # A luminosity's wavelength may be meant in either frame.
        rest = [at] if "spectral_index" in settings else [at / (1 + z), *[at] * (unit.kind != "flux")]
        if np.abs(np.log(np.divide(rest, REST_WAVELENGTHS_UM[formula]))).min() > np.log(_WAVELENGTH_RATIO):
            yield (
                f"bands.{name}: `formula: {formula}` is for {REST_WAVELENGTHS_UM[formula]} µm in the rest frame, but "
                f"this band is at {rest[0]:.3g} µm there (median z = {z:.2g}); correct `formula` or `wavelength`, "
                "or add `confirm: formula` to the band"
            )


def check_extinction(name: str, settings: Settings, galaxies: Galaxies) -> Iterator[str]:
    """Test whether a band's columns agree on which are corrected for Galactic extinction, and yield notes if none can.

    Where two list the same galaxies, a wrong claim makes their difference follow the extinction with a slope of ±1.
    """
    extinction, names = settings.get("extinction", {}), listed(settings["column"])
    if not extinction or len(names) < 2 or is_confirmed(settings, "extinction"):
        return
    unit, corrected = Passband.of(settings, 2).unit(settings["unit"]), listed(extinction.get("already_in"))
    dimming = extinction["per_ebv"] * amounts(galaxies, extinction["ebv"], "mag")
    magnitudes, tested = {}, set()
    for column in names:
        values, is_limit = galaxies.numbers_and_limits(column, unit.dex == MAGNITUDE)
        with np.errstate(all="ignore"):
            own = -2.5 * np.log10(unit.linear(np.where(is_limit, np.nan, values)))
        magnitudes[column] = own - dimming * (column not in corrected)
    for first, second in combinations(names, 2):
        slope, error, count = _trend(dimming, magnitudes[first] - magnitudes[second])
        if abs(slope) > max(0.5, _SIGMAS * error):
            too_dim, other = (first, second) if slope > 0 else (second, first)
            galaxies.problems.append(
                f"bands.{name}: for {count:,} galaxies, {first} less {second} follows the Galactic extinction with a "
                f"slope of {slope:.2f} ± {error:.2f}, so {too_dim} is not corrected or {other} is corrected twice; "
                "mend `extinction.already_in`, or add `confirm: extinction` to the band"
            )
        if _SIGMAS * error < 1:
            tested |= {first, second}
    if untested := [column for column in corrected if column not in tested]:
        yield (
            f"Too few galaxies have two {name} values to test that the extinction is already removed from "
            f"{' and '.join(untested)}."
        )


def _trend(x: Floats, y: Floats) -> tuple[float, float, int]:
    """Return a slope, its error and the points behind it.

    Wild points, such as the fragments of a galaxy, are clipped.
    """
    known = np.isfinite(x + y)
    x, y = x[known], y[known]
    if len(x) < _FEWEST_GALAXIES or np.ptp(x) == 0:
        return 0, np.inf, len(x)
    kept = np.ones(len(x), bool)
    for _ in range(_CLIPPINGS):
        if np.ptp(x[kept]) == 0:
            return 0, np.inf, len(x)
        centred = x - x[kept].mean()
        slope = centred[kept] @ y[kept] / (centred[kept] @ centred[kept])
        residual = y - y[kept].mean() - slope * centred
        # The sandwich estimate, since a few dusty sight lines carry the slope; but no less than the usual one.
        squares = centred[kept] ** 2
        variance = max(squares @ residual[kept] ** 2 / squares.sum(), np.mean(residual[kept] ** 2))
        error = np.sqrt(variance / squares.sum() * kept.sum() / (kept.sum() - 2))
        kept = np.abs(residual - np.median(residual)) <= 5 * np.median(np.abs(residual - np.median(residual)))
    return float(slope), float(error), len(x)


def refuse_unexplained(sample: Sample, name: str, settings: Settings, galaxies: Galaxies) -> None:
    """A blank may be a non-detection or no observation, and a wrong guess would bias the fit."""
    band, (low, high) = sample.bands[name], log_range(sample.bands[name])
    blank = np.isnan(band.log_l)
    mistakes = [
        (blank & band.is_limit, "a non-detection has no upper limit", "give `depth`, `limit` or `min_snr`"),
        (
            blank & ~band.is_limit & (settings.get("if_missing") != "keep"),
            "a galaxy has no value",
            "set `if_missing: limit` if the survey looked and saw nothing, or `if_missing: drop` if it never looked",
        ),
        (
            (band.log_l < low) | (band.log_l > high),
            "no galaxy is so bright or so faint",
            f"check that the column is in {settings['unit']}, and list any code for a non-detection in `sentinel`",
        ),
    ]
    if band.err is not None:
        fix = "fill it in, leave these out with `where`, or remove `error`"
        mistakes.append((band.detected & np.isnan(band.err), "a detection's error is blank or negative", fix))
        fix = "make such a galaxy an upper limit with `min_snr` or `limit_if`, or leave it out with `where`"
        mistake = f"an error of over {MAX_ERROR_DEX:g} dex ({2.5 * MAX_ERROR_DEX:g} mag) marks no detection"
        mistakes.append((band.detected & (band.err > MAX_ERROR_DEX) & (not band.is_signed), mistake, fix))
    catalogue = galaxies.home(listed(settings["column"])[0])
    for wrong, mistake, fix in mistakes:
        galaxies.refuse(wrong, f"bands.{name}: {mistake}", fix, catalogue)

"""Where the data contradict their recipe. Each stops the run, unless the recipe says that it is meant."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.settings import Settings
from copulf.samples.inputs import bands_of, listed
from copulf.samples.luminosities import REST_WAVELENGTHS_UM
from copulf.samples.recipe.conditions import holds
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.units import MAGNITUDE, Unit, frequency, micrometres
from copulf.samples.sample import Sample
from copulf.samples.soft_limits import Completeness

# What catalogues write in place of a magnitude, or of a logarithm in solar units.
_CODES = (0, -1)
_NINES = re.compile(r"9{2,}(\.9*)?|9\.9{2,}")
# So that the two MIPS formulae, 12 and 15 µm, can stand in for each other.
_WAVELENGTH_RATIO = 1.35
# Of 100 galaxies, even in counts that are flat over 4 dex, none is this near the cut once in 600,000 samples.
_FEWEST_TO_JUDGE_A_CUT, _GAP_ABOVE_A_CUT_DEX = 100, 0.5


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
                "name it in `sentinel` or `limit_if` if it is a non-detection, or under the sample's `blank` if "
                f"it was not observed; if it is real, add `confirm: {code:.15g}` to the band",
                galaxies.home(listed(settings["column"])[0]),
            )


def _piles(values: Floats) -> list[float]:
    """Values that recur far more often than their neighbours, which rounding alone would not make them do."""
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
    """Against all values within a quarter, where other rounded ones would be."""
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

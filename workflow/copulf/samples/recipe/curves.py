"""From the points of a completeness curve, or of a cut that follows another band, to the sample's selection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError, noted, raise_if_any
from copulf.core.settings import Settings
from copulf.samples.luminosities import FORMULAE
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.units import Unit
from copulf.samples.sample import Sample
from copulf.samples.selection import Cuts
from copulf.samples.soft_limits import Completeness, FollowingCut, Points

# Dex: how far one curve may be from every galaxy's own, and what is only rounding.
_BEND, _ROUNDING = 0.02, 1e-9
_WIDEST_IN_A_TABLE = 5


@dataclass(frozen=True)
class Conversion:
    """This is what a number in a band's unit amounts to at each galaxy."""

    unit: Unit
    solar: Floats
    formula: str | None = None

    @classmethod
    def none(cls, size: int) -> "Conversion":
        """Return that of numbers which are the logarithms themselves."""
        return cls(Unit("other", 1, dex=1), np.ones(size))

    def by_formula(self, log_l: Floats) -> Floats:
        return FORMULAE[self.formula](log_l) if self.formula in FORMULAE else log_l

    def log_l(self, dex: Floats | float) -> Floats:
        """`dex` is the logarithm of a linear value."""
        return self.by_formula(dex + np.log10(self.solar))

    def above(self, start: float, dex: Floats) -> Floats:
        """Return how far these values lie above `start` once converted, which must be alike for all galaxies."""
        known = self.solar[np.isfinite(self.solar)]
        few = replace(self, solar=np.quantile(known if len(known) else [1], [0, 0.5, 1])[:, None])
        steps = few.log_l(dex) - few.log_l(start)
        if np.abs(steps - steps[1]).max() > _BEND:
            raise InputError(
                f"`formula: {self.formula}` gives the curve another shape at each redshift; narrow `z_range`"
            )
        # So that fields with the same points have the same curve.
        return steps[1].round(12)


def follows(band: Settings) -> str | None:
    return band["cut"]["follows"] if isinstance(band.get("cut"), dict) else None


def has_limit(band: Settings) -> bool:
    return bool(band.keys() & {"cut", "completeness", "area_curve"})


def _logarithms(unit: Unit, values: Sequence[float]) -> Floats:
    linear = unit.linear(np.array(values, float))
    if not ((linear > 0) & np.isfinite(linear)).all():
        raise InputError("a point's value is not positive and finite; is it in the band's `unit`?")
    return np.log10(linear)


def _in_order(unit: Unit, points: Sequence[Sequence[float]]) -> tuple[Floats, Floats]:
    """Return the logarithms of the first numbers, rising, and the second numbers."""
    values, others = zip(*points, strict=True)
    order = np.argsort(dex := _logarithms(unit, values))
    if (np.diff(dex[order]) == 0).any():
        raise InputError("two points have the same first value; part them")
    return dex[order], np.array(others, float)[order]


def completeness_curve(unit: Unit, band: Settings) -> tuple[Floats, Floats]:
    """Return logarithms and fractions, from where the curve leaves 0 to where it levels off."""
    dex, fractions = _in_order(unit, band["completeness"])
    if fractions.min() < 0 or not 0 < fractions.max() <= 1:
        raise InputError("each point of `completeness` is [value, fraction], with fractions from 0 to 1")
    if "area_curve" not in band and len(falls := np.flatnonzero(np.diff(fractions) < 0)):
        raise InputError(
            f"`completeness` falls from {fractions[falls[0]]:g} to {fractions[falls[0] + 1]:g} toward brighter or "
            "larger values, and may only rise; smooth it, or put a loss of bright galaxies in `weight`"
        )
    last_change = np.flatnonzero(np.diff(fractions)).max(initial=0) if "area_curve" in band else len(dex)
    part = slice(max(np.argmax(fractions > 0) - 1, 0), last_change + 2)
    return dex[part], fractions[part]


def _points(x: Floats, y: Floats) -> Points:
    return tuple(zip(x.tolist(), y.tolist(), strict=True))


def with_curves(
    sample: Sample, bands: Settings, conversions: Mapping[str, Conversion] | None = None
) -> Sample:
    """With no `conversions` it is a standard table, whose column of cuts places each galaxy's curve."""
    is_table, problems = conversions is None, list[str]()
    conversions = conversions or dict.fromkeys(sample.bands, Conversion.none(len(sample)))
    for name, own in bands.items():
        with noted(problems, f"bands.{name}: "):
            if is_table and has_limit(own):
                _check_table(sample, name)
            if "completeness" in own:
                sample = _with_completeness(sample, name, own, conversions[name], is_table)
            elif (other := follows(own) or "") in sample.bands:
                pair = conversions[name], conversions[other]
                sample = _with_following_cut(sample, name, own["cut"], *pair, is_table)
    raise_if_any(problems)
    return sample


def _check_table(sample: Sample, name: str) -> None:
    if len(sample) and not sample.bands[name].selects.any():
        raise InputError(f"in a standard table a curve is placed by log_l_{name}_cut, so fill that column in")
    if not isinstance(sample.selection, Cuts) and name in getattr(sample.selection, "curves", [name]):
        raise InputError("the table records a curve already; change it in the recipe that made the table")


def _with_completeness(sample: Sample, name: str, band: Settings, own: Conversion, is_table: bool) -> Sample:
    dex, fractions = completeness_curve(own.unit, band)
    if is_table:
        if np.abs(dex).max() > _WIDEST_IN_A_TABLE:
            raise InputError(
                f"in a standard table the values of `completeness` are dex above log_l_{name}_cut"
            )
        sample = sample.with_band(name, cut=sample.bands[name].cut + dex[0], z_max=None)
    soft = Completeness({}, sample.selection) if isinstance(sample.selection, Cuts) else sample.selection
    assert isinstance(soft, Completeness)
    curves = {**soft.curves, name: _points(own.above(dex[0], dex), fractions)}
    return replace(sample, selection=replace(soft, curves=curves))


def _with_following_cut(
    sample: Sample, name: str, cut: Settings, own: Conversion, theirs: Conversion, is_table: bool
) -> Sample:
    other, band, followed = cut["follows"], sample.bands[name], sample.bands[cut["follows"]]
    if third := [key for key in sample.selecting_bands if key not in (name, other)]:
        raise InputError(f"a cut that follows {other} cannot go with a cut in {third[0]}; remove one")
    x, levels = _in_order(theirs.unit, cut["points"])
    y = _logarithms(own.unit, levels.tolist())
    pivot, low = theirs.log_l(0), -np.inf
    if followed.selects.any():
        lows = (followed.cut - pivot)[np.isfinite(pivot) & ~np.isnan(followed.log_l)]
        if len(lows) and not np.ptp(lows) < _ROUNDING:
            raise InputError(f"its cut follows {other}, so the cut of {other} must be one number for all")
        low = round(float(lows[0]), 12) if len(lows) else low
    selection = FollowingCut(name, other, _points(theirs.above(0, x), own.above(y[0], y)), (low, np.inf))
    sample = sample.with_band(other, pivot=pivot).with_band(name, pivot=np.zeros(len(sample)))
    rise = selection.cuts(sample, {other: followed.log_l})[name]
    own_pivot = band.cut - rise if is_table else own.log_l(y[0])
    own_cut = np.where(np.abs(own_pivot + rise - band.log_l) < _ROUNDING, band.log_l, own_pivot + rise)
    return replace(sample.with_band(name, pivot=own_pivot, cut=own_cut, z_max=None), selection=selection)


def unjudged(sample: Sample) -> Bools:
    """Return the galaxies whose cut is unknown, for want of a value in the band that it follows."""
    if not isinstance(sample.selection, FollowingCut):
        return np.zeros(len(sample), bool)
    followed = sample.bands[sample.selection.follows]
    return ~followed.detected & ~(followed.is_limit & (followed.log_l <= followed.cut))


def finished(sample: Sample, galaxies: Galaxies) -> Sample:
    """Refuse the chosen galaxies that no curve can describe, and note the followed band's span."""
    selection = sample.selection
    curved = list(selection.curves) if isinstance(selection, Completeness) else []
    if isinstance(selection, FollowingCut):
        curved, followed = [selection.band], sample.bands[selection.follows]
        galaxies.refuse(
            unjudged(sample),
            f"bands.{selection.band}: its cut follows {selection.follows}, which is blank or an upper limit",
            f"leave such galaxies out with `where`, or with a `cut` in {selection.follows}",
        )
        assert followed.pivot is not None
        if len(dex := (followed.log_l - followed.pivot)[followed.detected]):
            low = selection.span[0] if np.isfinite(selection.span[0]) else float(dex.min())
            span = (low, max(float(dex.max()), low + _BEND))
            sample = replace(sample, selection=replace(selection, span=span))
    for name in curved:
        if (band := sample.bands[name]).depth is not None:
            galaxies.refuse(
                band.depth > band.cut + _ROUNDING,
                f"bands.{name}: the depth lies above the foot of the curve, where nothing could be detected",
                "begin the curve at the depth, or lower the depth",
            )
    return sample

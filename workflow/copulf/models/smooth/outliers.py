"""The galaxies that the rest of a sample cannot explain. They depend on the sample alone, and on no fitted model.

Where any galaxy is isolated in the plane, the smooth model is fitted without all the suspects, and continued along its
tangent past the other galaxies. Suspects that it can explain return, and the fit is repeated. With more bands, each
is paired with the one that selects.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import (
    ConvergenceError,
    InputError,
    raise_if_any,
    some_of,
    suggestion,
)
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.measurement_errors import errors_of
from copulf.fitting.requirements import UNITS
from copulf.models.smooth.isolation import Isolated, isolated, too_bright
from copulf.models.smooth.model import SmoothModel
from copulf.samples.sample import Sample
from copulf.samples.selection import Cuts, Given

# Isolations. A power law, the longest tail that a luminosity function has, gives the first once in 500 samples.
_TOO_BRIGHT = 7.3
# One galaxy this isolated, or an outlier already known, starts an inquiry, which takes in all that are over the second.
_ALARMING, _SUSPECT = 7.5, 3.5
# An outlier is so improbable that the whole sample should hold fewer than this many like it.
_EXPECTED = 0.002
_ERRORS_ALLOWED = 3
# In dex from the median. No galaxy is so far out, but a value in other units is.
_ABSURD = 8
_MOST_GALAXIES = 15_000
_STEPS = np.linspace(0, 1, 41)
# Added to the spline, so that the strays count for nothing.
_LN_BOOST = 60


def find_outliers(sample: Sample) -> Bools:
    """Those that the sample is marked with, or else those too bright in one band or out of place in two."""
    if sample.is_outlier is not None:
        return sample.is_outlier
    found = np.zeros(len(sample), bool)
    for name, band in sample.bands.items():
        if too_bright(band, _TOO_BRIGHT).size:
            found[too_bright(band, _TOO_BRIGHT, _allowances(sample, [name])[0])] = True
    for rows, pair in _pairs(sample, ~found):
        found[rows[_out_of_place(pair, int(np.count_nonzero(found)))]] = True
    if found.any():
        raise_if_any(list(_unit_problems(sample, found)), f"{sample.name} has values that no galaxy can have")
    return found


def _pairs(sample: Sample, among: Bools) -> Iterator[tuple[Ints, Sample]]:
    """Each band with the one that selects, and the galaxies whose selection those two describe."""
    selecting = sample.selecting_bands if len(sample.bands) > 2 else []
    hub = selecting[0] if selecting else sample.reference_band
    for other in (name for name in sample.bands if name != hub):
        rows, part = np.flatnonzero(among), sample if among.all() else sample.take(among)
        if not {hub, other} >= set(selecting):
            if sample.selection.couples_bands(sample):
                continue
            rows, part = rows[part.bands[hub].selected], replace(part.selected_in(hub), selection=Cuts.EITHER)
        if len(part.bands) > 2:
            part = replace(part, bands={name: part.bands[name] for name in (hub, other)})
        yield rows, part


def _out_of_place(pair: Sample, known: int) -> Ints:
    """All suspects are left out at first, since they can hide one another. Those that the rest explain then return."""
    first, second = pair.bands.values()
    suspects = isolated(first, second, _SUSPECT) if known or isolated(first, second, _ALARMING) else None
    if suspects is None:
        return np.empty(0, np.intp)
    from copulf.models.smooth.fit import smooth_fit_of  # Deferred: it imports this module.

    plain = replace(pair.without_errors(), weight=None)
    allowance = _allowances(pair, list(pair.bands))
    while True:
        rest = plain.take(np.delete(np.arange(len(pair)), suspects.rows)).thinned(_MOST_GALAXIES)
        try:
            fit = smooth_fit_of(rest)
        except (InputError, ConvergenceError):
            # With no description of the rest, nothing can be said to contradict it.
            return np.empty(0, np.intp)
        judged = replace(plain, selection=Given(fit.given)) if fit.given else plain
        is_out = _too_few(_ln_expected(judged, fit.model, suspects, allowance), known)
        suspects = Isolated._make(column[is_out] for column in suspects)
        if is_out.all() or not is_out.any():
            return suspects.rows


def _too_few(ln_expected: Floats, known: int) -> Bools:
    """Several together are less of a coincidence, so the bar falls with their number. It stays under one galaxy."""
    ordered = np.sort(ln_expected)
    passing = ordered[ordered < np.log(_EXPECTED) / np.sqrt(known + np.arange(1, len(ordered) + 1))]
    return ln_expected <= passing.max(initial=-np.inf)


def _ln_expected(pair: Sample, model: SmoothModel, suspects: Isolated, allowance: Floats) -> Floats:
    """ln of how many galaxies as improbable as each suspect the sample should hold.

    The model's density is followed from the suspect's neighbours out to it. Past the other galaxies the spline
    is a guess, so from there on the density falls no faster than along its tangent.
    """
    own = pair.take(suspects.rows)
    end = np.array([band.log_l for band in own.bands.values()])
    way = end - suspects.anchor.T
    way -= np.clip(way, -allowance[:, suspects.rows], allowance[:, suspects.rows])
    path = suspects.anchor.T[..., None] + way[..., None] * _STEPS
    copies = own.take(np.repeat(np.arange(len(own)), len(_STEPS)))
    is_known = suspects.edge[:, None] >= _STEPS
    for (name, nodes), along, q in zip(model.grid.inner.items(), path, model.evolution, strict=True):
        copies = copies.with_band(name, log_l=along.ravel())
        at_reference = along - q * model.grid.epoch(own.z)[:, None]
        is_known &= (at_reference > nodes[2]) & (at_reference < nodes[-3])
    boosted = model.with_values(model.values + np.pad(np.full(len(model.values) - 2, _LN_BOOST), (0, 2)))
    with np.errstate(all="ignore"):
        ln_p = Likelihood(copies, boosted).terms(boosted).reshape(is_known.shape)
    ln_found = np.zeros(len(own))
    for index, (curve, known) in enumerate(zip(ln_p, is_known, strict=True)):
        if len(steps := np.flatnonzero(known)) > 1:
            before, last = steps[-2:]
            slope = (curve[last] - curve[before]) / (last - before)
            ln_found[index] = curve[last] + slope * (len(curve) - 1 - last)
    return ln_found + np.log(len(pair) * _areas(pair, own))


def _areas(pair: Sample, own: Sample) -> Floats:
    """From a galaxy's density to the chance of one as low, as for a normal distribution like the sample."""
    values = np.array([band.log_l for band in pair.thinned(_MOST_GALAXIES).bands.values()])
    values = values[:, ~np.isnan(values).any(axis=0)]
    covariance = 2 * np.pi * np.cov(np.clip(values, *np.percentile(values, [1, 99], axis=1)[..., None]))

    def area(bands: list[bool]) -> float:
        return float(np.sqrt(np.linalg.det(covariance[np.ix_(bands, bands)])))

    detected = np.transpose([band.detected for band in own.bands.values()]).tolist()
    return np.array([area(each) for each in detected]) / area([name == pair.given for name in pair.bands])


def _allowances(sample: Sample, names: list[str]) -> Floats:
    """How far out a galaxy may be for having larger errors than most, in dex, as (bands, galaxies)."""
    variances = np.zeros((len(names), len(sample)))
    for error in errors_of(sample):
        for variance, name in zip(variances, names, strict=True):
            variance += (error.offset(name, np.ones(1)) - error.offset(name, -np.ones(1))) ** 2 / 4
    return _ERRORS_ALLOWED * np.sqrt(np.maximum(variances - np.median(variances, axis=1)[:, None], 0))


def _unit_problems(sample: Sample, found: Bools) -> Iterator[str]:
    for name, band in sample.bands.items():
        offset = band.log_l - np.nanmedian(band.log_l)
        for word, absurd in (("bright", band.detected & (offset > _ABSURD)), ("faint", offset < -_ABSURD)):
            if rows := np.flatnonzero(found & absurd).tolist():
                galaxies = some_of(f"{sample.id[row]} ({band.log_l[row]:.4g})" for row in rows)
                yield f"log_l_{name} is impossibly {word} for {galaxies}. Correct these rows. {UNITS}"


_CHOICES = ("set_aside", "keep")


def marked(sample: Sample, outliers: str = "set_aside") -> Sample:
    """With its outliers found once, for every fit that follows."""
    if outliers not in _CHOICES:
        raise InputError(f"outliers: {outliers!r} is not allowed; {suggestion(outliers, _CHOICES)}")
    return replace(
        sample, is_outlier=np.zeros(len(sample), bool) if outliers == "keep" else find_outliers(sample)
    )

"""What a sample must have before it is fitted, and whether it can have come from its marginals at all."""

from collections.abc import Iterator, Mapping

import numpy as np

from copulf.arrays import LN10, Floats
from copulf.errors import MissingInput, raise_if_any, some_of, suggestion
from copulf.marginals.marginal import Marginal
from copulf.samples.sample import Sample

# Fewer than one galaxy in the observable universe, per Mpc³.
_NEVER_SEEN = 1e-13
UNITS = "Values must be base-10 logarithms in solar units (νLν for a luminosity), as the marginal's are."
_FEWEST_GALAXIES = 3
# Of weighted galaxies, for each parameter. With fewer, no estimate of the errors holds.
_FEWEST_EFFECTIVE = 10
_MOST_ERRORS = 6


def require_enough_galaxies(sample: Sample, n_parameters: int) -> None:
    if len(sample) < (needed := max(_FEWEST_GALAXIES, n_parameters + 2)):
        raise MissingInput(f"{sample.name} has {len(sample)} galaxies, and this fit needs at least {needed}.")
    if (weight := sample.weight) is None:
        return
    effective = weight.sum() ** 2 / (weight**2).sum()
    if effective < (needed_effective := min(_FEWEST_EFFECTIVE * n_parameters, len(sample) / 2)):
        heaviest = [f"{sample.id[row]} ({weight[row]:g})" for row in np.argsort(-weight, kind="stable")[:3]]
        raise MissingInput(
            f"{sample.name}: the weights are so uneven that its {len(sample)} galaxies count as {effective:.1f}, and "
            f"this fit needs {needed_effective:g}. The heaviest are {', '.join(heaviest)}, against a median of "
            f"{np.median(weight):g}. Correct those weights if they are codes for a blank, or else cap them."
        )


def abrupt_bands(sample: Sample) -> list[str]:
    """The fully measured bands whose faint end looks like a cut, the plainest first."""
    tails = {}
    for name, band in sample.bands.items():
        if band.detected.all():
            lowest, low, higher = np.quantile(band.log_l, [0.01, 0.1, 0.4])
            tails[name] = (low - lowest) / max(higher - low, 1e-9)
    # This ratio is 1.0 for a normal distribution, and at most 0.3 above a cut in one that is level or falling.
    return [name for name in sorted(tails, key=tails.__getitem__) if tails[name] <= 0.5]


def check_measurements(sample: Sample) -> None:
    raise_if_any(list(_measurement_problems(sample)), f"No copula or vine can be fitted to {sample.name}")


def _measurement_problems(sample: Sample) -> Iterator[str]:
    bands, given, selecting = sample.bands, sample.given, sample.selecting_bands
    if len(bands) > 3:
        most = 2 if len(bands) <= 5 else 0
        if (over := np.sum([~band.detected for band in bands.values()], axis=0) > most).any():
            yield (
                f"with {len(bands)} bands a galaxy may have {most or 'no'} upper limits or missing values, "
                f"because each one is a nested integral, but {some_of(sample.id[over])} have more. Use fewer bands"
            )
        if sum(band.has_errors for band in bands.values()) > _MOST_ERRORS:
            yield f"at most {_MOST_ERRORS} bands may have measurement errors. Remove the smallest"
    if len(selecting) > 2:
        yield (
            f"{', '.join(selecting)} all have cuts, and the chance of selection is known only for one "
            "band or two. Keep the galaxies that two of them select, and empty the other _cut columns"
        )
    if given is None:
        return
    if given not in bands:
        yield f"given: '{given}' is not a band; {suggestion(given, bands)}"
    elif (unknown := ~bands[given].detected).any():
        yield f"given: {given} must be measured for every galaxy, and is not for {some_of(sample.id[unknown])}"
    elif selecting:
        yield (
            f"given: {given} says that no other band selects, but {' and '.join(selecting)} has "
            "cuts. Remove `given` and state every cut, or remove those cuts"
        )


def check_against_marginals(sample: Sample, marginals: Mapping[str, Marginal]) -> None:
    problems = [problem for band in marginals for problem in _problems(sample, band, marginals[band])]
    raise_if_any(problems, f"The sample {sample.name} does not fit under its marginals")


def _problems(sample: Sample, name: str, marginal: Marginal) -> Iterator[str]:
    band, form = sample.bands[name], marginal.form
    if not band.detected.any():
        yield f"log_l_{name} has no detection, so nothing can be learnt about it; check what marks its limits"
        return
    detections = band.log_l[band.detected]
    faintest, middle, brightest = _probes(detections, float(np.nanmin(band.log_l)))
    ln_n = form.ln_cumulative(np.array([faintest, middle, brightest]))
    if ln_n[1] < np.log(_NEVER_SEEN) or (middle < form.log_l_star - 5 and ln_n[1] > np.log(marginal.n0)):
        yield (
            f"log_l_{name} has a median of {middle:.4g}, but the marginal's knee is at {form.log_l_star:.2f}: "
            f"the units must be wrong. {UNITS}"
        )
        return
    if _is_absurd(marginal, np.array([brightest]), ln_n[2:]).any():
        absurd = band.detected & _is_absurd(marginal, band.log_l, form.ln_cumulative(band.log_l))
        yield (
            f"log_l_{name} is impossibly bright for {_galaxies(sample, name, absurd)}. Correct these rows, "
            f"exclude them if they are AGN, or choose a marginal with a longer bright end. {UNITS}"
        )
    if not marginal.place(faintest)[1]:
        yield (
            f"log_l_{name} is at or below the floor, {marginal.floor:.2f} at n0 = {marginal.n0:g}, for "
            f"{_galaxies(sample, name, band.log_l <= max(marginal.floor, faintest))}. "
            f"Set n0: {_rounded_up(ln_n[0] + 0.05):g} or more to hold them, or leave them out."
        )


def _probes(detections: Floats, faintest: float) -> tuple[float, float, float]:
    """The functions are monotonic, so three values speak for the whole sample."""
    return faintest, float(np.median(detections[:: 1 + len(detections) // 2000])), float(detections.max())


def _is_absurd(marginal: Marginal, log_l: Floats, ln_n: Floats) -> np.ndarray:
    return (ln_n < -400) | ((log_l > marginal.form.log_l_star + 6) & (ln_n < np.log(_NEVER_SEEN)))


def _galaxies(sample: Sample, band: str, chosen: np.ndarray) -> str:
    values = sample.bands[band].log_l
    return some_of([f"{sample.id[row]} ({values[row]:.4g})" for row in np.flatnonzero(chosen)])


def _rounded_up(ln_value: float) -> float:
    unit = 10 ** np.floor(ln_value / LN10)
    return float(np.ceil(np.exp(ln_value) / unit) * unit)

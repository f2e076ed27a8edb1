"""What a sample must have before it is fitted, and whether it can have come from its marginals at all."""

from collections.abc import Iterator

import numpy as np

from copulf.core.errors import MissingInput, raise_if_any, some_of, suggestion
from copulf.samples.sample import Sample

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

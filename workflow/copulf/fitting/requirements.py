"""What a sample must have before it is fitted with any model."""

import numpy as np
from scipy.special import chdtrc

from copulf.core.errors import InputError, MissingInput, some_of, suggestion
from copulf.samples.sample import Sample

UNITS = "Values must be base-10 logarithms in solar units (νLν for a luminosity), as the marginal's are."
_FEWEST_GALAXIES = 3
# Each parameter needs so many effective galaxies, if they are weighted. With fewer, no estimate of the errors holds.
_FEWEST_EFFECTIVE = 10
_LEAST_SPAN_DEX = 0.06


def require_enough_galaxies(sample: Sample, n_parameters: int) -> None:
    """Refuse a sample that is too small for so many parameters, or whose weights are too uneven."""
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
    """Name the fully measured bands whose faint end looks like a cut, the plainest first."""
    tails = {}
    for name, band in sample.bands.items():
        if band.detected.all():
            lowest, low, higher = np.quantile(band.log_l, [0.01, 0.1, 0.4])
            tails[name] = (low - lowest) / max(higher - low, 1e-9)
    # This ratio is 1.0 for a normal distribution, and at most 0.3 above a cut in one that is level or falling.
    return [name for name in sorted(tails, key=tails.__getitem__) if tails[name] <= 0.5]


def check_measurements(sample: Sample) -> None:
    """Refuse a `given` band that the sample cannot have been chosen on."""
    bands, given = sample.bands, sample.given
    if given is None:
        return
    if given not in bands:
        raise InputError(f"given: '{given}' is not a band of {sample.name}; {suggestion(given, bands)}")
    if (unknown := ~bands[given].detected).any():
        raise InputError(
            f"given: {given} must be measured for every galaxy of {sample.name}, and is not for "
            f"{some_of(sample.id[unknown])}."
        )
    if selecting := sample.selecting_bands:
        raise InputError(
            f"given: {given} says that no other band selects {sample.name}, but {' and '.join(selecting)} has "
            "cuts. Remove `given` and state every cut, or remove those cuts."
        )


def can_show_evolution(sample: Sample) -> bool:
    """Tell whether the sample spans enough of 1 + z for a fit to try evolution without being asked."""
    return bool(np.ptp(np.log10(1 + np.percentile(sample.z, [5, 95]))) > _LEAST_SPAN_DEX)


def is_demanded(gain: float, n_parameters: int = 1) -> bool:
    """Tell whether this gain in ln L, from so many more parameters, is a detection at 3 σ (Wilks 1938)."""
    return bool(chdtrc(n_parameters, max(2 * gain, 0)) < chdtrc(1, 3**2))

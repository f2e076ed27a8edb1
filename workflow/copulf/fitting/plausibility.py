"""Whether a sample can have come from its marginals at all."""

from collections.abc import Iterator, Mapping

import numpy as np

from copulf.arrays import LN10, Floats
from copulf.errors import raise_if_any, some_of
from copulf.marginals.marginal import Marginal
from copulf.samples.sample import Sample

# Fewer than one galaxy in the observable universe, per Mpc³.
_NEVER_SEEN = 1e-13
_UNITS = "Values must be base-10 logarithms in solar units (νLν for a luminosity), as the marginal's are."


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
            f"the units must be wrong. {_UNITS}"
        )
        return
    if _is_absurd(marginal, np.array([brightest]), ln_n[2:]).any():
        absurd = band.detected & _is_absurd(marginal, band.log_l, form.ln_cumulative(band.log_l))
        yield (
            f"log_l_{name} is impossibly bright for {_galaxies(sample, name, absurd)}. Correct these rows, "
            f"exclude them if they are AGN, or choose a marginal with a longer bright end. {_UNITS}"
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

"""Number densities counted directly, by 1/Vmax."""

import numpy as np

from copulf.core.errors import InputError
from copulf.marginals.chances import chance, deciding_bands, lost_to_another_cut, members
from copulf.marginals.volumes import volumes
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

NEEDS_DEPTH = "needs galaxies at more than one distance, or z_range"
NEEDS_ONE_BAND = "needs galaxies selected in this band alone, and this sample's had to pass both cuts"


def why_no_density(sample: Sample, band: str) -> str | None:
    """What the sample lacks for densities in Mpc⁻³ in this band, if anything."""
    counted = members(sample, band)
    if not counted.any():
        return f"needs galaxies selected in {band}: detections at or above log_l_{band}_cut"
    if sample.area_deg2 is None:
        stacked = sample.provenance.get("no_area")
        return (
            f"needs an area that holds for all its galaxies. {stacked}"
            if stacked
            else "needs the sky area (area_deg2)"
        )
    # A field that the band did not survey adds no volume, but part of a field has no known area.
    surveyed = sample.bands[band].selects | counted
    field = np.zeros(len(sample), int) if sample.field_index is None else sample.field_index
    if np.bincount(field, surveyed)[field[~surveyed]].any():
        return f"needs the area of the {band} survey alone: some galaxies of this sample have no {band} cut"
    return None


def selected_density(sample: Sample, band: str, log_l: float) -> tuple[float, float]:
    """n(>L) in Mpc⁻³ and its Poisson error. Raises InputError if the sample cannot measure it."""
    values, space = sample.bands[band], volumes(sample)
    reason = why_no_density(sample, band)
    if lost_to_another_cut(sample, band):
        reason = NEEDS_ONE_BAND
    if reason or space is None or sample.area_deg2 is None:
        raise InputError(f"The density of {sample.name} in {band} {reason or NEEDS_DEPTH}")
    rows = (space.accessible[band] > 0) & (values.log_l >= log_l)
    lowest = _lowest_measured(sample, band)
    if log_l < lowest or not rows.any():
        raise InputError(
            f"The density of {sample.name} in {band} is measured only from log L = {lowest:.2f} "
            f"to {values.log_l[values.selected].max():.2f}, not at {log_l:.2f}"
        )
    weight = 1 if sample.weight is None else sample.weight[rows]
    densities = weight / (space.accessible[band][rows] * sample.area_deg2)
    return float(densities.sum()), float(np.linalg.norm(densities))


def _lowest_measured(sample: Sample, band: str) -> float:
    """The lowest cut; or, if that follows another band, where every galaxy's value of it could be seen somewhere."""
    lowest = float(np.nanmin(sample.bands[band].cut))
    others = [name for name in deciding_bands(sample, band) if name != band]
    if not others:
        return lowest
    trials = np.linspace(lowest, sample.bands[band].detected_range[1], 100)
    ends = {name: np.linspace(*sample.bands[name].detected_range, 9)[:, None, None] for name in others}
    seen = chance(shells_of(sample).template, None, ends | {band: trials[:, None]}).any(axis=-1)
    return float(trials[seen.argmax(axis=1)].max())

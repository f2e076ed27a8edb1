"""Number densities counted directly, by 1/Vmax."""

import numpy as np

from copulf.errors import InputError
from copulf.marginals.volumes import volumes
from copulf.samples.sample import Sample

NEEDS_DEPTH = "needs galaxies at more than one distance, or z_range"


def why_no_density(sample: Sample, band: str) -> str | None:
    """What the sample lacks for densities in Mpc⁻³ in this band, if anything."""
    selects = sample.bands[band].selects
    if not sample.bands[band].selected.any():
        return f"needs galaxies selected in {band}: detections at or above log_l_{band}_cut"
    if sample.area_deg2 is None:
        return "needs the sky area (area_deg2)"
    if not selects.all():
        return f"needs the area of the {band} survey alone: some galaxies of this sample have no {band} cut"
    return None


def selected_density(sample: Sample, band: str, log_l: float) -> tuple[float, float]:
    """n(>L) in Mpc⁻³ and its Poisson error. Raises InputError if the sample cannot measure it."""
    values, space = sample.bands[band], volumes(sample)
    reason = why_no_density(sample, band)
    if sample.selection.couples_bands(sample):
        reason = "needs galaxies selected in this band alone, and this sample's had to pass both cuts"
    if reason or space is None or sample.area_deg2 is None:
        raise InputError(f"The density of {sample.name} in {band} {reason or NEEDS_DEPTH}")
    rows = (space.accessible[band] > 0) & (values.log_l >= log_l)
    if log_l < values.cut.min() or not rows.any():
        raise InputError(
            f"The density of {sample.name} in {band} is measured only from log L = {values.cut.min():.2f} "
            f"to {values.log_l[values.selected].max():.2f}, not at {log_l:.2f}"
        )
    weight = 1 if sample.weight is None else sample.weight[rows]
    densities = weight / (space.accessible[band][rows] * sample.area_deg2)
    return float(densities.sum()), float(np.linalg.norm(densities))

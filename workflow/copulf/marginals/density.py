"""Number densities that are counted directly by 1/Vmax: above a luminosity, and field by field."""

from dataclasses import replace
from typing import Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import InputError
from copulf.marginals.binned import Selected, by_vmax
from copulf.marginals.selection_probability import chance, deciding_bands, lost_to_another_cut, members
from copulf.marginals.volumes import Volumes, mean_v_over_vmax, volumes
from copulf.samples.patches import predicted_scatter
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

NEEDS_DEPTH = "needs galaxies at more than one distance, or z_range"
NEEDS_ONE_BAND = "needs galaxies selected in this band alone, and this sample's had to pass both cuts"


def why_no_density(sample: Sample, band: str) -> str | None:
    """Say what the sample lacks for densities in Mpc⁻³ in this band, if anything."""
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
        return (
            f"needs the area of the {band} survey alone: some galaxies of this sample have no cut in {band}"
        )
    return None


def selected_density(sample: Sample, band: str, log_l: float) -> tuple[float, float]:
    """Return n(>L) in Mpc⁻³ and its Poisson error. Raise InputError if the sample cannot measure it."""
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
    """Return the lowest cut; or, if it follows another band, the lowest value that is seen whatever that band is."""
    lowest = float(np.nanmin(sample.bands[band].cut))
    others = [name for name in deciding_bands(sample, band) if name != band]
    if not others:
        return lowest
    trials = np.linspace(lowest, sample.bands[band].detected_range[1], 100)
    ends = {name: np.linspace(*sample.bands[name].detected_range, 9)[:, None, None] for name in others}
    seen = chance(shells_of(sample).template, None, ends | {band: trials[:, None]}).any(axis=-1)
    return float(trials[seen.argmax(axis=1)].max())


def field_results(everyone: Selected, space: Volumes) -> dict[str, Any]:
    """Return `cosmic_variance`, and for several fields `fields` and `field_scatter`. `everyone` has every row."""
    sample, own, nearer = everyone.sample, space.own[everyone.band], space.nearer[everyone.band]
    fields: dict[str, dict[str, Any]] = {}
    found: dict[str, Any] = {"cosmic_variance": predicted_scatter(sample.take(own > 0))}
    for index, (field, part) in enumerate(zip(sample.fields, sample.by_field(), strict=False)):
        inside = sample.field_index == index
        if (rows := inside & (own > 0)).any():
            part, volume = part.take(rows[inside]), own[rows] * (field.area_deg2 or 1)
            fields[field.name] = {
                "area_deg2": field.area_deg2,
                "cosmic_variance": predicted_scatter(part),
                "v_over_vmax": mean_v_over_vmax(nearer[rows], own[rows], part.weight),
                "vmax": by_vmax(replace(everyone, sample=part, cut=everyone.cut[rows], volume=volume)),
            }
    if fields:
        scatter = _scatter([each["vmax"] for each in fields.values()], everyone.take(own > 0).edges)
        found |= {"fields": fields, "field_scatter": scatter}
    return found


def _scatter(estimates: list[dict[str, Any]], edges: Floats) -> dict[str, Any]:
    """Return the scatter of φ in each bin that two or more fields span, and what counting alone would give."""
    phi, err = np.full((2, len(estimates), len(edges) - 1), np.nan)
    for row, estimate in enumerate(estimates):
        bins, own = np.nonzero(np.abs(np.subtract.outer(edges[:-1], estimate["log_l_low"])) < 1e-9)
        phi[row, bins], err[row, bins] = estimate["phi"][own], estimate["phi_counting_err"][own]
    count = np.isfinite(phi).sum(axis=0)
    shared = count > 1
    return {
        "log_l_low": edges[:-1][shared],
        "log_l_high": edges[1:][shared],
        "n_fields": count[shared],
        "phi_scatter": np.nanstd(phi[:, shared], axis=0, ddof=1),
        "phi_poisson": np.sqrt(np.nanmean(err[:, shared] ** 2, axis=0)),
    }

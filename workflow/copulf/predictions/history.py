"""One sample's points in the history of star formation: what it measures, the total, and errors across fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from copulf.core.errors import ConvergenceError, InputError, MissingInput, Result, attempt, required
from copulf.fitting.model import Model
from copulf.fitting.result import Fit
from copulf.marginals.volumes import Volumes, volumes
from copulf.models.smooth.search import smooth_fit_of
from copulf.predictions.coverage import Coverage, Varied
from copulf.predictions.sums import rate_and_share, rates_of
from copulf.predictions.totals import Light
from copulf.samples.inputs import bin_suffix
from copulf.samples.sample import Sample

_LARGEST_RELATIVE_ERROR = 0.5
# A sample with no bins is cut into slices about so wide in ln(1 + z). Each bin is averaged over so many shells.
_SLICE, _SHELLS = 0.2, 16
_KEYS = ("sfr_density", "hidden_fraction")

Bins = Mapping[str, Sequence[float]]
"""The range of redshift of each point, by its name."""


def history_points(
    sample: Sample,
    fit: Fit[Model],
    calibration: Mapping[str, float],
    variants: Mapping[str, Sample],
    bins: Bins | None = None,
    evolve: bool | None = None,
) -> dict[str, Result]:
    """Return a row of the history for each bin, all from one fit. Each variant is fitted anew, once for all bins."""
    if not fit.model.is_absolute:
        raise MissingInput(sample.why_no_area)
    failures = InputError, ConvergenceError
    refits = {
        label: attempt(partial(smooth_fit_of, variant.without_outliers(), evolve=evolve), failures)
        for label, variant in variants.items()
    }

    def total(label: str, ends: Sequence[float] | None) -> dict[str, Any]:
        found = _point(variants[label], required(refits[label]), calibration, ends)
        return {key: found[key] for key in _KEYS}

    def row_of(name: str, ends: Sequence[float] | None) -> dict[str, Any]:
        row = _point(sample, fit, calibration, ends)
        varied = {label: attempt(partial(total, label, ends), failures) for label in variants}
        for key in _KEYS:
            values = [each[key] for each in varied.values() if each and np.isfinite(each[key])]
            if values and np.isfinite(row[key]):
                row |= {f"{key}_variants_{end.__name__}": end(row[key], *values) for end in (min, max)}
        return row | {"sample": name, "n_outliers": len(fit.outliers), "variants": varied}

    return {name: attempt(partial(row_of, name, ends)) for name, ends in (bins or _slices(sample)).items()}


def _slices(sample: Sample) -> Mapping[str, Sequence[float] | None]:
    """Cut a wide sample evenly in ln(1 + z). A narrow one has one point, at its median redshift."""
    ends = np.log1p([sample.z.min(), sample.z.max()])
    if (count := round(np.ptp(ends) / _SLICE)) < 2:
        return {sample.name: None}
    edges = np.expm1(np.linspace(ends[0], ends[1], count + 1))
    return {sample.name + bin_suffix(*np.round(own, 2)): own for own in pairwise(edges)}


def _point(
    sample: Sample, fit: Fit[Model], calibration: Mapping[str, float], ends: Sequence[float] | None
) -> dict[str, Any]:
    coverage = Coverage(sample, fit, None)
    coverage.require_population()
    rates, part = rates_of(coverage, calibration), coverage.sample
    low, high = ends or sample.z_range or (sample.z.min(), sample.z.max())
    z, shares = np.array([coverage.z]), np.ones(1)
    if ends:
        edges = np.linspace(low, high, _SHELLS + 1)
        z, shares = (edges[1:] + edges[:-1]) / 2, np.diff(sample.cosmology.volume(edges))
        shares /= shares.sum()
        coverage, part = Coverage(sample, fit, shares @ z), _between(part, low, high)
    visible, hidden = bands = sorted(rates, key=lambda band: band == "tir")
    light, allowed = Light(coverage, bands, z, shares), fit.cosmic_variance or 0
    for band, seen in light.seen.items():
        # Structure makes a sum uncertain, but hides none of it.
        if not coverage.errors(seen) <= np.hypot(_LARGEST_RELATIVE_ERROR, allowed) * seen[0]:
            raise MissingInput(f"The limits of {sample.name} hide too much of the light in {band} to sum it.")
    fields, row = _Fields(part, bands), {"z_low": low, "z_high": high, "z": coverage.z}
    totals = light.totals({band: rates[band] for band in bands})
    for prefix, parts in ("", totals), ("measured_", [rates[band] * light.seen[band] for band in bands]):
        row |= {prefix + key: value for key, value in fields.summed(coverage, parts, allowed).items()}
    note = ""
    if np.isnan(row["sfr_density"]):
        # One band then lacks an unknown part of its light, so a share would describe only the two limits.
        row |= dict.fromkeys(("measured_hidden_fraction", "measured_hidden_fraction_err"), np.nan)
        note = " ".join(["No total.", *filter(None, map(light.why_no_total, rates))])
    return row | {
        "log_l_visible_limit": coverage.lowest_seen(visible),
        "log_l_hidden_limit": coverage.lowest_seen(hidden),
        "n_fields": len(fields.shares),
        "cosmic_variance": fit.cosmic_variance,
        "calibration": rates,
        "note": note,
    }


def _between(sample: Sample, low: float, high: float) -> Sample:
    """Return the part of a sample that lies in a bin. Each field keeps what the bin has of its own range."""
    fields = tuple(
        replace(own, z_range=tuple(np.clip(own.z_range or (low, high), low, high))) for own in sample.fields
    )
    return replace(sample.take((low <= sample.z) & (sample.z <= high)), z_range=(low, high), fields=fields)


class _Fields:
    """How the fields' light differs. The fit's own errors see the density change only along the line of sight."""

    def __init__(self, sample: Sample, bands: list[str]):
        parts = [(part, space) for part in sample.by_field() if len(part) and (space := volumes(part))]
        if not parts:
            raise MissingInput(f"A density needs galaxies at more than one distance in {sample.name}.")
        areas, depths = np.array([(part.area_deg2, _usual_volume(space)) for part, space in parts]).T
        self.shares = areas * depths / (areas @ depths)
        light = np.array([list(_light(parts, band)) for band in bands]).T / areas[:, None]
        with np.errstate(invalid="ignore"):
            self.contrast = np.nan_to_num(light / (self.shares @ light), nan=1)
        """Each field's light over the mean, as (fields, bands)."""

    def summed(self, coverage: Coverage, parts: list[Varied], allowed: float) -> dict[str, float]:
        """The errors allow for this fractional scatter from structure, so the fields add only what exceeds it."""
        total, share = rate_and_share(*parts)
        visible, hidden = (self.contrast * [part[0] for part in parts]).T
        # The second row is each field's change in the share, to first order.
        by_field = np.array([visible + hidden, (hidden - share[0] * (visible + hidden)) / total[0]])
        variances = (
            (by_field - np.c_[by_field @ self.shares]) ** 2 @ self.shares / max(len(self.shares) - 1, 1)
        )
        return {
            "sfr_density": total[0],
            "sfr_density_err": np.sqrt(
                coverage.errors(total) ** 2 + max(variances[0] - (allowed * total[0]) ** 2, 0)
            ),
            "hidden_fraction": share[0],
            "hidden_fraction_err": np.sqrt(coverage.errors(share) ** 2 + variances[1]),
            "field_scatter": variances[0] ** 0.5 / total[0] if len(self.shares) > 1 else np.nan,
        }


def _usual_volume(space: Volumes) -> float:
    known = space.any_cut[space.any_cut > 0]
    return float(np.median(known) if known.size else np.nanmax(space.any_nearer))


def _light(parts: list[tuple[Sample, Volumes]], band: str) -> Iterator[float]:
    """Each field's Σ L/Vmax, above a luminosity that all of them reach. NaN unless the band selects in all."""
    common = max(np.median(np.nan_to_num(part.bands[band].cut, nan=np.inf)) for part, _ in parts)
    for part, space in parts:
        log_l, accessible = part.bands[band].log_l, space.accessible[band]
        rows = (log_l >= common) & (accessible > 0)
        weights = 1 if part.weight is None else part.weight[rows]
        yield float((weights * 10 ** log_l[rows] / accessible[rows]).sum()) if common < np.inf else np.nan

"""One sample's point in the history of star formation: what it measures, the total, and errors across fields."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, InputError, MissingInput, attempt
from copulf.fitting.model import Model
from copulf.fitting.result import Fit
from copulf.marginals.volumes import Volumes, cosmic_variance, volumes
from copulf.models.smooth.search import smooth_fit_of
from copulf.predictions.coverage import Coverage
from copulf.predictions.sums import measured_light, rates_of, star_formation, total_lights
from copulf.predictions.totals import why_no_total
from copulf.samples.sample import Sample

ASSUMED_SLOPE, ASSUMED_SLOPE_ERR = -1.5, 0.2
"""Of a faint end that the data do not determine. It spans most published ultraviolet and infrared slopes."""

_LARGEST_RELATIVE_ERROR = 0.5


def history_point(
    sample: Sample, fit: Fit[Model], calibration: Mapping[str, float], variants: Mapping[str, Sample]
) -> dict[str, Any]:
    """A row of the history. Each variant is fitted anew, and gives its total or why it has none."""
    row = _point(sample, fit, calibration) | {"n_outliers": len(fit.outliers)}

    def total(variant: Sample) -> dict[str, Any]:
        found = _point(variant, smooth_fit_of(variant), calibration)
        return {key: found[key] for key in ("sfr_density", "hidden_fraction")}

    varied = {
        label: attempt(partial(total, variant.without_outliers()), (InputError, ConvergenceError))
        for label, variant in variants.items()
    }
    for key in ("sfr_density", "hidden_fraction"):
        values = [each[key] for each in varied.values() if each and np.isfinite(each[key])]
        if values and np.isfinite(row[key]):
            row |= {f"{key}_variants_{end.__name__}": end(row[key], *values) for end in (min, max)}
    return row | {"variants": varied}


def _point(sample: Sample, fit: Fit[Model], calibration: Mapping[str, float]) -> dict[str, Any]:
    if not fit.model.is_absolute:
        raise MissingInput(sample.why_no_area)
    coverage = Coverage(sample, fit, None)
    coverage.require_population()
    sample, rates = coverage.sample, rates_of(coverage, calibration)
    bands, limits = list(rates), {band: coverage.lowest_seen(band) for band in rates}
    lights = measured_light(coverage, limits)
    for band, light in lights.items():
        if not light or coverage.fit.errors_of(light.gradient) > _LARGEST_RELATIVE_ERROR * light.value:
            raise MissingInput(f"The limits of {sample.name} hide too much of the light in {band} to sum it.")
    totals = total_lights(coverage)
    hidden = bands.index("tir") if "tir" in bands else 1
    fields = _Fields(sample, bands)
    low, high = sample.z_range or (sample.z.min(), sample.z.max())
    row = {"sample": sample.name, "z_low": low, "z_high": high, "z": coverage.z}
    for prefix, own in ("", totals), ("measured_", lights):
        parts = star_formation(coverage, own, rates)
        row |= {prefix + key: value for key, value in _summed(*parts, hidden, fields).items()}
    reasons = filter(None, (why_no_total(coverage, band, totals[band]) for band in bands))
    return row | {
        "log_l_visible_limit": limits[bands[1 - hidden]],
        "log_l_hidden_limit": limits[bands[hidden]],
        "assumed_slope": "",
        "n_fields": len(fields.shares),
        "cosmic_variance": fields.cosmic_variance,
        "calibration": rates,
        "note": " ".join(["No total.", *reasons]) if np.isnan(row["sfr_density"]) else "",
    }


class _Fields:
    """How the fields of a sample differ, and how much they would from cosmic variance alone."""

    def __init__(self, sample: Sample, bands: list[str]):
        parts = [(part, space) for part in sample.by_field() if len(part) and (space := volumes(part))]
        if not parts:
            raise MissingInput(f"A density needs galaxies at more than one distance in {sample.name}.")
        areas, depths = np.array([(part.area_deg2, _usual_volume(space)) for part, space in parts]).T
        self.shares = areas * depths / (areas @ depths)
        each = [
            cosmic_variance(area, space.near_edges[0], depth, sample.cosmology.h0)
            for area, depth, (_, space) in zip(areas, depths, parts, strict=True)
        ]
        self.cosmic_variance = float(np.linalg.norm(self.shares * each))
        light = np.array([list(_light(parts, band)) for band in bands]).T / areas[:, None]
        with np.errstate(invalid="ignore"):
            self.contrast = np.nan_to_num(light / (self.shares @ light), nan=1)
        """Each field's light over the mean, as (fields, bands)."""

    def error_of_mean(self, values: Floats) -> float:
        variance = self.shares @ (values - self.shares @ values) ** 2
        return float(np.sqrt(variance / max(len(values) - 1, 1)))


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


def _summed(values: Floats, covariance: Floats, hidden: int, fields: _Fields) -> dict[str, float]:
    total, by_field = values.sum(), values * fields.contrast
    fraction, totals = values[hidden] / total, by_field.sum(axis=1)
    # Each band's part in the fraction's error.
    gradient = (np.eye(2)[hidden] - fraction) / total
    scatter = fields.error_of_mean(totals)
    return {
        "sfr_density": total,
        # A few fields can agree by chance.
        "sfr_density_err": np.hypot(covariance.sum() ** 0.5, max(scatter, total * fields.cosmic_variance)),
        "hidden_fraction": fraction,
        "hidden_fraction_err": np.hypot(
            (gradient @ covariance @ gradient) ** 0.5, fields.error_of_mean(by_field @ gradient)
        ),
        "field_scatter": scatter / total if len(totals) > 1 else np.nan,
    }

"""The physical results of a joint fit, each with its uncertainty, ready to save."""

from functools import partial
from typing import Any

import numpy as np

from copulf.arrays import Floats
from copulf.errors import MissingInput, attempt
from copulf.fitting.result import Fit
from copulf.models.copula_model import BivariateModel
from copulf.predictions.star_formation import (
    Calibration,
    luminosity_density,
    ratio_quantiles,
    sfr_densities,
    sfr_function,
)
from copulf.predictions.uncertainty import with_band
from copulf.samples.sample import Band, Sample

SFR_DENSITY_KEYS = ("visible", "hidden", "total", "hidden_fraction")


def detected_range(band: Band) -> tuple[float, float]:
    detections = band.log_l[band.detected]
    return float(detections.min()), float(detections.max())


def physical_results(sample: Sample, fit: Fit, calibration: Calibration) -> dict[str, Any]:
    ratios = {}
    for name, band in sample.bands.items():
        log_l = np.linspace(*detected_range(band), 40)
        quantiles = partial(_median_and_scatter, given=name, log_l=log_l)
        found = with_band(quantiles, fit.model, fit.nudged_models())
        ratios[name] = {
            "log_l": log_l,
            **{
                key: {end: rows[index] for end, rows in found.items()}
                for index, key in enumerate(_RATIO_KEYS)
            },
        }
    return {
        "anchor": str(fit.anchor) if fit.anchor else "a log_phi_star that is held",
        "ratios": ratios,
        "sfr_function": attempt(partial(_sfr_function, sample, fit, calibration)),
        "sfr_density": attempt(partial(_sfr_density, sample, fit, calibration)),
    }


_RATIO_KEYS = ("p16", "median", "p84", "scatter")


def _median_and_scatter(model: BivariateModel, given: str, log_l: Floats) -> Floats:
    low, median, high = ratio_quantiles(model, given, log_l)
    with np.errstate(invalid="ignore"):
        return np.array([low, median, high, (high - low) / 2])


def _calibration_of(sample: Sample, calibration: Calibration) -> dict[str, float]:
    if lacking := [band for band in sample.bands if band not in calibration]:
        raise MissingInput(f"Star-formation rates need sfr_per_luminosity for {' and '.join(lacking)}.")
    return {band: calibration[band] for band in sample.bands}


def _sfr_function(sample: Sample, fit: Fit, calibration: Calibration) -> dict[str, Any]:
    used = _calibration_of(sample, calibration)
    ends = np.array(
        [np.add(detected_range(band), np.log10(used[name])) for name, band in sample.bands.items()]
    )
    log_sfr = np.linspace(ends[:, 0].max(), ends[:, 1].max() + 0.2, 30)
    found = with_band(
        partial(sfr_function, calibration=used, log_sfr=log_sfr),
        fit.model,
        fit.nudged_models(),
        positive=True,
    )
    return {"calibration": used, "log_sfr": log_sfr, **found}


def _sfr_density(sample: Sample, fit: Fit, calibration: Calibration) -> dict[str, Any]:
    used = _calibration_of(sample, calibration)
    if fit.anchor is None or fit.anchor.relative_error is None:
        raise MissingInput(
            "Star-formation densities need a density measured from the sample itself: give area_deg2 if it is "
            "complete over a known area."
        )
    found = with_band(partial(sfr_densities, calibration=used), fit.model, fit.nudged_models(), positive=True)
    # The anchor's own counting error scales every density alike, and leaves the fraction.
    counting = fit.anchor.relative_error * np.array([1, 1, 1, 0])
    factor = np.exp(np.hypot(np.log(found["high"] / found["best"]), counting))
    low, high = found["best"] / factor, found["best"] * factor
    unseen = {
        name: 1
        - luminosity_density(marginal, detected_range(sample.bands[name])[0]) / luminosity_density(marginal)
        for name, marginal in fit.model.marginals.items()
    }
    return {
        "calibration": used,
        "extrapolated_fraction": unseen,
        **{
            key: {"best": found["best"][i], "low": low[i], "high": high[i]}
            for i, key in enumerate(SFR_DENSITY_KEYS)
        },
    }

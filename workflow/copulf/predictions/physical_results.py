"""The physical results of a joint fit, each with its uncertainty, ready to save."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from copulf.arrays import Floats
from copulf.errors import MissingInput, attempt
from copulf.fitting.result import CopulaFit
from copulf.models.copula_model import CopulaModel
from copulf.predictions.ratios import Ratio, compared_ratios, ratio_quantiles
from copulf.predictions.star_formation import (
    Calibration,
    luminosity_density,
    sfr_densities,
    sfr_function,
)
from copulf.predictions.summed_masses import mass_functions
from copulf.predictions.uncertainty import with_band
from copulf.samples.sample import Sample

SFR_DENSITY_KEYS = ("visible", "hidden", "total", "hidden_fraction")


def physical_results(sample: Sample, fit: CopulaFit, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The ratios of the bands; and star formation from two bands, or summed masses from more."""
    sums: dict[str, Any]
    if len(sample.bands) == 2:
        sums = {"sfr_function": sfr_function_with_band, "sfr_density": sfr_density_with_band}
        factors = settings["sfr_per_luminosity"]
    else:
        sums, factors = {"mass_functions": mass_functions}, settings["vine"]["helium"]
    ratios = compared_ratios(sample)
    return {
        "simulated": sample.simulated,
        "anchor": str(fit.anchor) if fit.anchor else "a log_phi_star that is held",
        "ratios": {key: attempt(partial(ratio_with_band, sample, fit, ratios[key])) for key in ratios},
        **{key: attempt(partial(compute, sample, fit, factors)) for key, compute in sums.items()},
    }


def ratio_with_band(sample: Sample, fit: CopulaFit, ratio: Ratio) -> dict[str, Any]:
    """Its percentiles and scatter, over the range in which the given band is detected."""
    # With more than two bands, each point can be a numerical integral.
    log_l = np.linspace(*sample.bands[ratio.given].detected_range, 40 if len(sample.bands) == 2 else 25)

    def with_scatter(model: CopulaModel) -> Floats:
        low, median, high = ratio_quantiles(model, ratio, log_l)
        with np.errstate(invalid="ignore"):
            return np.array([low, median, high, (high - low) / 2])

    found = with_band(with_scatter, fit.model, fit.nudged_models)
    keys = enumerate(("p16", "median", "p84", "scatter"))
    return {"log_l": log_l} | {key: {end: rows[index] for end, rows in found.items()} for index, key in keys}


def _calibration_of(sample: Sample, calibration: Calibration) -> dict[str, float]:
    if lacking := [band for band in sample.bands if band not in calibration]:
        raise MissingInput(f"Star-formation rates need sfr_per_luminosity for {' and '.join(lacking)}.")
    return {band: calibration[band] for band in sample.bands}


def sfr_function_with_band(sample: Sample, fit: CopulaFit, calibration: Calibration) -> dict[str, Any]:
    used = _calibration_of(sample, calibration)
    ends = np.array(
        [np.add(band.detected_range, np.log10(used[name])) for name, band in sample.bands.items()]
    )
    log_sfr = np.linspace(ends[:, 0].max(), ends[:, 1].max() + 0.2, 30)
    found = with_band(
        partial(sfr_function, calibration=used, log_sfr=log_sfr),
        fit.model,
        fit.nudged_models,
        positive=True,
    )
    return {"calibration": used, "log_sfr": log_sfr, **found}


def sfr_density_with_band(sample: Sample, fit: CopulaFit, calibration: Calibration) -> dict[str, Any]:
    used = _calibration_of(sample, calibration)
    if fit.anchor is None or fit.anchor.relative_error is None:
        raise MissingInput(
            "Star-formation densities need a density measured from the sample itself: give area_deg2 if it is "
            "complete over a known area."
        )
    found = with_band(partial(sfr_densities, calibration=used), fit.model, fit.nudged_models, positive=True)
    # The anchor's own counting error scales every density alike, and leaves the fraction.
    counting = fit.anchor.relative_error * np.array([1, 1, 1, 0])
    factor = np.exp(np.hypot(np.log(found["high"] / found["best"]), counting))
    low, high = found["best"] / factor, found["best"] * factor
    unseen = {
        name: 1
        - luminosity_density(marginal, sample.bands[name].detected_range[0]) / luminosity_density(marginal)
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

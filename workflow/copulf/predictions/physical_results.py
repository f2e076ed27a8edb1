"""The physical results of a sample's smooth fits, each with its uncertainty, ready to save."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from astropy.table import Table

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput, Skipped, attempt, required
from copulf.diagnostics.medians import observed_medians
from copulf.predictions.coverage import Coverage
from copulf.predictions.functions import tabulate_function, tabulate_overlap
from copulf.predictions.ratios import Ratio
from copulf.predictions.relations import tabulate_relation
from copulf.predictions.sums import Calibration, tabulate_sfr, tabulate_sums
from copulf.samples.sample import Sample

SFR_DENSITY_KEYS = ("visible", "hidden", "total", "hidden_fraction")

Covered = Mapping[str, Coverage | Skipped]
"""Each smooth fit with its sample, by its second band."""
Columns = dict[str, Any]


def lone_fit(sample: Sample, fits: Covered) -> Coverage:
    if len(fits) != 1:
        raise MissingInput(f"This needs exactly two bands, and {sample.name} has {len(sample.bands)}.")
    return required(*fits.values())


def physical_results(sample: Sample, fits: Covered, calibration: Calibration) -> dict[str, Any]:
    """Each is a mapping of columns, with NaN wherever the data do not support a value."""
    relations: dict[str, Any] = {}
    ratios: dict[str, Any] = {}
    for key, coverage in fits.items():
        if isinstance(coverage, Skipped):
            relations[key] = ratios[key] = coverage
            continue
        first, second = coverage.model.bands
        for band, found in smooth_relations(coverage, len(fits) == 1).items():
            ratio, relations[band] = Ratio(second, first, coverage.model.other_band(band)), found
            ratios[ratio.given if len(fits) == 1 else second] = found and _as_ratio(coverage, ratio, found)
    results = {"simulated": sample.simulated, "relations": relations, "ratios": ratios}
    if isinstance(lone := attempt(lambda: lone_fit(sample, fits)), Skipped):
        return results | dict.fromkeys(("functions", "overlap", "sums", "sfr_function", "sfr_density"), lone)
    is_absolute = lone.model.is_absolute
    return results | {
        "z": lone.z,
        "is_absolute": is_absolute,
        "anchor": "the sample's own counts" if is_absolute else "none, so φ is relative",
        "functions": attempt(
            lambda: {band: _columns(tabulate_function(lone, band)) for band in sample.bands}
        ),
        "overlap": attempt(lambda: _columns(tabulate_overlap(lone))),
        "sums": attempt(partial(_sums, lone)),
        "sfr_function": attempt(partial(_sfr_function, lone, calibration)),
        "sfr_density": attempt(partial(_sfr_density, lone, calibration)),
    }


def _columns(table: Table) -> Columns:
    return {name: np.asarray(table[name]) for name in table.colnames}


def _band(value: Floats, error: Floats) -> dict[str, Floats]:
    return {"best": value, "low": value - error, "high": value + error}


def smooth_relations(coverage: Coverage, both_ways: bool = True) -> dict[str, Any]:
    """By the band that each predicts: the second, and then the first."""

    def relation(band: str) -> Columns:
        columns, given = _columns(tabulate_relation(coverage, band)), coverage.model.other_band(band)
        return {"given": given, "z": coverage.z, "log_l": columns.pop(f"log_l_{given}"), **columns}

    return {band: attempt(partial(relation, band)) for band in coverage.model.bands[::-1][: 1 + both_ways]}


def _as_ratio(coverage: Coverage, ratio: Ratio, relation: Columns) -> Columns:
    levels, log_l = ("p16", "median", "p84"), relation["log_l"]
    quantiles = {
        name: _band(ratio.sign * (relation[own] - log_l), relation[f"{own}_err"])
        for name, own in zip(levels, levels[:: ratio.sign], strict=True)
    }
    scatter = _band(relation["scatter"], relation["scatter_err"])
    bins = _in_bins(coverage, ratio)
    return {**ratio._asdict(), "log_l": log_l, **quantiles, "scatter": scatter, "bins": bins}


def _in_bins(coverage: Coverage, ratio: Ratio) -> list[dict[str, Any]]:
    """The observed medians beside the model's, wherever no cut hides part of the spread."""
    if not (bins := [row for _, row in observed_medians(coverage.sample, ratio.band, ratio.given)]):
        return []
    found = []
    for row, own in zip(
        bins, tabulate_relation(coverage, ratio.band, [row["log_l"] for row in bins]), strict=True
    ):
        if np.isfinite(model := own["median"] - row["log_l"]):
            found.append(
                row
                | {"observed": ratio.sign * row["observed"], "model": ratio.sign * model}
                | {
                    "model_err": own["median_err"],
                    "scatter": own["scatter"],
                    "scatter_err": own["scatter_err"],
                }
            )
    return found


def _sums(coverage: Coverage) -> Columns:
    """Of luminosities and masses. A sum of line widths, say, means nothing."""
    sample, table = coverage.sample, tabulate_sums(coverage)
    if not coverage.model.is_absolute:
        raise MissingInput(sample.why_no_area)
    return _columns(table[[band.quantity != "other" for band in sample.bands.values()]])


def _used(sample: Sample, calibration: Calibration) -> dict[str, float]:
    if lacking := [band for band in sample.bands if band not in calibration]:
        raise MissingInput(f"Star-formation rates need sfr_per_luminosity for {' and '.join(lacking)}.")
    return {band: calibration[band] for band in sample.bands}


def _sfr_function(coverage: Coverage, calibration: Calibration) -> Columns:
    columns = _columns(tabulate_sfr(coverage, used := _used(coverage.sample, calibration)))
    if np.isnan(columns["log_phi"]).all():
        raise MissingInput(
            "At every star-formation rate, the limits hide over a tenth of the star formation."
        )
    ends = {end: 10**values for end, values in _band(columns["log_phi"], columns["log_phi_err"]).items()}
    return {"calibration": used, **columns, **ends}


def _sfr_density(coverage: Coverage, calibration: Calibration) -> dict[str, Any]:
    sample = coverage.sample
    table = tabulate_sums(coverage, calibration=(used := _used(sample, calibration)))
    if not coverage.model.is_absolute:
        raise MissingInput(sample.why_no_area)
    if np.isnan(table["measured"]).all():
        raise MissingInput("The limits hide over a tenth of the galaxies at every luminosity.")
    factors = np.array([*used.values(), 1, 1])

    def densities(kind: str) -> dict[str, Any]:
        values, errors = (factors * np.asarray(table[name]) for name in (kind, f"{kind}_err"))
        return dict(zip(SFR_DENSITY_KEYS, map(_band, values, errors), strict=True))

    return {
        "calibration": used,
        "above": dict(zip(used, table["above"], strict=False)),
        **densities("measured"),
        "extrapolated": densities("extrapolated"),
        "extrapolated_fraction": dict(zip(used, 1 - table["measured"] / table["extrapolated"], strict=False)),
    }

"""The physical results of a sample's smooth fit, each with its uncertainty, ready to save."""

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
from copulf.predictions.sums import Calibration, rates_of, tabulate_sfr, tabulate_sums
from copulf.samples.sample import Sample

SFR_DENSITY_KEYS = ("visible", "hidden", "total", "hidden_fraction")

Columns = dict[str, Any]


def physical_results(
    sample: Sample, coverage: Coverage | Skipped, calibration: Calibration
) -> dict[str, Any]:
    """Each is a mapping of columns, with NaN wherever the data do not support a value."""
    results: dict[str, Any] = {
        "simulated": sample.simulated,
        "relations": {},
        "relation_notes": {},
        "ratios": {},
    }
    if isinstance(coverage, Skipped):
        return results | dict.fromkeys(
            ("functions", "overlap", "sums", "sfr_function", "sfr_density"), coverage
        )
    bands, is_absolute = coverage.model.bands, coverage.model.is_absolute
    for band, table in _relation_tables(coverage).items():
        given, found = _held_for(coverage, band), _as_relation(table)
        if not isinstance(table, Skipped) and table.meta["note"]:
            results["relation_notes"][band] = {key: table.meta[key] for key in ("note", "limits")}
        key, ratio = (
            (given, Ratio(bands[1], bands[0], given))
            if len(bands) == 2
            else (band, Ratio(band, given, given))
        )
        results["relations"][band], results["ratios"][key] = (
            found,
            found and _as_ratio(coverage, ratio, found),
        )
    rates = attempt(lambda: rates_of(coverage, calibration)) or None
    sums = attempt(lambda: tabulate_sums(coverage, calibration=rates))
    return results | {
        "z": coverage.z,
        "is_absolute": is_absolute,
        "anchor": "the sample's own counts" if is_absolute else "none, so φ is relative",
        "functions": attempt(lambda: {band: _columns(tabulate_function(coverage, band)) for band in bands}),
        "overlap": attempt(lambda: _columns(tabulate_overlap(coverage))),
        "sums": attempt(partial(_sums, coverage, sums)),
        "sfr_function": attempt(partial(_sfr_function, coverage, calibration)),
        "sfr_density": attempt(partial(_sfr_density, coverage, calibration, sums)),
    }


def _columns(table: Table) -> Columns:
    return {name: np.asarray(table[name]) for name in table.colnames}


def _band(value: Floats, error: Floats) -> dict[str, Floats]:
    return {"best": value, "low": value - error, "high": value + error}


def _held_for(coverage: Coverage, band: str) -> str:
    """Return the band that this one is shown against: the other of two, or else the one that chose the sample."""
    bands = coverage.model.bands
    if len(bands) == 2:
        return bands[1 - bands.index(band)]
    return coverage.given or next(iter(coverage.sample.selecting_bands), bands[0])


def _relation_tables(coverage: Coverage) -> dict[str, Table | Skipped]:
    bands = list(coverage.model.bands)
    bands = bands[::-1] if len(bands) == 2 else bands
    return {
        band: attempt(partial(tabulate_relation, coverage, band, {given: None}))
        for band in bands
        if band != (given := _held_for(coverage, band))
    }


def _as_relation(table: Table | Skipped) -> Any:
    if isinstance(table, Skipped):
        return table
    columns, key = _columns(table), table.colnames[0]
    return {"given": key.removeprefix("log_l_"), "z": table.meta["z"], "log_l": columns.pop(key), **columns}


def smooth_relations(coverage: Coverage) -> dict[str, Any]:
    """Return each relation under the band that it predicts. Of two bands, the second comes first."""
    return {band: _as_relation(table) for band, table in _relation_tables(coverage).items()}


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
        bins,
        tabulate_relation(coverage, ratio.band, {ratio.given: [row["log_l"] for row in bins]}),
        strict=True,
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


def _sums(coverage: Coverage, sums: Table | Skipped) -> Columns:
    """Keep the luminosities and masses. A sum of line widths, say, means nothing."""
    sample, table = coverage.sample, required(sums)
    if not coverage.model.is_absolute:
        raise MissingInput(sample.why_no_area)
    rows = [index for index, band in enumerate(sample.bands.values()) if band.quantity != "other"]
    notes = [table.meta["no_total"].get(band, "") for band in table["quantity"][rows]]
    return _columns(table[rows]) | {"note": notes}


def _used(coverage: Coverage, calibration: Calibration) -> dict[str, float]:
    lacking = [band for band in coverage.model.bands if band not in calibration]
    if lacking and len(coverage.model.bands) - len(lacking) < 2:
        raise MissingInput(f"Star-formation rates need sfr_per_luminosity for {' and '.join(lacking)}.")
    return rates_of(coverage, calibration)


def _sfr_function(coverage: Coverage, calibration: Calibration) -> Columns:
    columns = _columns(tabulate_sfr(coverage, used := _used(coverage, calibration)))
    if np.isnan(columns["log_phi"]).all():
        raise MissingInput(
            "At every star-formation rate, the limits hide over a tenth of the star formation."
        )
    ends = {end: 10**values for end, values in _band(columns["log_phi"], columns["log_phi_err"]).items()}
    return {"calibration": used, **columns, **ends}


def _sfr_density(coverage: Coverage, calibration: Calibration, sums: Table | Skipped) -> dict[str, Any]:
    sample, used, table = coverage.sample, _used(coverage, calibration), required(sums)
    table = table[np.isin(table["quantity"], list(used)) | (np.arange(len(table)) >= len(sample.bands))]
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

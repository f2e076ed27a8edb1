"""The physical results of a sample's smooth fit, each with its uncertainty, ready to save."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from astropy.table import Table

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput, Skipped, attempt, required
from copulf.diagnostics.medians import observed_medians
from copulf.predictions.coverage import Coverage
from copulf.predictions.functions import tabulate_function, tabulate_overlap
from copulf.predictions.ratios import Ratio, compared_ratios
from copulf.predictions.relations import tabulate_relation
from copulf.predictions.sums import Calibration, rates_of, tabulate_sfr, tabulate_sums
from copulf.samples.sample import Sample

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
    for key, ratio in _ratios(coverage).items():
        results["relations"][ratio.band] = relation = attempt(
            partial(_relation, coverage, ratio, results["relation_notes"])
        )
        results["ratios"][key] = relation and _as_ratio(coverage, ratio, relation)
    rates = attempt(lambda: _rates(coverage, calibration))
    sums = attempt(lambda: _absolute_sums(coverage, rates or None))
    return results | {
        "z": coverage.z,
        "is_absolute": is_absolute,
        "anchor": "the sample's own counts" if is_absolute else "none, so φ is relative",
        "functions": attempt(lambda: {band: _columns(tabulate_function(coverage, band)) for band in bands}),
        "overlap": attempt(lambda: _columns(tabulate_overlap(coverage))),
        "sums": attempt(lambda: _sums(coverage.sample, required(sums))),
        "sfr_function": attempt(lambda: _sfr_function(coverage, required(rates))),
        "sfr_density": attempt(lambda: _sfr_density(required(rates), required(sums))),
    }


def smooth_relations(coverage: Coverage) -> dict[str, Any]:
    """Return each relation under the band that it predicts. Of two bands, the second comes first."""
    return {
        ratio.band: attempt(partial(_relation, coverage, ratio, {})) for ratio in _ratios(coverage).values()
    }


def _columns(table: Table) -> Columns:
    return {name: np.asarray(table[name]) for name in table.colnames}


def _band(value: Floats, error: Floats) -> dict[str, Floats]:
    return {"best": value, "low": value - error, "high": value + error}


def _ratios(coverage: Coverage) -> dict[str, Ratio]:
    """Of three or more bands, each is shown against the one that chose the sample."""
    return compared_ratios(
        coverage.sample, coverage.given or next(iter(coverage.sample.selecting_bands), None)
    )


def _relation(coverage: Coverage, ratio: Ratio, notes: dict[str, Any]) -> Columns:
    """Return one band against another. If it holds only for some galaxies, add that to the `notes`."""
    table = tabulate_relation(coverage, ratio.band, {ratio.given: None})
    if table.meta["note"]:
        notes[ratio.band] = {key: table.meta[key] for key in ("note", "limits")}
    table.rename_column(table.colnames[0], "log_l")
    return {"given": ratio.given, "z": coverage.z, **_columns(table)}


def _as_ratio(coverage: Coverage, ratio: Ratio, relation: Columns) -> Columns:
    levels, log_l = ("p16", "median", "p84"), relation["log_l"]
    found = {
        **ratio._asdict(),
        "log_l": log_l,
        "scatter": _band(relation["scatter"], relation["scatter_err"]),
    }
    for name, own in zip(levels, levels[:: ratio.sign], strict=True):
        found[name] = _band(ratio.sign * (relation[own] - log_l), relation[f"{own}_err"])
    return found | {"bins": list(_in_bins(coverage, ratio))}


def _in_bins(coverage: Coverage, ratio: Ratio) -> Iterator[dict[str, Any]]:
    """Yield the observed medians beside the model's, wherever no cut hides part of the spread."""
    bins = [row for _, row in observed_medians(coverage.sample, ratio.band, ratio.given)]
    table: Any = bins and tabulate_relation(
        coverage, ratio.band, {ratio.given: [row["log_l"] for row in bins]}
    )
    for row, own in zip(bins, table, strict=True):
        if np.isfinite(model := own["median"] - row["log_l"]):
            medians = {"observed": ratio.sign * row["observed"], "model": ratio.sign * model}
            yield row | medians | {"model_err": own["median_err"]} | dict(own["scatter", "scatter_err"])


def _rates(coverage: Coverage, calibration: Calibration) -> dict[str, float]:
    lacking = [band for band in coverage.model.bands if band not in calibration]
    if lacking and len(coverage.model.bands) - len(lacking) < 2:
        raise MissingInput(f"Star-formation rates need sfr_per_luminosity for {' and '.join(lacking)}.")
    return rates_of(coverage, calibration)


def _absolute_sums(coverage: Coverage, rates: Calibration | None) -> Table:
    coverage.require_population()
    if not coverage.model.is_absolute:
        raise MissingInput(coverage.sample.why_no_area)
    return tabulate_sums(coverage, calibration=rates)


def _sums(sample: Sample, sums: Table) -> Columns:
    """Keep the luminosities and masses. A sum of line widths, say, means nothing."""
    table = sums[[index for index, band in enumerate(sample.bands.values()) if band.quantity != "other"]]
    return _columns(table) | {"note": [sums.meta["no_total"].get(band, "") for band in table["quantity"]]}


def _sfr_function(coverage: Coverage, rates: Calibration) -> Columns:
    columns = _columns(tabulate_sfr(coverage, rates))
    if np.isnan(columns["log_phi"]).all():
        raise MissingInput(
            "At every star-formation rate, the limits hide over a tenth of the star formation."
        )
    ends = {end: 10**values for end, values in _band(columns["log_phi"], columns["log_phi_err"]).items()}
    return {"calibration": rates, **columns, **ends}


def _sfr_density(rates: Calibration, sums: Table) -> dict[str, Any]:
    table = sums[[*map(list(sums["quantity"]).index, rates), -2, -1]]
    if np.isnan(table["measured"]).all():
        raise MissingInput("The limits hide over a tenth of the galaxies at every luminosity.")

    def densities(kind: str) -> dict[str, Any]:
        values, errors = (
            np.multiply([*rates.values(), 1, 1], table[name].data) for name in (kind, f"{kind}_err")
        )
        return dict(
            zip(("visible", "hidden", "total", "hidden_fraction"), map(_band, values, errors), strict=True)
        )

    return {
        "calibration": rates,
        "above": dict(zip(rates, table["above"], strict=False)),
        **densities("measured"),
        "extrapolated": densities("extrapolated"),
        "extrapolated_fraction": dict(
            zip(rates, 1 - table["measured"] / table["extrapolated"], strict=False)
        ),
    }

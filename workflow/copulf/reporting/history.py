"""The history of star formation, as a table and in words."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import Result, Skipped
from copulf.diagnostics.goodness import REJECT_BELOW
from copulf.predictions.history import ASSUMED_SLOPE, ASSUMED_SLOPE_ERR
from copulf.reporting.record import Record
from copulf.reporting.symbols import typeset
from copulf.reporting.tables import NOTE, Column, Row, write_table

SALPETER_TO_KROUPA = 0.67
"""For star-formation rates, as Madau & Dickinson 2014 give it. The default calibrations are on Kroupa's IMF."""

_SLOPE = f"{ASSUMED_SLOPE} ± {ASSUMED_SLOPE_ERR}".replace("-", "−")
_CAPTION = (
    "Star-formation densities, in solar masses per year and Mpc³, and the hidden share of them: in total, "
    "and as measured above the luminosity limits. Errors hold the fit's, and the larger of the scatter between "
    f"fields and cosmic variance. A band under Assumed has a faint-end slope of {_SLOPE} below its limit."
)
_PRINTED = (
    Column("sample", "Sample"),
    Column("z_low", r"$z_{\rm low}$", "g"),
    Column("z_high", r"$z_{\rm high}$", "g"),
    Column("sfr_density", r"$\rho_{\rm SFR}$", ".3f", "sfr_density_err"),
    Column("hidden_fraction", "Hidden", ".2f", "hidden_fraction_err"),
    Column("measured_sfr_density", r"Measured $\rho_{\rm SFR}$", ".3f", "measured_sfr_density_err"),
    Column("measured_hidden_fraction", "Hidden", ".3f", "measured_hidden_fraction_err"),
    Column("log_l_visible_limit", r"$\log L_{\rm vis}$", ".2f"),
    Column("log_l_hidden_limit", r"$\log L_{\rm hid}$", ".2f"),
    Column("assumed_slope", "Assumed"),
    Column("sfr_density_variants_min", "Variants from", ".3f"),
    Column("sfr_density_variants_max", "to", ".3f"),
    NOTE,
)
_FURTHER = (
    *("hidden_fraction_variants_min", "hidden_fraction_variants_max", "z"),
    *("n_fields", "field_scatter", "cosmic_variance", "n_outliers", "p_value"),
)


def madau_dickinson(z: ArrayLike) -> Floats:
    """Their equation 15, on Kroupa's IMF, in M☉ yr⁻¹ Mpc⁻³."""
    x = 1 + np.asarray(z, float)
    return SALPETER_TO_KROUPA * 0.015 * x**2.7 / (1 + (x / 2.9) ** 5.6)


def history_rows(records: Sequence[Record]) -> list[Row]:
    """By redshift, for the samples that give a density."""
    rows = []
    for record in records:
        if point := record.result("history"):
            p_value = record.result("smooth").get("p_value")
            is_rejected = p_value is not None and p_value <= REJECT_BELOW
            note = f"{point['note']} {'The smooth fit is rejected.' * is_rejected}".strip()
            assumed = " and ".join(
                map(record.sample.symbol, filter(None, point["assumed_slope"].split(" and ")))
            )
            row = point | {"p_value": p_value, "is_rejected": is_rejected, "note": note, "assumed": assumed}
            rows.append(typeset(row, record.sample))
    return sorted(rows, key=lambda row: row["z"])


def write_history(paths: Sequence[Path], records: Sequence[Record]) -> None:
    rows, simulated = history_rows(records), any(record.sample.simulated for record in records)
    reasons = {r.name: point.reason for r in records if isinstance(point := r.saved.get("history"), Skipped)}
    for path in paths:
        columns = [*_PRINTED, *(Column(key, key) for key in _FURTHER if path.suffix != ".tex")]
        write_table([path], rows, columns, _CAPTION, simulated, {"left_out": reasons})


def history_sentences(records: Sequence[Record], across_bins: Sequence[Result] = ()) -> list[str]:
    """Plain text for the summary. `across_bins` holds the contents of those files."""
    rows = [row for row in history_rows(records) if row["sfr_density"] is not None]
    return [*(_about_totals(rows) if rows else ()), *map(_about_evolution, across_bins)]


def _span(values: Sequence[float], spec: str) -> str:
    return " to ".join(dict.fromkeys(format(end(values), spec) for end in (min, max)))


def _about_totals(rows: Sequence[Row]) -> Iterator[str]:
    def each(key: str) -> list[Any]:
        return [row[key] for row in rows]

    totals = np.array(each("sfr_density"))
    yield (
        f"Between z = {min(each('z_low')):.2g} and {max(each('z_high')):.2g} the star-formation density is "
        f"{_span([*totals], '.2g')} M☉/yr/Mpc³, with errors of {_span(each('sfr_density_err') / totals, '.0%')}. "
        f"That is {_span([*totals / madau_dickinson(each('z'))], '.1f')} times the curve of Madau & Dickinson "
        f"2014 on Kroupa's IMF. Dust hides {_span(each('hidden_fraction'), '.0%')} of it."
    )
    yield (
        f"Galaxies above the limits give {_span(each('measured_sfr_density') / totals, '.0%')} of each total, "
        "and the rest is extrapolated."
    )
    if assumed := [f"{row['assumed']} in {row['sample']}" for row in rows if row["assumed_slope"]]:
        yield f"A faint-end slope of {_SLOPE} is assumed for {', '.join(assumed)}."
    ends = "sfr_density_variants_min", "sfr_density_variants_max"
    if ratios := [row[end] / row["sfr_density"] for row in rows for end in ends if end in row]:
        yield f"The variants multiply the totals by {_span(ratios, '.2f')}, which the errors do not include."
    if rejected := [row["sample"] for row in rows if row["is_rejected"]]:
        yield f"The smooth fit behind the sums is rejected in {', '.join(rejected)}."


def _about_evolution(test: Result) -> str:
    if isinstance(test, Skipped):
        return f"{test.context.get('sample', 'A sample')} has no fit across its bins. {test.reason}"
    shape, dependence = (f"p = {test[key]:.2g}" for key in ("p_value", "p_dependence"))
    if test["p_value"] > REJECT_BELOW:
        found = f"nothing needs to evolve but the density and the luminosities ({shape})."
    else:
        change = "grows" if test["dependence_sigma"] > 0 else "weakens"
        word = f"{change} with redshift" if test["p_dependence"] <= REJECT_BELOW else "need not change"
        found = (
            f"more evolves than the density and the luminosities ({shape}). The dependence between the bands "
            f"{word} ({dependence}). Errors or an incompleteness that change with redshift could do the same."
        )
    return f"Across the bins of {test['sample']}, {found}"

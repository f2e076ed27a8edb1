"""The tables across samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from copulf.core.errors import Result
from copulf.reporting.conventions import with_error
from copulf.reporting.fit_tables import PARAMETER_COLUMNS, parameter_rows
from copulf.reporting.record import Record
from copulf.reporting.symbols import typeset
from copulf.reporting.tables import N0, NOTE, Column, Row, row_of, write_table

_SAMPLE = Column("sample", "Sample")
_N = Column("n", "$N$", "d")
_RHO = Column("rho", r"$\rho$", ".4f", "rho_err")
_QUOTED = {"slope": r"$\alpha$", "log_l_star": r"$\log L^*$", "log_phi_star": r"$\log\phi^*$"}
_SFR_KEYS = ("visible", "hidden", "total", "hidden_fraction")
_LN_L = Column("log_likelihood", r"$\ln\mathcal{L}$", ".1f")


def _samples(record: Record) -> Iterator[Row]:
    low, high = record.z_range
    for name, band in record.whole.bands.items():
        estimates = record.result("marginals").get("bands", {}).get(name, {})
        depth_test = estimates.get("v_over_vmax") or {}
        yield {
            "z_min": low,
            "z_max": high,
            "n": len(record.whole),
            "n_outliers": len(record.whole.outliers),
            "band": name,
            "n_selected": int(band.selected.sum()),
            "n_limits": int(band.is_limit.sum()),
            "v_over_vmax": depth_test.get("mean"),
            "v_over_vmax_err": depth_test.get("err"),
            "overdensity": (estimates.get("overdensity") or {}).get("factor"),
        }


def _functions(record: Record) -> Iterator[Row]:
    for band, saved in record.result("functions").get("bands", {}).items():
        whole = row_of(saved) | {"band": band}
        parts = {"all": whole, **whole.get("fields", {})} if whole.get("fields") else {"": whole}
        for field, row in parts.items():
            others = [name for name in whole.get("parameters", ()) if name in row and name not in _QUOTED]
            note = "; ".join(f"{name} = {with_error(row[name], row[f'{name}_err'])}" for name in others)
            yield {
                "note": row.get("no_fit", note),
                **row,
                "band": band,
                "field": field,
                "n": row.get("n_galaxies"),
            }


def _fit_row(label: str, fit: Result) -> Row:
    return row_of(fit) | {"fit": label, "n": row_of(fit).get("n_galaxies")}


def _fits(record: Record) -> Iterator[Row]:
    if "intervals" not in (fixed := record.result("fixed")):
        return
    row = _fit_row(record.fits["fixed"].label, fixed)
    for kind in ("profile", "bootstrap"):
        row[f"{kind}_low"], row[f"{kind}_high"] = fixed["intervals"][kind] or (None, None)
    row["paper_rho"], row["paper_rho_err"] = record.paper_rho
    yield row | {"true_rho": record.true_rho}
    for band, fit in fixed["selected_in"].items():
        yield _fit_row(f"{band}-selected part", fit)
    for label, fit in fixed["variants"].items():
        yield _fit_row(label, fit)
    yield _fit_row("biased: the paper's likelihood", fixed["paper_likelihood"])
    if (dropped := _fit_row("biased: limits dropped", fixed["limits_ignored"]))["n"] != row["n"]:
        yield dropped


def _floors(record: Record) -> Iterator[Row]:
    for row in map(row_of, record.result("fixed").get("n0_scan", [])):
        yield row | dict(zip(("floor_1", "floor_2"), row.get("log_l_floors", {}).values(), strict=False))


def _joint(record: Record) -> Iterator[Row]:
    if "joint" in record.fits:
        yield from parameter_rows(record.fits["joint"].fit)
    elif "joint" in record.saved:
        yield row_of(record.saved["joint"])


def _smooth(record: Record) -> Iterator[Row]:
    for band, saved in record.attempted_smooth.items():
        row = row_of(saved)
        bands = record.smooth[band].model.bands if saved else [band]
        yield row | {"bands": " and ".join(bands), "n": row.get("n_galaxies")}


def _ratios(record: Record) -> Iterator[Row]:
    for ratio in filter(None, record.result("physical").get("ratios", {}).values()):
        names = {"marginals": "smooth", "ratio": "{numerator}/{denominator}".format_map(ratio)}
        yield from (row | names | {"given": ratio["given"]} for row in ratio["bins"])


def _densities(found: Mapping[str, Any], prefix: str = "") -> Row:
    row: Row = {}
    for key in _SFR_KEYS:
        if (best := found[key]["best"]) is not None:
            row |= {prefix + key: best, f"{prefix}{key}_err": found[key]["high"] - best}
    return row


def _sfr(record: Record) -> Iterator[Row]:
    if density := record.sfr_density:
        row = {"z": record.z, "cosmic_variance": record.cosmic_variance}
        row |= dict(zip(("visible_above", "hidden_above"), density["above"].values(), strict=True))
        terms = [f"{factor:.3g} L({band.upper()})" for band, factor in density["calibration"].items()]
        row |= _densities(density) | _densities(density["extrapolated"], "extrapolated_")
        yield row | {"note": f"SFR = {' + '.join(terms)}"}
    elif record.is_pair and (physical := record.result("physical")):
        yield row_of(physical["sfr_density"]) | {"z": record.z}


_TABLES: dict[str, tuple[str, Callable[[Record], Iterator[Row]], list[Column]]] = {
    "samples": (
        "The samples. A galaxy that passes two cuts counts once in N.",
        _samples,
        [
            Column("z_min", r"$z_{\min}$", ".3g"),
            Column("z_max", r"$z_{\max}$", ".3g"),
            _N,
            Column("n_outliers", "Outliers", "d"),
            Column("band", "Band"),
            Column("n_selected", "Selected", "d"),
            Column("n_limits", "Upper limits", "d"),
            Column("v_over_vmax", r"$\langle V/V_{\max}\rangle$", ".3f", "v_over_vmax_err"),
            Column("overdensity", "Overdensity", ".2f"),
            NOTE,
        ],
    ),
    "functions": (
        "Each selecting band's own function: dn/dL goes as L to the power α at the faint end, and φ* is per Mpc³. "
        "Errors leave out the cosmic variance.",
        _functions,
        [
            Column("band", "Band"),
            Column("field", "Field"),
            Column("form", "Form"),
            _N,
            *(Column(name, heading, ".3f", f"{name}_err") for name, heading in _QUOTED.items()),
            Column("overdensity", "Overdensity", ".2f", "overdensity_err"),
            NOTE,
        ],
    ),
    "smooth": (
        "The smooth fits. A p-value of 0.05 or less rejects one.",
        _smooth,
        [
            Column("bands", "Bands"),
            Column("given", "Given"),
            _N,
            Column("effective_parameters", "Effective parameters", ".1f"),
            _LN_L,
            Column("aic", "AIC", ".1f"),
            Column("p_value", "$p$", ".2g"),
            NOTE,
        ],
    ),
    "fits": (
        "The Gaussian copula's ρ, with 68% intervals. The paper is Takeuchi et al. 2012, whose n0 is unstated.",
        _fits,
        [
            Column("fit", "Fit"),
            _N,
            N0,
            _RHO,
            *(
                Column(f"{kind}_{end}", f"{kind.capitalize()} {end}", ".4f")
                for kind in ("profile", "bootstrap")
                for end in ("low", "high")
            ),
            Column("true_rho", "Truth", ".2f"),
            Column("paper_rho", "Paper", "g", "paper_rho_err"),
            NOTE,
        ],
    ),
    "floors": (
        "The fit against the floor density n0, per Mpc³, with the log L at which each band is cut.",
        _floors,
        [
            N0,
            _RHO,
            _LN_L,
            Column("floor_1", "First floor", ".2f"),
            Column("floor_2", "Second floor", ".2f"),
            NOTE,
        ],
    ),
    "joint": (
        "The joint fit of marginals and dependence. A slope is the power of L in dn/dL at the faint end.",
        _joint,
        PARAMETER_COLUMNS,
    ),
    "ratios": (
        "The median log ratio of two bands and its scatter, from the smooth fit, in bins of the given band.",
        _ratios,
        [
            Column("marginals", "Fit"),
            Column("ratio", "Ratio"),
            Column("given", "Given"),
            Column("log_l", r"$\log L$", ".2f"),
            _N,
            Column("observed", "Observed", ".2f", "observed_err"),
            Column("model", "Model", ".2f", "model_err"),
            Column("scatter", "Scatter", ".2f", "scatter_err"),
            NOTE,
        ],
    ),
    "sfr": (
        "Star-formation densities from the smooth fit, in solar masses a year per Mpc³: of the galaxies above each "
        "band's log L limit and, apart from that, extrapolated to all. Errors leave out the cosmic variance.",
        _sfr,
        [
            Column("z", "$z$", ".3f"),
            *(Column(key, key.capitalize(), ".4f", f"{key}_err") for key in ("visible", "hidden", "total")),
            Column("hidden_fraction", "Hidden fraction", ".3f", "hidden_fraction_err"),
            *(Column(f"{key}_above", f"{key.capitalize()} limit", ".2f") for key in _SFR_KEYS[:2]),
            Column("extrapolated_total", "Extrapolated total", ".4f", "extrapolated_total_err"),
            Column(
                "extrapolated_hidden_fraction",
                "Its hidden fraction",
                ".3f",
                "extrapolated_hidden_fraction_err",
            ),
            Column("cosmic_variance", "Cosmic variance", ".2f"),
            NOTE,
        ],
    ),
}


def write_summary_tables(
    paths: Mapping[str, Sequence[Path]], records: Sequence[Record], failures: Mapping[str, str]
) -> None:
    """`failures` says why, for each sample that failed."""
    simulated = any(record.sample.simulated for record in records)
    notes = {record.name: list(record.sample.notes) for record in records if record.sample.notes}
    for name, (caption, rows_of, columns) in _TABLES.items():
        rows = [
            typeset(row, record.sample) | {"sample": record.name}
            for record in records
            for row in rows_of(record)
        ]
        rows += [
            {"sample": sample, "note": f"FAILED. {' '.join(why.split())}"} for sample, why in failures.items()
        ]
        write_table(paths[name], rows, [_SAMPLE, *columns], caption, simulated, {"notes": notes})

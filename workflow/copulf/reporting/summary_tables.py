"""The tables across samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from copulf.reporting.record import Record, marginals_label
from copulf.reporting.tables import Column, write_table

Row = dict[str, Any]

_SAMPLE = Column("sample", "Sample")
_N = Column("n", "$N$", "d")
_N0 = Column("n0", "$n_0$", "g")
_RHO = Column("rho", r"$\rho$", ".4f", "rho_err")
_LN_L = Column("log_likelihood", r"$\ln\mathcal{L}$", ".1f")
_NOTE = Column("note", "Note")


def _samples(record: Record) -> Iterator[Row]:
    low, high = record.z_range
    for name, band in record.sample.bands.items():
        estimates = record.saved["marginals"]["bands"][name]
        depth_test = estimates["v_over_vmax"] or {}
        yield {
            "z_min": low,
            "z_max": high,
            "n": len(record.sample),
            "band": name,
            "n_selected": int(band.selected.sum()),
            "n_limits": int(band.is_limit.sum()),
            "v_over_vmax": depth_test.get("mean"),
            "v_over_vmax_err": depth_test.get("err"),
            "overdensity": (estimates["overdensity"] or {}).get("factor"),
        }


def _fit_row(label: str, fit: Mapping[str, Any]) -> Row:
    return {**fit, "fit": label, "n": fit.get("n_galaxies"), "note": fit.get("skipped")}


def _fits(record: Record) -> Iterator[Row]:
    if not (blf := record.result("blf")):
        return
    row = _fit_row(marginals_label(blf), blf)
    for kind in ("profile", "bootstrap"):
        row[f"{kind}_low"], row[f"{kind}_high"] = blf["intervals"][kind] or (None, None)
    row["paper_rho"], row["paper_rho_err"] = record.paper_rho
    yield row | {"true_rho": record.true_rho}
    for band, fit in blf["selected_in"].items():
        yield _fit_row(f"{band}-selected part", fit)
    for label, fit in blf["variants"].items():
        yield _fit_row(label, fit)
    yield _fit_row("biased: the paper's likelihood", blf["paper_likelihood"])
    yield _fit_row("biased: limits dropped", blf["limits_ignored"])


def _floors(record: Record) -> Iterator[Row]:
    for fit in record.result("blf").get("n0_scan", []):
        floors = fit.get("log_l_floors", {})
        yield _fit_row("", fit) | dict(zip(("floor_1", "floor_2"), floors.values(), strict=False))


def _joint(record: Record) -> Iterator[Row]:
    if "joint" in record.saved and not record.result("joint"):
        yield {"note": record.saved["joint"]["skipped"]}
    if not (joint := record.result("joint")):
        return
    values = dict(joint["parameters"])
    for band, marginal in joint["model"]["marginals"].items():
        values |= {f"{band}.{key}": value for key, value in marginal["function"].items() if key != "form"}
        values[f"{band}.undetectable_fraction"] = marginal["undetectable_fraction"]
    for name, value in values.items():
        notes = {
            "not determined by the data": name in joint["undetermined"],
            "with a prior": name in joint["free"]["priors"],
            f"anchor: {record.result('physical')['anchor']}": name == next(iter(values)),
            "held": name not in joint["errors"] and not name.endswith("undetectable_fraction"),
        }
        note = "; ".join(text for text, applies in notes.items() if applies)
        yield {
            "parameter": name,
            "value": value,
            "error": joint["errors"].get(name),
            "n0": joint["n0"],
            "note": note,
        }


def _ratios(record: Record) -> Iterator[Row]:
    for kind, stem in (("fixed", "blf"), ("joint", "joint")):
        for band, rows in record.result(stem).get("median_ratios", {}).items():
            yield from (row | {"marginals": kind, "given": band} for row in rows)


def _sfr(record: Record) -> Iterator[Row]:
    if density := record.sfr_density:
        row = {"z": record.z, "cosmic_variance": record.cosmic_variance}
        for key in ("visible", "hidden", "total", "hidden_fraction"):
            row |= {key: density[key]["best"], f"{key}_err": (density[key]["high"] - density[key]["low"]) / 2}
        terms = [f"{factor:.3g} L_{band}" for band, factor in density["calibration"].items()]
        unseen = [f"{share:.0%} of {band}" for band, share in density["extrapolated_fraction"].items()]
        yield row | {"note": f"SFR = {' + '.join(terms)}; fainter than any detection: {', '.join(unseen)}"}
    elif physical := record.saved.get("physical"):
        yield {"z": record.z, "note": physical.get("sfr_density", physical)["skipped"]}


_TABLES: dict[str, tuple[str, Callable[[Record], Iterator[Row]], list[Column]]] = {
    "samples": (
        "The samples. A galaxy that passes two cuts counts once in N.",
        _samples,
        [
            Column("z_min", r"$z_{\min}$", ".3g"),
            Column("z_max", r"$z_{\max}$", ".3g"),
            _N,
            Column("band", "Band"),
            Column("n_selected", "Selected", "d"),
            Column("n_limits", "Upper limits", "d"),
            Column("v_over_vmax", r"$\langle V/V_{\max}\rangle$", ".3f", "v_over_vmax_err"),
            Column("overdensity", "Overdensity", ".2f"),
        ],
    ),
    "fits": (
        "The Gaussian copula's ρ, with 68% intervals. The paper is Takeuchi et al. 2012, whose n0 is unstated.",
        _fits,
        [
            Column("fit", "Fit"),
            _N,
            _N0,
            _RHO,
            *(
                Column(f"{kind}_{end}", f"{kind.capitalize()} {end}", ".4f")
                for kind in ("profile", "bootstrap")
                for end in ("low", "high")
            ),
            Column("true_rho", "Truth", ".2f"),
            Column("paper_rho", "Paper", "g", "paper_rho_err"),
            _NOTE,
        ],
    ),
    "floors": (
        "The fit against the floor density n0, per Mpc³, with the log L at which each band is cut.",
        _floors,
        [
            _N0,
            _RHO,
            _LN_L,
            Column("floor_1", "First floor", ".2f"),
            Column("floor_2", "Second floor", ".2f"),
            _NOTE,
        ],
    ),
    "joint": (
        "The joint fit of marginals and copula.",
        _joint,
        [Column("parameter", "Parameter"), Column("value", "Value", ".4f", "error"), _N0, _NOTE],
    ),
    "ratios": (
        "The median log ratio of the second band to the first, in bins of the given band.",
        _ratios,
        [
            Column("marginals", "Marginals"),
            Column("given", "Given"),
            Column("log_l", r"$\log L$", ".2f"),
            _N,
            Column("observed", "Observed", ".2f", "observed_err"),
            Column("model", "Model", ".2f"),
            Column("disagrees", "Disagrees"),
        ],
    ),
    "sfr": (
        "Star-formation densities from the joint fit, in solar masses a year per Mpc³. "
        "Errors leave out the cosmic variance.",
        _sfr,
        [
            Column("z", "$z$", ".3f"),
            *(Column(key, key.capitalize(), ".4f", f"{key}_err") for key in ("visible", "hidden", "total")),
            Column("hidden_fraction", "Hidden fraction", ".3f", "hidden_fraction_err"),
            Column("cosmic_variance", "Cosmic variance", ".2f"),
            _NOTE,
        ],
    ),
}


def write_summary_tables(paths: Mapping[str, Sequence[Path]], records: Sequence[Record]) -> None:
    simulated = any(record.sample.simulated for record in records)
    notes = {record.name: list(record.sample.notes) for record in records if record.sample.notes}
    for name, (caption, rows_of, columns) in _TABLES.items():
        rows = [row | {"sample": record.name} for record in records for row in rows_of(record)]
        write_table(paths[name], rows, [_SAMPLE, *columns], caption, simulated, {"notes": notes})

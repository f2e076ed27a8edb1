"""The rows of every table: those of one sample, those across samples, and those of the named targets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from copulf.copulas.vine import family_label
from copulf.core.errors import Result, Skipped, as_dict
from copulf.models.copula.free_marginals import declared_by
from copulf.reporting.names import (
    in_symbols,
    parameter_name,
    parameter_symbol,
    printed_label,
    printed_value,
)
from copulf.reporting.numbers import Estimate, Verdict, number
from copulf.reporting.record import Record, SavedFit, without_repeats
from copulf.reporting.tables import Column, Row, columns_of, write_table
from copulf.samples.sample import Sample

_SFR_KEYS = ("visible", "hidden", "total", "hidden_fraction")


def _cells(result: Result) -> dict[str, Any]:
    """Return a result's own keys, or a note on why there is none."""
    cells = {**result.context, "note": result.reason} if isinstance(result, Skipped) else result
    return {"n": cells.get("n_galaxies"), **cells}


def _samples(record: Record) -> Iterator[Row]:
    whole, (low, high) = record.whole, record.z_range
    for name, band in whole.bands.items():
        binned = record.binned.get(name, {})
        depth_test = binned.get("v_over_vmax") or {}
        cells = {
            "z_min": low,
            "z_max": high,
            "n": len(whole),
            "n_outliers": len(whole.outliers),
            "band": name,
        }
        cells |= {"n_selected": int(band.selected.sum()), "n_limits": int(band.is_limit.sum())}
        cells |= {"v_over_vmax": depth_test.get("mean"), "v_over_vmax_err": depth_test.get("err")}
        yield Row(cells | {"overdensity": (binned.get("overdensity") or {}).get("factor")})


def _functions(record: Record) -> Iterator[Row]:
    """A parameter that has no column, such as the rate of evolution, goes in the note."""
    tabulated = {column.key for column in columns_of("functions_table")}
    for band, each in record.functions.items():
        fields = each.saved.get("fields", {})
        for field, saved in {"all" * bool(fields): each.result, **fields}.items():
            cells = _cells(saved)
            others = (
                f"{parameter_symbol(name, record.sample, band)} is {Estimate.read(cells, name, each.verdict)}"
                for name in each.saved.get("parameters", ())
                if name in cells and name not in tabulated
            )
            cells |= {f"{name}_structure_err": own for name, own in cells.get("structure_errors", {}).items()}
            for name, (low, high) in cells.get("intervals", {}).items():
                cells |= {f"{name}_low": low, f"{name}_high": high}
            note = cells.get("no_fit") or "; ".join(others)
            yield Row({"note": note, **cells, "band": band, "field": field}, verdict=each.verdict)


def _smooth(record: Record) -> Iterator[Row]:
    if "smooth" in record.saved:
        bands = " and ".join(record.sample.bands)
        yield Row(_cells(record.smooth.result) | {"bands": bands}, verdict=record.smooth.verdict)


def _fits(record: Record) -> Iterator[Row]:
    if "selected_in" not in (saved := record.result("fixed")):
        return
    first = record.fits["fixed"]
    cells = _cells(saved) | {"fit": first.label, "true_rho": record.truth.get("rho")}
    cells |= {"paper_rho": record.paper_rho.value, "paper_rho_err": record.paper_rho.error}
    for kind in ("profile", "bootstrap"):
        cells[f"{kind}_low"], cells[f"{kind}_high"] = saved["intervals"][kind] or (None, None)
    paper = (
        {"paper_rho": f"{record.paper_rho.value:g} ± {record.paper_rho.error:g}"} if record.paper_rho else {}
    )
    yield Row(cells, verdict=first.verdict, printed=paper)
    for band, fit in saved["selected_in"].items():
        printed = {"fit": f"selected in {record.sample.symbol(band)}"}
        yield Row(_cells(fit) | {"fit": f"{band}-selected part"}, verdict=first.verdict, printed=printed)
    others = saved["variants"] | {"biased: the paper's likelihood": saved["paper_likelihood"]}
    if _cells(saved["limits_ignored"])["n"] != cells["n"]:
        others["biased: limits dropped"] = saved["limits_ignored"]
    yield from (Row(_cells(fit) | {"fit": label}, verdict=first.verdict) for label, fit in others.items())


def _floors(record: Record) -> Iterator[Row]:
    for cells in map(_cells, record.result("fixed").get("n0_scan", [])):
        floors = zip(("floor_1", "floor_2"), cells.get("log_l_floors", {}).values(), strict=False)
        yield Row(cells | dict(floors), verdict=record.fits["fixed"].verdict)


def parameter_rows(saved: SavedFit, sample: Sample, held: bool = True) -> Iterator[Row]:
    """Yield every parameter of a copula fit, with or without those that were `held`."""
    fit = saved.fit
    marginals, errors = fit.model.marginals, fit.errors | fit.implied_errors
    parts: dict[str, dict[str, Any]] = {band: {"family": each.form.name} for band, each in marginals.items()}
    for edge, copula in fit.vine.pairs.items():
        parts[str(edge)] = parts[""] = {"family": family_label(copula), "tau": copula.tau}
    values = {f"{band}.{name}": x for band, each in marginals.items() for name, x in each.values.items()}
    values |= fit.parameters
    priors = {parameter.label for parameter in fit.model.parameters if parameter.prior}
    for parameter in (*fit.vine.declared, *declared_by(marginals).values()):
        label, value = parameter.label, printed_value(parameter, values[parameter.label])
        notes = {
            "set by the floor: raise n0": label in fit.pinned,
            "not determined by the data": np.isnan(errors.get(label, 0)) and label not in fit.pinned,
            "with a prior": label in priors,
            in_symbols(f"anchor: {fit.anchor}", sample): label in fit.model.implied,
            "held": label not in errors,
        }
        cells = parts[parameter.owner] | {"fit": saved.label, "part": parameter.owner, "n0": fit.n0}
        cells |= {"parameter": printed_label(parameter), "note": "; ".join(filter(notes.__getitem__, notes))}
        cells |= {"value": None if label in fit.pinned else value, "error": errors.get(label)}
        printed = {"parameter": parameter_name(parameter, sample)}
        if label in errors:
            yield Row(cells, verdict=saved.verdict, printed=printed)
        elif held:
            yield Row(cells, printed=printed | {"value": number(value, ".4g")})
    for band, marginal in marginals.items() if held else ():
        share = marginal.undetectable_fraction
        printed = {"parameter": f"undetectable share of {sample.symbol(band)}", "value": number(share, ".2g")}
        yield Row(
            {"parameter": f"{band}.undetectable_fraction", "value": share, "n0": fit.n0}, printed=printed
        )


def _joint(record: Record) -> Iterator[Row]:
    if "joint" in record.fits:
        yield from parameter_rows(record.fits["joint"], record.sample)
    elif "joint" in record.saved:
        yield Row(_cells(record.saved["joint"]))


def _vines(record: Record) -> list[SavedFit]:
    """List every vine that was attempted, with those that are only for comparison."""
    compared = {f"comparison: {name}": saved for name, saved in record.result("fixed")["comparisons"].items()}
    return [*record.attempted_copulas, *(SavedFit(label, label, saved) for label, saved in compared.items())]


def _parameters(record: Record) -> Iterator[Row]:
    for each in dict.fromkeys(without_repeats(_vines(record)).values()):
        yield from parameter_rows(each, record.sample, held=False)


def _models(record: Record) -> Iterator[Row]:
    shown = without_repeats(vines := _vines(record))
    for each in vines:
        if each and shown[each.key] is not each:
            yield Row({"fit": each.label, "note": f"the same fit as “{shown[each.key].label}”"})
            continue
        yield Row(_cells(each.result) | {"fit": each.label}, verdict=each.verdict)
        for rival in each.fit.ranking[1:] if each else ():
            yield Row({"fit": each.label, "n_galaxies": each.fit.n_galaxies, "note": "not selected", **rival})


def _ratios(record: Record) -> Iterator[Row]:
    for ratio in filter(None, record.result("physical").get("ratios", {}).values()):
        bands = ratio["numerator"], ratio["denominator"]
        names = {"marginals": "smooth", "ratio": "/".join(bands), "given": ratio["given"]}
        for cells in ratio["bins"]:
            # The observed median owes nothing to the model, so it takes no verdict.
            printed = {"observed": str(observed)} if (observed := Estimate.read(cells, "observed")) else {}
            yield Row(cells | names, verdict=record.smooth.verdict, printed=printed)


def _sfr(record: Record) -> Iterator[Row]:
    if density := record.result("physical").get("sfr_density"):
        terms = (
            f"{number(factor)} {record.sample.symbol(band)}" for band, factor in record.calibration.items()
        )
        cells = {
            "z": record.z,
            "cosmic_variance": record.cosmic_variance,
            "note": f"SFR = {' + '.join(terms)}",
        }
        cells |= dict(zip(("visible_above", "hidden_above"), density["above"].values(), strict=True))
        for prefix, found in (("", density), ("extrapolated_", density["extrapolated"])):
            for key in (key for key in _SFR_KEYS if found[key]["best"] is not None):
                cells |= {
                    prefix + key: found[key]["best"],
                    f"{prefix}{key}_err": found[key]["high"] - found[key]["best"],
                }
        yield Row(cells, verdict=record.smooth.verdict)
    elif record.is_pair and isinstance(density, Skipped):
        yield Row(_cells(density) | {"z": record.z})


def _supported(columns: Result, needed: str, verdict: Verdict | None, **shared: Any) -> Iterator[Row]:
    """Yield the rows of a table of predictions that have the `needed` value. `shared` may name other columns."""
    if isinstance(columns, Skipped):
        yield Row(_cells(columns) | shared)
        return
    for at, value in enumerate(columns[needed]):
        if value is not None:
            cells = {
                key: own[at] if isinstance(own, list) else own for key, own in (columns | shared).items()
            }
            yield Row(cells, verdict=verdict)


def _smooth_relations(record: Record) -> Iterator[Row]:
    physical = record.result("physical")
    if not record.smooth:
        yield Row(_cells(record.smooth.result))
    for band, columns in physical["relations"].items():
        note = physical["relation_notes"].get(band, {}).get("note")
        yield from _supported(
            columns, "median", record.smooth.verdict, band=band, **{"note": note} if note else {}
        )


def _smooth_functions(record: Record) -> Iterator[Row]:
    if not (saved := record.result("physical")["functions"]):
        yield Row(_cells(saved))
    for band, curve in record.smooth_functions.items():
        yield from _supported(
            dict(curve.columns), "log_phi", curve.verdict, band=band, log_l=curve.x.tolist()
        )


def _smooth_overlap(record: Record) -> Iterator[Row]:
    saved = record.result("physical")["overlap"]
    limits = [saved[f"log_l_{band}"] for band in record.sample.bands] if saved else []
    named = dict(zip(("first", "second"), limits, strict=False))
    return _supported(saved, "overlap", record.smooth.verdict, **named)


def _smooth_sums(record: Record) -> Iterator[Row]:
    saved = record.result("physical")["sums"]
    return _supported(saved, "measured", record.smooth.verdict, band=as_dict(saved).get("quantity"))


def _smooth_sfr_function(record: Record) -> Iterator[Row]:
    return _supported(record.result("physical")["sfr_function"], "log_phi", record.smooth.verdict)


Rows = Callable[[Record], Iterator[Row]]
SAMPLE_TABLES: dict[str, Rows] = {
    "smooth_relations": _smooth_relations,
    "smooth_functions": _smooth_functions,
    "smooth_overlap": _smooth_overlap,
    "smooth_sums": _smooth_sums,
    "smooth_sfr_function": _smooth_sfr_function,
    "parameters": _parameters,
    "models": _models,
}
SUMMARY_TABLES: dict[str, Rows] = {
    "samples_table": _samples,
    "functions_table": _functions,
    "smooth_table": _smooth,
    "fits_table": _fits,
    "floors_table": _floors,
    "joint_table": _joint,
    "ratios_table": _ratios,
    "sfr_table": _sfr,
}


def _owned(rows: Iterator[Row], record: Record) -> list[Row]:
    return [replace(row, cells={**row.cells, "sample": record.name}, sample=record.sample) for row in rows]


def write_sample_tables(paths: Mapping[str, Sequence[Path]], record: Record) -> None:
    """Write those of one sample's tables that have paths."""
    for name in filter(paths.__contains__, SAMPLE_TABLES):
        subject = f"The sample {record.name}."
        if name.startswith("smooth"):
            subject = f"The smooth fit to {record.name}, at z = {record.z:.3g}."
        if name in ("smooth_functions", "smooth_overlap", "smooth_sfr_function"):
            subject += (
                " Densities are per Mpc³." if record.is_absolute else " With no area, densities are relative."
            )
        write_table(
            paths[name], name, _owned(SAMPLE_TABLES[name](record), record), record.sample.simulated, subject
        )


def write_summary_tables(
    paths: Mapping[str, Sequence[Path]], records: Sequence[Record], failures: Mapping[str, str]
) -> None:
    """Write the tables across samples. `failures` gives the cause for each sample that failed."""
    simulated = any(record.sample.simulated for record in records)
    notes = {record.name: list(record.sample.notes) for record in records if record.sample.notes}
    for name, rows_of in SUMMARY_TABLES.items():
        rows = [row for record in records for row in _owned(rows_of(record), record)]
        rows += [
            Row({"sample": own, "note": f"FAILED. {' '.join(why.split())}"}) for own, why in failures.items()
        ]
        write_table(paths[name], name, rows, simulated, meta={"notes": notes})


def write_ranking(paths: Sequence[Path], sample: Sample, rankings: dict[str, Result]) -> None:
    rows = [
        Row({"marginals": kind} | cells)
        for kind, ranking in rankings.items()
        for cells in (ranking["rows"] if ranking else [_cells(ranking)])
    ]
    write_table(paths, "families", rows, sample.simulated, f"The sample {sample.name}.")


def write_systematics(paths: Sequence[Path], found: list[dict[str, Any]], simulated: bool) -> None:
    rows = []
    for entry in sorted(found, key=lambda entry: entry["kind"]):
        cells = {"variation": entry["variation"], "marginals": entry["kind"]}
        made = {name: fit for name, fit in entry["fits"].items() if fit}
        for name, fit in made.items():
            cells |= {f"rho_{name}": fit["rho"], f"error_{name}": fit["rho_err"]}
        cells["n0"] = ", ".join(f"{value:g}" for value in sorted({fit["n0"] for fit in made.values()}))
        cells["evolution_p"] = _cells(entry["evolution"]).get("p_value")
        failed = [name for name in entry["fits"] if name not in made]
        absent = {"no fit for": failed, "rejected in": as_dict(entry["evolution"]).get("rejected")}
        cells["note"] = "; ".join(f"{words} {', '.join(names)}" for words, names in absent.items() if names)
        rows.append(Row(cells))
    *first, last = columns_of("systematics")
    samples = [Column(f"rho_{name}", f"ρ of\n{name}", "±", f"error_{name}") for name in found[0]["fits"]]
    write_table(paths, "systematics", rows, simulated, columns=[*first, *samples, last])

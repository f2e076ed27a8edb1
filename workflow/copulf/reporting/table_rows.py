"""The rows of the tables of one sample, and of those across samples."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from copulf.copulas.vine import family_label
from copulf.core.errors import Skipped
from copulf.models.copula.free_marginals import declared_by
from copulf.reporting import names
from copulf.reporting.numbers import Row, number, span
from copulf.reporting.record import Curve, Record, SavedFit, cells_of, without_repeats
from copulf.reporting.tables import columns_of, write_table
from copulf.samples.sample import Sample


def _samples(record: Record) -> Iterator[Row]:
    whole, (low, high) = record.whole, record.z_range
    shared = {"z_min": low, "z_max": high, "n": len(whole), "n_outliers": len(whole.outliers)}
    for name, band in whole.bands.items():
        test, over = (
            record.result("marginals", "bands", name, key) for key in ("v_over_vmax", "overdensity")
        )
        cells = {"band": name, "n_selected": int(band.selected.sum()), "n_limits": int(band.is_limit.sum())}
        cells |= {"v_over_vmax": test.get("mean"), "v_over_vmax_err": test.get("err")}
        yield Row(shared | cells | {"overdensity": over.get("factor")})


def _binned(record: Record) -> Iterator[Row]:
    scales = {"analytic": "Scaled to the given function.", "unit": "A share of the galaxies, and no density."}
    for band, saved in record.result("marginals", "bands").items():
        for key, own in saved["estimators"].items():
            cells = {
                "band": band,
                "estimator": names.ESTIMATORS[key],
                "note": scales.get(saved["normalisation"]),
            }
            cells |= {name: own[name] for name in ("log_l_low", "log_l_high", "n", "phi", "phi_err")}
            yield from (row for row in Curve(cells).rows("phi") if row["n"])


def _functions(record: Record) -> Iterator[Row]:
    """A parameter that has no column, such as the rate of evolution, goes in the note."""
    tabulated = {column.key for column in columns_of("functions_table")}
    for band, each in record.functions.items():
        fields = each.saved.get("fields", {})
        for field, saved in {"all" * bool(fields): each.result, **fields}.items():
            cells: dict[str, Any] = cells_of(saved) | {"band": band, "field": field}
            row = Row(cells, each.verdict)
            others = [name for name in each.saved.get("parameters", ()) if name in cells.keys() - tabulated]
            words = (
                f"{names.parameter_symbol(name, record.sample, band)} is {row.estimate(name)}"
                for name in others
            )
            cells.setdefault("note", cells.get("no_fit") or "; ".join(words))
            cells |= {f"{name}_structure_err": own for name, own in cells.get("structure_errors", {}).items()}
            for name, (low, high) in cells.get("intervals", {}).items():
                cells |= {f"{name}_low": low, f"{name}_high": high}
            yield row


def _smooth(record: Record) -> Iterator[Row]:
    if "smooth" in record.saved:
        yield Row(
            {**record.smooth.row.cells, "bands": " and ".join(record.sample.bands)}, record.smooth.verdict
        )


def _fits(record: Record) -> Iterator[Row]:
    if "selected_in" not in (saved := record.result("fixed")):
        return
    first, paper = record.fits["fixed"].row, record.paper_rho
    cells = {"true_rho": record.truth.get("rho"), "paper_rho": paper.value, "paper_rho_err": paper.error}
    for kind in ("profile", "bootstrap"):
        cells[f"{kind}_low"], cells[f"{kind}_high"] = saved["intervals"][kind] or (None, None)
    yield Row(
        {**first.cells, **cells},
        first.verdict,
        {"paper_rho": f"{paper.value:g} ± {paper.error:g}" * bool(paper)},
    )
    for band, fit in saved["selected_in"].items():
        printed = {"fit": f"selected in {record.sample.symbol(band)}"}
        yield Row(cells_of(fit) | {"fit": f"{band}-selected part"}, first.verdict, printed)
    others = saved["variants"] | {"biased: the paper's likelihood": saved["paper_likelihood"]}
    if cells_of(saved["limits_ignored"])["n"] != first["n"]:
        others["biased: limits dropped"] = saved["limits_ignored"]
    yield from (Row(cells_of(fit) | {"fit": label}, first.verdict) for label, fit in others.items())


def _floors(record: Record) -> Iterator[Row]:
    for cells in map(cells_of, record.result("fixed", "n0_scan")):
        floors = zip(("floor_1", "floor_2"), cells.get("log_l_floors", {}).values(), strict=False)
        yield Row(cells | dict(floors), record.fits["fixed"].verdict)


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
        label, value = parameter.label, names.printed_value(parameter, values[parameter.label])
        notes = {
            "set by the floor: raise n0": label in fit.pinned,
            "not determined by the data": np.isnan(errors.get(label, 0)) and label not in fit.pinned,
            "with a prior": label in priors,
            names.in_words(f"anchor: {fit.anchor}", sample): label in fit.model.implied,
            "held": label not in errors,
        }
        cells = parts[parameter.owner] | {"fit": saved.label, "part": parameter.owner, "n0": fit.n0}
        cells |= {
            "parameter": names.printed_label(parameter),
            "note": "; ".join(filter(notes.__getitem__, notes)),
        }
        cells |= {"value": None if label in fit.pinned else value, "error": errors.get(label)}
        printed = {"parameter": names.parameter_name(parameter, sample)}
        if label in errors:
            yield Row(cells, saved.verdict, printed)
        elif held:
            yield Row(cells, None, printed | {"value": number(value, ".4g")})
    for band, marginal in marginals.items() if held else ():
        share = marginal.undetectable_fraction
        printed = {"parameter": f"undetectable share of {sample.symbol(band)}", "value": number(share, ".2g")}
        yield Row({"parameter": f"{band}.undetectable_fraction", "value": share, "n0": fit.n0}, None, printed)


def _joint(record: Record) -> Iterable[Row]:
    if "joint" in record.fits:
        return parameter_rows(record.fits["joint"], record.sample)
    return [each.row for each in record.attempted_copulas if each.key == "joint"]


def _vines(record: Record) -> list[SavedFit]:
    """List every vine that was attempted, with those that are only for comparison."""
    compared = {f"comparison: {name}": saved for name, saved in record.result("fixed", "comparisons").items()}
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
        yield each.row
        for rival in each.saved.get("ranking", ())[1:]:
            yield Row({"fit": each.label, "n_galaxies": each.row["n"], "note": "not selected", **rival})


def _ratios(record: Record) -> Iterator[Row]:
    for ratio in filter(None, record.result("physical", "ratios").values()):
        name = f"{ratio['numerator']}/{ratio['denominator']}"
        for cells in ratio["bins"]:
            # The observed median owes nothing to the model, so it takes no verdict.
            printed = {"observed": str(Row(cells).estimate("observed") or "")}
            shared = {"marginals": "smooth", "ratio": name, "given": ratio["given"]}
            yield Row(cells | shared, record.smooth.verdict, printed)


def _sfr(record: Record) -> Iterator[Row]:
    if density := record.result("physical").get("sfr_density"):
        terms = (f"{number(rate)} {record.sample.symbol(band)}" for band, rate in record.calibration.items())
        cells = {
            "z": record.z,
            "cosmic_variance": record.cosmic_variance,
            "note": f"SFR = {' + '.join(terms)}",
        }
        cells |= zip(("visible_above", "hidden_above"), density["above"].values(), strict=True)
        for prefix, found in (("", density), ("extrapolated_", density["extrapolated"])):
            for key in ("visible", "hidden", "total", "hidden_fraction"):
                if (best := found[key]["best"]) is not None:
                    cells |= {prefix + key: best, f"{prefix}{key}_err": found[key]["high"] - best}
        yield Row(cells, record.smooth.verdict)
    elif record.is_pair and isinstance(density, Skipped):
        yield Row(cells_of(density) | {"z": record.z})


def _history(record: Record) -> Iterator[Row]:
    for point in record.history:
        limits = f"{point['log_l_visible_limit']:.1f}, {point['log_l_hidden_limit']:.1f}"
        printed = {"z_low": span([point["z_low"], point["z_high"]]), "log_l_visible_limit": limits}
        if all(ends := [point[f"sfr_density_variants_{end}"] for end in ("min", "max")]):
            printed["sfr_density_variants_min"] = span(ends)
        yield Row(
            {**point.cells, "p_value": point.verdict and point.verdict.saved["p_value"]},
            point.verdict,
            printed,
        )


def _predictions(key: str, needed: str, record: Record) -> Iterator[Row]:
    """Yield the rows of the smooth fit's tables that have the `needed` value, or why there is no such table."""
    for curve in record.curves(key):
        yield from curve.rows(needed) if needed in curve.cells else [Row(curve.cells)]


_ROWS: dict[str, Callable[[Record], Iterable[Row]]] = {
    "smooth_relations": partial(_predictions, "relations", "median"),
    "smooth_functions": partial(_predictions, "functions", "log_phi"),
    "smooth_overlap": partial(_predictions, "overlap", "overlap"),
    "smooth_sums": partial(_predictions, "sums", "measured"),
    "smooth_sfr_function": partial(_predictions, "sfr_function", "log_phi"),
    "binned": _binned,
    "selection": lambda record: (Row(s) for s in record.whole.provenance.get("ledger", ()) if s["n_dropped"]),
    "parameters": _parameters,
    "models": _models,
    "samples_table": _samples,
    "functions_table": _functions,
    "smooth_table": _smooth,
    "fits_table": _fits,
    "floors_table": _floors,
    "joint_table": _joint,
    "ratios_table": _ratios,
    "sfr_table": _sfr,
    "history_table": _history,
}


def _rows(name: str, record: Record) -> list[Row]:
    owner = {"sample": record.name}
    return [replace(row, cells=owner | dict(row.cells), sample=record.sample) for row in _ROWS[name](record)]


def write_sample_tables(paths: Mapping[str, Sequence[Path]], record: Record) -> None:
    """Write those of one sample's tables that have paths."""
    for name in filter(paths.__contains__, _ROWS):
        subject = f"The sample {record.name}."
        if name.startswith("smooth"):
            subject = f"The smooth fit to {record.name}, at z = {record.z:.3g}."
        if name in ("smooth_functions", "smooth_overlap", "smooth_sfr_function"):
            subject += f" Densities are {'per Mpc³' if record.is_absolute else 'only relative'}."
        write_table(paths[name], name, _rows(name, record), record.sample.simulated, subject)


def write_summary_tables(
    paths: Mapping[str, Sequence[Path]], records: Sequence[Record], failures: Mapping[str, str]
) -> None:
    """Write those tables across samples that have paths. `failures` gives the cause for each sample that failed."""
    simulated = any(record.sample.simulated for record in records)
    notes = {record.name: list(record.sample.notes) for record in records if record.sample.notes}
    failed = [
        Row({"sample": own, "note": f"FAILED. {' '.join(why.split())}"}) for own, why in failures.items()
    ]
    for name in filter(paths.__contains__, _ROWS):
        rows, meta = [row for record in records for row in _rows(name, record)], {"notes": notes}
        if name == "history_table":
            rows.sort(key=lambda row: row["z"])
            points = {key: own for record in records for key, own in record.attempted_history.items()}
            meta["left_out"] = {key: cells_of(own)["note"] for key, own in points.items() if not own}
        write_table(paths[name], name, rows + failed, simulated, "", (), **meta)

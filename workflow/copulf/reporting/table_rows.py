"""The rows of the tables of one sample, and of those across samples."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from copulf.copulas.vine import family_label
from copulf.core.errors import Skipped
from copulf.models.copula.free_marginals import declared_by
from copulf.reporting.names import ESTIMATORS, parameter_name, parameter_symbol, printed_label, printed_value
from copulf.reporting.numbers import Row, number, span
from copulf.reporting.record import Curve, Record, SavedFit, without_repeats
from copulf.reporting.tables import columns_of, write_table
from copulf.samples.sample import Sample


def _samples(record: Record) -> Iterator[Row]:
    whole, (low, high) = record.whole, record.z_range
    shared = {"z_min": low, "z_max": high, "n": len(whole), "n_outliers": len(whole.outliers)}
    for name, band in whole.bands.items():
        binned = partial(record.result, "marginals", "bands", name)
        cells = {"n_selected": int(band.selected.sum()), "n_limits": int(band.is_limit.sum())}
        cells["v_over_vmax"], cells["v_over_vmax_err"] = map(binned("v_over_vmax").get, ("mean", "err"))
        yield Row(shared | cells, band=name, overdensity=binned("overdensity").get("factor"))


def _binned(record: Record) -> Iterator[Row]:
    scales = {"analytic": "Scaled to the given function.", "unit": "A share of the galaxies, and no density."}
    for band, saved in record.result("marginals", "bands").items():
        note = scales.get(saved["normalisation"])
        for key, own in saved["estimators"].items():
            columns = {name: own[name] for name in ("log_l_low", "log_l_high", "n", "phi", "phi_err")}
            curve = Curve(columns, band=band, estimator=ESTIMATORS[key], note=note)
            yield from (row for row in curve.rows("phi") if row["n"])


def _functions(record: Record) -> Iterator[Row]:
    """A parameter that has no column, such as the rate of evolution, goes in the note."""
    tabulated = {column.key for column in columns_of("functions_table")}
    symbol = partial(parameter_symbol, sample=record.sample)
    for band, each in record.functions.items():
        fields = each.saved.get("fields", {})
        for field, saved in {"all" * bool(fields): each.result, **fields}.items():
            row = Row(saved, each.verdict, band=band, field=field)
            others = [name for name in each.row["parameters"] or () if name in row.cells.keys() - tabulated]
            words = "; ".join(f"{symbol(name, band=band)} is {row.estimate(name)}" for name in others)
            row.cells.setdefault("note", row["no_fit"] or words)
            row.cells |= {f"{name}_structure_err": x for name, x in (row["structure_errors"] or {}).items()}
            for name, (low, high) in (row["intervals"] or {}).items():
                row.cells |= {f"{name}_low": low, f"{name}_high": high}
            yield row


def _smooth(record: Record) -> Iterator[Row]:
    if "smooth" in record.saved:
        yield Row(record.smooth.result, record.smooth.verdict, bands=" and ".join(record.sample.bands))


def _fits(record: Record) -> Iterator[Row]:
    if "selected_in" not in (saved := record.result("fixed")):
        return
    first, paper, symbol = record.fits["fixed"], record.paper_rho, record.sample.symbol
    cells = {"true_rho": record.truth.get("rho"), "paper_rho": paper.value, "paper_rho_err": paper.error}
    for kind in ("profile", "bootstrap"):
        cells[f"{kind}_low"], cells[f"{kind}_high"] = saved["intervals"][kind] or (None, None)
    published = f"{paper.value:g} ± {paper.error:g}" if paper else ""
    yield Row(saved | cells, first.verdict, fit=first.label).shown(paper_rho=published)
    for band, fit in saved["selected_in"].items():
        yield Row(fit, first.verdict, fit=f"{band}-selected part").shown(fit=f"selected in {symbol(band)}")
    others = saved["variants"] | {"biased: the paper's likelihood": saved["paper_likelihood"]}
    if Row(saved["limits_ignored"])["n"] != saved["n_galaxies"]:
        others["biased: limits dropped"] = saved["limits_ignored"]
    yield from (Row(fit, first.verdict, fit=label) for label, fit in others.items())


def _floors(record: Record) -> Iterator[Row]:
    for fit in record.result("fixed", "n0_scan"):
        floors = zip(("floor_1", "floor_2"), fit["log_l_floors"].values() if fit else (), strict=False)
        yield Row(fit, record.fits["fixed"].verdict, **dict(floors))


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
            f"anchor: {fit.anchor}": label in fit.model.implied,
            "held": label not in errors,
        }
        cells = parts[parameter.owner] | {"fit": saved.label, "part": parameter.owner, "n0": fit.n0}
        cells |= {"value": None if label in fit.pinned else value, "error": errors.get(label)}
        cells |= {"parameter": printed_label(parameter), "note": "; ".join(filter(notes.__getitem__, notes))}
        if label in errors:
            yield Row(cells, saved.verdict).shown(parameter=parameter_name(parameter, sample))
        elif held:
            yield Row(cells).shown(parameter=parameter_name(parameter, sample), value=number(value, ".4g"))
    for band, marginal in marginals.items() if held else ():
        row = Row(parameter=f"{band}.undetectable_fraction", value=marginal.undetectable_fraction, n0=fit.n0)
        words = f"undetectable share of {sample.symbol(band)}"
        yield row.shown(parameter=words, value=number(row["value"], ".2g"))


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
            yield Row(fit=each.label, note=f"the same fit as “{shown[each.key].label}”")
            continue
        yield each.row
        for rival in each.saved.get("ranking", ())[1:]:
            yield Row({"fit": each.label, "n_galaxies": each.row["n"], "note": "not selected", **rival})


def _ratios(record: Record) -> Iterator[Row]:
    for ratio in filter(None, record.result("physical", "ratios").values()):
        name = f"{ratio['numerator']}/{ratio['denominator']}"
        for cells in ratio["bins"]:
            row = Row(cells, record.smooth.verdict, marginals="smooth", ratio=name, given=ratio["given"])
            # The observed median owes nothing to the model, so it takes no verdict.
            yield row.shown(observed=str(Row(cells).estimate("observed") or ""))


def _sfr(record: Record) -> Iterator[Row]:
    if density := record.result("physical").get("sfr_density"):
        terms = (f"{number(rate)} {record.sample.symbol(band)}" for band, rate in record.calibration.items())
        cells = {"cosmic_variance": record.cosmic_variance, "note": f"SFR = {' + '.join(terms)}"}
        cells |= zip(("visible_above", "hidden_above"), density["above"].values(), strict=True)
        for prefix, found in (("", density), ("extrapolated_", density["extrapolated"])):
            for key in ("visible", "hidden", "total", "hidden_fraction"):
                if (best := found[key]["best"]) is not None:
                    cells |= {prefix + key: best, f"{prefix}{key}_err": found[key]["high"] - best}
        yield Row(cells, record.smooth.verdict, z=record.z)
    elif record.is_pair and isinstance(density, Skipped):
        yield Row(density, z=record.z)


def _history(record: Record) -> Iterator[Row]:
    for point in record.history:
        if all(ends := [point[f"sfr_density_variants_{end}"] for end in ("min", "max")]):
            point.shown(sfr_density_variants_min=span(ends))
        limits = f"{point['log_l_visible_limit']:.1f}, {point['log_l_hidden_limit']:.1f}"
        yield point.shown(z_low=span([point["z_low"], point["z_high"]]), log_l_visible_limit=limits)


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


def write_sample_tables(paths: Mapping[str, Sequence[Path]], record: Record) -> None:
    """Write those of one sample's tables that have paths."""
    for name in filter(paths.__contains__, _ROWS):
        subject = f"The sample {record.name}."
        if name.startswith("smooth"):
            subject = f"The smooth fit to {record.name}, at z = {record.z:.3g}."
        if name in ("smooth_functions", "smooth_overlap", "smooth_sfr_function"):
            subject += f" Densities are {'per Mpc³' if record.is_absolute else 'only relative'}."
        rows = [row.of_sample(record.sample) for row in _ROWS[name](record)]
        write_table(paths[name], name, rows, record.sample.simulated, subject)


def write_summary_tables(
    paths: Mapping[str, Sequence[Path]], records: Sequence[Record], failures: Mapping[str, str]
) -> None:
    """Write those tables across samples that have paths. `failures` gives the cause for each sample that failed."""
    simulated = any(record.sample.simulated for record in records)
    notes = {record.name: list(record.sample.notes) for record in records if record.sample.notes}
    failed = [Row(sample=own, note=f"FAILED. {' '.join(why.split())}") for own, why in failures.items()]
    for name in filter(paths.__contains__, _ROWS):
        rows = [row.of_sample(record.sample) for record in records for row in _ROWS[name](record)]
        meta = {"notes": notes}
        if name == "history_table":
            rows.sort(key=lambda row: row["z"])
            points = {key: own for record in records for key, own in record.attempted_history.items()}
            meta["left_out"] = {key: Row(own)["note"] for key, own in points.items() if not own}
        write_table(paths[name], name, rows + failed, simulated, "", (), **meta)

"""ρ under other floors, zero points, calibrations and cuts."""

from typing import Any

from copulf.diagnostics.systematics import systematics
from copulf.pipeline.job import Job
from copulf.pipeline.steps.evolution import bin_of, gaussian_fits
from copulf.reporting.numbers import Row
from copulf.reporting.record import Record
from copulf.reporting.tables import Column, columns_of, write_table
from copulf.samples.storage import load_samples


def run(job: Job) -> None:
    records = {record.name: record for record in Record.gather(job.inputs)}
    variants = dict(zip(records, map(load_samples, job.inputs["variants"]), strict=True))
    found = systematics(list(map(bin_of, records.values(), job.settings["samples"])), variants)
    job.write_json("systematics", {"rows": found})
    rows = [_row(entry, records) for entry in sorted(found, key=lambda entry: entry["kind"])]
    *first, last = columns_of("systematics")
    samples = [Column(f"rho_{name}", f"ρ of\n{name}", "±", f"error_{name}") for name in records]
    columns = [*first, *samples, last, *(Column(f"verdict_{name}") for name in records)]
    simulated = any(record.sample.simulated for record in records.values())
    write_table(job.outputs["table"], "systematics", rows, simulated, columns=columns)


def _row(entry: dict[str, Any], records: dict[str, Record]) -> Row:
    """Each ρ carries the verdict on its sample's Gaussian fit as that was configured."""
    made, test = {name: fit for name, fit in entry["fits"].items() if fit}, Row(entry["evolution"])
    absent = {"no fit for": [name for name in records if name not in made], "rejected in": test["rejected"]}
    note = "; ".join(f"{words} {', '.join(names)}" for words, names in absent.items() if names)
    n0 = ", ".join(f"{value:g}" for value in sorted({fit["n0"] for fit in made.values()}))
    row = Row(entry, marginals=entry["kind"], n0=n0, evolution_p=test["p_value"], note=note)
    for name, fit in made.items():
        verdict = gaussian_fits(records[name]).get(entry["kind"], records[name].fits["fixed"]).verdict
        row.cells |= {f"rho_{name}": fit["rho"], f"error_{name}": fit["rho_err"]}
        row.cells[f"verdict_{name}"] = verdict and verdict.word
        row.printed[f"rho_{name}"] = str(Row(fit, verdict).estimate("rho"))
    band, _, change = entry["variation"].partition(" ")
    symbols = {name: own.sample.symbol(name) for own in records.values() for name in own.sample.bands}
    return row.shown(variation=f"{symbols.get(band, band)} {change}")

"""ρ under other floors, zero points, calibrations and cuts."""

from copulf.core.errors import as_dict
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
    found, rows = systematics(list(map(bin_of, records.values(), job.settings["samples"])), variants), []
    job.write_json("systematics", {"rows": found})
    for entry in sorted(found, key=lambda entry: entry["kind"]):
        made, test = {name: fit for name, fit in entry["fits"].items() if fit}, as_dict(entry["evolution"])
        absent = {
            "no fit for": [name for name in records if name not in made],
            "rejected in": test.get("rejected"),
        }
        cells = {
            "variation": entry["variation"],
            "marginals": entry["kind"],
            "evolution_p": test.get("p_value"),
        }
        cells["n0"] = ", ".join(f"{value:g}" for value in sorted({fit["n0"] for fit in made.values()}))
        cells["note"] = "; ".join(f"{words} {', '.join(names)}" for words, names in absent.items() if names)
        band, _, change = entry["variation"].partition(" ")
        symbols = {name: own.sample.symbol(name) for own in records.values() for name in own.sample.bands}
        printed = {"variation": f"{symbols.get(band, band)} {change}"}
        for name, fit in made.items():
            # Each ρ carries the verdict on its sample's Gaussian fit as that was configured.
            verdict = gaussian_fits(records[name]).get(entry["kind"], records[name].fits["fixed"]).verdict
            cells |= {
                f"rho_{name}": fit["rho"],
                f"error_{name}": fit["rho_err"],
                f"verdict_{name}": verdict and verdict.word,
            }
            printed[f"rho_{name}"] = str(Row(fit, verdict).estimate("rho"))
        rows.append(Row(cells, None, printed))
    *first, last = columns_of("systematics")
    samples = [Column(f"rho_{name}", f"ρ of\n{name}", "±", f"error_{name}") for name in records]
    columns = [*first, *samples, last, *(Column(f"verdict_{name}") for name in records)]
    simulated = any(record.sample.simulated for record in records.values())
    write_table(job.outputs["table"], "systematics", rows, simulated, columns=columns)

"""A sample, its variants and its ledger, from its catalogues or its standard table."""

import csv
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from astropy.table import Table

from copulf.core.files import spreadsheet_text
from copulf.pipeline.job import Job
from copulf.samples.inputs import fields_of, sources_of
from copulf.samples.ledger import format_ledger, keeping_dropped_rows
from copulf.samples.recipe.build import build_with_variants
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.positions import find_names
from copulf.samples.sample import Sample
from copulf.samples.standard import write_sample
from copulf.samples.storage import save_sample, save_samples
from copulf.simulation.storage import load_sky


def run(job: Job) -> None:
    recipe = dict(job.settings)
    definitions = recipe.pop("sources")
    sources: dict[str, Any]
    if "simulation" in recipe:
        sources = load_sky(job.input("sources"))
    else:
        sources = dict(zip(sources_of(recipe), job.inputs.get("sources", []), strict=True))
    with keeping_dropped_rows():
        sample, variants = build_with_variants(recipe, sources, definitions)
    _write_dropped(job.output("dropped"), sample, recipe)
    for each in (sample, *variants.values()):
        for entry in each.provenance["ledger"]:
            entry.pop("dropped", None)
    sample = _with_distinct_symbols(replace(sample, provenance=sample.provenance | job.provenance()))
    ledger = sample.provenance["ledger"]
    logging.getLogger(__name__).info("%s", format_ledger(ledger))

    save_sample(sample, job.output("sample"))
    save_samples(variants, job.output("variants"))
    write_sample(sample, job.output("export"))
    meta = {"sample": sample.name, "simulated": sample.simulated}
    meta |= {key: sample.provenance[key] for key in ("matches", "diagnostics", "input_sha256")}
    Table(ledger, meta=meta).write(job.output("ledger"), format="ascii.ecsv")


def _write_dropped(path: Path, sample: Sample, recipe: dict[str, Any]) -> None:
    """Name each row that was dropped, with its step and reason. Astropy writes only the header, as it is slow."""
    header = Table(
        names=("id", "field", "step", "reason"), dtype=[str] * 4, meta={"simulated": sample.simulated}
    )
    header.write(path, format="ascii.ecsv", delimiter=",")
    with path.open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for entry in (entry for entry in sample.provenance["ledger"] if "dropped" in entry):
            rows, own = entry["dropped"](), fields_of(recipe).get(entry.get("field"), recipe)
            ids = find_names(own, replace(rows, problems=[])) if isinstance(rows, Galaxies) else rows.id
            why = [spreadsheet_text(entry.get(key, "")) for key in header.colnames[1:]]
            writer.writerows([spreadsheet_text(name), *why] for name in ids.tolist())


def _with_distinct_symbols(sample: Sample) -> Sample:
    """Label the bands whose names differ only in case, since a symbol is in capitals."""
    symbols = {name: sample.symbol(name) for name in sample.bands}
    for name, symbol in symbols.items():
        if list(symbols.values()).count(symbol) > 1 and not sample.bands[name].label:
            sample = sample.with_band(name, label=f"{symbol[0]}_{name}")
    return sample

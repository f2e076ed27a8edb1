"""A sample, its variants and its ledger, from its catalogues or its standard table."""

import csv
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from astropy.table import Table

from copulf.core.files import spreadsheet_text
from copulf.pipeline.job import Job
from copulf.samples.inputs import sources_of
from copulf.samples.ledger import format_ledger
from copulf.samples.recipe.build import Builder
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
    builder = Builder(sources, definitions)
    sample = builder.build(recipe)
    _write_dropped(job.output("dropped"), builder, sample.simulated)
    variants = builder.variants(recipe)
    sample = _with_distinct_symbols(replace(sample, provenance=sample.provenance | job.provenance()))
    ledger = sample.provenance["ledger"]
    logging.getLogger(__name__).info("%s", format_ledger(ledger))

    save_sample(sample, job.output("sample"))
    save_samples(variants, job.output("variants"))
    write_sample(sample, job.output("export"))
    meta = {"sample": sample.name, "simulated": sample.simulated}
    meta |= {key: sample.provenance[key] for key in ("matches", "diagnostics", "input_sha256")}
    Table(ledger, meta=meta).write(job.output("ledger"), format="ascii.ecsv")


def _write_dropped(path: Path, builder: Builder, simulated: bool) -> None:
    """Name each row that was dropped, with its step and reason. Astropy writes only the header, as it is slow."""
    header = Table(names=("id", "field", "step", "reason"), dtype=[str] * 4, meta={"simulated": simulated})
    header.write(path, format="ascii.ecsv", delimiter=",")
    with path.open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for ids, *why in builder.dropped():
            cells = list(map(spreadsheet_text, why))
            writer.writerows([spreadsheet_text(name), *cells] for name in ids)


def _with_distinct_symbols(sample: Sample) -> Sample:
    """Label the bands whose names differ only in case, since a symbol is in capitals."""
    symbols = {name: sample.symbol(name) for name in sample.bands}
    for name, symbol in symbols.items():
        if list(symbols.values()).count(symbol) > 1 and not sample.bands[name].label:
            sample = sample.with_band(name, label=f"{symbol[0]}_{name}")
    return sample

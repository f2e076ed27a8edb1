"""A sample, its variants and its ledger, from its catalogues or its standard table."""

import logging
from dataclasses import replace
from typing import Any

from astropy.table import Table

from copulf.pipeline.job import Job
from copulf.samples.inputs import sources_of
from copulf.samples.ledger import format_ledger
from copulf.samples.recipe.build import build_with_variants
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
    sample, variants = build_with_variants(recipe, sources, definitions)
    sample = replace(sample, provenance=sample.provenance | job.provenance())
    ledger = sample.provenance["ledger"]
    logging.getLogger(__name__).info("%s", format_ledger(ledger))

    save_sample(sample, job.output("sample"))
    save_samples(variants, job.output("variants"))
    write_sample(sample, job.output("export"))
    meta = {"sample": sample.name, "simulated": sample.simulated}
    meta |= {key: sample.provenance[key] for key in ("matches", "diagnostics", "input_sha256")}
    Table(ledger, meta=meta).write(job.output("ledger"), format="ascii.ecsv")

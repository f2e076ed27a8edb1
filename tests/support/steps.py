"""The workflow's steps, run in this process: far cheaper than through Snakemake."""

import json
from importlib import import_module

from copulf.pipeline.configuration.analysis import load_analysis
from copulf.pipeline.job import Job
from copulf.reporting.record import Record
from copulf.samples.standard import write_sample
from copulf.samples.storage import save_sample, save_samples


class Steps:
    """Of one sample. Each result is saved as ROLE.json."""

    def __init__(self, folder, sample, variants=None, **settings):
        self.folder = folder / sample.name
        self.folder.mkdir()
        write_sample(sample, table := self.folder / "sample.ecsv")
        own = {"table": str(table), "bands": list(sample.bands), **settings}
        self.analysis = load_analysis({"analysis": "mine", "samples": {sample.name: own}})
        self.settings = self.analysis.samples[sample.name] | {"name": sample.name}
        self.files = {name: [self.folder / f"{name}.fits"] for name in ("sample", "variants")}
        save_sample(sample, *self.files["sample"])
        save_samples(variants or {}, *self.files["variants"])

    def run(self, step, *outputs, **settings):
        """Outputs are roles, or the names of files that are not JSON."""
        paths = {
            name.split(".")[0]: [self.folder / (name if "." in name else f"{name}.json")] for name in outputs
        }
        import_module(f"copulf.pipeline.steps.{step}").run(
            Job(dict(self.files), paths, self.settings | settings)
        )
        self.files |= paths
        return self

    def fitted(self):
        return self.run("fit", "fixed").run("joint", "joint")

    def smoothed(self):
        return self.run("functions", "functions", "relations", "smooth", "physical", "grid.fits")

    def saved(self, role):
        return json.loads(self.files[role][0].read_text())

    @property
    def record(self):
        return Record.gather(self.files)[0]

    @property
    def page(self):
        """The sample's page, with no figures."""
        settings = {"analysis": "mine", "citations": [], "files": {}}
        return self.run("report_sample", "page.html", "methods.tex", **settings).files["page"][0].read_text()

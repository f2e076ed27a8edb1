"""Obtains one table or coverage map from an archive."""

from copulf.catalogs.archives import plan, services
from copulf.catalogs.archives.connection import Connection
from copulf.pipeline.job import Job


def run(job: Job) -> None:
    name, sources = job.settings["name"], job.settings["sources"]
    parents = {
        parent: services.read_positions(parent, sources[parent], path)
        for parent, path in zip(plan.parents(name, sources), job.inputs.get("around", []), strict=True)
    }
    services.obtain(Connection.of(name, job.settings), job.output("file"), parents)

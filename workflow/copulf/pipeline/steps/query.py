"""Obtains one table or coverage map from an archive."""

from pathlib import Path

from copulf.catalogs.archives import plan, services
from copulf.catalogs.archives.replies import Replies
from copulf.catalogs.archives.transport import Connection
from copulf.pipeline.job import Job


def run(job: Job) -> None:
    name, sources, mirror = (job.settings[key] for key in ("name", "sources", "mirror"))
    parents = {
        parent: services.read_positions(parent, sources[parent], path)
        for parent, path in zip(plan.parents(name, sources), job.inputs.get("around", []), strict=True)
    }
    replies = Replies(Connection(name, sources[name], Path(job.settings["folder"])), mirror and Path(mirror))
    services.obtain(replies, job.output("file"), parents)

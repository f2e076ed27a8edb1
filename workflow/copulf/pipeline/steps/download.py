"""Obtains one pinned file."""

from pathlib import Path

from copulf.catalogs.archives import pinned
from copulf.catalogs.archives.transport import Connection
from copulf.pipeline.job import Job


def run(job: Job) -> None:
    name, mirror = job.settings["name"], job.settings["mirror"]
    connection = Connection(name, job.settings["sources"][name], Path(job.settings["folder"]))
    pinned.obtain(connection, mirror and Path(mirror), job.output("file"))

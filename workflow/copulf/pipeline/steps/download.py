"""Obtains one pinned file."""

from copulf.catalogs.archives import services
from copulf.catalogs.archives.connection import Connection
from copulf.pipeline.job import Job


def run(job: Job) -> None:
    services.obtain(Connection.of(job.settings["name"], job.settings), job.output("file"))

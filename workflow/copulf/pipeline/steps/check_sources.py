"""Takes a quick look at every source of the analysis, and reports all that is wrong at once."""

import logging

from copulf.catalogs.archives.connection import Connection
from copulf.catalogs.archives.services import mismatches
from copulf.core.errors import raise_if_any
from copulf.pipeline.job import Job

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    sources = job.settings["sources"]
    problems = []
    for name in sources:
        found = mismatches(Connection.of(name, job.settings))
        log.info("%s: %s", name, "FAILED" if found else "ok")
        problems += [problem.replace("\n", "\n  ") for problem in found]
    raise_if_any(problems, "The sources have problems")
    log.info("Checked %d sources and found no problem.", len(sources))

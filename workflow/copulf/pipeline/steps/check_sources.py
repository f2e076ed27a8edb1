"""Takes a quick look at every source of the analysis, and reports all that is wrong at once."""

import logging
from pathlib import Path

from copulf.catalogs.archives.services import mismatches
from copulf.catalogs.archives.transport import Connection
from copulf.core.errors import raise_if_any
from copulf.pipeline.job import Job

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    sources, mirror = job.settings["sources"], job.settings["mirror"]
    problems = []
    for name, source in sources.items():
        found = mismatches(Connection(name, source, Path(job.settings["folder"])), mirror and Path(mirror))
        log.info("%s: %s", name, "FAILED" if found else "ok")
        problems += [problem.replace("\n", "\n  ") for problem in found]
    raise_if_any(problems, "The sources have problems")
    log.info("Checked %d sources and found no problem.", len(sources))

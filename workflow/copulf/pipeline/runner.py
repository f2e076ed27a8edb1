"""One step's run: its log, its progress, outputs that are whole or absent, and the cause of a failure."""

import importlib
import json
import logging
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from copulf.core.errors import CopulfError
from copulf.core.files import atomic
from copulf.core.progress import logged_progress
from copulf.pipeline.job import Job

# What the library, or a package that it uses, imports only when it is first needed.
_DEFERRED = {
    "copulf.fitting.result": ("scipy.special", "scipy.sparse", "scipy.linalg", "scipy.optimize"),
    "astropy.table": ("astropy.io.ascii", "astropy.io.fits", "astropy.io.misc.yaml"),
    "copulf.samples.recipe.build": ("pandas", "copulf.catalogs.delimited"),
    "matplotlib": ("matplotlib.backends.backend_pdf", "matplotlib.backends.backend_agg", "fontTools.subset"),
}
ERROR_MARK = "Error: "


def preload(step: str) -> None:
    """A step that cannot be imported says so in its own log."""
    with suppress(Exception):
        importlib.import_module(f"copulf.pipeline.steps.{step}")
        for user in filter(sys.modules.__contains__, _DEFERRED):
            for module in _DEFERRED[user]:
                importlib.import_module(module)


def run_step(step: str, log_path: str) -> int:
    log = logging.getLogger("copulf")
    log.setLevel(logging.INFO)
    log.addHandler(logging.FileHandler(log_path, mode="w", encoding="utf-8"))
    log.addHandler(logging.StreamHandler())
    files, settings = map(json.loads, sys.stdin)
    task = f"{step} of {settings['name']}" if "name" in settings else step
    try:
        with ExitStack() as stack:
            stack.enter_context(logged_progress(task))
            inputs = {name: [Path(path) for path in paths] for name, paths in files["inputs"].items()}
            outputs = {
                name: [stack.enter_context(atomic(Path(path))) for path in paths]
                for name, paths in files["outputs"].items()
            }
            job = Job(inputs, outputs, settings)
            importlib.import_module(f"copulf.pipeline.steps.{step}").run(job)
    except CopulfError as error:
        log.error("%s%s", ERROR_MARK, error)
        return 1
    except Exception:
        log.exception("%sthe step %s failed unexpectedly.", ERROR_MARK, step)
        return 1
    return 0


def cause_of_failure(log: Path, since: float) -> str:
    """Snakemake's own account of a failure is long, and buries the one message that says what to do."""
    text = log.read_text(encoding="utf-8") if log.exists() and log.stat().st_mtime >= since else ""
    cause = ("\n" + text).partition("\n" + ERROR_MARK)[2].strip()
    return cause or "The job was stopped with no message: it was interrupted, or ran out of memory or time."

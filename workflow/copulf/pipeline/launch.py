"""Runs one step: `python -P launch.py STEP LOG`, with its files and its settings as two lines of JSON."""

import importlib.util
import json
import logging
import sys
from contextlib import ExitStack
from pathlib import Path


def _load_own_package() -> None:
    """Import the copulf that holds this file, whose code the workflow digested, and no other copy."""
    spec = importlib.util.spec_from_file_location("copulf", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["copulf"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["copulf"])


def main(step: str, log_path: str) -> int:
    from copulf.errors import CopulfError
    from copulf.files import atomic
    from copulf.pipeline.failures import ERROR_MARK
    from copulf.pipeline.job import Job

    log = logging.getLogger("copulf")
    log.setLevel(logging.INFO)
    log.addHandler(logging.FileHandler(log_path, mode="w", encoding="utf-8"))
    log.addHandler(logging.StreamHandler())
    files, settings = map(json.loads, sys.stdin)
    try:
        with ExitStack() as stack:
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


if __name__ == "__main__":
    _load_own_package()
    sys.exit(main(*sys.argv[1:]))

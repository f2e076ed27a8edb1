"""Runs one step: `python -P launch.py STEP LOG`, with its files and its settings as two lines of JSON.

With `--serve SOCKET` it is the fork server that such calls hand their work to.
"""

import importlib.util
import os
import sys
from pathlib import Path


def _load_own_package() -> None:
    """Import the copulf that holds this file, whose code the workflow digested, and no other copy."""
    spec = importlib.util.spec_from_file_location("copulf", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["copulf"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["copulf"])


def main(first: str, second: str) -> int:
    from copulf.pipeline import fork_server

    if first != "--serve" and fork_server.ADDRESS in os.environ:
        return fork_server.submit(first, second)
    from copulf.pipeline.runner import preload, run_step

    if first == "--serve":
        return fork_server.serve(int(second), preload, run_step)
    return run_step(first, second)


if __name__ == "__main__":
    _load_own_package()
    sys.exit(main(*sys.argv[1:]))

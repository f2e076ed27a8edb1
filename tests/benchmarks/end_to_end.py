"""What users wait for: whole commands, by the wall clock."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import ROOT

COPULF = [sys.executable, "-c", "import sys; from copulf.pipeline.cli import main; sys.exit(main())"]
_IMPORTS = (
    "import copulf; from support.mocks import mock; from support.populations import evolving_populations"
)
# Each kind of table has the call that simulates it, and the marginals that its sample is fitted with.
_TABLES = {
    "two bands": ("mock(n={})", ", marginals: z0"),
    "four bands": ("evolving_populations({}, 0, ('sfr', 'gas', 'dust'))", ""),
}


def _timed(folder, command):
    """Seconds, and the peak memory of the largest process."""
    start = time.perf_counter()
    with Path(folder, "output.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(Path(folder, "output.log").read_text()[-3000:])
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def _own_table(n, kind="two bands"):
    simulate, marginals = _TABLES[kind]
    code = f"{_IMPORTS}; copulf.write_sample({simulate.format(n)}, 'galaxies.ecsv')"
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
        subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, check=True)
        config = f"analysis: mine\nsamples:\n  all: {{table: galaxies.ecsv{marginals}}}\n"
        Path(folder, "copulf.yaml").write_text(config)
        found = _timed(folder, [*COPULF, "run", "--cores", "2"])
        largest = max(path.stat().st_size for path in Path(folder).glob("results/*/*/figures/*"))
    return f"{n:,} galaxies in {kind} (largest figure {largest / 1e3:.0f} kB)", *found


def timings():
    run = [*COPULF, "run", "--cores", "2"]
    with tempfile.TemporaryDirectory() as folder:
        yield (
            "`import copulf`, with Python's own start",
            *_timed(folder, [sys.executable, "-c", "import copulf"]),
        )
        yield "The default analysis", *_timed(folder, run)
        yield "Again, with nothing to do", *_timed(folder, run)
        Path(folder, "changed.yaml").write_text("override: {cdfs_z07: {seed: 1}}")
        yield "One bin again, from its catalogues on", *_timed(folder, [*run, "--configfile", "changed.yaml"])
        Path(folder, "larger.yaml").write_text("simulation: {overdensity: 10}")
        yield (
            "The default analysis with ten times the galaxies",
            *_timed(folder, [*run, "--configfile", "larger.yaml"]),
        )
    with tempfile.TemporaryDirectory() as folder:
        _timed(folder, [*COPULF, "init"])
        yield "`copulf check` on the example", *_timed(folder, [*COPULF, "check"])
    yield _own_table(4000)
    yield _own_table(1_000_000)
    yield _own_table(1_000_000, "four bands")

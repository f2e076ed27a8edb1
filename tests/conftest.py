import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# No test, and no workflow that a test starts, can reach a real archive.
os.environ["COPULF_ALLOWED_HOSTS"] = "127.0.0.1"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything is provided, a skip means that a test silently stopped running."""
    report = yield
    if report.skipped and os.environ.get("COPULF_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped, though nothing should be: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder with `catalogs/` and `service-replies/`: other people's data, kept outside the project."""
    folder = os.environ.get("COPULF_TEST_DATA")
    if not folder:
        pytest.skip("set COPULF_TEST_DATA to a folder that holds catalogs/ and service-replies/")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def snakemake():
    """Runs the workflow in a folder, and returns the process with all its output in `stdout`."""

    def run(folder, *arguments, check=True, root=ROOT):
        command = [sys.executable, "-m", "snakemake", "--snakefile", root / "Snakefile", *arguments]
        done = subprocess.run(
            command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=1200
        )
        assert not check or done.returncode == 0, done.stdout[-6000:]
        return done

    return run

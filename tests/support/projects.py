"""Small analyses in a folder, for tests of the whole workflow."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

from support.mocks import mock, model

TWO_BINS = """\
analysis: mine
samples:
  near: {table: near.csv, marginals: z0}
  far: {table: far.csv, marginals: z0}
"""


def write_eight_columns(path, rho=0.8, seed=0, n=300):
    """The least that a standard table may have."""
    sample = mock(model(rho), n=n, seed=seed)
    columns = {"id": sample.id, "z": sample.z}
    for name, band in sample.bands.items():
        columns |= {
            f"log_l_{name}": band.log_l,
            f"{name}_is_limit": band.is_limit,
            f"log_l_{name}_cut": band.cut,
        }
    pd.DataFrame(columns).to_csv(path, index=False)


def two_bins(folder):
    write_eight_columns(folder / "near.csv", 0.9)
    write_eight_columns(folder / "far.csv", 0.6, seed=1)
    (folder / "mine.yaml").write_text(TWO_BINS)
    return ["--configfile", "mine.yaml"]


def result(folder, path):
    return json.loads(Path(folder, "results", path).read_text())


def stamps(folder):
    """When each result was written."""
    files = (
        path for path in Path(folder, "results").rglob("*") if path.is_file() and "logs" not in path.parts
    )
    return {"/".join(path.relative_to(folder).parts[2:]): path.stat().st_mtime_ns for path in files}


def run(folder, *command, check=True, **options):
    done = subprocess.run(
        command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )
    assert not check or done.returncode == 0, done.stdout[-6000:]
    return done


def copulf(folder, *arguments, check=True):
    return run(folder, Path(sys.executable).with_name("copulf"), *arguments, check=check)

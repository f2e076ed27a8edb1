"""The comparisons, and how each side is run."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import inputs

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Comparison(NamedTuple):
    work: str
    make: str
    n: int
    ours: str
    peer: str
    goal: float
    tolerance: float
    """On the difference between the two answers."""


_JOINT = "Joint Gaussian fit, log-normal marginals"
COMPARISONS = [
    Comparison(f"{_JOINT}, limits and a cut", "truncated", 4000, "joint_fit", "surpyval", 30, 1e-3),
    Comparison(f"{_JOINT}, limits", "censored", 4000, "joint_fit", "leopy", 1000, 1e-3),
    Comparison(f"{_JOINT}, limits and errors", "noisy", 4000, "joint_fit", "leopy", 50, 3e-3),
    Comparison("Gaussian fit, complete data", "complete", 100_000, "gaussian_fit", "pyvinecopulib", 5, 1e-5),
    Comparison("Family selection", "heavy_tailed", 4000, "select_family", "pyvinecopulib", 4, 1e-3),
    Comparison("Family selection", "heavy_tailed", 100_000, "select_family", "pyvinecopulib", 4, 1e-3),
    Comparison("3-d vine selection", "triples", 4000, "select_vine", "pyvinecopulib", 3, 1e-3),
    Comparison("3-d vine selection", "triples", 100_000, "select_vine", "pyvinecopulib", 3, 1e-3),
    Comparison("C⁻", "flux_limited", 100_000, "c_minus", "lifelines", 10, 1e-10),
    Comparison("C⁻", "flux_limited", 100_000, "c_minus", "astroml", 300, 1e-10),
    Comparison("Line with errors and scatter", "noisy_line", 1000, "line", "hyperfit", 30, 2e-3),
    Comparison("One-to-one match at 36″", "two_skies", 1_000_000, "cross_match", "astropy", 4, 0),
    Comparison(
        "Match probabilities, × 500,000", "crowded_field", 10_000, "match_probabilities", "nway", 15, 1e-5
    ),
]


def peer_python(peer):
    """LEO-Py needs NumPy 1, so it has an environment to itself. Each is built on first use."""
    name = "leopy" if peer == "leopy" else "peers"
    folder, pins = ROOT / f".venv-{name}", ROOT / "envs" / f"{name}.txt"
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text() != pins.read_text():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", "-r", pins], check=True)
        installed.write_text(pins.read_text())
    return folder / "bin/python"


def measure(python, module, function, data, seconds):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "data.npz"), **data)
        done = subprocess.run(
            [python, HERE / "measure.py", module, function, path, str(seconds)],
            env=os.environ | ONE_THREAD | {"PYTHONPATH": f"{HERE.parent}:{ROOT}/workflow"},
            stdout=subprocess.PIPE,
            check=True,
        )
    return json.loads(done.stdout.splitlines()[-1])


def make_input(name, n, seed):
    return getattr(inputs, name)(n, np.random.default_rng(seed))


def compare(comparison, seed=0, seconds=2.0):
    """Our measurement, the peer's, and the largest difference between the answers."""
    data = make_input(comparison.make, comparison.n, seed)
    ours = measure(sys.executable, "ours", comparison.ours, data, seconds)
    theirs = measure(
        peer_python(comparison.peer), "peers", f"{comparison.peer}_{comparison.ours}", data, seconds
    )
    return ours, theirs, float(np.abs(np.subtract(ours["answer"], theirs["answer"])).max())

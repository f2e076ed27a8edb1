"""How each side of a comparison is installed and run."""

import inspect
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import inputs
from benchmarks.comparisons import OURSELVES, RELEASE

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_RELEASE_COMMIT = "10760831a2195050538a02e857357bd69879ed02"
_PRINT_FEATURES = "import numpy; print(*numpy.show_config('dicts')['SIMD Extensions'].get('found', []))"


class Side(NamedTuple):
    python: Path | str
    module: str
    function: str
    library: Path = ROOT / "workflow"
    """Where `import copulf` looks."""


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


def has_release():
    """A shallow clone or an archive lacks it."""
    command = ["git", "cat-file", "-e", _RELEASE_COMMIT]
    return subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0


def installed_release():
    """From this repository's history. It runs on the same libraries as we do."""
    if not (folder := ROOT / f".venv-{RELEASE}").exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([*install, f"git+{ROOT.as_uri()}@{_RELEASE_COMMIT}"], check=True)
    return folder


def sides(comparison):
    if comparison.peer == RELEASE:
        ours = Side(sys.executable, "releases", comparison.ours)
        return ours, ours._replace(library=installed_release())
    if comparison.peer == OURSELVES:
        ours = Side(sys.executable, "costs", comparison.ours)
        return ours, ours._replace(function=f"plain_{comparison.ours}")
    theirs = Side(peer_python(comparison.peer), "peers", f"{comparison.peer}_{comparison.ours}")
    return Side(sys.executable, "ours", comparison.ours), theirs


def avx512_features(python):
    """Those that this environment's NumPy uses on this processor."""
    found = subprocess.check_output([python, "-c", _PRINT_FEATURES], text=True).split()
    return [name for name in found if name.startswith("AVX512") or name == "X86_V4"]


def measure(side, data, seconds, without_avx512=False):
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": f"{HERE.parent}:{side.library}"}
    if without_avx512:
        environment["NPY_DISABLE_CPU_FEATURES"] = " ".join(avx512_features(side.python))
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "data.npz"), **data)
        command = [side.python, HERE / "measure.py", side.module, side.function, path, str(seconds)]
        return json.loads(subprocess.check_output(command, env=environment, cwd=folder).splitlines()[-1])


def make_inputs(name, n, seed):
    """Return the easy input, and the awkward one if there is one."""
    make = getattr(inputs, name)
    if "awkward" in inspect.signature(make).parameters:
        return {kind: make(n, np.random.default_rng(seed), kind == "awkward") for kind in ("easy", "awkward")}
    return {"": make(n, np.random.default_rng(seed))}


class Run(NamedTuple):
    kind: str
    """Which of the inputs it had."""
    ours: dict
    theirs: dict
    difference: float

    @property
    def ratio(self):
        return self.theirs["seconds"] / self.ours["seconds"]


def compare(comparison, seed=0, seconds=2.0):
    """Run both sides on each input. Where the processor has AVX-512, they run with it and without."""
    settings = (False, True) if avx512_features(sys.executable) else (False,)
    for kind, data in make_inputs(comparison.make, comparison.n, seed).items():
        for without in settings:
            ours, theirs = (measure(side, data, seconds, without) for side in sides(comparison))
            yield Run(kind, ours, theirs, comparison.difference(ours["answer"], theirs["answer"]))

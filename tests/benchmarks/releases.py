"""The work that this release and the last are both timed on, so it uses only what they both offer."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import copulf

_COMMAND = "import sys; from copulf.pipeline.cli import main; sys.exit(main())"


def selected_vine(data):
    """The answer is −AIC / 2 for each galaxy, so that more is better."""
    sample = copulf.read_sample(pd.DataFrame(data), bands=["mstar", "hi", "h2"])
    return lambda: -copulf.fit_vine(sample, "masses").aic / 2 / len(sample)


def _analysis(prepare, answer):
    """A whole run on two cores, by the wall clock."""

    def work():
        with tempfile.TemporaryDirectory() as name:
            prepare(folder := Path(name))
            start = time.perf_counter()
            command = [sys.executable, "-c", _COMMAND, "run", "--cores", "2"]
            if (done := subprocess.run(command, cwd=folder, capture_output=True, text=True)).returncode:
                raise RuntimeError(done.stderr[-3000:])
            return {"seconds": time.perf_counter() - start, "answer": answer(folder)}

    return work


def default_analysis(data):
    """Each release simulates a sky of its own, so there are no answers to compare."""
    return _analysis(lambda folder: None, lambda folder: [])


def twenty_bins(data, bins=20):
    """Of equal numbers of galaxies."""

    def prepare(folder):
        pd.DataFrame(data).to_csv(folder / "galaxies.csv", index=False)
        edges = [0.002, *np.quantile(data["z"], np.arange(1, bins) / bins).round(5).tolist(), 0.05]
        samples = {"all": {"table": "galaxies.csv", "marginals": "z0", "redshift_bins": edges}}
        (folder / "copulf.yaml").write_text(json.dumps({"analysis": "mine", "samples": samples}))

    def correlations(folder):
        found = [
            json.loads(path.read_text())["rho"] for path in sorted(folder.glob("results/mine/*/blf.json"))
        ]
        assert len(found) == bins
        return found

    return _analysis(prepare, correlations)

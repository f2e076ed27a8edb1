"""The work that this release and 0.1.0 are both timed on, so it uses only what they both offer."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import emcee
import numpy as np
import pandas as pd

import copulf

_MASSES = ["mstar", "hi", "h2"]
_COMMAND = (
    "import sys, copulf, importlib as i, importlib.util; "
    "sys.exit(i.import_module('copulf.cli' if i.util.find_spec('copulf.cli') else 'copulf.pipeline.cli').main())"
)


def stated_vine(data):
    sample = copulf.read_sample(pd.DataFrame(data), bands=_MASSES)
    order, pairs = ["h2", "mstar", "hi"], {"h2,mstar": "bb8", "h2,hi": "frank", "mstar,hi": "student"}
    return lambda: copulf.fit_vine(sample, "masses", order=order, pairs=pairs).log_likelihood / len(sample)


def selected_vine(data, joint=False):
    sample = copulf.read_sample(pd.DataFrame(data), bands=_MASSES)
    return lambda: copulf.fit_vine(sample, "masses", joint=joint, given="mstar").aic


def selected_joint_vine(data):
    return selected_vine(data, joint=True)


def posterior(data):
    """0.1.0's chain does not converge, even in its 20,000 steps, so there are no answers to compare.

    It is stopped early. A short chain understates the autocorrelation time, which flatters it.
    """
    sample = copulf.read_sample(pd.DataFrame(data))
    fit, run = copulf.fit_blf(sample, "z0.7", joint=True), emcee.EnsembleSampler.run_mcmc

    def work():
        with patch.object(emcee.EnsembleSampler, "run_mcmc", autospec=True, side_effect=run) as runs:
            try:
                return {
                    "answer": [],
                    "per": _effective_size(copulf.sample_posterior(sample, fit, max_steps=3000)),
                }
            except copulf.ConvergenceError:
                sampler = runs.call_args.args[0]
        steps = sampler.nwalkers * sampler.iteration
        return {"answer": [], "per": steps / sampler.get_autocorr_time(tol=0).max()}

    return work


def posterior_with_priors(data):
    """On the knee and the width that the data leave undetermined, so that both chains converge."""
    sample = copulf.read_sample(pd.DataFrame(data))
    fit = copulf.fit_blf(sample, "z0.7", joint=True, priors={"tir.log_l_star": 0.3, "tir.sigma": 0.1})

    def work():
        found = copulf.sample_posterior(sample, fit)
        return {
            "answer": np.percentile(found.samples, np.arange(1, 100), axis=0).T,
            "per": _effective_size(found),
        }

    return work


def _effective_size(posterior):
    tau = posterior.autocorrelation_steps
    return len(posterior.samples) * max(int(tau / 2), 1) / tau


def verdicts(data):
    """Whether the Gaussian fit of each survey is rejected."""
    table = pd.DataFrame(data)
    samples = [copulf.read_sample(part) for _, part in table.groupby(table.pop("survey"))]
    fits = [copulf.fit_blf(sample, "z0") for sample in samples]
    return lambda: [
        float(copulf.goodness_of_fit(sample, fit).p_value < 0.02)
        for sample, fit in zip(samples, fits, strict=True)
    ]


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

"""The workflow outside the checkout: from a wheel, a git URL, as a module, under conda and on SLURM."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support.projects import result, run, two_bins

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def install(folder, requirement, python=sys.executable):
    """Into a new environment with spaces in its path, at the pinned versions."""
    run(folder, python, "-m", "venv", "--without-pip", "my env")
    options = ["--python", folder / "my env/bin/python", "--constraints", ROOT / "envs/requirements.txt"]
    run(folder, sys.executable, "-m", "uv", "pip", "install", "--compile-bytecode", *options, requirement)
    return folder / "my env/bin"


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("from a wheel")
    run(ROOT, sys.executable, "-m", "uv", "build", "--wheel", "--out-dir", folder)
    return install(folder, next(folder.glob("*.whl")))


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """Under the newest Python that is promised. The other tests run under the oldest."""
    if not (python := os.environ.get("COPULF_TEST_PYTHON")):
        pytest.skip("set COPULF_TEST_PYTHON to a Python 3.13")
    installed = install(tmp_path_factory.mktemp("from git"), f"copulf @ git+{ROOT.as_uri()}", python)
    assert run(ROOT, installed / "python", "--version").stdout.startswith("Python 3.13")
    return installed


@pytest.mark.parametrize("installed", ["from_wheel", "from_git"])
def test_an_install_runs_the_default_analysis(request, installed, tmp_path):
    (folder := tmp_path / "my work").mkdir()
    output = run(folder, request.getfixturevalue(installed) / "copulf", "run").stdout
    assert "site-packages/copulf/bundled/Snakefile" in output
    assert result(folder, "simulated/cdfs_z10/blf.json")["rho"] == pytest.approx(0.86, abs=0.02)
    assert (folder / "results/simulated/summary/rho.pdf").exists()


def test_as_a_module_of_the_installed_package(from_wheel, tmp_path):
    two_bins(tmp_path)
    usage = (ROOT / "docs/running.md").read_text().split("```python\n")[1].split("```")[0]
    (tmp_path / "Snakefile").write_text(usage)
    run(tmp_path, from_wheel / "snakemake", "--cores", "2")
    assert result(tmp_path, "mine/summary/evolution.json")["fixed"]["p_value"] < 1e-6


def test_jobs_run_in_the_conda_environment(from_wheel, tmp_path):
    if not (conda := os.environ.get("COPULF_TEST_CONDA")):
        pytest.skip("set COPULF_TEST_CONDA to the folder that holds conda")
    environment = os.environ | {
        "PATH": f"{conda}{os.pathsep}{os.environ['PATH']}",
        "CONDA_CHANNELS": "conda-forge",
    }
    # The host's environment loses what the jobs need, so they can only succeed in conda's.
    bare = shutil.copytree(
        from_wheel.parent, tmp_path / "bare", symlinks=True, ignore=shutil.ignore_patterns("pyarrow")
    )
    command = [
        bare / "bin/python",
        "-c",
        "from copulf.pipeline.cli import main; main()",
        "run",
        *two_bins(tmp_path),
    ]
    assert "Error in rule select" in run(tmp_path, *command, check=False).stdout
    run(tmp_path, *command, "--sdm", "conda", env=environment)
    assert result(tmp_path, "mine/near/blf.json")["rho"] == pytest.approx(0.9, abs=0.03)


def test_on_slurm_jobs_are_submitted_and_downloads_are_not(snakemake, shared, tmp_path):
    if "COPULF_TEST_SLURM" not in os.environ:
        pytest.skip("set COPULF_TEST_SLURM where a SLURM queue takes jobs")
    config = ["--config", "analysis=public", "outliers=keep", f"mirror={shared / 'catalogs'}"]
    profile = ["--workflow-profile", "slurm", "--slurm-init-seconds-before-status-checks", "2"]
    profile += ["--slurm-status-command", "squeue"]  # The test queue keeps no accounts for sacct.
    output = snakemake(tmp_path, "results/public/goods_s_z07/blf.json", *profile, *config).stdout
    assert result(tmp_path, "public/goods_s_z07/blf.json")["rho"] == pytest.approx(0.689, abs=0.005)
    assert output.count("has been submitted with SLURM jobid") == 3
    assert "localrule download" in output

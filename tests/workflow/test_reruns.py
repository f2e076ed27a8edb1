"""What is built again, and what is not."""

import os
import shutil
import signal
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path

import pytest

from support.projects import TWO_BINS, result, stamps, two_bins, write_eight_columns

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def built(tmp_path_factory, snakemake):
    """A finished analysis beside its own copy of the workflow, which tests may edit."""
    folder = tmp_path_factory.mktemp("a folder")
    for part in ("config", "envs", "profiles", "workflow"):
        shutil.copytree(ROOT / part, folder / part)
    shutil.copy(ROOT / "Snakefile", folder)
    snakemake(folder, *two_bins(folder), root=folder)
    return folder


def rebuilt(snakemake, folder):
    before = stamps(folder)
    snakemake(folder, "--configfile", "mine.yaml", root=folder)
    return {path for path, stamp in stamps(folder).items() if before.get(path) != stamp}


def planned_rules(snakemake, folder):
    output = snakemake(folder, "--dry-run", "--configfile", "mine.yaml", root=folder).stdout
    return {line.split()[1][:-1] for line in output.splitlines() if line.startswith(("rule ", "localrule "))}


def tables(folder):
    paths = Path(folder, "results/mine/summary").glob("*.ecsv")
    return {path.name: path.read_text() for path in [*paths, Path(folder, "results/mine/far/marginals.ecsv")]}


def test_the_smallest_config_runs_and_says_what_it_left_out(built):
    blf = result(built, "mine/near/blf.json")
    assert abs(blf["rho"] - 0.9) < 3 * blf["rho_err"]
    assert (blf["n0"], blf["n_galaxies"], blf["provenance"]["settings"]["seed"]) == (0.1, 300, 2012)
    assert {path.name for path in (built / "results/mine").iterdir()} == {"near", "far", "summary", "logs"}
    record = result(built, "mine/summary/run.json")
    assert list(record["catalogue_sha256"]["far"].values()) == [
        sha256((built / "far.csv").read_bytes()).hexdigest()
    ]
    page = (built / "results/mine/near/index.html").read_text()
    assert "log_l_tir_depth" in page
    assert "area_deg2" in page
    assert "near, far is rejected" in (built / "results/mine/summary/summary.html").read_text()


def test_a_second_run_does_nothing(built, snakemake):
    assert rebuilt(snakemake, built) == set()


@pytest.mark.slow
def test_a_copy_in_which_every_input_is_newer_than_its_results_does_nothing(built, snakemake, tmp_path):
    copy = shutil.copytree(built, tmp_path / "copy")
    now = time.time()
    for path in filter(Path.is_file, copy.rglob("*")):
        os.utime(path, (reversed_date := 2 * now - path.stat().st_mtime - 1e6, reversed_date))
    assert rebuilt(snakemake, copy) == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "rules"),
    [
        ("figures/vines.py", {"report_pair", "summary"}),
        ("marginals/nonparametric.py", {"marginals", "report_pair", "summary"}),
        ("catalogs/archives/tap.py", set()),
    ],
)
def test_a_code_change_reruns_what_uses_it_and_a_comment_nothing(built, snakemake, module, rules):
    path = built / "workflow/copulf" / module
    original = path.read_text()
    try:
        path.write_text(original + "\nEDITED = True\n")
        assert planned_rules(snakemake, built) - {"all"} == rules
        path.write_text(original + "\n# A comment.\n")
        assert planned_rules(snakemake, built) == set()
    finally:
        path.write_text(original)


@pytest.mark.slow
def test_an_interrupted_run_on_one_core_ends_with_the_same_tables(built, snakemake, tmp_path):
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        ROOT / "Snakefile",
        "--cores",
        "1",
        *two_bins(tmp_path),
    ]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL, start_new_session=True)
    while not (partial := list(tmp_path.glob("results/mine/*/figures/.partial.blf.*"))):
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert not list(partial[0].parent.glob("blf.*"))

    fits = {path: stamp for path, stamp in stamps(tmp_path).items() if path.endswith("blf.json")}
    snakemake(tmp_path, "--unlock", "--configfile", "mine.yaml")
    snakemake(tmp_path, "--cores", "1", "--configfile", "mine.yaml")
    assert fits and fits.items() <= stamps(tmp_path).items()
    assert not list(tmp_path.rglob(".partial.*"))
    assert tables(tmp_path) == tables(built)


def test_one_bins_setting_or_input_reruns_that_bin_and_the_summaries(built, snakemake):
    (built / "mine.yaml").write_text(TWO_BINS.replace("far.csv,", "far.csv, bootstrap: 50,"))
    changed = rebuilt(snakemake, built)
    assert {path.split("/")[0] for path in changed} == {"far", "summary"}
    assert "far/blf.json" in changed
    assert not changed & {"far/sample.fits", "far/joint.json", "far/marginals.json"}

    write_eight_columns(built / "near.csv", 0.7, seed=5)
    changed = rebuilt(snakemake, built)
    assert {path.split("/")[0] for path in changed} == {"near", "summary"}
    assert result(built, "mine/near/blf.json")["rho"] < 0.8


@pytest.mark.slow
def test_one_sample_builds_alone_with_paths_relative_to_its_config(snakemake, tmp_path):
    (data := tmp_path / "my data").mkdir()
    two_bins(data)
    snakemake(tmp_path, "results/mine/far/blf.json", "--configfile", "my data/mine.yaml")
    assert {path.split("/")[0] for path in stamps(tmp_path)} == {"far"}


def test_a_models_setting_reruns_its_fits_and_no_selection(built, snakemake):
    original = (config := built / "mine.yaml").read_text()
    try:
        config.write_text(original + "evolve: false\n")
        rules = planned_rules(snakemake, built)
    finally:
        config.write_text(original)
    assert "functions" in rules and "select" not in rules


@pytest.mark.slow
def test_editing_a_users_form_fits_it_again(snakemake, tmp_path):
    write_eight_columns(tmp_path / "a.csv")
    (form := tmp_path / "form.py").write_text(
        "def phi(log_l, z, a, b):\n    return 10 ** (a - b * (log_l - 9))\n"
    )
    own = "{table: a.csv, bands: [fuv, tir], marginals: {fuv: {form: 'form.py:phi', start: {a: -2, b: 1}}}}"
    (tmp_path / "mine.yaml").write_text(f"analysis: mine\nsamples: {{a: {own}}}")
    arguments = "results/mine/a/functions.json", "--configfile", "mine.yaml"
    snakemake(tmp_path, *arguments)
    assert "Nothing to be done" in snakemake(tmp_path, "--dry-run", *arguments).stdout
    form.write_text(form.read_text().replace("9", "10"))
    plan = snakemake(tmp_path, "--dry-run", *arguments).stdout
    assert "rule functions:" in plan and "rule select:" not in plan

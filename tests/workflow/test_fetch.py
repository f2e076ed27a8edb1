"""The fetch rules, run by Snakemake against a loopback server."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import yaml
from astropy.table import Table

from support.archive import Archive

ROOT = Path(__file__).parents[2]
SOURCES = "results/mine/sources"
TARGETS = [f"{SOURCES}/listed/listed.csv", f"{SOURCES}/near.fits"]


@pytest.fixture
def archive():
    with Archive() as running:
        yield running


@pytest.fixture
def config(archive):
    table = Table({"Seq": np.arange(90), "RAJ2000": np.linspace(0, 89, 90), "DEJ2000": np.zeros(90)})
    columns = {"ra": {"names": ["RAJ2000"]}, "dec": {"names": ["DEJ2000"]}}
    split = {"column": "Seq", "from": 0, "to": 90, "parts": 3}
    sources = {
        "listed": archive.offer("file", "listed.csv", b"a,b\n1,2\n"),
        "parent": archive.offer("tap", "t", table, split=split, columns=columns, rows=90),
        "near": archive.offer("xmatch", "t", table, around={"parent": 5}),
        "unused": archive.offer("file", "unused.csv", b"a\n1\n"),
    }
    samples = {name: {"source": name, "marginals": "z0"} for name in ("listed", "near")}
    return {"analysis": "mine", "sources": sources, "samples": samples}


def arguments(folder, config, *targets):
    folder.mkdir(exist_ok=True)
    (folder / "mine.yaml").write_text(yaml.safe_dump(config))
    return [*targets, "--cores", "1", "--configfile", "mine.yaml"]


@pytest.mark.slow
def test_only_a_new_request_downloads_again(snakemake, archive, config, tmp_path):
    checkout, work = tmp_path / "checkout", tmp_path / "work"
    for part in ("workflow", "config", "envs", "profiles"):
        shutil.copytree(ROOT / part, checkout / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Snakefile", checkout)

    def run():
        archive.answers.clear()
        return snakemake(work, *arguments(work, config, *TARGETS), root=checkout).stdout

    run()
    assert archive.counts["file"] == 1
    assert len(Table.read(work / TARGETS[1])) == 90

    parent = config["sources"]["parent"]
    parent["columns"]["id"] = {"names": ["Seq"]}
    parent |= {"timeout": 9, "citation": "Someone"}
    config["z_range"] = [0.1, 0.2]
    with (checkout / "workflow/copulf/catalogs/archives/tap.py").open("a") as code:
        code.write("EDITED = True\n")
    assert "Nothing to be done" in run()

    # The positions might now differ, so the match is redone, but from the replies that were kept.
    parent["columns"]["ra"]["names"].insert(0, "RA")
    assert "was kept from before" in run()
    assert not archive.answers

    config["sources"]["near"]["around"]["parent"] = 6
    run()
    assert set(archive.counts) == {"list", "all", "best"}


@pytest.mark.slow
def test_a_killed_download_resumes(snakemake, archive, config, tmp_path):
    reached, killed = threading.Event(), threading.Event()

    def stall(answer):
        if archive.counts["select"] == 3:
            reached.set()
            killed.wait(120)

    archive.tamper = stall
    target = f"{SOURCES}/parent.fits"
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        ROOT / "Snakefile",
        *arguments(tmp_path, config, target),
    ]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True) as process:
        while not reached.wait(0.1):
            assert process.poll() is None
        os.killpg(process.pid, signal.SIGKILL)
    killed.set()
    assert not (tmp_path / target).exists()

    snakemake(tmp_path, "--unlock", *arguments(tmp_path, config, target))
    snakemake(tmp_path, *arguments(tmp_path, config, target))
    assert list(Table.read(tmp_path / target)["Seq"]) == list(range(90))
    assert archive.counts["select"] == 3 + 1


@pytest.mark.slow
def test_check_sources_reports_every_mismatch_at_once(snakemake, archive, config, tmp_path):
    assert "Checked 3 sources" in snakemake(tmp_path, *arguments(tmp_path, config, "check_sources")).stdout
    assert all(" TOP 5 " in asked for kind, asked in archive.answers if kind == "select")
    assert ("file", "unused.csv") not in archive.answers

    sources = config["sources"]
    sources["listed"]["url"] += ".moved"
    sources["parent"]["rows"] = 91
    sources["parent"]["columns"]["z"] = {"names": ["zbest"]}
    sources["near"]["columns"] = {"fuv": {"names": ["FUVmag"]}}
    done = snakemake(tmp_path, *arguments(tmp_path, config, "check_sources"), check=False)
    assert done.returncode
    report = done.stdout.partition("The sources have problems")[2]
    for problem in (
        "HTTP 404",
        "has 90 rows, not 91",
        "'zbest'",
        "'FUVmag'",
        "arrived are: Seq, RAJ2000, DEJ2000",
    ):
        assert problem in report
    assert not list((tmp_path / SOURCES).glob("[!.]*"))


@pytest.mark.slow
def test_a_mirror_is_judged_by_its_replies_and_not_by_its_place(snakemake, archive, config, tmp_path):
    target, work = f"{SOURCES}/parent.fits", tmp_path / "work"
    snakemake(tmp_path, *arguments(tmp_path, config, target))
    mirror = (tmp_path / SOURCES).rename(tmp_path / "mirror")
    snakemake(work, *arguments(work, config | {"mirror": str(mirror)}, target))
    moved = arguments(work, config | {"mirror": str(mirror := mirror.rename(tmp_path / "moved"))}, target)
    assert "Nothing to be done" in snakemake(work, *moved).stdout
    next(mirror.glob("parent.replies/*.json")).write_text("{}")
    assert "no intact reply" in snakemake(work, *moved, check=False).stdout

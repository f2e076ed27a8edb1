"""The summary after a run in which one sample fails."""

import re

import pytest
from astropy.table import Table

from support.documents import follow_links
from support.projects import TWO_BINS, result, two_bins


@pytest.mark.slow
def test_the_summary_names_what_failed_and_nothing_stale_stands(snakemake, tmp_path):
    arguments, results = (
        [*two_bins(tmp_path), "--config", "bootstrap=0", "n0_scan=[]"],
        tmp_path / "results/mine",
    )
    for stale in ("far/blf.json", "far/goodness.json", "far/figures/ratio.png", "summary/evolution.json"):
        (results / stale).parent.mkdir(parents=True, exist_ok=True)
        (results / stale).write_text("{}")
    (tmp_path / "mine.yaml").write_text(TWO_BINS.replace("far.csv,", "far.csv, z_range: [5, 6],"))

    done = snakemake(tmp_path, *arguments, check=False)
    assert done.returncode == 1
    assert "the sample is empty" in done.stdout[-1500:]
    assert not [path for path in (results / "far").rglob("*") if path.is_file()]
    assert not (results / "summary/evolution.json").exists()
    failures, near = (results / "summary/summary.html").read_text().split("<h2>The samples")
    assert results / "near/index.html" in follow_links(results / "summary/summary.html")
    assert "<th>far</th>" in failures and "the sample is empty" in failures
    rho = result(tmp_path, "mine/near/blf.json")["rho"]
    assert float(re.search(r"ρ = ([\d.]+)", near)[1]) == pytest.approx(rho, abs=5e-4)
    fits = Table.read(results / "summary/fits.ecsv")
    assert fits["rho"][0] == rho
    assert fits["sample"][-1] == "far" and "the sample is empty" in fits["note"][-1]

    (tmp_path / "mine.yaml").write_text(TWO_BINS.split("  far")[0])
    snakemake(tmp_path, *arguments)
    assert "What failed" not in (results / "summary/summary.html").read_text()

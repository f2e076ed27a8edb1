"""`analysis=paper` with the real clients, against loopback servers that hold the simulated sky."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import yaml
from astropy.table import MaskedColumn, Table, vstack

from copulf.catalogs.sources import read_footprint
from copulf.core.files import read_json, sha256
from copulf.pipeline.configuration.analysis import load_analysis
from support.archive import Archive
from support.whole_sky import whole_sky

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SAMPLES = ("iras_galex", "akari_galex", "cdfs_z07", "cdfs_z10")
RESULTS = Path("results/paper")


@pytest.fixture(scope="module")
def truths():
    return {name: load_analysis({}).samples[name]["simulation"] for name in SAMPLES}


@pytest.fixture(scope="module")
def sky(truths):
    tables = whole_sky(truths.values(), seed=2012)
    for table in tables.values():
        for name in table.colnames:
            if table[name].dtype.kind == "f":
                table[name] = MaskedColumn(table[name], mask=np.isnan(table[name]))
    guvcat = vstack([tables["galex_local"], tables["galex_iifscz"]])
    return tables | {"galex_local": guvcat, "galex_iifscz": guvcat}


@contextmanager
def serving(sky):
    """One server for each real host, and the config that differs from the default only in addresses and sizes."""
    with ExitStack() as stack:
        servers, sources = {}, {}
        for name, default in load_analysis({"analysis": "paper"}).sources.items():
            if name not in sky:
                continue
            host = urlsplit(default["url"]).hostname
            if host not in servers:
                servers[host] = stack.enter_context(Archive())
            content, sizes = sky[name], {"rows": len(sky[name])} if "rows" in default else {}
            if default["service"] == "moc":
                content, sizes = read_footprint(content), {"sky_fraction": [0.01, 1]}
            elif default["service"] == "file":
                sky[name].write(file := BytesIO(), format="fits")
                content = file.getvalue()
            sources[name] = servers[host].offer(default["service"], default.get("id", name), content, **sizes)
        yield servers, {"analysis": "paper", "sources": sources}


def configure(folder, config):
    folder.mkdir(exist_ok=True)
    (folder / "loopback.yaml").write_text(yaml.safe_dump(config))
    return "--cores", "1", "--configfile", "loopback.yaml"


def test_from_fetch_to_figures_through_an_outage_and_again_offline(snakemake, sky, truths, tmp_path):
    live, replay = tmp_path / "live", tmp_path / "replay"
    with serving(sky) as (servers, config):
        options = configure(live, config)
        assert "found no problem" in snakemake(live, "check_sources", *options).stdout

        heasarc = servers["heasarc.gsfc.nasa.gov"]
        heasarc.tamper = lambda answer: vars(answer).update(status=503)
        done = snakemake(live, *options, check=False)
        assert done.returncode
        assert "Source 'pscz'" in done.stdout
        finished = [name for name in SAMPLES if list((live / RESULTS / name).glob("figures/*.png"))]
        assert finished == ["akari_galex", "cdfs_z07", "cdfs_z10"], done.stdout[-6000:]

        heasarc.tamper = lambda answer: None
        servers["vizier.cds.unistra.fr"].answers.clear()
        snakemake(live, *options)
        assert not servers["vizier.cds.unistra.fr"].answers

    for name in SAMPLES:
        fit, truth = read_json(live / RESULTS / name / "blf.json"), truths[name]["rho"]
        print(
            f"{name}: N = {fit['n_galaxies']}, rho = {fit['rho']:.4f} ± {fit['rho_err']:.4f}, truth {truth}"
        )
        assert abs(fit["rho"] - truth) < max(3 * fit["rho_err"], 0.01)
        assert list((live / RESULTS / name).glob("figures/*.pdf"))

    # The servers are gone.
    ledgers = [RESULTS / name / "ledger.ecsv" for name in SAMPLES]
    snakemake(replay, *ledgers, *configure(replay, config | {"mirror": str(live / RESULTS / "sources")}))
    for name in SAMPLES:
        assert sha256(replay / RESULTS / name / "sample.ecsv") == sha256(
            live / RESULTS / name / "sample.ecsv"
        )


def at_full_size(table, rows, width, position, rng):
    """Padded with copies of its rows at random places, and with columns that no recipe reads."""
    extra = table[rng.integers(len(table), size=rows - len(table))]
    extra[position[0]] = np.round(rng.uniform(0, 360, len(extra)), 4)
    extra[position[1]] = np.round(np.degrees(np.arcsin(rng.uniform(-1, 1, len(extra)))), 4)
    table = vstack([table, extra])
    for number in range(width - len(table.colnames)):
        table[f"other{number}"] = np.round(rng.uniform(0, 9, rows), 3)
    return table


# A process starts with its parent's peak memory, so a small one in between does the measuring.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


def test_full_size_catalogues_go_from_raw_replies_to_a_sample_in_under_a_gigabyte(snakemake, sky, tmp_path):
    rng = np.random.default_rng(3)
    akari = at_full_size(sky["akari_fis"], 427_071, 33, ("RAJ2000", "DEJ2000"), rng)
    akari["objID"] = np.arange(3_000_001, 3_427_072)
    iifscz = at_full_size(sky["iifscz"], 60_303, 72, ("_RAJ2000", "_DEJ2000"), rng)
    live, replay, sample = tmp_path / "live", tmp_path / "replay", RESULTS / "akari_galex/sample.ecsv"
    with serving(sky | {"akari_fis": akari, "iifscz": iifscz}) as (_, config):
        snakemake(live, sample, *configure(live, config))

    options = configure(replay, config | {"mirror": str(live / RESULTS / "sources")})
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", sample, *options]
    report = subprocess.check_output([sys.executable, "-c", MEASURE, *command], cwd=replay, text=True)
    seconds, megabytes = map(float, report.split()[-2:])
    print(f"{seconds:.1f} CPU seconds, {megabytes:.0f} MB")
    assert megabytes < 1000
    assert len(Table.read(replay / RESULTS / "sources/akari_fis.fits")) == 427_071
    assert sha256(replay / sample) == sha256(live / sample)
    assert len(Table.read(replay / sample)) > 2000

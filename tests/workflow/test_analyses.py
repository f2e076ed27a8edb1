"""The built-in analyses and the named targets, end to end."""

import os
import shutil

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

import copulf
from copulf.fitting.likelihood import Likelihood
from copulf.models.copula.floors import above_floors
from copulf.models.copula.restarts import fit_from
from copulf.reporting.numbers import Row
from support.documents import follow_links, keys_in_sentences, text_of, typeset
from support.mocks import mock, model
from support.projects import result, run, stamps

TRUTHS = {"iras_galex": 0.95, "akari_galex": 0.95, "cdfs_z07": 0.91, "cdfs_z10": 0.86}
PUBLIC = {"nearby": (998, 0.789), "goods_s_z07": (651, 0.689), "goods_s_z10": (433, 0.714)}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory, snakemake):
    snakemake(folder := tmp_path_factory.mktemp("simulated"))
    return folder


@pytest.fixture(scope="module")
def public(tmp_path_factory, snakemake, shared):
    folder = tmp_path_factory.mktemp("public")
    snakemake(folder, "--config", "analysis=public", "outliers=keep", f"mirror={shared / 'catalogs'}")
    return folder


@pytest.mark.parametrize("name", TRUTHS)
def test_the_default_analysis_recovers_its_truth(simulated, name):
    for stem in ("blf", "joint"):
        fit = result(simulated, f"simulated/{name}/{stem}.json")
        assert abs(fit["rho"] - TRUTHS[name]) < max(3 * fit["rho_err"], 0.01)


def test_every_simulated_table_says_so(simulated):
    tables = [
        path for suffix in ("ecsv", "tex", "html") for path in simulated.rglob(f"results/**/*.{suffix}")
    ]
    assert len(tables) > 25
    for path in tables:
        text = path.read_text()
        assert "SIMULATED" in text or "simulated: true" in text, path


def test_the_grid_is_the_smooth_fit_where_there_are_data(simulated):
    folder = simulated / "results/simulated/cdfs_z07"
    fitted = copulf.load_fit(folder / "smooth.json").model
    with fits.open(folder / "blf_grid.fits") as file:
        header, grid, low, high = file[0].header, *(hdu.data.copy() for hdu in file)
    fuv, tir = (header[f"CRVAL{k}"] + header[f"CDELT{k}"] * np.arange(header[f"NAXIS{k}"]) for k in (1, 2))
    assert (header["CTYPE1"], header["SIMULATE"]) == ("log_l_fuv", True)
    row, column = np.searchsorted(tir, 10.7), np.searchsorted(fuv, 9.7)
    assert grid[row, column] == pytest.approx(fitted.density(fuv[column], tir[row]))
    assert low[row, column] < grid[row, column] < high[row, column]
    assert np.isnan(grid[[0, 0, -1, -1], [0, -1, 0, -1]]).all()


def test_the_sfr_densities_match_those_of_the_true_functions(simulated):
    table = Table.read(simulated / "results/simulated/summary/sfr.ecsv")
    for row, marginals in zip(table, ("z0", "z0", "z0.7", "z1.0"), strict=True):
        drawn = model(marginals=marginals).draw(2_000_000, np.random.default_rng(0))
        for key, band, factor in (("visible", "fuv", 1.71e-10), ("hidden", "tir", 1.49e-10)):
            light = np.mean(10 ** drawn[band] * (drawn[band] > row[f"{key}_above"]))
            assert abs(row[key] - 0.1 * factor * light) < 3.5 * row[f"{key}_err"]


def test_the_history_is_that_of_the_true_functions(simulated):
    rows = {row["sample"]: row for row in Table.read(simulated / "results/simulated/summary/history.ecsv")}
    truths = {"iras_galex": "z0", "akari_galex": "z0", "cdfs_z07": "z0.7", "cdfs_z10": "z1.0"}
    for name, marginals in truths.items():
        if name.startswith("cdfs") and not rows[name]["sfr_density"]:
            # These fields reach so little below the knee that their totals are known to only about 9%.
            assert "leaves its total uncertain" in rows[name]["note"]
            continue
        drawn, row = model(marginals=marginals).draw(2_000_000, np.random.default_rng(0)), rows[name]
        visible, hidden = 0.171e-10 * np.mean(10 ** drawn["fuv"]), 0.149e-10 * np.mean(10 ** drawn["tir"])
        # The simulated sky has no cosmic variance.
        error = np.sqrt(row["sfr_density_err"] ** 2 - (row["cosmic_variance"] * row["sfr_density"]) ** 2)
        assert abs(row["sfr_density"] - visible - hidden) < 3 * error
        assert abs(row["hidden_fraction"] - hidden / (visible + hidden)) < 3 * row["hidden_fraction_err"]


@pytest.mark.slow
def test_the_report_opens_offline_with_the_answer(simulated, snakemake):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    snakemake(simulated, "--report", "report.html")
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    options = ["--headless", "--no-first-run", *(f"--disable-{part}" for part in quiet)]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={simulated / 'browser'}"]
    options += ["--no-sandbox"] * (os.geteuid() == 0)
    page = run(
        simulated, browser, *options, "--dump-dom", (simulated / "report.html").as_uri(), timeout=120
    ).stdout
    shown = page[page.index('id="app"') :].split("<script")[0]
    assert "<h1>copulf: simulated</h1>" in shown
    fit = result(simulated, "simulated/cdfs_z07/blf.json")
    assert f"ρ = {Row(fit).estimate('rho')}" in text_of(shown)
    assert "SIMULATED DATA" in shown and "The truth was recovered" in shown


ANALYSES = ["simulated", pytest.param("public", marks=pytest.mark.slow)]


@pytest.mark.parametrize("analysis", ANALYSES)
def test_every_link_leads_somewhere_and_every_figure_and_table_is_linked(request, analysis):
    results = (request.getfixturevalue(analysis) / "results" / analysis).resolve()
    reached = follow_links(results / "summary/summary.html")
    made = [
        path
        for suffix in ("html", "pdf", "png", "tex", "ecsv", "bib")
        for path in results.rglob(f"*.{suffix}")
        if "sources" not in path.parts
    ]
    # A table of one row only says why there is no result.
    empty = {path.with_suffix("") for path in made if path.suffix == ".ecsv" and len(Table.read(path)) < 2}
    assert [path for path in made if path not in reached and path.with_suffix("") not in empty] == []


@pytest.mark.parametrize("analysis", ANALYSES)
def test_no_key_stands_in_a_sentence(request, analysis):
    bands = "fuv", "tir", "mstar", "hi", "h2", "w50", "l60"
    assert (
        len(keys_in_sentences("<p>It is low in fuv, and it lacks the sky area (area_deg2).</p>", bands)) == 2
    )
    pages = list((request.getfixturevalue(analysis) / "results" / analysis).glob("*/*.html"))
    assert len(pages) > 5
    assert [found for page in pages for found in keys_in_sentences(page.read_text(), bands)] == []


@pytest.mark.slow
@pytest.mark.parametrize("analysis", ANALYSES)
def test_the_methods_and_every_table_compile_at_a_journals_width(request, analysis, tmp_path):
    results = request.getfixturevalue(analysis) / "results" / analysis
    body = "\\clearpage\n".join(path.read_text() for path in results.rglob("*.tex"))
    assert "U+" not in body
    assert body.count("\\citep{") > 30 and body.count("\\begin{table*}") > 30
    assert typeset(tmp_path, body, (results / "summary/references.bib").read_text()) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_real_galaxies_give_the_independent_values(public, name):
    fit, (size, rho) = result(public, f"public/{name}/blf.json"), PUBLIC[name]
    assert fit["n_galaxies"] == pytest.approx(size, rel=0.01)
    assert fit["rho"] == pytest.approx(rho, abs=0.005)
    assert not fit["simulated"]


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_the_joint_fit_of_real_galaxies_has_one_optimum(public, name):
    folder = public / "results/public" / name
    fit, sample = copulf.load_fit(folder / "joint.json"), copulf.read_sample(folder / "sample.ecsv")
    rng = np.random.default_rng(0)
    for _ in range(8):
        x = rng.uniform([9.5, -3, 1.0, 9, 0.9, 0.3], [10.5, -2, 1.6, 11.5, 1.4, 1.0])
        free = above_floors(fit.model.free.with_values(x), sample)
        start = copulf.CopulaModel.of(free, copulf.make_copula("gaussian", [rng.uniform(0, 0.95)]))
        again = fit_from(Likelihood(sample, start), start)
        assert again.log_likelihood == pytest.approx(fit.log_likelihood, abs=0.01)
        assert again.rho == pytest.approx(fit.rho, abs=1e-3)


@pytest.mark.slow
def test_a_knee_that_real_galaxies_bound_on_one_side_only_is_undetermined(public):
    joint = result(public, "public/nearby/joint.json")
    assert joint["undetermined"] == ["tir.log_l_star", "tir.alpha"]
    assert joint["errors"]["tir.log_l_star"] is None


@pytest.mark.slow
def test_the_named_targets_find_the_wrong_family_and_stay_up_to_date(snakemake, tmp_path):
    gumbel = model(copula=copulf.make_copula("gumbel", [2.0]))
    for seed in range(2):
        copulf.write_sample(mock(gumbel, n=1500, seed=seed), tmp_path / f"{seed}.ecsv")
    (tmp_path / "mine.yaml").write_text(
        """
        analysis: mine
        marginals: z0
        families: [gaussian, gumbel, frank]
        goodness_replicates: 59
        n0_scan: [0.3]
        joint: {hold: [tir, fuv.alpha]}
        samples: {"a & b_%": {table: 0.ecsv}, "$x<i": {table: 1.ecsv}}
        """
    )
    config = ["--configfile", "mine.yaml"]
    snakemake(tmp_path, "all", "families", "goodness", "posterior", "systematics", *config)
    tests = result(tmp_path, "mine/$x<i/goodness.json")["models"]
    assert [(test["family"], test["rejected"]) for test in tests.values()] == [
        ("gaussian", True),
        ("gaussian", True),
        ("gumbel", False),
    ]
    summary = tmp_path / "results/mine/summary"
    assert "dex, p ≤" in text_of(page := (summary / "summary.html").read_text())
    assert "no test of evolution" in page
    assert summary.resolve().parent / "$x<i/families.tex" in follow_links(summary / "summary.html")
    assert "$x&lt;i" in page and "$x<i" not in page
    assert r"a \& b\_\%" in (summary / "systematics.tex").read_text()
    rows = {
        row["variation"]: row
        for row in Table.read(summary / "systematics.ecsv")
        if row["marginals"] == "fixed"
    }
    assert rows["n0 = 0.3"]["rho_$x<i"] > rows["as configured"]["rho_$x<i"]
    draws = Table.read(tmp_path / "results/mine/$x<i/posterior.ecsv")
    assert draws["rho"].std() == pytest.approx(result(tmp_path, "mine/$x<i/joint.json")["rho_err"], rel=0.25)

    before = stamps(tmp_path)
    snakemake(tmp_path, *config)
    assert stamps(tmp_path) == before
    assert "judge_goodness" in snakemake(tmp_path, "--dry-run", *config, "--config", "n0=0.2").stdout

"""The smooth fit and its physical results, as the workflow saves them. All the galaxies here are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

import copulf
from copulf.reporting.table_rows import write_summary_tables
from support.steps import Steps
from support.vines import GAS, survey

TRUTH = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """With no `marginals`."""
    sample = copulf.mock_catalogue(TRUTH, copulf.Survey(100, (0.01, 0.05), cuts={"fuv": 8.0, "tir": 8.5}))
    return Steps(tmp_path_factory.mktemp("pair"), replace(sample, name="own")).smoothed()


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    sample = survey(GAS, 400, 1, {"mstar": 9.0}, name="own")
    sample = replace(sample, bands={band: sample.bands[band] for band in ("hi", "mstar", "h2")})
    return Steps(tmp_path_factory.mktemp("three"), sample).smoothed()


@pytest.mark.parametrize(("given", "other", "sign"), [("fuv", "tir", 1), ("tir", "fuv", -1)])
def test_ratios_are_second_over_first_and_recover_the_truth(pair, given, other, sign):
    ratio = pair.saved("physical")["ratios"][given]
    log_l = ratio["log_l"][12]
    expected = sign * (TRUTH.conditional_quantile(other, 0.5 + sign * 0.34134, log_l) - log_l)
    assert ratio["p84"]["best"][12] == pytest.approx(expected, abs=0.1)
    row = max(ratio["bins"], key=lambda row: row["n"] * (row["observed"] is not None))
    median = sign * (TRUTH.conditional_quantile(other, 0.5, row["log_l"]) - row["log_l"])
    assert [row["model"], row["observed"]] == pytest.approx([median, median], abs=0.1)


def test_the_summarys_densities_are_those_of_the_truth_above_the_stated_limits(pair):
    paths = {name: [pair.folder / f"summary_{name}.ecsv"] for name in ("sfr_table", "smooth_table")}
    write_summary_tables(paths, [pair.record], {})
    (row,) = Table.read(*paths["sfr_table"])
    drawn = TRUTH.draw(500_000, np.random.default_rng(0))
    for key, band, factor in (("visible", "fuv", 1.71e-10), ("hidden", "tir", 1.49e-10)):
        light = np.mean(10 ** drawn[band] * (drawn[band] > row[f"{key}_above"]))
        assert abs(row[key] - 0.1 * factor * light) < 3 * row[f"{key}_err"] < 0.5 * row[key]
    assert Table.read(*paths["smooth_table"])["n"].tolist() == [len(pair.record.sample)]


def test_the_grid_is_the_smooth_fit_and_stops_where_the_data_do(pair):
    grid, header = fits.getdata(*pair.files["grid"], header=True)
    fuv, tir = (header[f"CRVAL{k}"] + header[f"CDELT{k}"] * np.arange(header[f"NAXIS{k}"]) for k in (1, 2))
    row, column = np.searchsorted(tir, 9.5), np.searchsorted(fuv, 9.0)
    model = copulf.load_fit(*pair.files["smooth"]).model
    assert grid[row, column] == pytest.approx(model.density(fuv[column], tir[row]))
    assert np.isnan(grid[np.ix_(tir < 8.4, fuv < 7.9)]).all()
    assert np.isnan(grid[np.ix_(tir > 10.5, fuv < 7.9)]).all()


def test_three_bands_share_one_small_fit(three):
    assert three.files["smooth"][0].stat().st_size < 200_000
    assert np.ndim(three.record.smooth.verdict.saved["counts"]["observed"]) == 3
    assert set(copulf.load_fit(*three.files["smooth"]).to_table()["band"]) == {"hi", "h2"}
    for band in ("hi", "h2"):
        fit = copulf.load_fit(*three.files["smooth"], band=band)
        assert fit.model.bands == ["hi", "mstar", "h2"]
        (row,) = copulf.relation_table(three.record.sample, fit, band, at={"mstar": 9.8})
        assert (
            abs(row["median"] - GAS.conditional_quantile(band, 0.5, {"mstar": 9.8})) < 3.5 * row["median_err"]
        )
    assert list(three.saved("physical")["ratios"]) == ["hi", "h2"]
    with pytest.raises(copulf.InputError, match="no separate fit for 'co'"):
        copulf.load_fit(*three.files["smooth"], band="co")


def test_a_relation_at_a_band_that_does_not_select_says_so_and_is_not_quoted(tmp_path):
    sample = copulf.mock_catalogue(TRUTH, copulf.Survey(20, (0.01, 0.05), cuts={"tir": 8.5}), n=500)
    steps = Steps(tmp_path, replace(sample, name="own")).smoothed()
    assert [curve["given"] for curve in steps.record.quoted_relations] == ["tir"]
    assert "only for galaxies that the survey can see, above log L<sub>TIR</sub> = 8.5" in steps.page
    rows = Table.read(*steps.run("report_sample", "smooth_relations.ecsv").files["smooth_relations"])
    assert rows["note"].mask.tolist() == (rows["given"] == "tir").tolist()


@pytest.mark.parametrize("bands", [["fuv", "tir"], ["tir"]])
def test_a_sample_that_can_have_no_smooth_fit_says_why(tmp_path, bands):
    sample = copulf.mock_catalogue(TRUTH, copulf.Survey(20, (0.01, 0.05), cuts={"tir": 8.5}), n=12)
    sample = replace(sample, name="own", bands={band: sample.bands[band] for band in bands})
    steps = Steps(tmp_path, sample).smoothed()
    assert "a smooth fit needs 20" in steps.saved("smooth")["skipped"]
    assert "SKIPPED" in fits.getheader(*steps.files["grid"]) and not steps.record.smooth

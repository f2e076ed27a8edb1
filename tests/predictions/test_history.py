"""The history's totals, against a known population. All the galaxies here are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table

import copulf
from copulf.core.errors import MissingInput
from copulf.diagnostics.comparisons import with_offset, with_raised_cuts
from copulf.figures.overview import draw_history
from copulf.predictions.history import history_points
from copulf.reporting.history import History, madau_dickinson
from copulf.reporting.table_rows import write_summary_tables
from support.epochs import CALIBRATION, three_fields, true_sfr
from support.steps import Steps


def point(sample):
    (row,) = history_points(sample, copulf.fit_smooth(sample, outliers="keep"), CALIBRATION, {}).values()
    return row


def assert_recovers(row, prefix, truth):
    # These skies have no cosmic variance, so the error is taken without it.
    density, share = row[f"{prefix}sfr_density"], row[f"{prefix}hidden_fraction"]
    error = np.sqrt(row[f"{prefix}sfr_density_err"] ** 2 - (row["cosmic_variance"] * density) ** 2)
    assert abs(density - truth.sum()) < 3 * error < 0.4 * density
    assert abs(share - truth[1] / truth.sum()) < 3 * row[f"{prefix}hidden_fraction_err"] < 0.2


def test_fields_of_unequal_depth_give_the_true_sums():
    row = point(three_fields(0))
    assert_recovers(row, "", true_sfr())
    assert_recovers(row, "measured_", true_sfr((row["log_l_visible_limit"], row["log_l_hidden_limit"])))
    assert row["measured_sfr_density"] < 0.95 * row["sfr_density"]


def test_the_error_of_a_real_field_has_the_fits_cosmic_variance_once():
    sample = three_fields(0).by_field()[0]
    without, real = point(sample), point(replace(sample, simulated=False))
    shares = [row["measured_sfr_density_err"] / row["measured_sfr_density"] for row in (without, real)]
    assert real["cosmic_variance"] > 0.1
    assert shares[1] == pytest.approx(np.hypot(shares[0], real["cosmic_variance"]), rel=0.2)


def test_fields_that_disagree_widen_the_error():
    densities = 0.2, 0.5, 1.4
    row = point(three_fields(1, densities))
    expected = np.std(densities, ddof=1) / np.mean(densities) / 3**0.5
    assert row["field_scatter"] == pytest.approx(expected, rel=0.2)
    assert row["sfr_density_err"] / row["sfr_density"] > row["field_scatter"]
    assert 1 < row["cosmic_variance"] / row["field_scatter"] < 1.6


def test_a_shallow_sample_has_no_total_and_says_why():
    row = point(with_raised_cuts(three_fields(2), 1.2))
    assert np.isnan(row["sfr_density"]) and "leaves its total uncertain by" in row["note"]
    assert np.isnan(row["measured_hidden_fraction"])
    truth = true_sfr((row["log_l_visible_limit"], row["log_l_hidden_limit"])).sum()
    assert abs(row["measured_sfr_density"] - truth) < 2 * row["measured_sfr_density_err"] < truth


def test_each_bin_of_one_fit_gives_the_true_sums_in_its_own_volume():
    """The far half has lost half its galaxies, as in a void. A value at one redshift would not show it rightly."""
    sample = three_fields(0)
    sample = sample.take((sample.z < 0.5) | (np.arange(len(sample)) % 2 == 0))
    bins = {"near": (0.4, 0.45), "all": (0.4, 0.6)}
    rows = history_points(sample, copulf.fit_smooth(sample, outliers="keep"), CALIBRATION, {}, bins)
    volumes = np.diff(sample.cosmology.volume([0.4, 0.5, 0.6]))
    truth = true_sfr().sum() * np.average([1, 0.5], weights=volumes)
    assert rows["all"]["sfr_density"] == pytest.approx(truth, rel=0.1)
    assert rows["near"]["sfr_density"] > 1.3 * rows["all"]["sfr_density"]


def test_no_area_gives_no_density():
    with pytest.raises(MissingInput, match="area"):
        point(replace(three_fields(0).by_field()[0], area_deg2=None))


def test_the_published_curve_peaks_where_its_authors_say():
    z = np.linspace(0, 4, 401)
    assert z[madau_dickinson(z).argmax()] == pytest.approx(1.86, abs=0.02)
    assert madau_dickinson(0) == pytest.approx(0.015, rel=0.01)


def test_the_step_gives_the_table_the_figure_and_the_words(tmp_path):
    sample = three_fields(3).by_field()[0]
    variants = {"brighter": with_offset(sample, "tir", 0.3), "too few": sample.take(slice(10))}
    steps = Steps(tmp_path, sample, variants, sfr_per_luminosity=CALIBRATION)
    steps.files["smooth"] = [steps.folder / "smooth.json"]
    copulf.fit_smooth(sample).save(*steps.files["smooth"])
    records = [steps.run("history_point", "history").record]
    assert "skipped" in steps.saved("history")["variants"]["too few"]

    paths = [tmp_path / "history.ecsv", tmp_path / "history.tex"]
    write_summary_tables({"history_table": paths}, records, {})
    (row,) = Table.read(paths[0])
    assert (row["sample"], row["z_low"], row["z_high"]) == (sample.name, 0.4, 0.6)
    doubled = row["sfr_density"] * (1 + row["hidden_fraction"])
    assert row["sfr_density_variants_max"] == pytest.approx(doubled, rel=0.02)
    assert "SIMULATED" in paths[1].read_text()
    ratio = row["sfr_density"] / madau_dickinson(row["z"]) * 1.73e-10 / CALIBRATION["tir"]
    assert f"{ratio:.1f} times the curve" in next(History(records).sentences())
    axes = draw_history("mine", records).axes[0]
    assert axes.lines[0].get_ydata()[0] == pytest.approx(0.015 * CALIBRATION["tir"] / 1.73e-10, rel=0.01)
    assert axes.containers[0][0].get_ydata() == pytest.approx([row["sfr_density"]])

"""The tables of a smooth fit, against the population that its sample was drawn from."""

from dataclasses import replace

import numpy as np
import pytest

import copulf
from copulf.core.errors import InputError
from copulf.core.uncertainty import standard_error
from copulf.samples.sample import Band, Field, Sample
from support import mocks
from support.star_formation import luminosity_density, sfr_function

TRUTH = mocks.model(0.8)
CALIBRATION = {"fuv": 1.7e-10, "tir": 1.5e-10}


@pytest.fixture(scope="module")
def fitted():
    sample = mocks.mock(TRUTH, n=5000, seed=1)
    return sample, copulf.fit_smooth(sample)


@pytest.fixture(scope="module")
def population():
    return TRUTH.draw(1_000_000, np.random.default_rng(0))


def assert_agrees(table, column, truth, rows, largest):
    """In at least so many rows, by errors whose median is no larger than this."""
    known = np.isfinite(table[column])
    assert known.sum() >= rows
    assert np.abs((table[column] - truth) / table[f"{column}_err"])[known].max() < 3.3
    assert np.median(table[f"{column}_err"][known]) < largest


@pytest.mark.parametrize(("band", "other"), [("fuv", "tir"), ("tir", "fuv")])
def test_relations_and_functions(fitted, band, other):
    table = copulf.relation_table(*fitted, band)
    low, median, high = TRUTH.conditional_quantile(
        band, [[0.16], [0.5], [0.84]], table[f"log_l_{other}"].data
    )
    assert_agrees(table, "median", median, 12, 0.06)
    assert_agrees(table, "scatter", (high - low) / 2, 5, 0.04)
    table = copulf.function_table(*fitted, band)
    assert_agrees(table, "log_phi", np.log10(TRUTH.density({band: table[f"log_l_{band}"].data})), 18, 0.06)
    assert (table.meta["is_absolute"], table.meta["simulated"]) == (True, True)


def test_the_overlap(fitted, population):
    table = copulf.overlap_table(*fitted, [-3.5, -3, -2.5, -2])
    counts = (10 ** table["log_density"] / TRUTH.n0 * 1e6).astype(int)
    first, second = (np.argsort(-values) for values in population.values())
    assert_agrees(table, "overlap", [len(np.intersect1d(first[:n], second[:n])) / n for n in counts], 4, 0.03)
    assert_agrees(table, "log_l_tir", population["tir"][second[counts]], 4, 0.03)


def test_luminosity_densities(fitted):
    above = {"fuv": 9.0, "tir": 9.5}
    table = copulf.luminosity_density_table(*fitted, above, CALIBRATION)
    assert list(table["quantity"]) == ["fuv", "tir", "sfr", "hidden_fraction"]
    for column, limits in ("measured", above), ("extrapolated", dict.fromkeys(above, -np.inf)):
        light = np.array([luminosity_density(TRUTH.marginals[band], limit) for band, limit in limits.items()])
        rates = light * [*CALIBRATION.values()]
        assert_agrees(table, column, [*light, rates.sum(), rates[1] / rates.sum()], 4, np.inf)
        assert (table[f"{column}_err"] < 0.1 * table[column]).all()
    assert np.isnan(copulf.luminosity_density_table(*fitted, {"fuv": 5.0})["measured"]).tolist() == [
        True,
        False,
    ]


def test_star_formation(fitted, population):
    table = copulf.sfr_table(*fitted, CALIBRATION, [-4, -0.5, 0, 0.5, 1, 5])
    with np.errstate(divide="ignore"):
        assert_agrees(
            table, "log_phi", np.log10(sfr_function(TRUTH, CALIBRATION, table["log_sfr"].data)), 4, 0.04
        )
    visible, hidden = (CALIBRATION[band] * 10**values for band, values in population.items())
    above = visible + hidden > 10 ** table["log_sfr"].data[1:-1, None]
    assert_agrees(table[1:-1], "sfr_density", above @ (visible + hidden) * TRUTH.n0 / 1e6, 4, 1e-3)
    assert_agrees(table[1:-1], "hidden_fraction", above @ hidden / (above @ (visible + hidden)), 4, 0.01)
    assert np.isnan(table["log_phi"][[0, -1]]).all()


def test_nothing_is_given_where_a_cut_or_the_limits_hide_it():
    survey = copulf.Survey(100, (0.02, 0.03), {"tir": 9.8}, {"fuv": 9.3})
    sample = copulf.mock_catalogue(TRUTH, survey, n=4000)
    fit = copulf.fit_smooth(sample)
    # At log L_TIR = 9.9 most FUV values are limits; at log L_FUV = 9.4 half the galaxies are below the cut.
    relation = copulf.relation_table(sample, fit, "fuv", [9.5, 9.9, 10.8, 13])
    assert np.isfinite(relation["median"]).tolist() == [False, False, True, False]
    assert np.isfinite(relation["p84"][1])
    assert np.isfinite(copulf.function_table(sample, fit, "fuv", [9.4, 10.2])["log_phi"]).tolist() == [
        False,
        True,
    ]
    assert np.isnan(copulf.relation_table(sample, fit, "tir", [9.4])["median"]).all()


def test_a_wide_and_a_deep_field_give_one_density():
    parts = [
        copulf.mock_catalogue(TRUTH, copulf.Survey(area, (0.01, 0.05), {"tir": mocks.flux_limit(cut)}), seed)
        for seed, (area, cut) in enumerate([(60, 8.8), (3000, 10.6)])
    ]

    def joined(column):
        return np.concatenate([column(part) for part in parts])

    bands = {
        name: Band(
            *(
                joined(lambda part, n=name, k=key: getattr(part.bands[n], k))
                for key in ("log_l", "is_limit", "cut")
            )
        )
        for name in TRUTH.bands
    }
    fields = tuple(Field(str(part.area_deg2), part.area_deg2, part.z_range) for part in parts)
    index = np.repeat([0, 1], [len(part) for part in parts])
    sample = Sample(
        np.arange(len(index)).astype(str),
        joined(lambda part: part.z),
        bands,
        fields=fields,
        field_index=index,
        area_deg2=3060,
        simulated=True,
    )
    at = np.array([9.0, 10, 10.5, 11])
    table = copulf.function_table(sample, copulf.fit_smooth(sample), "tir", at)
    assert_agrees(table, "log_phi", np.log10(TRUTH.density({"tir": at})), 4, 0.06)


def test_with_no_area_only_shapes_and_fractions_are_known():
    sample = replace(mocks.mock(TRUTH, n=500), area_deg2=None)
    fit = copulf.fit_smooth(sample)
    table = copulf.luminosity_density_table(sample, fit, calibration=CALIBRATION)
    assert (np.isfinite(table["measured"]).tolist(), table.meta["is_absolute"]) == (
        [False] * 3 + [True],
        False,
    )


def test_questions_that_the_sample_cannot_answer_are_refused(fitted):
    with pytest.raises(InputError, match="says nothing of z = 1"):
        copulf.function_table(*fitted, "fuv", z=1)
    with pytest.raises(InputError, match="positive calibration for tir"):
        copulf.sfr_table(*fitted, {"fuv": 1e-10})
    sample = mocks.mock(TRUTH, "ir", n=300)
    with pytest.raises(InputError, match="should be a Fit"):
        copulf.relation_table(sample, TRUTH, "fuv")
    fit = copulf.fit_smooth(sample, given="tir")
    assert np.isfinite(copulf.relation_table(sample, fit, "fuv")["median"]).sum() > 10
    for table in copulf.relation_table, copulf.function_table:
        with pytest.raises(InputError, match="conditioned on tir"):
            table(sample, fit, "tir")


@pytest.mark.parametrize("scatter", [0.06, 0.01])
def test_a_tight_relation_has_its_scatter(scatter):
    rng, size = np.random.default_rng(0), 1000
    x = rng.normal(9.5, 0.6, size)
    values = {"x": x, "y": rng.normal(x, scatter)}
    bands = {name: Band(each, np.zeros(size, bool), np.full(size, np.nan)) for name, each in values.items()}
    sample = Sample(np.arange(size).astype(str), np.full(size, 0.1), bands)
    (row,) = copulf.relation_table(sample, copulf.fit_smooth(sample), "y", at=9.5)
    assert abs(row["median"] - 9.5) < 2 * row["median_err"] < 0.04
    assert row["scatter"] == pytest.approx(scatter, rel=0.11)


def test_errors_by_influence_functions_are_those_of_the_exact_quantiles(fitted):
    sample, fit = fitted
    z = 0.9 * sample.z.max()
    table = copulf.relation_table(sample, fit, "fuv", at=[10.0, 10.5], z=z)
    exact = standard_error(
        lambda model: model.conditional_quantile("fuv", 0.5, [10.0, 10.5], z), fit.model, fit.nudged_models
    )
    assert list(table["median_err"]) == pytest.approx(exact, rel=0.01)

"""Joins by probability, and the fits of what they leave in doubt. All but the last test are on simulated data."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table
from scipy import stats

import copulf
from copulf.catalogs.sources import read_source
from copulf.core.settings import merge
from copulf.diagnostics.comparisons import with_offset
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.mocks import observe
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.storage import load_sample, save_sample
from support.mocks import assert_gradient_matches_differences
from support.recipes import joined, refusal

RHO, DEPTH, ERROR, PER_DEG2 = 0.8, 8.7, 2.0, 200_000
FORMS = {band: {"form": "log_normal", "log_l_star": 9, "sigma": 0.5, "log_phi_star": -1} for band in "ab"}
TRUTH = copulf.make_model(FORMS, copulf.make_copula("gaussian", [RHO]))
RECIPE = {
    "catalogues": {
        "first": {"source": "first", "position_error": 0},
        "second": {"source": "second", "position_error": ERROR, "join": {"within_arcsec": 10}},
    },
    "bands": {
        "a": {"column": "a", "unit": "log Lsun", "cut": 8.5},
        "b": {"column": "b", "unit": "log Lsun", "depth": DEPTH, "if_missing": "limit"},
    },
}


def sky(seed, size=1500, side=0.4, per_deg2=PER_DEG2):
    """Unrelated sources fall off by e in 0.3 dex above 8.5, and about two lie within 3σ of each galaxy."""
    rng, unrelated = np.random.default_rng(seed), round(per_deg2 * side**2)
    a, b = rng.multivariate_normal([9, 9], 0.25 * np.array([[1, RHO], [RHO, 1]]), size).T
    at = rng.uniform(0, side, (2, size))
    own = (at + ERROR / 3600 * rng.standard_normal(at.shape))[:, b > 8.5]
    ra, dec = np.hstack([own, rng.uniform(0, side, (2, unrelated))])
    values = np.append(b[b > 8.5], 8.5 + rng.exponential(0.3, unrelated))
    return {
        "first": {"id": np.arange(size), "z": np.full(size, 0.02), "ra": at[0], "dec": at[1], "a": a},
        "second": {"ra": ra, "dec": dec, "b": values},
    }


def build(tables, brightness=None, **changes):
    join = {"catalogues": {"second": {"join": {"brightness": brightness}}}}
    return copulf.build_sample(merge(merge(RECIPE, join), changes), tables)


@pytest.fixture(scope="module")
def doubtful():
    return build(sky(0), "b")


def rho(sample):
    return copulf.fit_blf(sample, FORMS, outliers="keep").rho


@pytest.mark.parametrize("brightness", [None, "b"])
def test_the_likelihood_is_that_of_counterparts_in_a_poisson_field(brightness):
    """Whatever the match guessed of their brightness."""
    tables = sky(1, size=300, side=0.7)
    sample = build(tables, brightness)
    first, second = (Table(tables[key]) for key in ("first", "second"))
    first, second = first[sample.id.astype(int)], second[second["b"] > DEPTH]
    squares = sum(np.subtract.outer(first[key], second[key]) ** 2 for key in ("ra", "dec")) * 3600**2
    i, j = np.nonzero(squares < 100)
    field = PER_DEG2 / 3600**2 * stats.expon.pdf(second["b"][j], 8.5, 0.3)
    ratio = np.exp(-squares[i, j] / (2 * ERROR**2)) / (2 * np.pi * ERROR**2) / field

    def exact(rho):
        mean, sigma = 9 + rho * (first["a"] - 9), 0.5 * np.sqrt(1 - rho**2)
        found = np.bincount(i, ratio * stats.norm.pdf(second["b"][j], mean[i], sigma), len(first))
        return np.log(stats.norm.cdf(DEPTH, mean, sigma) + found)

    def change(sample):
        other = TRUTH.with_values(np.array([0.5]))
        return Likelihood(sample, TRUTH).terms(TRUTH) - Likelihood(sample, other).terms(other)

    expected = exact(RHO) - exact(0.5)
    assert np.std(change(sample) - expected) < 0.03
    assert np.std(change(sample.without_rivals()) - expected) > 0.3
    counted_twice = sample.with_band("b", rival_ln_prior=np.zeros_like(sample.rival_odds))
    assert np.std(change(counted_twice) - expected) > 0.06


def test_doubts_remove_the_bias_of_a_crowded_field():
    sample = build(sky(2, size=6000, side=0.8), "b")
    assert abs(rho(sample) - RHO) < 0.01
    assert rho(sample.without_rivals()) < RHO - 0.05


@pytest.mark.parametrize("error", [None, 0.05, 0.3])
def test_the_gradient(doubtful, error):
    sample = doubtful if error is None else doubtful.with_band("b", err=np.full(len(doubtful), error))
    likelihood, step = Likelihood(sample, TRUTH), 1e-5
    high, low = (likelihood.terms(TRUTH.with_values(TRUTH.values + sign * step)) for sign in (1, -1))
    assert likelihood.gradient_per_galaxy(TRUTH)[1][0] == pytest.approx((high - low) / (2 * step), abs=1e-5)


def test_the_smooth_model_and_the_line_take_doubts_too(doubtful):
    smooth = copulf.fit_smooth(doubtful, outliers="keep")
    assert np.ptp(smooth.model.conditional_quantile("b", [0.16, 0.84], 9.2)) / 2 == pytest.approx(
        0.3, abs=0.03
    )
    assert_gradient_matches_differences(doubtful.take(slice(60)), smooth.model, abs=1e-3)
    line, sure = (copulf.fit_relation(each, y="b", x="a") for each in (doubtful, doubtful.without_rivals()))
    assert abs(line.scatter - 0.3) < 2.5 * line.scatter_err < sure.scatter - 0.3


def test_a_reading_that_would_not_have_been_selected_is_left_out():
    sample = build(sky(3, size=300), bands={"a": {"cut": None}, "b": {"cut": 9}})
    b = sample.bands["b"]
    fails = (sample.rival_odds > 0) & (b.rival_log_l < 9)
    assert fails.any()
    without = replace(sample, rival_odds=np.where(fails, 0, sample.rival_odds))
    assert Likelihood(sample, TRUTH).total(TRUTH) == Likelihood(without, TRUTH).total(TRUTH)


def test_doubts_are_counted_saved_and_not_passed_to_mocks(doubtful, tmp_path):
    (match,), count = doubtful.provenance["matches"], doubtful.extra["doubtful_match"].sum()
    assert match["by"] == "probability" and match["density_per_deg2"] == pytest.approx(PER_DEG2, rel=0.1)
    assert f"{match['n_doubtful']} in doubt" in doubtful.provenance["ledger"][1]["reason"]
    assert f"{count:,} of {len(doubtful):,} galaxies are flagged in doubtful_match." in doubtful.notes
    save_sample(doubtful, tmp_path / "sample.fits")
    copulf.write_sample(doubtful, tmp_path / "sample.ecsv")
    Table.read(tmp_path / "sample.ecsv").to_pandas().to_csv(tmp_path / "bare.csv", index=False)
    again = [
        load_sample(tmp_path / "sample.fits"),
        *(copulf.read_sample(tmp_path / name) for name in ("sample.ecsv", "bare.csv")),
    ]
    for sample in again:
        assert Likelihood(sample, TRUTH).total(TRUTH) == pytest.approx(
            Likelihood(doubtful, TRUTH).total(TRUTH)
        )
    assert observe(TRUTH, doubtful, np.random.default_rng(0)).rival_odds is None


def test_rivals_move_with_their_band(doubtful):
    model = copulf.make_model(FORMS | {"b": FORMS["b"] | {"log_l_star": 9.4}}, TRUTH.copula)
    moved = with_offset(doubtful, "b", 0.4)
    assert Likelihood(moved, model).total(model) == pytest.approx(Likelihood(doubtful, TRUTH).total(TRUTH))


def test_fields_keep_their_own_doubts():
    tables, far = sky(4, size=200), sky(5, size=200, per_deg2=0)
    tables |= {"far": far["first"], "far_sources": far["second"]}
    sure = {"first": {"source": "far"}, "second": {"source": "far_sources"}}
    sure = {name: own | {"position_error": None} for name, own in sure.items()}
    whole = build(tables, fields={"clean": {"catalogues": sure}, "crowded": {}})
    parts = build(tables, catalogues=sure), build(tables)
    assert parts[0].rival_odds is None
    totals = [Likelihood(each, TRUTH).total(TRUTH) for each in (whole, *parts)]
    assert totals[0] == pytest.approx(totals[1] + totals[2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"first": {"position_error": None}}, "catalogues.first gives positions to a join by probability"),
        ({"second": {"position_error": "8.6 - b"}}, "`position_error` is blank or negative"),
        ({"second": {"position_error": "e"}}, "'e'"),
        ({"second": {"position_error": 0}}, "errors of both catalogues are 0"),
        ({"second": {"position_error": None, "join": {"missed": 0.1}}}, "`missed` needs `position_error`"),
        ({"first": {"position_error": None, "diameter": 30}}, "`diameter` needs `position_error`"),
    ],
)
def test_mistakes(changes, message):
    assert message in refusal(build, sky(0, size=50, per_deg2=100), catalogues=changes)


def test_columns_that_disagree_about_extinction():
    rng, size = np.random.default_rng(0), 60
    ebv, flux = rng.uniform(0, 0.2, size), rng.lognormal(3, 1, size)
    first = {
        "id": np.arange(size),
        "z": [0.1] * size,
        "ebv": ebv,
        "whole": flux * rng.lognormal(0, 0.1, size),
    }
    second = {"id": np.arange(size), "s": flux * 10 ** (-0.4 * 8 * ebv)}

    def band(corrected, **more):
        return {"column": ["whole", "s"], "extinction": {"ebv": "ebv", "per_ebv": 8, **corrected}} | more

    assert not joined({"id": "id"}, first, second, band({"already_in": "whole"})).notes[:-1]
    assert "s is not corrected or whole is corrected twice" in refusal(
        joined, {"id": "id"}, first, second, band({})
    )
    assert len(joined({"id": "id"}, first, second, band({}, confirm="extinction"))) == size
    few = {key: values[:5] for key, values in second.items()}
    assert "Too few galaxies" in joined({"id": "id"}, first, few, band({"already_in": "whole"})).notes[0]


def test_real_galaxies_that_are_listed_off_centre_find_their_counterparts(shared):
    """By the paper's own settings. The SDSS often has a knot in the disc for the galaxy."""
    lines = (shared / "catalogs/iifscz-subset/ERCSCiifsczbg.dat").read_text().splitlines()
    ra, dec, origin = np.array([line.split()[1:4] for line in lines], float).T
    paper = load_analysis({"analysis": "paper"})
    settings = paper.settings("akari_galex", "recipe")["catalogues"]
    catalogues = {key: settings[key] for key in ("iifscz", "bai_positions", "bai")}
    recipe = {
        "catalogues": merge(catalogues, {"iifscz": {"join": None}, "bai_positions": {"join": {"to": None}}}),
        "bands": {"size": {"column": "bai_positions.diameter", "unit": "arcmin", "if_missing": "drop"}},
        "carry": {"ra": "bai_positions.ra", "dec": "bai_positions.dec"},
    }
    sources = {
        "iifscz": {"id": np.arange(len(ra)), "z": [0.01] * len(ra), "ra": ra, "dec": dec},
        **{f"bai_table{k}": shared / f"catalogs/bai2015/Table{k}.txt" for k in (1, 2)},
    }
    sample = copulf.build_sample(
        recipe, sources, {key: paper.sources[key] for key in sources.keys() - {"iifscz"}}
    )
    bai = read_source("bai_table1", paper.sources["bai_table1"], sources["bai_table1"])
    i, j, arcsec = copulf.cross_match(ra, dec, bai["ra"], bai["dec"], 60)
    off_centre = (origin[i] == 1) & (arcsec > 15)
    assert off_centre.sum() >= 16 and (off_centre & (arcsec > 30)).sum() >= 6
    found = dict(zip(sample.id.astype(int), sample.extra["ra"], strict=True))
    assert [found.get(row) for row in i[off_centre]] == bai["ra"][j[off_centre]].tolist()
    # Neighbours of a Bai galaxy, well outside its disc, are not taken for it.
    i, j, arcsec = copulf.cross_match(ra, dec, bai["ra"], bai["dec"], 300)
    outside = i[arcsec > 1.5 * 60 * bai["diameter"][j]]
    assert len(outside) > 5 and not found.keys() & set(outside)

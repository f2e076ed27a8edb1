"""The smooth model's integrals, draws and conditionals, for mixtures that no fit would give."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.integrate import quad, simpson
from scipy.stats import kstest, multivariate_normal, norm

from copulf.core.errors import InputError
from copulf.core.regions import Region
from copulf.models.smooth.frame import Frame
from copulf.models.smooth.mixture import Mixture
from copulf.models.smooth.model import SmoothModel
from copulf.models.smooth.normal_mixture import ln_mass
from support.populations import evolving_populations

SAMPLE = evolving_populations(300, 0, ("sfr", "gas", "dust"))
FRAME = Frame.of(SAMPLE, None)
FRAME = replace(FRAME, wave_priors=FRAME.wave_priors[:1])
START = SmoothModel((Mixture.of(FRAME, 1), Mixture.of(FRAME, 2)), 0.0)
MODEL = START.with_values(np.random.default_rng(0).normal(0, 0.2, len(START.values)))
PLAIN = replace(FRAME, stretched=np.zeros(4))
UNSTRETCHED = replace(MODEL, mixtures=tuple(replace(each, frame=PLAIN) for each in MODEL.mixtures))
EDGES, Z = {"mstar": 9.9, "sfr": 0.8, "gas": 9.7, "dust": 7.7}, 0.9
SIDES = ("at", "below", "above", None)
KINDS = [((*sides, None, None), False) for sides in product(SIDES, repeat=2)]
KINDS += [(("above", "above", None, None), True), (("above", "at", "above", "above"), True)]
KINDS += [(("at", "below", "above", None), False), (("at", "below", "below", "below"), False)]
KINDS += [(("between", "below", "at", None), False), (("above", "below", "above", "above"), False)]


def region_of(sides, either, size=1, error=0.0):
    named = {side: {} for side in SIDES}
    for (band, edge), side in zip(EDGES.items(), sides, strict=True):
        if side == "between":
            named["above"][band], named["below"][band] = np.full(size, edge), np.full(size, edge + 0.5)
        else:
            named[side][band] = np.full(size, edge)
    blur = dict.fromkeys(["sfr", "mstar"] if error else [], np.full(size, error))
    return Region(np.full(size, Z), named["at"], named["below"], named["above"], either, blur)


def density(region, model=MODEL):
    return np.exp(model.integral(region, 0).value(model))


def by_scipy(region, mixture):
    terms = FRAME.terms(region.z)
    bands, (ln_weights, means, covariances) = FRAME.bands, mixture.components(terms, np.arange(4))
    means = means.swapaxes(0, 1) + FRAME.centre[:, None] + mixture.arrays["shift"] @ terms[1:3]
    at = [bands.index(band) for band in region.at]
    rest = [bands.index(band) for band in {**region.below, **region.above}]
    low, high = (
        np.array([side.get(bands[each], [end])[0] for each in rest])
        for side, end in ((region.above, -np.inf), (region.below, np.inf))
    )
    total, values = 0, np.ravel([*region.at.values()])
    for ln_weight, mean, covariance in zip(ln_weights[:, 0], means[..., 0], covariances.T, strict=True):
        covariance = covariance + np.diag([region.blur.get(band, [0])[0] ** 2 for band in bands])
        mass, own = np.exp(ln_weight), covariance[np.ix_(at, at)]
        if at:
            mass *= multivariate_normal(mean[at], own).pdf(values)
        if rest:
            slopes = covariance[np.ix_(rest, at)] @ np.linalg.inv(own)
            spread = covariance[np.ix_(rest, rest)] - slopes @ covariance[np.ix_(at, rest)]
            law = multivariate_normal(mean[rest] + slopes @ (values - mean[at]), spread, seed=0)
            mass *= 1 - law.cdf(low) if region.either else law.cdf(high, lower_limit=low)
        total += mass
    return total


@pytest.mark.parametrize("error", [0, 0.3])
@pytest.mark.parametrize(("sides", "either"), KINDS)
def test_every_kind_of_region_matches_scipys_normal_distributions(sides, either, error):
    region = region_of(sides, either, error=error)
    expected = np.mean([by_scipy(region, mixture) for mixture in UNSTRETCHED.mixtures])
    assert density(region, UNSTRETCHED) == pytest.approx(expected, rel=2e-4 if None in sides else 5e-3)


@pytest.mark.parametrize("side", ["at", "below", "above"])
def test_slight_errors_in_a_stretched_band_match_a_sum_over_them(side):
    edges, (deviates, weights) = np.linspace(9, 11.2, 6), np.polynomial.hermite_e.hermegauss(20)

    def region(values):
        return Region(np.full(6, Z), **{side: {"mstar": values}})

    expected = weights @ [density(region(edges + 0.1 * each)) for each in deviates] / weights.sum()
    assert density(replace(region(edges), blur={"mstar": np.full(6, 0.1)})) == pytest.approx(
        expected, rel=0.02
    )
    assert density(region(edges)) != pytest.approx(expected, rel=0.02) or side == "below"


@pytest.mark.parametrize(
    ("scores", "rho"), [((-30, -25), 0.6), ((-8, 3), -0.9), ((0.3, 0.3), 0.99), ((-6, -6), -0.5)]
)
def test_an_orthant_is_right_however_far_out(scores, rho):
    first, second = scores

    def ln_integrand(x):
        return norm.logpdf(x) + norm.logcdf((second - rho * x) / np.sqrt(1 - rho**2))

    scale = ln_integrand(first)
    expected = scale + np.log(quad(lambda x: np.exp(ln_integrand(x) - scale), first - 10, first)[0])
    found = ln_mass(np.c_[[first, second]], np.array([[1, rho], [rho, 1]])[..., None], held=0)
    assert found == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("bands", range(2, 7))
def test_an_orthant_of_many_bands_matches_its_one_factor_integral(bands):
    scores, loadings = np.linspace(0.5, -1.5, bands), np.linspace(0.9, 0.6, bands)

    def integrand(x):
        return norm.pdf(x) * norm.cdf((scores - loadings * x) / np.sqrt(1 - loadings**2)).prod()

    correlation = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    found = ln_mass(scores[:, None], correlation[..., None], held=0)
    assert found == pytest.approx(np.log(quad(integrand, -10, 10)[0]), abs=2e-4 if bands < 4 else 5e-3)


@pytest.mark.parametrize("error", [0, 0.3])
@pytest.mark.parametrize(("sides", "either"), KINDS)
def test_gradients_match_differences(sides, either, error):
    region = region_of(sides, either, error=error)
    steps = np.random.default_rng(0).normal(size=(4, len(MODEL.values)))
    up, down = (
        [density(region, MODEL.with_values(MODEL.values + h * step)) for step in steps] for h in (1e-6, -1e-6)
    )
    expected = np.log(np.divide(up, down)) / 2e-6
    assert steps @ MODEL.integral(region, 0).gradient(MODEL)[1] == pytest.approx(
        expected, abs=2e-3 if None in sides else 0.1
    )


@pytest.mark.parametrize(("sides", "either"), KINDS)
def test_draws_fill_their_region_as_the_model_does(sides, either):
    drawn = MODEL.draw_from(region_of(sides, either, 4000), np.random.default_rng(1))
    region = region_of(sides, either, 40_000)
    whole = replace(region, below={}, above={})
    everyone = MODEL.draw_from(whole, np.random.default_rng(2))

    def is_inside(values):
        tests = [values[band] < edge[0] for band, edge in region.below.items()]
        tests += [values[band] > edge[0] for band, edge in region.above.items()]
        return np.any(tests, axis=0) if either else np.all([values["gas"] > 0, *tests], axis=0)

    assert is_inside(drawn).all()
    inside = is_inside(everyone)
    assert inside.mean() == pytest.approx(density(region.take([0])) / density(whole.take([0])), abs=0.008)
    for mix in (1, 0, 0, 0), (0, 1, 0, 0), (1, 1, -1, -1):
        ours, theirs = (np.dot(mix, [each[band] for band in EDGES]) for each in (drawn, everyone))
        assert kstest(ours, theirs[inside]).pvalue > 1e-4


def test_conditionals_agree_with_each_other_and_the_density():
    levels, given = np.array([[0.001], [0.3], [0.999]]), {"mstar": np.array([9.7, 10.5]), "sfr": 0.5}
    for options in {"z": Z, "is_limit": {"sfr": True}}, {"z": Z}:
        quantiles = MODEL.conditional_quantile("gas", levels, given, **options)
        assert MODEL.conditional_cdf("gas", quantiles, given, **options) == pytest.approx(levels.repeat(2, 1))
    x, given = np.linspace(5, quantiles[1, 0], 2001), {"mstar": 9.7, "sfr": 0.5}
    pdf = MODEL.conditional_pdf("gas", x, given, z=Z)
    assert simpson(pdf, x=x) == pytest.approx(0.3, abs=1e-5)
    assert MODEL.density(given | {"gas": x}, z=Z) == pytest.approx(pdf * MODEL.density(given, z=Z))


def test_a_tilt_multiplies_the_density():
    rng = np.random.default_rng(0)
    linear, quadratic, x = rng.normal(size=4), np.cov(rng.normal(size=(4, 9))), rng.normal(0, 0.3, (4, 5))
    still = replace(PLAIN, waves=0 * FRAME.waves)
    model = replace(MODEL, mixtures=tuple(replace(each, frame=still) for each in MODEL.mixtures))
    region = Region(np.full(5, FRAME.z_ref), dict(zip(EDGES, FRAME.centre[:, None] + x, strict=True)))
    change = np.concatenate([each.tilt(linear, quadratic) for each in model.mixtures])
    expected = linear @ x + (x * (quadratic @ x)).sum(axis=0)
    assert change @ model.integral(region, 0).gradient(model)[1] == pytest.approx(expected)


def test_wrong_arguments_are_named():
    with pytest.raises(InputError, match="'c' is not a band"):
        MODEL.conditional_quantile("c", 0.5, {"gas": 9.0})
    with pytest.raises(InputError, match="cannot also be given"):
        MODEL.conditional_cdf("gas", 9.0, {"gas": 9.0})
    with pytest.raises(InputError, match="above 0 and below 1"):
        MODEL.conditional_quantile("gas", 50, {"mstar": 9.0})
    with pytest.raises(InputError, match="conditional on mstar"):
        replace(MODEL, given="mstar").density({"mstar": 10})

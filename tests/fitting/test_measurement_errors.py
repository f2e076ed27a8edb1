"""Three bands with limits and large errors, drawn from a normal distribution without the library's machinery."""

import numpy as np
import pytest
from scipy import stats

import copulf
from copulf.copulas.vine import Structure, correlation_of, gaussian_vine
from copulf.fitting.likelihood import Likelihood, Nodes
from support import skies
from support.mocks import recovery
from support.vines import sample_of

BANDS = list("abc")
CORRELATION = np.array([[1, 0.8, 0.7], [0.8, 1, 0.75], [0.7, 0.75, 1]])
FORMS = {band: {"form": "log_normal", "log_l_star": 9, "sigma": 0.5, "log_phi_star": -1} for band in BANDS}
TRUTH = gaussian_vine(Structure(tuple(BANDS)), CORRELATION, BANDS)
GAUSSIAN = {"order": BANDS, "families": ["gaussian"]}


def noisy(size, seed, error=0.25, cut=8.6, depths=(-np.inf, 8.9, 8.8)):
    rng = np.random.default_rng(seed)
    measured = rng.multivariate_normal([9] * 3, 0.25 * CORRELATION + error**2 * np.eye(3), 2 * size)
    measured = measured[measured[:, 0] > cut][:size]
    sample = sample_of(
        dict(zip(BANDS, np.maximum(measured, depths).T, strict=True)),
        dict(zip(BANDS, (measured < depths).T, strict=True)),
        {"a": cut},
    )
    for band in BANDS:
        sample = sample.with_band(band, err=np.full(size, error))
    return sample


@pytest.mark.parametrize("error", [0.05, 0.25, 1.0])
def test_errors_of_any_size_add_in_quadrature(error):
    sample = noisy(50, 0, error, cut=8.0, depths=[-np.inf] * 3)
    model = copulf.make_model(FORMS, TRUTH)
    measured = stats.multivariate_normal([9] * 3, 0.25 * CORRELATION + error**2 * np.eye(3))
    expected = measured.logpdf(np.transpose([band.log_l for band in sample.bands.values()]))
    likelihood = Likelihood(sample, model)
    assert likelihood.numerator.value(model) - np.log(model.n0) == pytest.approx(expected, abs=1e-9)
    assert likelihood.selected.value(model) - np.log(model.n0) == pytest.approx(
        stats.norm.logsf(8, 9, np.hypot(0.5, error)), abs=0.03
    )


def test_a_vine_folds_in_errors_that_otherwise_weaken_it():
    sample = noisy(500, 0)
    folded, ignored = (
        copulf.fit_vine(sample, FORMS, ignore_errors=flag, **GAUSSIAN) for flag in (False, True)
    )
    assert (np.abs(folded.model.values - TRUTH.values) < 3 * np.array([*folded.errors.values()])).all()
    assert ignored.parameters["a,b.rho"] < 0.65


@pytest.mark.slow
def test_correlations_are_unbiased_and_their_intervals_cover():
    samples = [noisy(300, seed) for seed in range(100)]
    fits = [copulf.fit_vine(sample, FORMS, **GAUSSIAN) for sample in samples]
    for label, truth in zip(fits[0].parameters, TRUTH.values, strict=True):
        bias, coverage = recovery([f.parameters[label] for f in fits], [f.errors[label] for f in fits], truth)
        print(f"{label}: bias {bias:.2f} of the scatter, coverage {coverage:.2f}")
        assert bias < 0.35
        assert 0.56 <= coverage <= 0.80
    ignored = [copulf.fit_vine(sample, FORMS, ignore_errors=True, **GAUSSIAN).vine for sample in samples[:20]]
    weakening = (CORRELATION - np.mean([correlation_of(vine, BANDS) for vine in ignored], axis=0))[
        [0, 0, 1], [1, 2, 2]
    ]
    limits = np.mean([1 - sample.bands[band].detected.mean() for sample in samples for band in "bc"])
    print(f"{limits:.0%} limits; ignoring the errors lowers the correlations by {weakening.round(2)}")
    assert weakening.min() > 0.15


@pytest.mark.parametrize(("error", "is_slight"), [(0.06, True), (0.15, False)])
def test_slight_errors_take_a_cheaper_rule_that_is_as_good(error, is_slight):
    sample, model = noisy(1500, 1, error, depths=(-np.inf, 8.4, -np.inf)), copulf.make_model(FORMS, TRUTH)
    usual, fine = Likelihood(sample, model), Likelihood(sample, model, Nodes(5))
    assert usual.places_nodes != is_slight and fine.places_nodes
    (terms, gradients), (exact, expected) = (each.gradient_per_galaxy(model) for each in (usual, fine))
    assert np.std(terms - exact) < 0.005
    assert (np.abs((gradients - expected).sum(axis=1)) < 0.05 * np.linalg.norm(expected, axis=1)).all()


def test_sky_noise_is_normal_in_the_flux():
    rng, size = np.random.default_rng(0), 30_000
    x, y = rng.multivariate_normal([9, 9], 0.25 * CORRELATION[:2, :2], size).T
    table = {"z": np.full(size, 0.01), "x": x, "y": 10**y + rng.normal(0, 2e8, size), "e": np.full(size, 2e8)}
    bands = {
        "a": {"column": "x", "unit": "log Lsun", "cut": 8},
        "b": {"column": "y", "unit": "Lsun", "error": "e", "min_snr": 4},
    }
    sample = copulf.build_sample({"source": "t", "bands": bands}, {"t": table})
    sky_limited, log_normal = (
        copulf.fit_relation(each, y="b", x="a", outliers="keep")
        for each in (sample, sample.with_band("b", sky_share=None, forced=None))
    )
    assert abs(sky_limited.scatter - 0.3) < 3 * sky_limited.scatter_err < abs(log_normal.scatter - 0.3)


def test_sky_noise_leaves_a_function_and_its_density_right():
    """The noise is a fifth of the flux at the cut, and next to nothing in a bright galaxy's."""
    rng = np.random.default_rng(1)
    z, log_l = skies.sky(rng, 300, (0.01, 0.1), lambda z: 8 + skies.dimming(z))
    noise = 10 ** (8.6 + skies.dimming(z)) / 5
    table = {"z": z, "l": 10**log_l + rng.normal(0, noise), "e": noise, "cut": 5 * noise}
    band = {"column": "l", "unit": "Lsun", "error": "e", "min_snr": 5, "cut": "cut"}
    recipe = {"source": "t", "bands": {"a": band}, "area_deg2": 300, "z_range": [0.01, 0.1]}
    fit = copulf.fit_function(copulf.build_sample(recipe, {"t": table}), "a", "schechter", outliers="keep")
    for name, truth in skies.TRUTH.items():
        assert abs(fit.parameters[name] - truth) < 3 * fit.errors[name]

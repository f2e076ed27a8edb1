"""Three bands with limits and large errors, drawn from a normal distribution without the library's machinery."""

import numpy as np
import pytest
from scipy import stats

import copulf
from copulf.copulas.structure import Structure
from copulf.copulas.vine import correlation_of, gaussian_vine
from copulf.fitting.likelihood import Likelihood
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
    assert likelihood.numerator.value(model) == pytest.approx(expected, abs=1e-9)
    assert likelihood.selected.value(model) == pytest.approx(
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

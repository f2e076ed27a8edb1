"""The evolution test of functions and lines, on simulated samples. Those of copulas are tested with their fits."""

from dataclasses import replace

import pytest

import copulf
from copulf.diagnostics.comparisons import with_offset
from support.mocks import mock

FITS = {
    "function": (lambda sample: copulf.fit_function(sample, "tir", "schechter", outliers="keep"), "tir"),
    "line": (lambda sample: copulf.fit_relation(sample, y="fuv", x="tir", pivot=10, outliers="keep"), "fuv"),
}


@pytest.fixture(scope="module")
def samples():
    return [mock(selection="ir", n=300, seed=seed) for seed in (0, 1)]


@pytest.mark.parametrize(("kind", "shared"), [("function", 2), ("line", 3)])
def test_a_shape_is_shared_unless_one_sample_is_brighter(samples, kind, shared):
    fit, band = FITS[kind]
    # A function may have any density in each sample.
    same = [samples[0], replace(samples[1], area_deg2=100)]
    changed = [samples[0], with_offset(samples[1], band, 0.4)]
    null, shifted = (copulf.evolution_test(pair, list(map(fit, pair))) for pair in (same, changed))
    assert null.degrees_of_freedom == shared
    assert null.p_value > 0.01 > 1e-4 > shifted.p_value


def test_fits_of_two_kinds_and_smooth_fits_are_refused(samples):
    fits = [fit(sample) for (fit, _), sample in zip(FITS.values(), samples, strict=True)]
    with pytest.raises(copulf.InputError, match="same bands, form"):
        copulf.evolution_test(samples, fits)
    with pytest.raises(copulf.InputError, match="fit_across_bins"):
        copulf.evolution_test(samples, [copulf.fit_smooth(samples[0], outliers="keep")] * 2)


def test_a_line_has_a_posterior_as_wide_as_its_errors(samples):
    fit = FITS["line"][0](samples[0])
    draws = copulf.sample_posterior(samples[0], fit).samples
    assert draws.std(axis=0)[:3] == pytest.approx([*fit.errors.values()][:3], rel=0.15)

"""Photometric redshifts, on simulated catalogues that use none of the library's own generators."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table
from scipy import stats

import copulf
from copulf.core.errors import InputError
from copulf.fitting import true_redshifts
from copulf.fitting.likelihood import Likelihood, chance_of_selection
from copulf.fitting.mocks import observe
from copulf.fitting.true_redshifts import TrueRedshifts
from copulf.models.function.shape import starting_function
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.storage import load_sample, save_sample
from support.mocks import assert_gradient_matches_differences, recovery

Z_RANGE, FAILURES = (0.2, 2.5), 0.05
# L* and φ* are these powers of 1 + z, and have these logarithms at z = 1.
Q, P, KNEE, LEVEL, SLOPE = 2.0, -1.5, 11.0, -2.6, -1.2
# This is the true ln(1 + z) less the catalogued one. Its median is 0, and its 68% interval is 0.08 wide.
SHAPE = stats.skewnorm(4)
WIDTH = 0.08 / np.ptp(SHAPE.ppf([0.16, 0.84]))
ERROR = stats.skewnorm(4, -WIDTH * SHAPE.median(), WIDTH)
GRID = np.linspace(0, 4, 600)

_Z = np.linspace(0.002, 3.6, 1800)
_COSMOLOGY = FlatLambdaCDM(70, 0.3)
_DISTANCE = _COSMOLOGY.luminosity_distance(_Z).value
_VOLUME = _COSMOLOGY.differential_comoving_volume(_Z).value * np.radians(1) ** 2 * (_Z[1] - _Z[0])
_OFFSETS = np.linspace(-0.2, 0.35, 1101)
_BELOW = ERROR.cdf(_OFFSETS)
_STEP = 0.01
_ABOVE_CUT = np.arange(_STEP / 2, 7, _STEP)


def cut_at(z):
    """Return the flux limit as a log L, which is 10.5 at z = 1 and has a K-correction."""
    return 10.5 + 2 * np.log10(np.interp(z, _Z, _DISTANCE) / 6607.7) + np.log10((1 + z) / 2)


def log_phi(log_l, z):
    epoch = np.log10((1 + z) / 2)
    x = log_l - KNEE - Q * epoch
    return np.log10(np.log(10)) + LEVEL + P * epoch + (1 + SLOPE) * x - 10**x / np.log(10)


_COUNTS = (10 ** log_phi(cut_at(_Z)[:, None] + _ABOVE_CUT, _Z[:, None]) * _VOLUME[:, None] * _STEP).cumsum()


def catalogue(seed, area, spectroscopic=0.1, failures=FAILURES, pdfs=False, second_peak=0):
    """Return fluxes in units of the limit. A share of the PDFs have a second peak, where 1 + z is halved."""
    rng = np.random.default_rng(seed)
    cells = np.searchsorted(_COUNTS, rng.uniform(0, _COUNTS[-1], rng.poisson(area * _COUNTS[-1])))
    size, (row, column) = len(cells), np.divmod(cells, len(_ABOVE_CUT))
    true_z = _Z[row] + rng.uniform(-1e-3, 1e-3, size)
    flux = 10 ** (_ABOVE_CUT[column] + _STEP * rng.uniform(-0.5, 0.5, size))
    offset = np.interp(rng.random(size), _BELOW, _OFFSETS) - np.log(2) * (rng.random(size) < second_peak)
    z = (1 + true_z) * np.exp(-offset) - 1
    z = np.where((rng.random(size) < failures) & (true_z < Z_RANGE[1]), rng.uniform(*Z_RANGE, size), z)
    is_exact = rng.random(size) < spectroscopic
    table = Table({"z": np.where(is_exact, true_z, z), "flux": flux, "exact": is_exact, "true_z": true_z})
    table = table[table["z"] > 0]
    # A likelihood over z, and not over ln(1 + z), has one more factor of 1 + z.
    below = np.cumsum(np.gradient(_BELOW) * np.exp(_OFFSETS))
    for name, level in {"low": 0.16, "high": 0.84}.items():
        end = (1 + table["z"]) * np.exp(np.interp(level * below[-1], below, _OFFSETS + 2.5e-4)) - 1
        table[name] = np.where(table["exact"], -99, end)
    if pdfs:
        offsets = np.log((1 + GRID) / (1 + np.array(table["z"])[:, None]))
        main, second = (
            np.interp(offsets + shift, _OFFSETS, np.gradient(_BELOW), 0, 0) for shift in (0, np.log(2))
        )
        table["pdf"] = (1 - second_peak) * main + second_peak * second
    return table


# A source of this flux, in mJy at 100 µm, has log νLν = 10.5 at z = 1 if Sν falls as 1 / ν².
_MJY = 10**10.5 * 3.828e26 / (4 * np.pi * (6607.7 * 3.0857e22) ** 2 * 2.99792e12 * 1e-29 * 2)
BAND = {
    "column": "flux",
    "unit": "mJy",
    "wavelength": "100 um",
    "spectral_index": -2,
    "scale": _MJY,
    "cut": _MJY,
}
PERCENTILES = {"redshift_error": {"p16": "low", "p84": "high"}, "redshift_failures": FAILURES}
PDFS = {"redshift_pdf": {"z": [0, 4], "density": "pdf"}, "spectroscopic_if": "exact"}


def built(table, area=1.0, **changes):
    recipe = {
        "source": "mine",
        "redshift": "z",
        "z_range": list(Z_RANGE),
        "area_deg2": area,
        "simulated": True,
    }
    return copulf.build_sample(recipe | {"bands": {"a": BAND}} | changes, {"mine": table})


def fitted(sample, **options):
    return copulf.fit_function(sample, "a", "schechter", evolve=["q", "p"], **options)


def misses(fit):
    """Return how far the slope, the knee, its evolution and the density's are from the truth; and their errors."""
    epoch = np.log10((1 + fit.model.z_ref) / 2)
    truth = {
        "slope": SLOPE,
        "log_l_star": KNEE + Q * epoch,
        "q": Q,
        "p": P,
        "log_phi_star": LEVEL + P * epoch,
    }
    return [[fit.parameters[name] - truth[name] for name in truth], [fit.errors[name] for name in truth]]


@pytest.mark.slow
def test_skewed_redshifts_with_failures_leave_no_bias_and_honest_errors():
    tables = [catalogue(seed, 0.05) for seed in range(100)]
    found, errors = np.transpose([misses(fitted(built(t, 0.05, **PERCENTILES))) for t in tables], (1, 2, 0))
    bias, coverage = np.transpose([recovery(*each, 0) for each in zip(found, errors, strict=True)])
    print(f"bias {bias.round(2)} of the scatter, coverage {coverage}")
    assert bias.max() < 1 / 3
    # The errors of the density allow for structure, which these skies lack.
    assert 0.6 <= coverage[:3].mean() <= 0.76 and coverage.min() > 0.55
    for ignored in ({}, {"redshift_error": PERCENTILES["redshift_error"]}):
        fits = [fitted(built(t, 0.05, **ignored), outliers="keep") for t in tables[:5]]
        control = np.mean([misses(fit)[0] for fit in fits], axis=0)
        print(f"with {[*ignored]} alone, the bias is {(control / found.std(axis=1)).round(1)}")
        assert control[2] > 3 * found[2].std()


def test_failures_that_are_declared_are_not_taken_for_outliers():
    table = catalogue(1, 0.05)
    assert fitted(built(table, 0.05)).outliers and not fitted(built(table, 0.05, **PERCENTILES)).outliers


def test_a_plain_error_follows_the_k_correction_too():
    sample = built(catalogue(3, 0.005), redshift_error="0.04 * (1 + z)")
    nodes = TrueRedshifts.of(sample)
    assert nodes.galaxies(sample).bands["a"].cut == pytest.approx(cut_at(nodes.z), abs=5e-3)


def test_a_slight_error_takes_fewer_nodes_that_are_as_good(monkeypatch):
    sample = built(catalogue(3, 0.02), 0.02, redshift_error=PERCENTILES["redshift_error"])
    model = fitted(sample).model
    assert len(TrueRedshifts.of(sample, 3).z) < len(TrueRedshifts.of(sample).z) / 2
    terms, gradients = Likelihood(sample, model).gradient_per_galaxy(model)
    monkeypatch.setattr(true_redshifts, "_REACH_OF_NODES", np.zeros(1))
    exact, expected = Likelihood(sample, model).gradient_per_galaxy(model)
    assert 0 < np.std(terms - exact) < 0.01
    assert (np.abs((gradients - expected).sum(axis=1)) <= 0.1 * np.linalg.norm(expected, axis=1) + 1e-9).all()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak memory from Linux.")
def test_a_hundred_thousand_pdfs_fit_in_two_gigabytes(tmp_path):
    table = catalogue(9, 0.1, failures=0, pdfs=True)
    table["pdf"] = table["pdf"].astype(np.float32)
    table = table[(table["z"] > Z_RANGE[0]) & (table["z"] < Z_RANGE[1])]
    table[np.arange(100_000) % len(table)].write(path := tmp_path / "pdfs.fits")
    recipe = {
        "file": str(path),
        "redshift": "z",
        "z_range": list(Z_RANGE),
        "area_deg2": 3,
        "bands": {"a": BAND},
    }
    program = (
        f"import copulf, pathlib; sample = copulf.build_sample({recipe | PDFS!r});"
        "print(copulf.fit_function(sample, 'a', 'schechter').n_galaxies);"
        "print(pathlib.Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0])"
    )
    count, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
    print(f"{kilobytes / 1e6:.2f} GB")
    assert count == 100_000 and kilobytes < 2e6


def test_a_second_peak_in_the_pdfs_is_allowed_for():
    table = catalogue(1, 0.1, failures=0, pdfs=True, second_peak=0.1)
    (found, errors), (control, _) = (misses(fitted(built(table, 0.1, **own))) for own in (PDFS, {}))
    assert np.abs(np.divide(found, errors)).max() < 3 < np.abs(np.divide(control, errors)).max()


def test_pdfs_and_their_percentiles_agree_and_a_posterior_loses_its_prior():
    table = catalogue(2, 0.005, pdfs=True)
    table["prior"] = np.tile(np.exp(-3 * GRID), (len(table), 1))
    table["posterior"] = table["pdf"] * table["prior"]
    posterior = {"z": [0, 4], "density": "posterior"}
    recipes = (
        PERCENTILES,
        PDFS,
        *(PDFS | {"redshift_pdf": posterior | own} for own in ({"prior": "prior"}, {})),
    )
    samples = [built(table, **own) for own in recipes]
    means = [(each.z_offsets * each.z_shares).sum(axis=1)[each.z_err > 0] for each in samples]
    assert means[0] == pytest.approx(means[1], abs=1e-3) and means[2] == pytest.approx(means[1])
    assert (means[3] < means[1] - 0.004).all()


def test_bands_move_with_their_k_correction_and_exact_redshifts_stay():
    sample = built(catalogue(3, 0.005), **PERCENTILES)
    nodes = TrueRedshifts.of(sample)
    assert nodes.galaxies(sample).bands["a"].cut == pytest.approx(cut_at(nodes.z), abs=2e-3)
    assert set(np.bincount(nodes.owner)[sample.z_err == 0]) == {1}


def test_the_gradient_includes_the_density_that_follows_the_shape():
    sample = built(catalogue(4, 0.005), 0.005, **PERCENTILES)
    assert_gradient_matches_differences(sample, starting_function(sample, "a", None), rel=1e-3)


def test_mocks_have_the_failures_of_an_independent_sky():
    sample = built(catalogue(5, 0.1), 0.1, **PERCENTILES)
    model, far = fitted(sample).model, sample.take(sample.z > 1.5)
    many = far.take(np.tile(np.arange(len(far)), 10))
    p_values = [
        stats.ks_2samp(*(each.bands["a"].log_l - each.bands["a"].cut for each in (far, mock))).pvalue
        for mock in (observe(model, own, np.random.default_rng(0)) for own in (many, many.without_errors()))
    ]
    assert p_values[0] > 0.01 > p_values[1]


@pytest.mark.parametrize(("value", "words"), [(0, "is empty"), (-1, "is negative"), (np.nan, "blank")])
def test_a_bad_pdf_is_refused_with_its_row(value, words):
    table = Table(
        {"z": [1.0] * 3, "flux": [2.0, 3, 4], "exact": [True, False, False], "pdf": np.ones((3, 9))}
    )
    table["pdf"][[0, 2]] = value
    with pytest.raises(InputError, match=rf"{words}[^(]*\(source 'mine', row 3\)"):
        built(table, **PDFS)


def test_a_pdf_of_the_wrong_length_is_refused_with_its_row():
    table = Table({"z": [1.0] * 3, "flux": [2.0, 3, 4], "exact": [False] * 3})
    table["pdf"] = np.array([np.ones(9), np.ones(8), np.ones(9)], object)
    with pytest.raises(InputError, match=r"does not have 9 values.*row 2"):
        built(table, **PDFS)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"redshift_error": {"p16": "high", "p84": "low"}}, "percentiles that rise"),
        ({"redshift_error": {"p16": "0.01 * z", "p84": "0.02 * z"}}, "outside their own errors"),
        ({"redshift_failures": 0.05}, "needs `redshift_error`"),
        (PERCENTILES | {"redshift_failures": {"share": 0.05, "z_range": [1, 2]}}, "in which failures land"),
        (PERCENTILES | {"redshift_failures": "flux"}, "share of failures"),
    ],
)
def test_other_mistakes_are_refused(changes, words):
    with pytest.raises(InputError, match=words):
        built(catalogue(6, 0.002), **changes)


def test_failures_need_an_area():
    sample = replace(built(catalogue(6, 0.002), **PERCENTILES), area_deg2=None)
    with pytest.raises(InputError, match="area_deg2"):
        Likelihood(sample, starting_function(sample, "a", None))


def test_failures_land_across_all_the_bins():
    recipe = {"file": "a.fits", "bands": {"a": BAND}, "redshift_bins": [0.2, 1, 2.5], **PERCENTILES}
    samples = load_analysis({"analysis": "mine", "samples": {"s": recipe}}).samples
    assert [own["redshift_failures"]["z_range"] for own in samples.values()] == [[0.2, 2.5]] * 3


def test_fields_of_every_kind_join_and_are_stored_whole(tmp_path):
    table = catalogue(7, 0.004, pdfs=True)
    table["id"] = np.arange(len(table))
    kinds = PERCENTILES, PDFS, {"redshift_error": 0.03}, {}
    fields = {f"f{at}": own | {"area_deg2": 1} for at, own in enumerate(kinds)}
    for at, own in enumerate(fields.values()):
        own["where"] = f"{at * len(table) / 4} <= id < {(at + 1) * len(table) / 4}"
    sample = built(table, fields=fields)
    copulf.write_sample(sample, tmp_path / "s.ecsv")
    save_sample(sample, tmp_path / "s.fits")
    model = starting_function(sample, "a", None)
    copies = sample, copulf.read_sample(tmp_path / "s.ecsv"), load_sample(tmp_path / "s.fits")
    totals = [Likelihood(each, model).total(model) for each in (*copies, sample.without_errors())]
    assert totals[1:3] == pytest.approx([totals[0]] * 2) and abs(totals[3] - totals[0]) > 0.01


def test_a_standard_table_takes_percentiles():
    table = {"id": [1, 2], "z": [1.0, 1.0], "z_p16": [0.94, 1.0], "z_p84": [1.1, 1.0]}
    sample = copulf.read_sample(table | {"log_l_a": [10, 11], "a_is_limit": [0, 0], "log_l_a_cut": [9, 9]})
    nodes = TrueRedshifts.of(sample)
    assert sample.z_err == pytest.approx([0.08, 0]) and nodes.z[[3, -1]] == pytest.approx([1, 1])
    assert np.interp([-1, 1], np.polynomial.hermite_e.hermegauss(7)[0], nodes.z[:7]) == pytest.approx(
        [0.94, 1.1], abs=4e-3
    )


def test_a_copula_takes_the_evolution_in_density_from_the_counts():
    table = catalogue(8, 0.01)
    table["b"] = 10 ** cut_at(table["z"]) * table["flux"]
    sample = built(table, 0.01, **PERCENTILES, bands={"a": BAND, "b": {"column": "b", "unit": "Lsun"}})
    form = {"form": "schechter", "log_l_star": KNEE + 0.3, "slope": SLOPE, "log_phi_star": LEVEL}
    model = copulf.make_model({"a": form, "b": form}, copulf.make_copula("gaussian", [0.8]))
    # The model does not evolve, so by itself it expects another mean redshift than the sample's.
    order, z = np.argsort(sample.z), np.linspace(*Z_RANGE, 200)
    means = []
    for each in (Likelihood(sample, model).selected, chance_of_selection(sample, model)):
        counts = np.exp(np.interp(z, sample.z[order], each.value(model)[order])) * np.interp(z, _Z, _VOLUME)
        means.append(np.average(z, weights=counts))
    assert abs(means[0] - sample.z.mean()) < 0.02 < abs(means[1] - sample.z.mean())

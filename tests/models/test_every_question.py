"""Every public function and method, on every kind of fit, under every selection. All galaxies here are simulated.

Each gives an answer, or an InputError that says why the question has none. A new model or function joins these tables.
"""

from dataclasses import replace
from functools import cache
from inspect import isfunction, signature
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table
from matplotlib.figure import Figure

import copulf
from copulf.fitting.estimation import fit_model
from copulf.fitting.likelihood import Likelihood
from support.every_model import GAUSSIAN, MODELS, SELECTIONS, surveyed

STORED = Path(__file__).parents[1] / "formats"


def from_the_truth(model):
    return lambda sample: fit_model(Likelihood(sample, model), model)


# The population, how it is fitted, and the selection that the quick tests use.
KINDS = {
    "copula": (GAUSSIAN, from_the_truth(GAUSSIAN), "either"),
    "vine": (MODELS["evolving vine"], from_the_truth(MODELS["evolving vine"]), "one cut"),
    "function": (GAUSSIAN, lambda sample: copulf.fit_function(sample, "a", outliers="keep"), "one cut"),
    "function with companion": (
        GAUSSIAN,
        lambda sample: copulf.fit_function(sample, "a", outliers="keep"),
        "both",
    ),
    "line": (GAUSSIAN, lambda sample: copulf.fit_relation(sample, "b", "a", outliers="keep"), "either"),
    "conditional line": (
        GAUSSIAN,
        lambda sample: copulf.fit_relation(sample, "b", "a", outliers="keep"),
        "given",
    ),
    "smooth": (GAUSSIAN, lambda sample: copulf.fit_smooth(sample, outliers="keep"), "either"),
}


def is_a_reason(error):
    """The public boundary turns a crash into an InputError too, and that is no reason."""
    return len(str(error).split()) >= 5 and "cannot use what it was given" not in str(error)


@cache
def fitted(kind, label=None):
    """Return a sample with an area and its fit, or None if this kind of model refuses the selection."""
    if kind == "stored spline":
        return copulf.read_sample(STORED / "3" / "fitted.ecsv"), copulf.load_fit(STORED / "2" / "smooth.json")
    truth, fitter, usual = KINDS[kind]
    sample = replace(surveyed(truth, *SELECTIONS[label or usual], 250), area_deg2=0.01, z_range=(0.2, 0.8))
    try:
        return sample, fitter(sample)
    except copulf.InputError as error:
        assert is_a_reason(error)
        return None


def middle(sample):
    """Return the first band's name, and a value of it that is among the detections."""
    name, band = next(iter(sample.bands.items()))
    return {name: np.quantile(band.log_l[band.detected], 0.7)}


def second(sample):
    return list(sample.bands)[1]


def planned(sample):
    return copulf.Survey(0.01, (float(sample.z.min()), float(sample.z.max())), middle(sample))


def halves(sample, fit):
    """Test the fit against itself, on a copy of its sample under other names."""
    return copulf.evolution_test(
        [sample, replace(sample, id=np.char.add("x", sample.id), z=sample.z + 1e-3)], [fit] * 2
    )


def calibration(sample):
    return dict.fromkeys(list(sample.bands)[:2], 1e-10)


# The answers of these depend on the sample's selection.
ABOUT_THE_SAMPLE = {
    "relation_table": lambda s, f: copulf.relation_table(s, f, second(s), middle(s)),
    "correlation_table": lambda s, f: copulf.correlation_table(s, f, *list(s.bands)[-2:], {}),
    "function_table": lambda s, f: copulf.function_table(s, f, *middle(s)),
    "function_table of the second band": lambda s, f: copulf.function_table(s, f, second(s), 9.5),
    "overlap_table": lambda s, f: copulf.overlap_table(s, f, bands=list(s.bands)[:2]),
    "luminosity_density_table": lambda s, f: copulf.luminosity_density_table(s, f),
    "sfr_table": lambda s, f: copulf.sfr_table(s, f, calibration(s), [-0.3, 0.0]),
    "goodness_of_fit": lambda s, f: copulf.goodness_of_fit(s, f, replicates=1),
    "log_probability": lambda s, f: f.log_probability(s),
}
QUESTIONS = ABOUT_THE_SAMPLE | {
    "relation_table by default": lambda s, f: copulf.relation_table(s, f, next(iter(s.bands))),
    "predict_counts": lambda s, f: copulf.predict_counts(f, planned(s))["total"],
    "predict_counts of the model": lambda s, f: copulf.predict_counts(f.model, planned(s))["total"],
    "mock_catalogue": lambda s, f: copulf.mock_catalogue(f, planned(s), n=20),
    "mock_catalogue of the model": lambda s, f: copulf.mock_catalogue(f.model, planned(s), n=20),
    "evolution_test": halves,
    "sample_posterior": lambda s, f: copulf.sample_posterior(s, f, max_steps=3),
    "density": lambda s, f: f.model.density(middle(s)),
    "conditional_pdf": lambda s, f: f.model.conditional_pdf(second(s), 9.5, middle(s)),
    "conditional_cdf": lambda s, f: f.model.conditional_cdf(second(s), 9.5, middle(s)),
    "conditional_quantile": lambda s, f: f.model.conditional_quantile(second(s), 0.5, middle(s)),
    "to_table": lambda s, f: f.to_table(s),
    "plot": lambda s, f: f.plot(Figure().subplots(), s),
    "text": lambda s, f: (str(f), repr(f), f._repr_html_(), f.summary()),
    "merits": lambda s, f: np.array([f.aic, f.bic, f.log_likelihood]),
    **{
        name: lambda s, f, name=name: getattr(f, name)
        for name in ("tau", "rho", "slope", "scatter", "influential")
    },
}
# These must be answered, and with at least one number, by every fit of a whole population in two bands or more.
ALWAYS = "relation_table", "function_table", "density", "conditional_quantile", "to_table", "log_probability"


def answer(name, sample, fit):
    """Return None for a refusal that gives its reason."""
    try:
        found = QUESTIONS[name](sample, fit)
    except copulf.InputError as error:
        assert is_a_reason(error)
        return None
    except copulf.ConvergenceError:
        # Three steps are too few for any chain.
        assert name == "sample_posterior"
        return None
    if isinstance(found, float | np.ndarray):
        assert np.isfinite(found).all()
    if isinstance(found, Table):
        for key in found.colnames:
            if f"{key}_err" in found.colnames:
                assert (np.isfinite(found[key]) == np.isfinite(found[f"{key}_err"])).all()
    return found


def test_every_public_function_that_takes_a_fit_is_tried():
    functions = {name: each for name in copulf.__all__ if isfunction(each := getattr(copulf, name))}
    taking = {
        name for name, each in functions.items() if {"fit", "fits", "model"} & {*signature(each).parameters}
    }
    assert taking <= QUESTIONS.keys()


# The shortest chain of these takes many seconds.
COSTLY = {(kind, "sample_posterior") for kind in ("vine", "function with companion", "line")}


@pytest.mark.parametrize(
    ("kind", "name"), [case for case in product([*KINDS, "stored spline"], QUESTIONS) if case not in COSTLY]
)
def test_every_fit_answers_or_says_why_not(kind, name):
    found = answer(name, *fitted(kind))
    if name in ALWAYS and kind in ("copula", "vine", "line", "smooth", "stored spline"):
        assert found is not None
        if name in ("relation_table", "function_table"):
            assert np.isfinite(found["p84" if name == "relation_table" else "log_phi"]).any()


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_fit_opens_as_it_was(kind, tmp_path):
    sample, fit = fitted(kind)
    fit.save(tmp_path / "fit.json")
    assert copulf.load_fit(tmp_path / "fit.json").log_probability(sample) == pytest.approx(
        fit.log_probability(sample)
    )


@pytest.mark.slow
@pytest.mark.parametrize("label", SELECTIONS)
@pytest.mark.parametrize("kind", ["copula", "vine", "function", "line", "smooth"])
def test_every_selection_is_answered_for(kind, label):
    if not (both := fitted(kind, label)):
        # A function needs a band that selects, and a vine cannot sum over every region.
        assert kind == "vine" or (kind == "function" and not SELECTIONS[label][0])
        return
    assert [answer(name, *both) for name in ABOUT_THE_SAMPLE][-1] is not None

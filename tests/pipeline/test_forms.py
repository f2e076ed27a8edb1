"""The forms and the evolution that a config asks for. All the galaxies here are simulated."""

import pickle
from dataclasses import replace

import pytest

import copulf
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.pipeline.steps.functions import forms_to_fit
from support.steps import Steps

OWN_FORM = """
import numpy as np

def phi(log_l, z, alpha, p2, level):
    x = 10 ** (log_l - p2)
    return np.log(10) * 10**level * x ** (alpha + 1) * np.exp(-x)
"""


@pytest.fixture(scope="module")
def sample():
    truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    both = copulf.mock_catalogue(truth, copulf.Survey(15, (0.01, 0.05), {"fuv": 8.0}))
    return replace(both, name="own", bands={"fuv": both.bands["fuv"]})


def test_a_users_alpha_is_printed_with_its_own_sign(tmp_path, sample):
    (tmp_path / "forms.py").write_text(OWN_FORM)
    form = {"form": f"{tmp_path}/forms.py:phi", "start": {"alpha": -1, "p2": 9.5, "level": -2}}
    steps = Steps(tmp_path, sample, marginals={"fuv": form}).run("functions", "functions", "relations")
    estimates = {each.name: own for each, own in steps.record.functions["fuv"].estimates.items()}
    assert abs(estimates["alpha"].value + 1.21) < 3 * estimates["alpha"].error < 0.4
    assert "alpha = −1." in steps.page and "A term such as" not in steps.page


def test_evolution_is_fitted_and_quoted_when_it_is_asked_for(tmp_path, sample):
    steps = Steps(tmp_path, sample, evolve=True).run("functions", "functions", "relations")
    assert forms_to_fit(sample, steps.settings) == {"fuv": None}
    assert "q" in steps.saved("functions")["bands"]["fuv"] and "to the power q" in steps.page


def test_the_page_splits_an_error_into_counting_and_structure(tmp_path, sample):
    steps = Steps(tmp_path, replace(sample, simulated=False), marginals={"fuv": {"form": "schechter"}})
    fit = steps.run("functions", "functions", "relations").record.functions["fuv"].fit
    parts = (f"{errors['log_phi_star']:.2g}" for errors in (fit.counting_errors, fit.structure_errors))
    assert f"{' and '.join(parts)} for log φ*" in " ".join(steps.page.split())


def test_a_fitted_function_can_be_pickled_after_use(sample):
    fit = copulf.fit_function(sample, "fuv", "schechter")
    table = copulf.function_table(sample, fit, "fuv", at=[9.5])
    again = copulf.function_table(sample, pickle.loads(pickle.dumps(fit)), "fuv", at=[9.5])
    assert again["log_phi"][0] == table["log_phi"][0]


def test_bands_that_differ_only_in_case_get_distinct_symbols(tmp_path, sample):
    steps = Steps(tmp_path, replace(sample, bands=dict.fromkeys(("k", "K"), sample.bands["fuv"])))
    steps.settings = steps.analysis.settings("own", "recipe") | {"sources": {}}
    steps.run("select", "sample.fits", "variants.fits", "export.ecsv", "ledger.ecsv", "dropped.ecsv")
    assert [steps.record.sample.symbol(band) for band in "kK"] == ["L_k", "L_K"]


def test_a_built_in_analysis_finds_a_form_beside_its_own_file(tmp_path, monkeypatch):
    (folder := tmp_path / "config").mkdir()
    (folder / "sources.yaml").write_text("{}")
    form = "{form: 'forms.py:phi', start: {alpha: -1}}"
    (folder / "public.yaml").write_text(f"samples: {{a: {{table: a.csv, marginals: {{fuv: {form}}}}}}}")
    monkeypatch.setattr("copulf.pipeline.configuration.analysis.WORKFLOW_ROOT", tmp_path)
    own = load_analysis({"analysis": "public"}).samples["a"]
    assert (own["table"], own["forms"]["fuv"]["form"]) == (f"{folder}/a.csv", f"{folder}/forms.py:phi")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"form": "forms.py:phi"}, "and `start`"),
        ({"form": "schechter", "start": {"slope": -1}}, "and `start`"),
        ({"form": "schechter", "knees": 2}, "only a double_schechter"),
        ({"form": "shechter"}, "did you mean 'schechter'"),
    ],
)
def test_a_wrong_form_is_refused(entry, message):
    with pytest.raises(copulf.InputError, match=message):
        load_analysis({"analysis": "mine", "samples": {"a": {"table": "a.csv", "marginals": {"fuv": entry}}}})

"""What pairs and vines both get from their configs. All the galaxies here are simulated."""

import json
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table

import copulf
from copulf.core.files import read_result
from copulf.pipeline.commands.check import check
from copulf.pipeline.job import Job
from copulf.pipeline.steps import evolution
from copulf.reporting.caveats import caveats
from copulf.reporting.history import evolution_sentences
from copulf.reporting.table_rows import parameter_rows, write_sample_tables
from support.mocks import mock, model
from support.steps import Steps
from support.vines import survey

BANDS = ["mstar", "hi", "h2"]
GAUSSIAN = {"order": BANDS, "families": ["gaussian"]}
QUICK = {"bootstrap": 0, "n0_scan": []}


def gas_model(rho):
    pair = copulf.make_copula("gaussian", [rho])
    return copulf.make_model(
        "masses", copulf.make_vine(BANDS, {"mstar,hi": pair, "mstar,h2": pair, "hi,h2": pair})
    )


def chosen_on_mass(size=400):
    """With its cut left unstated."""
    sample = survey(gas_model(0.6), size, 0, {"mstar": 9.5}, name="own")
    sample = sample.with_band("mstar", cut=np.full(size, np.nan))
    return replace(sample, bands={band: sample.bands[band] for band in BANDS[:2]})


@pytest.mark.parametrize("stated", [{"given": "mstar"}, {}])
def test_a_pair_is_conditioned_on_its_given_band_and_says_if_that_was_inferred(tmp_path, stated):
    steps = Steps(tmp_path, chosen_on_mass(), marginals="masses", **QUICK, **stated).fitted()
    for fit in map(steps.saved, ("fixed", "joint")):
        assert fit["given"] == "mstar"
        assert abs(fit["rho"] - 0.6) < 3 * fit["rho_err"]
    assert not any(label.startswith("mstar") for label in fit["parameters"])
    assert any("was inferred" in caveat for caveat in caveats(steps.record)) == (not stated)


def test_a_pair_may_have_missing_values_and_they_are_counted(tmp_path):
    sample = chosen_on_mass()
    gaps = sample.with_band("hi", log_l=np.where(np.arange(400) < 100, np.nan, sample.bands["hi"].log_l))
    steps = Steps(tmp_path, gaps, marginals="masses", given="mstar", **QUICK).fitted()
    assert "400 galaxies" in next(check(steps.analysis))
    # Given one band, a galaxy with nothing else says nothing.
    rest = copulf.fit_blf(sample.take(slice(100, None)), "masses", given="mstar")
    assert steps.saved("fixed")["rho"] == pytest.approx(rest.rho, abs=1e-4)
    assert any("100 galaxies have no value of M_HI" in caveat for caveat in caveats(steps.record))


def test_a_pairs_slopes_have_the_usual_sign(tmp_path):
    sample = mock(model(0.8), n=600)
    steps = Steps(tmp_path, sample, marginals="z0", joint={"hold": ["tir"]}, **QUICK).fitted()
    fit = steps.record.fits["joint"].fit
    rows = {row.cells["parameter"]: row.cells for row in parameter_rows(steps.record.fits["joint"], sample)}
    assert rows["fuv.slope"]["value"] == -fit.parameters["fuv.alpha"] < -1
    assert rows["fuv.slope"]["error"] == fit.errors["fuv.alpha"]
    assert (rows["tir.slope"]["note"], "fuv.alpha" in rows) == ("held", False)


def test_a_vine_takes_errors_the_joint_settings_and_variants(tmp_path):
    sample = survey(gas_model(0.6), 150, 0, {"mstar": 9.0}, name="own")
    sample = replace(sample, z=np.linspace(0.01, 0.3, 150))
    joint = {
        "evolve": True,
        "hold": ["mstar", "h2", "hi.log_l_star", "hi.log_phi_star"],
        "priors": {"hi.slope": 0.01},
    }
    settings = {"marginals": "masses", "joint": joint, "vine": GAUSSIAN | {"compare": {"again": GAUSSIAN}}}
    noisy = sample.with_band("hi", err=np.full(150, 0.1))
    steps = Steps(tmp_path, noisy, {"half": sample.take(slice(75))}, **settings).fitted()
    saved = steps.saved("joint")
    assert [label for label in saved["parameters"] if "," not in label] == ["hi.alpha", "hi.q"]
    assert saved["errors"]["hi.alpha"] < 0.01 and saved["error_nodes"] > 1
    write_sample_tables({"models": [tmp_path / "models.ecsv"]}, steps.record)
    rows = {row["fit"]: row for row in Table.read(tmp_path / "models.ecsv")}
    assert "the same fit as" in rows["comparison: again"]["note"]
    assert rows["comparison: variant, half"]["n_galaxies"] == 75


def test_a_vine_has_a_posterior(tmp_path):
    sample = survey(gas_model(0.6), 100, 0, name="own")
    steps = Steps(tmp_path, sample, marginals="masses", vine=GAUSSIAN, joint={"hold": BANDS}).fitted()
    steps.run("sample_posterior", "draws.ecsv").run("report_sample", "posterior.png")
    draws = Table.read(*steps.files["draws"])
    assert {name: draws[name].std() for name in draws.colnames} == pytest.approx(
        steps.saved("joint")["errors"], rel=0.25
    )


@pytest.mark.parametrize(("rho", "evolves"), [(0.6, False), (0.3, True)])
def test_vines_with_the_same_bands_get_the_evolution_test_in_one_structure(tmp_path, rho, evolves):
    bins = []
    for seed, (own, order) in enumerate([(0.6, BANDS), (rho, BANDS[::-1])]):
        sample = survey(gas_model(own), 200, seed + 3, {"mstar": 9.0}, name=f"bin{seed}")
        settings = {"vine": GAUSSIAN | {"order": order}, "joint": {"hold": BANDS}}
        bins.append(
            Steps(tmp_path, replace(sample, z=sample.z + seed), marginals="masses", **settings).run(
                "fit", "fixed"
            )
        )
    bins.append(Steps(tmp_path, chosen_on_mass(), marginals="masses", **QUICK).run("fit", "fixed"))
    inputs = {role: [steps.files[role][0] for steps in bins] for role in ("sample", "fixed")}
    path = tmp_path / "evolution.json"
    evolution.run(Job(inputs, {"evolution": [path]}, {"samples": [steps.settings for steps in bins]}))
    test = json.loads(path.read_text())["fixed"]
    assert (list(test["samples"]), test["degrees_of_freedom"]) == (["bin0", "bin1"], 3)
    assert test["p_value"] < 1e-6 if evolves else test["p_value"] > 0.05
    (sentence,) = evolution_sentences(read_result(path))
    assert "one Gaussian vine for bin0, bin1" in sentence


@pytest.mark.parametrize("families", [("gaussian", "gumbel"), ("gaussian", "gumbel", "gaussian")])
def test_a_bin_whose_model_is_rejected_gets_no_test_of_evolution(tmp_path, families):
    bins = []
    for seed, family in enumerate(families):
        truth = model(copula=copulf.make_copula(family, [0.8 if family == "gaussian" else 2.0]))
        sample = replace(mock(truth, n=800, seed=seed), name=f"bin{seed}")
        settings = {"marginals": "z0", "bootstrap": 0, "n0_scan": [0.1], "joint": {"hold": ["fuv", "tir"]}}
        bins.append(Steps(tmp_path, replace(sample, z=sample.z + seed), **settings).run("fit", "fixed"))
    inputs = {role: [steps.files[role][0] for steps in bins] for role in ("sample", "fixed")}
    path = tmp_path / "evolution.json"
    evolution.run(Job(inputs, {"evolution": [path]}, {"samples": [steps.settings for steps in bins]}))
    test, (sentence,) = json.loads(path.read_text())["fixed"], evolution_sentences(read_result(path))
    assert test["rejected"] == {"bin1": bins[1].saved("fixed")["p_value"]}
    assert ("p_value" in test) == (len(families) == 3)
    assert ("leaves out bin1" if "p_value" in test else "rejected in bin1") in sentence


@pytest.mark.parametrize(
    ("bands", "size", "settings", "message"),
    [
        (2, 2, {}, "needs at least 3"),
        (3, 4, {}, "needs at least 5"),
        (3, 6, {"vine": {"families": ["student"]}}, "needs at least 8"),
        (2, 50, {"given": "hi"}, "no other band selects"),
        (2, 50, {"joint": {"hold": ["hi.sigma"]}}, "'hi.sigma' is not a free parameter"),
        (2, 50, {"joint": {"rotation": 90}}, "rotat"),
        (2, 50, {"compare_columns": ["a", "b"]}, "no column of numbers"),
        (3, 50, {"joint": {"priors": {"hi.sigma": 1}}}, "'hi.sigma' is not a free parameter"),
        (3, 50, {"vine": {"order": ["mstar", "hi", "co"]}}, "must name each"),
        (3, 50, {"vine": {"compare": {"x": {"pairs": {"hi,h2": "frank"}}}}}, "give the `order` too"),
    ],
)
def test_check_refuses_what_a_job_would(tmp_path, bands, size, settings, message):
    sample = survey(gas_model(0.6), size, 0, {"mstar": 9.0}, name="own")
    sample = replace(sample, bands={band: sample.bands[band] for band in BANDS[:bands]})
    with pytest.raises(copulf.InputError, match=message):
        list(check(Steps(tmp_path, sample, marginals="masses", **settings).analysis))


def test_what_needs_a_joint_fit_that_is_left_out_is_left_out_too(tmp_path):
    sample = survey(gas_model(0.6), 7, 0, {"mstar": 9.0}, name="own")
    steps = Steps(tmp_path, sample, marginals="masses", vine=GAUSSIAN).fitted()
    assert "The joint fit will be left out" in next(check(steps.analysis))
    steps.run("sample_posterior", "draws.ecsv").run("report_sample", "posterior.png")
    assert Table.read(*steps.files["draws"]).meta["skipped"] == steps.saved("joint")["skipped"]
    steps.smoothed().run(
        "report_sample", "sums.svg", "prediction.svg", "ratio.svg", "parameters.ecsv", "models.ecsv"
    )
    assert all(text in steps.files["sums"][0].read_text() for text in ("own has 7 galaxies", "redshift"))
    steps.run("predict", "predictions.ecsv")
    assert Table.read(*steps.files["predictions"]).meta["skipped"] == steps.saved("joint")["skipped"]


def test_the_systematics_move_rho_and_leave_out_what_cannot_be_fitted(tmp_path):
    settings = {"marginals": "z0", "joint": {"hold": ["fuv", "tir"]}, "n0_scan": [1e-6, 0.3]}
    steps = Steps(tmp_path, mock(model(0.8), n=200), bootstrap=0, **settings).fitted()
    steps.run("vary_assumptions", "systematics", "table.ecsv", samples=[steps.settings])
    rows = {row["variation"]: row for row in Table.read(*steps.files["table"])}
    rho = f"rho_{steps.settings['name']}"
    assert rows["n0 = 0.3"][rho] > rows["as configured"][rho]
    assert "no fit for" in rows["n0 = 1e-06"]["note"]
    assert {row["marginals"] for row in rows.values()} == {"fixed"}


def test_the_families_and_the_systematics_mark_the_values_of_a_rejected_model(tmp_path):
    sample = mock(model(copula=copulf.make_copula("gumbel", [2.0])), n=800, seed=1)
    settings = {"marginals": "z0", "joint": {"hold": ["fuv", "tir"]}, "families": ["gaussian", "gumbel"]}
    steps = Steps(tmp_path, sample, **QUICK, **settings).fitted()
    lines = steps.run("rank_families", "families", "table.tex").files["table"][0].read_text().splitlines()
    marked = {
        name: "dagger" in line for line in lines for name in ("Gaussian", "Gumbel") if f"{name} & 0" in line
    }
    assert marked == {"Gaussian": True, "Gumbel": False}
    steps.run("vary_assumptions", "systematics", "table.tex", samples=[steps.settings])
    rows = [line for line in steps.files["table"][0].read_text().splitlines() if r"\pm" in line]
    assert len(rows) > 5 and all("dagger" in row and "fuv" not in row for row in rows)

import json

import numpy as np
import pytest
import yaml
from astropy.table import Table

from copulf import load_fit
from support.vines import GAS, columns_of, mixed_model, survey


def run_on(snakemake, folder, sample, settings, *targets):
    Table(columns_of(sample)).write(folder / "own.csv")
    own = {"table": "own.csv", "bands": list(sample.bands), **settings}
    (folder / "own.yaml").write_text(yaml.safe_dump({"analysis": "mine", "samples": {"own": own}}))
    files = [f"results/mine/own/{target}" for target in targets]
    snakemake(folder, *files, "--cores", "1", "--configfile", "own.yaml")
    return folder / "results" / "mine" / "own"


@pytest.mark.slow
def test_a_table_of_masses_runs_from_its_config(snakemake, tmp_path):
    sample = survey(GAS, 250, 1, {"mstar": 9.0}, {"hi": 8.3, "h2": 7.5})
    vine = {"families": ["gaussian"], "compare": {"frank": {"families": ["frank"]}}}
    settings = {"marginals": "masses", "given": "mstar", "vine": vine}
    targets = "figures/vine_sums.pdf", "vine_models.ecsv", "vine_predictions.ecsv"
    results = run_on(snakemake, tmp_path, sample, settings, *targets)
    saved = json.loads((results / "vine.json").read_text())
    assert saved["n_galaxies"] == 250
    assert saved["aic"] == pytest.approx(6 - 2 * saved["log_likelihood"])
    assert saved["comparisons"]["detections only"]["n_galaxies"] < 200
    assert {"given marginals", "joint fit", "comparison: frank"} < set(
        Table.read(results / "vine_models.ecsv")["fit"]
    )
    predicted = Table.read(results / "vine_predictions.ecsv")
    first = {name: sample.bands[name].log_l[0] for name in ("mstar", "hi")}
    model = load_fit(results / "vine_joint.json").model
    expected = model.conditional_quantile("h2", 0.5, first, is_limit={"hi": sample.bands["hi"].is_limit[0]})
    assert predicted["predicted_median"][0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_four_luminosities_with_gaps_get_every_output(snakemake, tmp_path):
    sample = survey(mixed_model(4, "D"), 200, 2, {"a": 8.0}, {"b": 8.0})
    sample = sample.with_band("d", log_l=np.where(np.arange(200) < 20, np.nan, sample.bands["d"].log_l))
    settings = {
        "marginals": dict.fromkeys("abcd", "masses:hi"),
        "goodness_replicates": 19,
        "vine": {"order": list("abcd"), "kind": "D", "families": ["gaussian", "frank"]},
        "joint": {"hold": list("acd")},
    }
    targets = [
        "figures/vine_trees.png",
        "figures/vine_goodness.png",
        "vine_selected.json",
        "vine_goodness.json",
    ]
    results = run_on(snakemake, tmp_path, sample, settings, *targets)
    assert "hi and h2" in json.loads((results / "vine_joint.json").read_text())["mass_functions"]["skipped"]
    goodness = json.loads((results / "vine_goodness.json").read_text())
    assert goodness["n_replicates"] == goodness["models"]["fixed"]["n_replicates"] <= 8 * 19
    assert goodness["joint"]["p_value"] == json.loads((results / "vine_joint.json").read_text())["p_value"]
    selected = load_fit(results / "vine_selected.json")
    assert len(selected.ranking) > 1
    assert selected.aic == pytest.approx(min(entry["aic"] for entry in selected.ranking))
    assert selected.aic <= load_fit(results / "vine.json").aic + 1e-3

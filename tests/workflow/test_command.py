"""`copulf init`, `check` and `run`."""

import json

import pandas as pd
import pytest

from copulf import read_sample
from support.projects import copulf, result, two_bins


def test_the_written_config_runs_as_it_is_and_is_never_overwritten(tmp_path):
    copulf(tmp_path, "init")
    checked = copulf(tmp_path, "check").stdout
    assert "example (SIMULATED DATA)" in checked
    assert "passes no cut" in checked
    copulf(tmp_path, "run", "results/mine/example/blf.json")
    fit = result(tmp_path, "mine/example/blf.json")
    assert abs(fit["rho"] - 0.8) < 3 * fit["rho_err"]
    assert fit["simulated"]

    (tmp_path / "copulf.yaml").write_text("my work")
    assert "exists already" in copulf(tmp_path, "init", check=False).stdout
    assert (tmp_path / "copulf.yaml").read_text() == "my work"


@pytest.mark.slow
def test_settings_of_any_length_and_any_text_reach_the_job_unchanged(tmp_path):
    note = "it's $(touch ran) `touch ran` {wildcards.sample} \\n" + "long " * 40_000 + "note"
    arguments = two_bins(tmp_path)
    with (tmp_path / "mine.yaml").open("a") as config:
        config.write(f"notes: {json.dumps(note)}")
    copulf(tmp_path, "run", "results/mine/far/sample.ecsv", *arguments)
    assert read_sample(tmp_path / "results/mine/far/sample.ecsv").notes[0] == note
    assert not (tmp_path / "ran").exists()


def test_check_tells_the_mistakes_of_all_samples_at_once(tmp_path):
    two_bins(tmp_path)
    near, far = (pd.read_csv(tmp_path / name) for name in ("near.csv", "far.csv"))
    near.loc[3, "id"] = near.loc[2, "id"]
    near.loc[7, ["log_l_fuv_cut", "log_l_tir_cut"]] = 14
    far[["log_l_tir", "log_l_tir_cut"]] += 33.58
    near.to_csv(tmp_path / "near.csv", index=False)
    far.to_csv(tmp_path / "far.csv", index=False)
    done = copulf(tmp_path, "check", "mine.yaml", check=False)
    assert done.returncode == 1
    for expected in ("near.csv", "line 5", "line 9", "far", "solar units"):
        assert expected in done.stdout
    assert "Traceback" not in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("marginals: z0}\n  far", "marginal: z0}\n  far"), "did you mean 'marginals'"),
        (("near.csv", "absent.csv"), "absent.csv"),
        (("near.csv,", "near.csv, z_range: [5, 6],"), "the sample is empty"),
        (("near.csv,", "near.csv, n0: 1e-4,"), "below the floor"),
    ],
)
def test_run_stops_with_the_cause(tmp_path, change, message):
    arguments = two_bins(tmp_path)
    config = tmp_path / "mine.yaml"
    config.write_text(config.read_text().replace(*change))
    done = copulf(tmp_path, "run", "results/mine/near/blf.json", *arguments, check=False)
    assert done.returncode == 1
    assert message in done.stdout[-1500:]
    assert not (tmp_path / "results/mine/near/blf.json").exists()

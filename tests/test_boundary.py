"""Whatever a public function is given, it returns or raises one of copulf's own errors."""

import inspect
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import copulf
from copulf.core.errors import CopulfError, InputError

CALLED = [name for name in copulf.__all__ if inspect.isfunction(getattr(copulf, name))]
CALLED += ["Cosmology", "Survey"]
WRONG = [object(), "no such", -1, np.nan, [[1], [1, 2]], {"a": [1], "b": [1, 2]}, None, [], Path("no/such")]


@cache
def sound():
    """Return an argument for each name that some function requires."""
    copula, survey = copulf.make_copula("gaussian", [0.8]), copulf.Survey(100, (0.01, 0.05), {"tir": 10.0})
    sample = copulf.mock_catalogue(model := copulf.make_model("z0", copula), survey, n=40)
    fit = copulf.fit_blf(sample, "z0", outliers="keep")
    arrays = ("ra1", "dec1", "err1", "ra2", "dec2", "err2", "log_l", "log_l_cut", "log_density", "log_sfr")
    return dict.fromkeys(arrays, (1.0, 2.0)) | {
        **{
            "sample": sample,
            "source": sample,
            "samples": [sample],
            "fit": fit,
            "fits": [fit],
            "model": model,
        },
        **{"band": "tir", "y": "fuv", "x": "tir", "first": "fuv", "second": "tir", "at": [10.0]},
        **{"marginals": "z0", "dependence": copula, "family": "gaussian", "parameters": [0.5]},
        **{"order": ["a", "b"], "pairs": {"a,b": copula}, "calibration": {"tir": 1e-10}, "path": "file"},
        **{"survey": survey, "area_deg2": 1, "z_range": (0, 1), "cuts": {}, "value": 1, "unit": "W/m2"},
        "recipe": {"table": "absent.csv"},
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CALLED)
def test_each_argument_in_turn_is_wrong(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(copulf, name)
    parameters = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
    required = [p.name for p in parameters if p.default is p.empty and p.name in sound()]
    arguments = {key: sound()[key] for key in required}
    for parameter in parameters:
        # Blanks and empty lists are sound for most options, and would only repeat the whole fit.
        for wrong in WRONG if parameter.name in required else WRONG[:6]:
            try:
                function(**arguments | {parameter.name: wrong})
            except CopulfError:
                continue
            assert wrong is not WRONG[0], f"{name} took any object for `{parameter.name}`"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: copulf.write_sample({"z": [1]}, "sample.ecsv"), "`sample` should be a Sample"),
        (lambda: copulf.fit_blf(sound()["sample"], "z0", joint="no"), "`joint` should be True or False"),
        (lambda: copulf.fit_blf(sound()["sample"], "z0", famly="joe"), "unexpected keyword argument 'famly'"),
        (lambda: copulf.Survey(1, 0.5, {}), "`z_range` should be"),
        (lambda: copulf.Survey(90_000, (0, 1), {}), "at most the whole sky"),
        (lambda: copulf.Cosmology(h0=0.7), "in km/s/Mpc"),
        (lambda: copulf.Cosmology(70, 30), "share of the critical density"),
    ],
)
def test_the_mistake_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_numpys_numbers_count_as_pythons_and_functions_can_go_to_other_processes():
    assert copulf.Survey(np.float32(2), np.array([0, 1]), {"x": np.int64(9)}).area_deg2 == 2
    assert pickle.loads(pickle.dumps(copulf.fit_blf)) is copulf.fit_blf

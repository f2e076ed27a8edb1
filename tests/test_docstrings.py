"""The examples in the public docstrings, and in the guide to adding a model, run as they are written."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import copulf

PUBLIC = {name: getattr(copulf, name) for name in copulf.__all__ if not name.endswith(("Error", "SNAKEFILE"))}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_explains_its_arguments_and_its_example_runs(name):
    text = inspect.getdoc(PUBLIC[name])
    if inspect.isfunction(PUBLIC[name]):
        described = re.findall(
            r"\w+", " ".join(re.findall(r"^\**\w+(?:, \w+)*(?= :|$)", text, flags=re.MULTILINE))
        )
        assert set(inspect.signature(PUBLIC[name]).parameters) <= set(described)
    failed, attempted = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, name, name, 0)
    )
    assert (failed, attempted > 0) == (0, True)


def test_a_model_and_a_selection_each_take_one_file():
    names = {}
    guide = (Path(__file__).parents[1] / "docs/development.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", guide, flags=re.DOTALL)), names)
    fit, sample = names["fit"], names["sample"]
    assert abs(fit.parameters["rate"] - 2) < 3 * fit.errors["rate"] < 0.2
    assert not names["test"].rejected
    # Taken for a plain cut, the same galaxies look far flatter.
    assert 1 / (sample.bands["tir"].log_l - 9).mean() < 1.7

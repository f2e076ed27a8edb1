"""The examples in the docs, run as they are written."""

import os
import re
import sys
from pathlib import Path

import pytest

import copulf
from support.documents import text_of
from support.mocks import model
from support.projects import result, run

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(), flags=re.DOTALL)


@pytest.mark.slow
def test_the_tutorial(shared, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["MIRROR"] = str(shared / "catalogs")
    for language, text in blocks("tutorial.md"):
        if language == "yaml":
            (tmp_path / "copulf.yaml").write_text(text)
        elif language == "sh":
            offline = text.replace("analysis=public", 'analysis=public "mirror=$MIRROR"')
            run(tmp_path, "bash", "-ec", offline, env=environment)
        else:
            printed = run(tmp_path, sys.executable, "-c", text).stdout
    assert "median" in printed and (tmp_path / "relation.pdf").exists()
    assert result(tmp_path, "tutorial/goods/smooth.json")["p_value"] > 0.05
    page = text_of((tmp_path / "results/tutorial/goods/index.html").read_text())
    assert re.search(r"function of L_TIR: [^†‡]*? Holds", page)
    # The error holds the scatter between the two fields, which is six times the fit's own.
    assert "SFR density is 0.049 ± 0.013 M☉" in page
    assert "copulf: tutorial" in (tmp_path / "report.html").read_text()


def test_the_python_reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey = copulf.Survey(0.1, (0.6, 0.8), {"tir": 10.3})
    copulf.write_sample(copulf.mock_catalogue(model(marginals="z0.7"), survey), "field_a.csv")
    names = {}
    for _, text in blocks("python.md"):
        exec(text, names)
    assert abs(names["fit"].rho - 0.8) < 3 * names["fit"].rho_err
    assert len(names["mock"]) == pytest.approx(names["counts"]["total"], rel=0.15)


def test_every_export_loads_and_is_in_the_docs():
    text = (ROOT / "docs/python.md").read_text() + (ROOT / "docs/running.md").read_text()
    assert [name for name in copulf.__all__ if not getattr(copulf, name) or name not in text] == []


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "config/README.md"]:
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if heading:
                titles = re.findall(r"^#+ (.*)", path.read_text(), flags=re.MULTILINE)
                assert heading in [
                    re.sub(r"[^a-z0-9_ -]", "", t.lower()).replace(" ", "-") for t in titles
                ], heading


def test_the_smooth_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey = copulf.Survey(0.1, (0.6, 0.8), {"tir": 10.3})
    copulf.write_sample(copulf.mock_catalogue(model(marginals="z0.7"), survey), "field_a.csv")
    names = {}
    exec(blocks("smooth.md")[0][1], names)
    expected = model(marginals="z0.7").conditional_quantile("fuv", 0.5, [10.5, 10.75, 11.0])
    assert list(names["relation"]["median"]) == pytest.approx(expected, abs=0.15)

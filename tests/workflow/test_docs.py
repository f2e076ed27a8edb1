"""The examples in the docs, run as they are written."""

import os
import re
import shutil
from pathlib import Path

import pytest

import copulf
from support.documents import text_of
from support.manual import DOCS, agrees, blocks, follow, refresh
from support.mocks import model
from support.projects import result

ROOT = Path(__file__).parents[2]


def worked(page, shared, folder):
    """Follow a page, and check what it shows. With COPULF_TEST_REFRESH=1, first rewrite its outputs and figures."""
    printed = follow(page, folder, shared / "catalogs")
    if page == "tutorial.md":
        shutil.copy(folder / "results/tutorial/goods/figures/relation.png", folder / "goods_relation.png")
    if os.environ.get("COPULF_TEST_REFRESH"):
        refresh(page, folder, printed)
    shown = [text for language, text in blocks(page) if language == "text"]
    assert shown and [new for old, new in zip(shown, printed, strict=True) if not agrees(old, new)] == []
    assert all(
        (folder / name).exists() for name in re.findall(r"figures/(\w+\.png)\)", (DOCS / page).read_text())
    )


@pytest.mark.slow
def test_the_tutorial(shared, tmp_path):
    worked("tutorial.md", shared, tmp_path)
    assert result(tmp_path, "tutorial/goods/smooth.json")["p_value"] > 0.05
    page = text_of((tmp_path / "results/tutorial/goods/index.html").read_text())
    assert re.search(r"function of L_TIR: [^†‡]*? Holds", page)
    # The error holds the scatter between the two fields, which is several times the fit's own.
    value, error = map(float, re.search(r"SFR density is (\S+) ± (\S+) M☉", page).groups())
    assert value == pytest.approx(0.053, abs=0.003) and 0.009 < error < 0.02
    assert "copulf: tutorial" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["evolution", "gas", "dust"])
def test_a_worked_example(name, shared, tmp_path):
    worked(f"example-{name}.md", shared, tmp_path)


def test_a_page_that_shows_other_numbers_or_words_is_noticed():
    assert agrees("477 hold: 9.57 ± 0.04\n", "477 hold: 9.59 ± 0.05\n")
    for printed in "476 hold: 9.57", "477 fail: 9.57", "477 hold: 9.60", "477 hold: -9.57", "477 hold: nan":
        assert not agrees("477 hold: 9.57", printed)


def test_the_python_reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey = copulf.Survey(0.1, (0.6, 0.8), {"tir": 10.3})
    copulf.write_sample(copulf.mock_catalogue(model(marginals="z0.7"), survey), "field_a.csv")
    names = {}
    for _, text in blocks("python.md"):
        exec(text, names)
    expected = copulf.predict_counts(model(marginals="z0.7"), names["planned"])
    assert names["counts"]["total"] == pytest.approx(expected["total"], rel=0.2)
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

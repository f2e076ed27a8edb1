"""The summary page of one simulated sample, and the files that go with it."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from copulf.core.errors import Skipped
from copulf.reporting.methods import Methods
from copulf.reporting.page import Answer, summary_page
from copulf.reporting.quoted import macros, numbers_of
from copulf.reporting.references import bibtex
from support.mocks import mock
from support.steps import Steps

NAME = "a<i>_%&"


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    sample = replace(mock(n=600), name="own", notes=("A <b>note</b>.",))
    steps = Steps(tmp_path_factory.mktemp("page"), sample, marginals="z0", bootstrap=0, n0_scan=[])
    found = steps.run("fit", "fixed").smoothed().record
    return replace(found, whole=replace(found.whole, name=NAME))


def test_the_page_opens_with_the_answer_and_needs_no_other_file(record, tmp_path):
    (picture := tmp_path / "relation.png").write_bytes(b"\x89PNG")
    methods = Methods([record], {NAME: ["Bai et al. 2015, ApJS 220, 6"]}, {})
    history = Answer(["Dust hides most of it."])
    page = summary_page("mine", [record], Skipped("One sample."), {}, methods, {NAME: picture}, history)
    order = [
        "SIMULATED DATA",
        "Dust hides",
        "base64,iVBORw==",
        "What to quote",
        "for comparison",
        "Caveats",
        "Methods",
        "@article{Bai2015",
    ]
    assert sorted(order, key=page.index) == order
    assert "<i>" not in page
    assert "<b>note" not in page
    assert re.findall(r'(?:src|href)="(?!data:)', page) == []
    numbers = numbers_of(record)
    assert all(
        numbers[key] in page for key in ("tir/median", "overlap/share", "function/fuv/slope", "fixed/rho")
    )
    assert not re.search(r"log_l_star|log_phi_star|sfr_density", page)
    assert not re.search(r"\b(of|on|in|log) (fuv|tir)\b|L_tir", page.partition("<details>")[0])


def test_the_methods_tell_this_run(record):
    methods = Methods([record], {}, {})
    limits = record.sample.bands["tir"].is_limit.sum()
    assert "600 galaxies" in methods.paragraph
    assert f"{limits} in L_TIR" in methods.paragraph
    assert "a cut in L_FUV or L_TIR" in methods.paragraph
    assert "0.1 Mpc⁻³" in methods.paragraph
    assert "vine" not in methods.paragraph and "matched" not in methods.paragraph
    assert re.findall(r"@\w+\{(\w+)", bibtex(methods.citations)) == [
        "copulf",
        "Sandage1979",
        "Kennicutt2012",
        "Takeuchi2012",
    ]


def test_the_methods_tell_a_samples_bins_as_one(record):
    edges = {"near": (0.01, 0.03), "far": (0.03, 0.05)}
    bins = [
        replace(record, whole=replace(record.whole, name=name, z_range=own)) for name, own in edges.items()
    ]
    paragraph = Methods(bins, {}, {"deep": list(edges)}).paragraph
    assert "deep (simulated) has 1,200 galaxies at z = 0.01 to 0.05" in paragraph
    assert "split at z = 0.03." in paragraph and "score test" in paragraph


def test_a_citation_becomes_bibtex():
    entry = bibtex(
        ["Takeuchi, Yoshikawa & Ishii 2003, ApJ 587, L89", "Paturel et al. 2003, A&A 412, 45", "a map"]
    )
    assert "author = {{Takeuchi} and {Yoshikawa} and {Ishii}}" in entry
    assert (
        "author = {{Paturel} and others},\n  year = {2003},\n  journal = {A\\&A},\n  volume = {412}" in entry
    )
    assert entry.count("@") == 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("key", "compiles"), [("function/fuv/slope", True), ("no/such/number", False)])
def test_the_macros_compile_and_a_wrong_key_does_not(record, tmp_path, key, compiles):
    body = rf"\input{{numbers}}\begin{{document}}\copulf{{a-i-_--/{key}}}\end{{document}}"
    (tmp_path / "numbers.tex").write_text(macros([record]), encoding="utf-8")
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}" + body)
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True)
    assert (done.returncode == 0) == compiles

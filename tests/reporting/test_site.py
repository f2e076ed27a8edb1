"""The pages of one simulated sample, and the files that go with them."""

import re
from dataclasses import replace

import pytest

from copulf.reporting.macros import macros, numbers_of
from copulf.reporting.methods import Methods, bibtex
from copulf.reporting.quantities import Quantity
from copulf.reporting.site import overview_page, sample_page
from support.documents import text_of, typeset
from support.mocks import mock
from support.steps import Steps

NAME = "a<i>_%& #1"
BAI = "Bai et al. 2015, ApJS 220, 6"


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    sample = replace(mock(n=600), name="own", notes=("A <b>note</b>.",))
    steps = Steps(tmp_path_factory.mktemp("page"), sample, marginals="z0", bootstrap=0, n0_scan=[])
    return changed(steps.run("fit", "fixed").smoothed().record, name=NAME)


def changed(record, **changes):
    return replace(record, whole=replace(record.whole, **changes))


def overview(records, folder, quantities=()):
    (picture := folder / "overlay.png").write_bytes(b"\x89PNG")
    settings, pages = (
        {"analysis": "mine", "files": {"overlay": "overlay"}},
        [record.name for record in records],
    )
    saved = {"pages": pages, "evolution": [], "across_bins": [], "quantities": quantities}
    return overview_page(records, settings, ("overlay", picture), **saved)


def test_the_overview_answers_with_a_named_quantity_and_lists_no_history_without_totals(record, tmp_path):
    point = {"sample": NAME, "z": 1, "z_low": 0.5, "z_high": 1.5, "measured_sfr_density": 0.1}
    record = replace(record, saved=record.saved | {"history": point})
    page = Quantity(record, {"of": "tir - fuv", "at": {"fuv": 9.5}}).for_page()
    text = text_of(overview([record], tmp_path, [page | {"title": "Excess", "sample": NAME}]))
    assert "Excess. At z" in text and f"9.50, the median is {page['rows'][0][-1]}" in text
    assert "Share hidden" not in text


def test_a_samples_page_answers_first_and_keeps_users_text_as_text(record):
    page = sample_page(record, {"analysis": "mine", "files": {"relation": "figures/relation"}})
    text = text_of(page)
    order = ["SIMULATED DATA", "600 galaxies", "Schechter function", "the median", "ρ = ", "A <b>note</b>."]
    assert sorted(order, key=text.index) == order
    assert "<i>" not in page and "<b>note" not in page and NAME in text
    numbers = {key: str(value) for key, value in numbers_of(record)}
    assert all(
        numbers[key] in text for key in ("tir/median", "overlap/share", "function/fuv/slope", "fixed/rho")
    )
    assert not re.search(r"log_l_star|log_phi_star|sfr_density|alpha|α", text)
    assert not re.search(r"\b(of|on|in|log) (fuv|tir)\b|L_tir", text)
    assert "as a line" not in text_of(page.partition("<details>")[0])


def test_a_line_that_was_asked_for_is_not_folded(record):
    page = sample_page(record, {"analysis": "mine", "files": {}, "relations": []})
    assert "as a line" in text_of(page.partition("<details>")[0])


@pytest.mark.parametrize(("offset", "verdict"), [(1, "was recovered"), (5, f"was not recovered in {NAME}")])
def test_the_overview_says_first_whether_the_truth_was_recovered(record, tmp_path, offset, verdict):
    rho = record.fits["fixed"].row.estimate("rho")
    page = overview(
        [changed(record, provenance={"truth": {"rho": rho.value + offset * rho.error}})], tmp_path
    )
    assert text_of(page).index(f"The truth {verdict}") < 40
    assert "base64,iVBORw==" in page and "<i>" not in page
    assert 'href="../a%3Ci%3E_%25%26%20%231/index.html"' in page


def test_the_methods_tell_this_sample_and_compile_with_their_references(record, tmp_path):
    recipe = {"bands": {"tir": {"cut": 0.6, "unit": "Jy"}}}
    ledger = [{"reason": "fails `b > 20 & x_1`"}]
    real = changed(record, simulated=False, provenance={"settings": recipe, "ledger": ledger})
    catalogues = [BAI, "Bai et al. 2015, A&A 1, 2", "our 50% map"]
    methods = Methods(real, {"catalogues": catalogues, "citations": catalogues, "marginals": "z0"})
    text, limits = " ".join(methods.paragraphs), record.sample.bands["tir"].is_limit.sum()
    for words in (
        "600 galaxies",
        f"{limits} in L_TIR",
        "a cut in L_FUV or L_TIR",
        "0.6 Jy",
        "b > 20",
        "0.1 Mpc⁻³",
    ):
        assert words in text
    assert "vine" not in text and "matched" not in text
    assert r"\citep{Bai2015,Bai2015b,ourmap}" in methods.latex()
    cited = set(re.findall(r"@\w+\{(\w+)", bibtex([methods])))
    assert cited == set(",".join(re.findall(r"\\citep\{([^}]*)", methods.latex())).split(","))
    assert {"Sandage1979", "Takeuchi2012", "Wyder2005"} < cited and "Takeuchi2020" not in cited
    assert "doi = {10.5047/eps.2012.06.008}" in bibtex([methods])
    assert "author = {{Takeuchi} and {Yoshikawa} and {Ishii}}" in bibtex([methods])
    assert "author = {{Bai} and others},\n  year = {2015},\n  journal = {A\\&A}" in bibtex([methods])
    assert typeset(tmp_path, methods.latex(), bibtex([methods])) == []


@pytest.mark.parametrize(("key", "compiles"), [("function/fuv/slope", True), ("no/such/number", False)])
def test_the_macros_compile_and_a_wrong_key_does_not(record, tmp_path, key, compiles):
    number = rf"\copulf{{a-i-_----1/{key}}}"
    assert (typeset(tmp_path, f"{macros([record])} {number} $x = {number}$") == []) == compiles


def test_names_that_differ_have_different_macros(record, tmp_path):
    names = ["z<0.02", "z>0.02", "z-0.02", "z+3C0.02", "z~0.02"]
    text = macros([changed(record, name=name) for name in names])
    keys = re.findall(r"def\\csname copulf:(.*?)\\endcsname", text)
    assert len(set(keys)) == len(names) * len(dict(numbers_of(record)))
    assert typeset(tmp_path, text + r"\copulf{z+3E0.02/n}") == []


def test_an_approximate_fit_is_not_called_exact_or_rejected(record):
    goodness = record.smooth.saved["goodness"] | {"rejected": True, "verdict": "approximate", "misfit_dex": 0}
    record = replace(record, saved=record.saved | {"smooth": record.smooth.saved | {"goodness": goodness}})
    page = sample_page(record, {"analysis": "mine", "files": {}})
    assert "Approximate, with curves off by up to 0.01 dex" in page and "Rejected" not in page

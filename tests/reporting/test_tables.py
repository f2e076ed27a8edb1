"""Numbers, tables and users' text, as they are printed."""

import numpy as np
import pytest
from astropy.table import Table

from copulf.figures.style import new_figure, save
from copulf.reporting.markup import latex, symbol
from copulf.reporting.numbers import Estimate, Row, Verdict
from copulf.reporting.tables import Column, write_table
from copulf.samples.sample import Band
from support.documents import typeset

NAMES = ["=SUM(A1)", r"\input{x} 50% & $y_1^2$ #~", "[a]", "Müller", "Hα 北"]
REJECTED = Verdict({"verdict": "wrong", "p_value": 0.01, "n_replicates": 99, "misfit_dex": 0.3})


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(-1.2345, 0.0567), "−1.234 ± 0.057"),
        (Estimate(10.5, 0.00031), "10.50000 ± 0.00031"),
        (Estimate(-0.001, 0.5), "0.00 ± 0.50"),
        (Estimate(1.234e8, 5.6e6), "(1.234 ± 0.056) × 10⁸"),
        (Estimate(2e-7, 1e-8), "(2.00 ± 0.10) × 10⁻⁷"),
        (Estimate(0.79, 0.008, REJECTED), "0.7900 ± 0.0080†"),
        (Estimate(9.4, np.nan), "undetermined"),
        (Estimate(9.4, 0.2, None, (9.25, 9.8)), "9.40 +0.40/−0.15"),
        (Estimate(9.4, 0.2, None, (9.21, 9.61)), "9.40 ± 0.20"),
        (Estimate(9.4, np.nan, None, (9.1, np.inf)), "above 9.10"),
    ],
)
def test_an_estimate_keeps_its_error_and_its_warning(estimate, text):
    assert str(estimate) == text


def written(folder, name, rows, **options):
    write_table(paths := [folder / "t.ecsv", folder / "t.tex"], name, rows, True, **options)
    return Table.read(paths[0]), paths[1].read_text()


def test_a_table_keeps_verdicts_bounds_and_what_is_undetermined(tmp_path):
    cells = {"sample": "s", "slope": -1.3, "slope_err": 0.002, "log_l_star": 9.43, "p_value": 0.01}
    table, text = written(tmp_path, "functions_table", [Row(cells, REJECTED)])
    assert r"s & $-$1.3000 $\pm$ 0.0020$^\dagger$ & undetermined & $\leq$ 0.01$^\dagger$" in text
    assert "finds wrong" in text and "Slope" in text and "alpha" not in text
    assert (table["log_l_star"][0], table["verdict"][0]) == (9.43, "wrong")


def test_users_text_stays_text_in_tables(tmp_path):
    rows = [Row({"sample": name, "z_min": 1.5e-7, "note": name}) for name in NAMES] + [
        Row({"sample": "none"})
    ]
    table, text = written(tmp_path, "samples_table", rows, subject="A & B.")
    assert table["sample"].tolist() == ["'=SUM(A1)", *NAMES[1:], "none"]
    assert table["z_min"].tolist() == [1.5e-7] * 5 + [None]
    assert r"\caption{SIMULATED DATA. A \& B." in text
    assert r"\textbackslash{}input\{x\} 50\% \& \$y\_1\textasciicircum{}2\$ \#" in text
    assert r"1.5 $\times$ 10$^{-7}$" in text
    assert typeset(tmp_path, text) == []


def test_a_long_and_wide_table_is_split_to_fit_the_page(tmp_path):
    columns = [Column("name", "Name"), *(Column(f"x{at}", f"X{at}", "±") for at in range(12))]
    cells = {key: value for c in columns[1:] for key, value in ((c.key, -10.1), (f"{c.key}_err", 0.003))}
    rows = [
        Row(cells | {"name": f"Row {at} " + "of many words " * (at % 4), "note": f"Note {at % 9}."})
        for at in range(70)
    ]
    text = written(tmp_path, "samples_table", rows, columns=columns)[1]
    assert text.count("10.1000") == 70 * 12
    assert typeset(tmp_path, text.replace(r"\end{table*}", r"\end{table*}\clearpage")) == []
    assert typeset(
        tmp_path, r"\begin{table*}\begin{tabular}{l}" + "wide " * 40 + r"\end{tabular}\end{table*}"
    )


def test_users_text_stays_text_in_figures(tmp_path):
    figure, (axes,) = new_figure(r"$\nonsense{$", simulated=True)
    axes.set_xlabel(f"${symbol('h_α^2}%#$<|:;!?@[*=', Band(None, None, None))}$")
    save(figure, [tmp_path / "figure.svg"])
    assert r"$\nonsense{$ (SIMULATED DATA)" in (tmp_path / "figure.svg").read_text()


def test_names_that_differ_have_different_symbols():
    names = ["a<b", "a>b", "a_b", "a b", "a&b", "a^b", "a北", "a南"]
    assert len({symbol(name, Band(None, None, None)) for name in names}) == len(names)
    assert len(set(map(latex, names))) == len(names)

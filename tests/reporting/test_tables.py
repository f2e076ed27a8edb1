from astropy.table import Table

from copulf.figures.style import new_figure, save
from copulf.reporting.symbols import symbol
from copulf.reporting.tables import Column, write_table
from copulf.samples.sample import Band

NAMES = ["=SUM(A1)", r"\input{x} 50% & $y_1^2$ #~", "[a]", "Müller"]


def test_users_text_stays_text_in_tables(tmp_path):
    rows = [{"name": name, "value": 1.5e-7, "error": None} for name in NAMES] + [{"name": "none"}]
    paths = [tmp_path / "t.ecsv", tmp_path / "t.tex"]
    write_table(paths, rows, [Column("name", "Name"), Column("value", "V", ".1e", "error")], "A & B", True)
    table, latex = Table.read(paths[0]), paths[1].read_text()
    assert table["name"].tolist() == ["'=SUM(A1)", *NAMES[1:], "none"]
    assert table["value"].tolist() == [1.5e-7] * 4 + [None]
    assert r"\caption{SIMULATED DATA. A \& B}" in latex
    assert r"\textbackslash{}input\{x\} 50\% \& \$y\_1\textasciicircum{}2\$ \#" in latex
    assert r"$1.5 \times 10^{-7}$" in latex


def test_users_text_stays_text_in_figures(tmp_path):
    figure, (axes,) = new_figure(r"$\nonsense{$", simulated=True)
    axes.set_xlabel(f"${symbol('h_α^2}', Band(None, None, None))}$")
    save(figure, [tmp_path / "figure.svg"])
    assert r"$\nonsense{$ (SIMULATED DATA)" in (tmp_path / "figure.svg").read_text()

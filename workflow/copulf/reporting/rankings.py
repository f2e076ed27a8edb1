"""The tables of the named targets: copula families, and systematics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from copulf.reporting.tables import Column, latex_text, write_table
from copulf.samples.sample import Sample

_MARGINALS = Column("marginals", "Marginals")
_NOTE = Column("note", "Note")


def write_ranking(paths: Sequence[Path], sample: Sample, rankings: dict[str, dict[str, Any]]) -> None:
    rows = [
        {"marginals": kind} | row
        for kind, ranking in rankings.items()
        for row in ranking.get("rows", [{"note": ranking.get("skipped")}])
    ]
    columns = [
        _MARGINALS,
        Column("family", "Family"),
        Column("rotation", "Rotation", "d"),
        Column("parameters", "Parameters"),
        Column("n0", "$n_0$", "g"),
        Column("log_likelihood", r"$\ln\mathcal{L}$", ".2f"),
        Column("aic", "AIC", ".1f"),
        Column("delta_aic", r"$\Delta$AIC", ".1f"),
        Column("bic", "BIC", ".1f"),
        Column("tau", r"$\tau$", ".3f"),
        Column("tail_faint", r"$\lambda_{\rm faint}$", ".2f"),
        Column("tail_bright", r"$\lambda_{\rm bright}$", ".2f"),
        _NOTE,
    ]
    write_table(paths, rows, columns, f"Copula families for {sample.name}, ranked by AIC.", sample.simulated)


def write_systematics(paths: Sequence[Path], found: list[dict[str, Any]], simulated: bool) -> None:
    rows = []
    for entry in sorted(found, key=lambda entry: entry["kind"]):
        row = {"variation": entry["variation"], "marginals": entry["kind"]}
        for name, fit in entry["fits"].items():
            row |= {f"rho_{name}": fit.get("rho"), f"error_{name}": fit.get("rho_err")}
        n0 = sorted({fit["n0"] for fit in entry["fits"].values() if "n0" in fit})
        failed = [name for name, fit in entry["fits"].items() if "skipped" in fit]
        row["n0"] = ", ".join(f"{value:g}" for value in n0)
        row["evolution_p"] = entry["evolution"].get("p_value")
        row["note"] = f"no fit for {', '.join(failed)}" if failed else ""
        rows.append(row)
    samples = [
        Column(f"rho_{name}", rf"$\rho$ ({latex_text(name)})", ".3f", f"error_{name}")
        for name in found[0]["fits"]
    ]
    columns = [Column("variation", "Variation"), _MARGINALS, Column("n0", "$n_0$"), *samples]
    columns += [Column("evolution_p", r"$p$ (one $\rho$)", ".2g"), _NOTE]
    caption = "How the Gaussian ρ, and the test of one ρ at all redshifts, move with the assumptions."
    write_table(paths, rows, columns, caption, simulated)

"""The tables of the named targets: copula families, and systematics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from copulf.core.errors import Result, as_dict
from copulf.reporting.tables import N0, NOTE, Column, latex_text, row_of, write_table
from copulf.samples.sample import Sample

_MARGINALS = Column("marginals", "Marginals")


def write_ranking(paths: Sequence[Path], sample: Sample, rankings: dict[str, Result]) -> None:
    rows = [
        {"marginals": kind} | row
        for kind, ranking in rankings.items()
        for row in (ranking["rows"] if ranking else [row_of(ranking)])
    ]
    columns = [
        _MARGINALS,
        Column("family", "Family"),
        Column("rotation", "Rotation", "d"),
        Column("parameters", "Parameters"),
        N0,
        Column("log_likelihood", r"$\ln\mathcal{L}$", ".2f"),
        Column("aic", "AIC", ".1f"),
        Column("delta_aic", r"$\Delta$AIC", ".1f"),
        Column("bic", "BIC", ".1f"),
        Column("tau", r"$\tau$", ".3f"),
        Column("tail_faint", r"$\lambda_{\rm faint}$", ".2f"),
        Column("tail_bright", r"$\lambda_{\rm bright}$", ".2f"),
        NOTE,
    ]
    write_table(paths, rows, columns, f"Copula families for {sample.name}, ranked by AIC.", sample.simulated)


def write_systematics(paths: Sequence[Path], found: list[dict[str, Any]], simulated: bool) -> None:
    rows = []
    for entry in sorted(found, key=lambda entry: entry["kind"]):
        row = {"variation": entry["variation"], "marginals": entry["kind"]}
        made = {name: fit for name, fit in entry["fits"].items() if fit}
        for name, fit in made.items():
            row |= {f"rho_{name}": fit["rho"], f"error_{name}": fit["rho_err"]}
        failed = [name for name in entry["fits"] if name not in made]
        row["n0"] = ", ".join(f"{value:g}" for value in sorted({fit["n0"] for fit in made.values()}))
        row["evolution_p"] = row_of(entry["evolution"]).get("p_value")
        absent = {"no fit for": failed, "rejected in": as_dict(entry["evolution"]).get("rejected")}
        row["note"] = "; ".join(f"{words} {', '.join(names)}" for words, names in absent.items() if names)
        rows.append(row)
    samples = [
        Column(f"rho_{name}", rf"$\rho$ ({latex_text(name)})", ".3f", f"error_{name}")
        for name in found[0]["fits"]
    ]
    columns = [Column("variation", "Variation"), _MARGINALS, Column("n0", "$n_0$"), *samples]
    columns += [Column("evolution_p", r"$p$ (one $\rho$)", ".2g"), NOTE]
    caption = "How the Gaussian ρ, and the test of one ρ at all redshifts, move with the assumptions."
    write_table(paths, rows, columns, caption, simulated)

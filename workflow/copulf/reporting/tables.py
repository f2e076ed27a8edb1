"""Result tables, as ECSV and as LaTeX."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import MaskedColumn, Table

from copulf.core.errors import Result, Skipped
from copulf.core.files import spreadsheet_text

Row = dict[str, Any]

SIMULATED_LABEL = "SIMULATED DATA"

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "\n": " "},
    **{"ρ": r"$\rho$", "τ": r"$\tau$", "σ": r"$\sigma$", "α": r"$\alpha$", "µ": r"$\mu$", "φ": r"$\phi$"},
    **{
        "±": r"$\pm$",
        "−": "$-$",
        "×": r"$\times$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "″": "$''$",
        "“": "``",
        "”": "''",
        "³": "$^3$",
        "⁻": "$^-$",
    },
}


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    """LaTeX."""
    format: str = ""
    error: str | None = None
    """The key of its error, which LaTeX shows after a ± sign."""


N0, NOTE = Column("n0", "$n_0$", "g"), Column("note", "Note")


def row_of(result: Result) -> Row:
    """The result's own keys, or a note on why there is none."""
    return {**result.context, "note": result.reason} if isinstance(result, Skipped) else result


def latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def _is_blank(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def write_table(
    paths: Sequence[Path],
    rows: Sequence[Mapping[str, Any]],
    columns: Sequence[Column],
    caption: str,
    simulated: bool,
    meta: Mapping[str, Any] | None = None,
) -> None:
    """To each path, as LaTeX if it ends in .tex and otherwise as ECSV. `caption` is plain text."""
    caption = f"{SIMULATED_LABEL}. {caption}" if simulated else caption
    for path in paths:
        if path.suffix == ".tex":
            path.write_text(_latex(rows, columns, caption), encoding="utf-8")
        else:
            keys = [key for column in columns for key in (column.key, column.error) if key]
            table = Table([_column(key, [row.get(key) for row in rows]) for key in keys])
            table.meta = {"description": caption, "simulated": simulated, **(meta or {})}
            table.write(path, format="ascii.ecsv")


def write_no_table(path: Path, skipped: Skipped, simulated: bool) -> None:
    """An ECSV file with no rows, whose header says why."""
    Table(names=["none"], meta=skipped.to_dict() | {"simulated": simulated}).write(path, format="ascii.ecsv")


def _column(key: str, values: list[Any]) -> MaskedColumn:
    blank = [_is_blank(value) for value in values]
    filler = type(next((value for value in values if not _is_blank(value)), 0.0))()
    cells = [filler if absent else value for value, absent in zip(values, blank, strict=True)]
    cells = [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells]
    return MaskedColumn(np.array(cells), name=key, mask=blank)


def _latex(rows: Sequence[Mapping[str, Any]], columns: Sequence[Column], caption: str) -> str:
    shown = [
        column for column in columns if not all(_is_blank(row.get(column.key)) for row in rows)
    ] or columns
    lines = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\begin{{tabular}}{{{''.join(map(_alignment, shown))}}}",
        r"\hline",
        " & ".join(column.heading for column in shown) + r" \\",
        r"\hline",
        *(" & ".join(_cell(row, column) for column in shown) + r" \\" for row in rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _alignment(column: Column) -> str:
    return "r" if column.format else "p{4cm}" if column.key == "note" else "l"


def _cell(row: Mapping[str, Any], column: Column) -> str:
    value, error = row.get(column.key), row.get(column.error or "")
    if _is_blank(value):
        return "--" if column.format else ""
    if not column.format:
        return row.get(f"{column.key}_latex") or latex_text(str(value))
    numbers = [_number(number, column.format) for number in (value, error) if not _is_blank(number)]
    return "$" + r" \pm ".join(numbers) + "$"


def _number(value: Any, spec: str) -> str:
    mantissa, _, exponent = format(value, spec).replace("inf", r"\infty").partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa

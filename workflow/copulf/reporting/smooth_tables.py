"""A sample's physical results as tables. Rows that the data do not support are left out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from copulf.core.errors import Result, Skipped
from copulf.reporting.record import Record
from copulf.reporting.symbols import typeset
from copulf.reporting.tables import NOTE, Column, Row, row_of, write_table

_BAND, _VALUE = Column("band", "Band"), Column("log_l", "log value", ".2f")
_PHI = Column("log_phi", r"$\log\phi$", ".2f", "log_phi_err")


def _rows(columns: Result, needed: str, **shared: Any) -> Iterator[Row]:
    if isinstance(columns, Skipped):
        yield row_of(columns) | shared
        return
    for index, value in enumerate(columns[needed]):
        if value is not None:
            yield shared | {key: own[index] if isinstance(own, list) else own for key, own in columns.items()}


def _relations(relations: dict[str, Any]) -> Iterator[Row]:
    for band, columns in relations.items():
        yield from _rows(columns, "median", band=band)


def _functions(functions: dict[str, Any]) -> Iterator[Row]:
    for band, columns in functions.items():
        yield from (row | {"log_l": row[f"log_l_{band}"]} for row in _rows(columns, "log_phi", band=band))


def _overlap(columns: dict[str, Any]) -> Iterator[Row]:
    first, second = (key for key in columns if key.startswith("log_l_") and f"{key}_err" in columns)
    return (row | {"first": row[first], "second": row[second]} for row in _rows(columns, "overlap"))


def _with_errors(spec: str, **headings: str) -> list[Column]:
    return [Column(key, heading, spec, f"{key}_err") for key, heading in headings.items()]


# By the key in physical.json: the caption, the rows and the columns.
_TABLES: dict[str, tuple[str, Callable[[dict[str, Any]], Iterator[Row]], list[Column]]] = {
    "relations": (
        "The logarithm of each band at values of the given one: its percentiles, and their half range.",
        _relations,
        [
            _BAND,
            Column("given", "Given"),
            _VALUE,
            *_with_errors(".2f", p16="16th", median="Median", p84="84th", scatter="Scatter"),
        ],
    ),
    "functions": ("Each band's function, per dex.", _functions, [_BAND, _VALUE, _PHI]),
    "overlap": (
        "Of the n brightest galaxies in one band, the share that are among the n brightest in the other.",
        _overlap,
        [
            Column("log_density", r"$\log n$", ".2f"),
            Column("first", "First band's log limit", ".2f"),
            Column("second", "Second band's log limit", ".2f"),
            *_with_errors(".2f", overlap="Overlap"),
        ],
    ),
    "sums": (
        "Each band summed above a limit, in solar units, and apart from that extrapolated to zero.",
        lambda columns: (row | {"band": row["quantity"]} for row in _rows(columns, "measured")),
        [
            _BAND,
            Column("above", "log limit", ".2f"),
            *_with_errors(".2e", measured="Above the limit", extrapolated="Extrapolated"),
        ],
    ),
    "sfr_function": (
        "The function of star-formation rate (solar masses a year), per dex, and what lies above each rate.",
        lambda columns: _rows(columns, "log_phi"),
        [
            Column("log_sfr", "log SFR", ".2f"),
            _PHI,
            *_with_errors(".2e", sfr_density="SFR density"),
            *_with_errors(".2f", hidden_fraction="Hidden fraction"),
        ],
    ),
}


def write_smooth_tables(paths: Mapping[str, Sequence[Path]], record: Record) -> None:
    """Those that have a path, under `smooth_KEY`."""
    physical, sample = record.result("physical"), record.sample
    scale = (
        "Densities are per Mpc³." if physical.get("is_absolute") else "With no area, densities are relative."
    )
    for key, (caption, rows_of, columns) in _TABLES.items():
        if own := paths.get(f"smooth_{key}"):
            found = physical[key]
            rows = [typeset(row, sample) for row in (rows_of(found) if found else [row_of(found)])]
            caption = f"{sample.name}, smooth fit at z = {record.z:.3g}. {caption}"
            caption += f" {scale}" * bool(found and key != "relations")
            write_table(own, rows, [*columns, NOTE], caption, sample.simulated)

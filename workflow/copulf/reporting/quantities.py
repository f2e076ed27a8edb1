"""A quantity that a config names: its table at each redshift, and how it is shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from astropy.table import Table

from copulf.core.errors import Skipped, attempt, required
from copulf.predictions.coverage import Coverage
from copulf.predictions.expressions import Expression
from copulf.predictions.functions import tabulate_function
from copulf.predictions.relations import correlation_table, relation_table
from copulf.reporting.names import expression_in_symbols, value_name
from copulf.reporting.names import listed as in_words
from copulf.reporting.record import Record
from copulf.reporting.tables import Column, Row
from copulf.samples.inputs import listed

_HEADINGS = {"p16": "16th", "median": "Median", "p84": "84th", "scatter": "Scatter", "mean": "Mean"}
_HEADINGS |= {"correlation": "Correlation", "log_phi": "log φ"}
_MOST_ON_PAGE = 6
_NO_SUPPORT = (
    "The data support no value: there are too few galaxies there, or the cuts and upper limits hide them."
)


@dataclass(frozen=True)
class Quantity:
    record: Record
    settings: Mapping[str, Any]
    """One entry of the config's `quantities`."""

    @cached_property
    def _attempts(self) -> list[Table | Skipped]:
        return [attempt(partial(self._table, z)) for z in listed(self.settings.get("z")) or [None]]

    def _table(self, z: float | None) -> Table:
        required(self.record.smooth.result)
        sample, fit, own = self.record.whole, self.record.smooth.fit, self.settings
        at = {key: listed(values) or None for key, values in own["at"].items()} if "at" in own else None
        if band := own.get("function"):
            return tabulate_function(Coverage(sample, fit, z), band, (at or {}).get(band))
        if "of" in own:
            return relation_table(sample, fit, own["of"], at, z)
        return correlation_table(sample, fit, own["correlate"][0], own["correlate"][1], at, z)

    @property
    def shown(self) -> str:
        """The column that the figure draws."""
        if "of" not in self.settings:
            return "log_phi" if "function" in self.settings else "correlation"
        is_condition = Expression(self.settings["of"], list(self.record.sample.bands)).is_condition
        return self.settings.get("show", "mean" if is_condition else "median")

    @property
    def tables(self) -> list[Table]:
        """The table of each redshift at which the data support a value."""
        made = (table for table in self._attempts if isinstance(table, Table))
        return [table for table in made if np.isfinite(table[self.shown]).any()]

    @property
    def held(self) -> list[str]:
        """The columns of the values that are held."""
        names = self.tables[0].colnames if self.tables else []
        return [name for name in names if name.removesuffix("_err") not in _HEADINGS]

    def band_of(self, text: str) -> str | None:
        """Return the band that a column or an expression stands for, if it is a lone one."""
        return band if (band := text.removeprefix("log_l_")) in self.record.sample.bands else None

    def words(self, text: str) -> str:
        sample = self.record.sample
        return (
            value_name(band, sample) if (band := self.band_of(text)) else expression_in_symbols(text, sample)
        )

    @property
    def definition(self) -> str:
        own, held = self.settings, in_words([self.words(name) for name in self.held])
        if "function" in own:
            unit = "per Mpc³ and dex" if self.record.is_absolute else "on a relative scale"
            return f"The function of {self.record.sample.symbol(own['function'])}, {unit}."
        asked = in_words([self.words(text) for text in listed(own.get("of", own.get("correlate")))])
        return f"The {'distribution' if 'of' in own else 'correlation'} of {asked}{f' at given {held}' * bool(held)}."

    @property
    def notes(self) -> list[str]:
        """Say which galaxies the values hold for, and why any redshift has none."""
        found = []
        for z, table in zip(listed(self.settings.get("z")) or [None], self._attempts, strict=True):
            if isinstance(table, Skipped):
                found.append(table.reason)
            elif note := table.meta.get("note") if np.isfinite(table[self.shown]).any() else _NO_SUPPORT:
                found.append(note if z is None else f"z = {z:g}: {note}")
        return list(dict.fromkeys(found))

    @property
    def columns(self) -> list[Column]:
        results = [name for name in _HEADINGS if self.tables and name in self.tables[0].colnames]
        held = [Column(name, self.words(name), ".2f") for name in self.held]
        return [Column("z", "z", ".3g"), *held, *(Column(name, _HEADINGS[name], "±") for name in results)]

    def rows(self, table: Table) -> list[Row]:
        shared = {"z": table.meta["z"], "note": table.meta.get("note")}
        return [Row(dict(row) | shared, self.record.sample, self.record.smooth.verdict) for row in table]

    def _sentence(self, row: Row, columns: list[Column]) -> str:
        *held, shown = columns
        at = in_words([f"{column.heading} = {row.text(column)}" for column in held])
        name = {"p16": "16th percentile", "p84": "84th percentile"}.get(self.shown, shown.heading.lower())
        return f"At {at}, the {name} is {row.text(shown)}. {row.cells['note'] or ''}".strip()

    def for_page(self) -> dict[str, Any]:
        """Return its words, and a few rows of the shown column at each redshift, as text."""
        columns = [column for column in self.columns if column.format != "±" or column.key == self.shown]
        known = [self.rows(table[np.isfinite(table[self.shown])]) for table in self.tables]
        rows = [row for own in known for row in own[:: -(-len(own) // _MOST_ON_PAGE)]]
        central = known[len(known) // 2] if known else None
        return {
            "answer": central and self._sentence(central[len(central) // 2], columns),
            "definition": self.definition,
            "notes": self.notes,
            "headings": [column.heading for column in columns],
            "rows": [[row.text(column) for column in columns] for row in rows],
        }

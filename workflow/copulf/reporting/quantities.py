"""A quantity that a config names: its table at each redshift, and how it is shown."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

from astropy.table import Table

from copulf.core.errors import Skipped, attempt, required
from copulf.predictions.coverage import Coverage
from copulf.predictions.expressions import Expression
from copulf.predictions.functions import tabulate_function
from copulf.predictions.relations import correlation_table, relation_table
from copulf.reporting import names
from copulf.reporting.record import Curve, Record
from copulf.reporting.tables import Column
from copulf.samples.inputs import listed

_HEADINGS = {"p16": "16th percentile", "median": "Median", "p84": "84th percentile", "scatter": "Scatter"}
_HEADINGS |= {"mean": "Mean", "correlation": "Correlation", "log_phi": "log φ"}
_MOST_ON_PAGE = 6
_NO_SUPPORT = "The data support no value: too few galaxies lie there, or the cuts and upper limits hide them."


class Quantity:
    """One entry of the config's `quantities`, asked of a sample's smooth fit.

    It has `curves` at the redshifts where the data support a value, and `notes` on the others and on which galaxies
    the values hold for. A curve's columns are the values that are `held` and the results, of which one is `shown`.
    """

    def __init__(self, record: Record, settings: Mapping[str, Any]):
        self.record, self.settings = record, settings
        self.shown = "log_phi" if "function" in settings else "correlation"
        if "of" in settings:
            is_condition = Expression(settings["of"], list(record.sample.bands)).is_condition
            self.shown = settings.get("show", "mean" if is_condition else "median")
        self.curves, self.held = [], []
        notes: dict[str, list[str]] = defaultdict(list)
        for z in listed(settings.get("z")) or [None]:
            if isinstance(table := attempt(partial(self._table, z)), Skipped):
                notes[table.reason] = []
                continue
            cells = {key: table[key].data for key in table.colnames}
            curve = Curve(cells, record.smooth.verdict, z=table.meta["z"], note=table.meta.get("note"))
            curve.cells["is_cut"] = bool(table.meta.get("limits"))
            self.curves += [curve] if (is_known := curve.rows(self.shown)) else []
            self.held = [name for name in cells if name.removesuffix("_err") not in _HEADINGS]
            if note := curve["note"] if is_known else _NO_SUPPORT:
                notes[note] += [] if z is None else [f"{z:g}"]
        placed = (f"At z = {names.listed(at)}: {note}" if at else note for note, at in notes.items())
        self.notes = [names.in_words(note, record.sample) for note in placed]

    def _table(self, z: float | None) -> Table:
        required(self.record.smooth.result)
        sample, fit, own = self.record.whole, self.record.smooth.fit, self.settings
        at = {key: listed(values) or None for key, values in own["at"].items()} if "at" in own else None
        if band := own.get("function"):
            return tabulate_function(Coverage(sample, fit, z), band, (at or {}).get(band))
        if "of" in own:
            return relation_table(sample, fit, own["of"], at, z)
        return correlation_table(sample, fit, own["correlate"][0], own["correlate"][1], at, z)

    def words(self, text: str) -> str:
        """Write a column's name or an expression in symbols."""
        return names.expression_in_symbols(text.removeprefix("log_l_"), self.record.sample)

    @property
    def definition(self) -> str:
        own, held = self.settings, names.listed(list(map(self.words, self.held)))
        if "function" in own:
            unit = "per Mpc³ and dex" if self.record.is_absolute else "on a relative scale"
            return f"The function of {self.record.sample.symbol(own['function'])}, {unit}."
        asked = names.listed([self.words(text) for text in listed(own.get("of", own.get("correlate")))])
        return f"The {'distribution' if 'of' in own else 'correlation'} of {asked}{f' at given {held}' * bool(held)}."

    @property
    def columns(self) -> list[Column]:
        made = self.curves[0].cells if self.curves else {}
        results = [Column(key, heading, "±") for key, heading in _HEADINGS.items() if key in made]
        return [
            Column("z", "z", ".3g"),
            *(Column(key, self.words(key), ".2f") for key in self.held),
            *results,
        ]

    def for_page(self) -> dict[str, Any]:
        """Return its words, and a few rows of the shown column at each redshift, as text."""
        columns = [column for column in self.columns if column.format != "±" or column.key == self.shown]
        known = (curve.rows(self.shown) for curve in self.curves)
        few = (row for own in known for row in own[:: -(-len(own) // _MOST_ON_PAGE)])
        rows = [[column.text(row) for column in columns] for row in few]
        page = {"definition": self.definition, "notes": self.notes, "headings": [c.heading for c in columns]}
        if not self.curves:
            return page | {"answer": None, "rows": []}
        row, (*held, shown) = self.curves[len(self.curves) // 2].middle(self.shown), columns
        at = names.listed([f"{column.heading} = {column.text(row)}" for column in held])
        answer = f"At {at}, the {shown.heading.lower()} is {shown.text(row)}. {row['note'] or ''}"
        return page | {"answer": names.in_words(answer.strip(), self.record.sample), "rows": rows}

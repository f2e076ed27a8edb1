"""The account of every row that a recipe took in."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from copulf.core.arrays import Bools
from copulf.samples.sample import Sample

Test = tuple[str, Bools, str]
"""A test has a step, the rows that pass it, and why the others fail."""


@dataclass
class Ledger:
    entries: list[dict[str, Any]] = field(default_factory=list)

    def record(self, step: str, n_in: int, n_out: int, reason: str) -> None:
        self.entries.append(
            {"step": step, "n_in": n_in, "n_dropped": n_in - n_out, "n_out": n_out, "reason": reason}
        )

    def sift(self, n: int, tests: list[Test]) -> Bools:
        """Return the rows that pass every test. A row counts at its first failure."""
        kept = np.ones(n, bool)
        for step, passes, reason in tests:
            before, kept = kept, kept & passes
            self.record(step, int(before.sum()), int(kept.sum()), reason)
        return kept


def format_limits(sample: Sample) -> str:
    """Each band's upper limits, and the galaxies that have no value in it."""
    limits = ", ".join(f"{band.is_limit.sum():,} in {name}" for name, band in sample.bands.items())
    blanks = {name: np.isnan(band.log_l).sum() for name, band in sample.bands.items()}
    unobserved = ", ".join(f"{count:,} in {name}" for name, count in blanks.items() if count)
    return f"{limits}; not observed: {unobserved}" if unobserved else limits


def format_ledger(entries: list[dict[str, Any]]) -> str:
    entries = [
        row | {"step": f"{row['field']}: {row['step']}"} if row.get("field") else row for row in entries
    ]
    width = max(len(entry["step"]) for entry in entries)
    header = {"step": "step", "n_in": "in", "n_dropped": "dropped", "n_out": "out", "reason": "why"}
    return "\n".join(
        f"{row['step']:<{width}} {row['n_in']:>9} {row['n_dropped']:>9} {row['n_out']:>9}  {row['reason']}"
        for row in [header, *entries]
    )

"""The account of a sample: every row that its recipe took in, and the counts of what was kept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from copulf.core.arrays import Bools
from copulf.samples.sample import Sample

Test = tuple[str, Bools, str]
"""A test has a step, the rows that pass it, and why the others fail."""
Rows = TypeVar("Rows", bound=Any)
"""These are some galaxies: the rows of catalogues, or a sample."""
_FEWEST_FOR_A_SLOPE = 5


@dataclass
class Ledger:
    entries: list[dict[str, Any]] = field(default_factory=list)
    dropped: list[tuple[str, str, Callable[[], Any]]] = field(default_factory=list)
    """Each step that dropped rows has its name, its reason, and a function that returns the rows."""

    def record(self, step: str, n_in: int, n_out: int, reason: str) -> dict[str, Any]:
        entry = {"step": step, "n_in": n_in, "n_dropped": n_in - n_out, "n_out": n_out, "reason": reason}
        self.entries.append(entry)
        return entry

    def sift(self, rows: Any, tests: list[Test]) -> Bools:
        """Mark the rows that pass every test. A row counts at its first failure."""
        kept = np.ones(len(rows), bool)
        for step, passes, reason in tests:
            before, kept = kept, kept & passes
            self.record(step, int(before.sum()), int(kept.sum()), reason)
            if self.entries[-1]["n_dropped"]:
                self.dropped.append((step, reason, partial(rows.take, before & ~kept)))
        return kept

    def kept(self, rows: Rows, tests: list[Test]) -> Rows:
        return rows.take(self.sift(rows, tests))


def format_limits(sample: Sample) -> str:
    """Return each band's upper limits, and the galaxies that have no value in it."""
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


def diagnostics_of(sample: Sample) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, band in sample.bands.items():
        found[f"n_{name}_selected"] = int(band.selected.sum())
        found[f"n_{name}_limits"] = int(band.is_limit.sum())
    for name, values in sample.extra.items():
        if values.dtype.kind == "b":
            found[f"n_{name}"] = int(values.sum())
        elif values.dtype.kind == "U" and name.endswith("_from"):
            counts = zip(*np.unique(values[values != ""], return_counts=True), strict=True)
            found |= {f"n_{name}_{column}": int(count) for column, count in counts}
    return found | akari_diagnostics(sample.extra)


def findings(sample: Sample, diagnostics: dict[str, float]) -> Iterator[str]:
    """Yield what a reader of the results should know, as notes."""
    for name, values in sample.extra.items():
        if values.dtype.kind == "b" and values.any():
            yield f"{values.sum():,} of {len(sample):,} galaxies are flagged in {name}."
    if "colour_slope" in diagnostics:
        yield (
            "The L_TIR cut assumes that colour does not depend on luminosity. The slope of log(S90/S60) against "
            f"log L_TIR is {diagnostics['colour_slope']:.3f} ± {diagnostics['colour_slope_err']:.3f}."
        )


def akari_diagnostics(extra: dict[str, NDArray[Any]]) -> dict[str, float]:
    """The cut assumes that colour does not depend on luminosity; the slope, in dex per dex, tests that."""
    if "log_s90_over_s60" not in extra:
        return {}
    found: dict[str, float] = {}
    log_l, colour = extra["log_l_tir_calibrated"], extra["log_s90_over_s60"]
    if (usable := np.isfinite(log_l + colour)).sum() >= _FEWEST_FOR_A_SLOPE:
        (slope, _), covariance = np.polyfit(log_l[usable], colour[usable], 1, cov=True)
        found |= {"colour_slope": float(slope), "colour_slope_err": float(np.sqrt(covariance[0, 0]))}
    if not np.isnan(offsets := extra["log_s140_over_predicted"]).all():
        found["median_log_s140_over_predicted"] = float(np.nanmedian(offsets))
    return found

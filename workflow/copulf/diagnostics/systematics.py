"""Across the samples of an analysis: the evolution test, and how it and ρ move with the assumptions."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from copulf.diagnostics.comparisons import with_offset, with_raised_cuts
from copulf.diagnostics.evolution import evolution_test
from copulf.diagnostics.sensitivity import brief
from copulf.errors import CopulfError, MissingInput, attempt
from copulf.fitting.configured import KINDS, Settings, gaussian_fit
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

_ZERO_POINT_DEX = 0.05
_CALIBRATION_DEX = 0.2
_CUT_DEX = 0.2


@dataclass(frozen=True)
class Bin:
    sample: Sample
    settings: Settings
    fits: dict[str, Fit] = field(default_factory=dict)
    """The Gaussian fits made so far, by kind."""

    def fit(self, kind: str) -> Fit:
        if kind not in self.fits:
            self.fits[kind] = gaussian_fit(self.sample, self.settings, kind)
        return self.fits[kind]

    def at_n0(self, n0: float) -> "Bin":
        return self if n0 == self.settings["n0"] else Bin(self.sample, {**self.settings, "n0": n0})

    def changed(self, change: Callable[[Sample], Sample]) -> "Bin":
        return Bin(change(self.sample), self.settings)


def evolution_of(bins: list[Bin], kind: str) -> dict[str, Any]:
    """At the largest n0 among the bins, which is the one that holds all their galaxies."""

    def test() -> dict[str, Any]:
        tested = [entry for entry in bins if entry.settings["evolution_test"]]
        if len(tested) < 2:
            raise MissingInput("The evolution test needs two or more samples or redshift bins.")
        if len({tuple(entry.sample.bands) for entry in tested}) > 1:
            raise MissingInput(
                "The samples have different bands; set `evolution_test: false` on the odd ones."
            )
        n0 = max(entry.settings["n0"] for entry in tested)
        tested = [entry.at_n0(n0) for entry in tested]
        found = evolution_test([entry.sample for entry in tested], [entry.fit(kind) for entry in tested])
        return asdict(found) | {"samples": {b.sample.name: brief(partial(b.fit, kind)) for b in tested}}

    return attempt(test, (CopulfError,))


def _variations(
    bins: list[Bin], variants: Mapping[str, Mapping[str, Sample]]
) -> Iterator[tuple[str, list[Bin]]]:
    yield "as configured", bins
    for n0 in sorted({n0 for entry in bins for n0 in entry.settings["n0_scan"]}):
        if any(n0 != entry.settings["n0"] for entry in bins):
            yield f"n0 = {n0:g}", [entry.at_n0(n0) for entry in bins]
    for band in dict.fromkeys(band for entry in bins for band in entry.sample.bands):
        shifts = {"zero point": _ZERO_POINT_DEX} | (
            {"calibration": _CALIBRATION_DEX} if band == "tir" else {}
        )
        for cause, size in shifts.items():
            for dex in (-size, size):
                shift = partial(with_offset, name=band, dex=dex)
                shifted = [entry.changed(shift) if band in entry.sample.bands else entry for entry in bins]
                yield f"{band} {cause} {dex:+g} dex", shifted
    raise_cuts = partial(with_raised_cuts, dex=_CUT_DEX)
    yield f"cuts raised by {_CUT_DEX:g} dex", [entry.changed(raise_cuts) for entry in bins]
    for name, own in variants.items():
        for label, variant in own.items():
            other = replace(variant, name=name)
            yield f"{name}: {label}", [Bin(other, b.settings) if b.sample.name == name else b for b in bins]


def systematics(bins: list[Bin], variants: Mapping[str, Mapping[str, Sample]]) -> list[dict[str, Any]]:
    """One row for each variation and kind of fit. `variants` holds each sample's own, by label."""
    rows = []
    for label, varied in _variations(bins, variants):
        log.info("Systematics: %s", label)
        for kind in KINDS:
            fits = {entry.sample.name: brief(partial(entry.fit, kind)) for entry in varied}
            rows.append(
                {"variation": label, "kind": kind, "fits": fits, "evolution": evolution_of(varied, kind)}
            )
    return rows

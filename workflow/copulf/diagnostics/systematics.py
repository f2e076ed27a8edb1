"""Across the samples of an analysis: the evolution test, and how it and ρ move with the assumptions."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from copulf.copulas.vine import restructured
from copulf.core.errors import CopulfError, MissingInput, Result, Skipped, attempt
from copulf.core.seeds import sample_seed
from copulf.diagnostics.comparisons import with_offset, with_raised_cuts
from copulf.diagnostics.evolution import evolution_test
from copulf.diagnostics.goodness import REJECT_BELOW, goodness_of_fit
from copulf.diagnostics.sensitivity import brief
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.preparation import as_fitted_sample
from copulf.models.copula.fitter import KINDS, Settings, frees_more, plan_of
from copulf.models.copula.model import CopulaFit
from copulf.models.copula.restarts import fit_from
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

_ZERO_POINT_DEX = 0.05
_CALIBRATION_DEX = 0.2
_CUT_DEX = 0.2


@dataclass(frozen=True)
class Bin:
    sample: Sample
    settings: Settings
    fits: dict[str, CopulaFit] = field(default_factory=dict)
    """These are the Gaussian fits made so far, by kind."""
    p_values: dict[str, float] = field(default_factory=dict)
    """These say how well each of those fits, where that is known."""

    @cached_property
    def frees_more(self) -> bool:
        return frees_more(self.sample, self.settings)

    def _distinct(self, kind: str) -> str:
        """Let the fixed fit stand for a joint one that has not been made and would free nothing more."""
        return kind if kind in ("fixed", *self.fits) or self.frees_more else "fixed"

    def fit(self, kind: str) -> CopulaFit:
        kind = self._distinct(kind)
        if kind not in self.fits:
            self.fits[kind] = plan_of(self.sample, self.settings, kind).gaussian_fit()
        return self.fits[kind]

    def p_value(self, kind: str) -> float:
        kind = self._distinct(kind)
        if kind not in self.p_values:
            seed = sample_seed(self.settings["seed"], self.sample.name)
            test = goodness_of_fit(self.sample, self.fit(kind), self.settings["goodness_replicates"], seed)
            self.p_values[kind] = test.p_value
        return self.p_values[kind]

    def at_n0(self, n0: float) -> "Bin":
        made = {kind: fit for kind, fit in self.fits.items() if fit.n0 == n0}
        judged = {kind: p_value for kind, p_value in self.p_values.items() if kind in made}
        return Bin(self.sample, {**self.settings, "n0": n0}, made, judged)

    def changed(self, change: Callable[[Sample], Sample]) -> "Bin":
        return Bin(change(self.sample), self.settings)


def _distinct_kinds(bins: list[Bin]) -> tuple[str, ...]:
    return KINDS if any(entry.frees_more for entry in bins) else KINDS[:1]


def comparable(bins: list[Bin]) -> list[list[Bin]]:
    """Group the bins for each evolution test: two or more with the same bands. Those of pairs come first."""
    groups: dict[tuple[str, ...], list[Bin]] = {}
    for entry in sorted(bins, key=lambda entry: len(entry.sample.bands)):
        if entry.settings["evolution_test"]:
            groups.setdefault(tuple(entry.sample.bands), []).append(entry)
    return [group for group in groups.values() if len(group) > 1]


def evolution_of(bins: list[Bin]) -> dict[str, Result]:
    """Test each distinct kind of fit at the largest n0 among the bins, which holds all their galaxies.

    A bin whose model is rejected is left out, since its misfit would pass for evolution.
    """

    def test(kind: str) -> Result:
        if not bins:
            raise MissingInput(
                "The evolution test needs two or more samples or redshift bins with the same bands."
            )
        tested = [entry.at_n0(max(other.fit(kind).n0 for other in bins)) for entry in bins]
        p_values = {entry.sample.name: entry.p_value(kind) for entry in tested}
        rejected = {name: p_value for name, p_value in p_values.items() if p_value <= REJECT_BELOW}
        if len(tested := [entry for entry in tested if entry.sample.name not in rejected]) < 2:
            return Skipped(
                f"There is no test of evolution, since the Gaussian model is rejected in {', '.join(rejected)}, and "
                "its misfit would pass for evolution.",
                {"rejected": rejected},
            )
        samples = [entry.sample for entry in tested]
        fits = _in_one_structure(samples, [entry.fit(kind) for entry in tested])
        own = {sample.name: brief(partial(fits.__getitem__, at)) for at, sample in enumerate(samples)}
        return asdict(evolution_test(samples, fits)) | {"samples": own, "rejected": rejected}

    return {kind: attempt(partial(test, kind), (CopulfError,)) for kind in _distinct_kinds(bins)}


def _in_one_structure(samples: list[Sample], fits: list[CopulaFit]) -> list[CopulaFit]:
    """A Gaussian vine is the same in every structure, but its parameters are not."""
    structures = (fit.vine.structure for fit in fits)
    shared = next((each for each in structures if all(each.joins(s.selecting_bands) for s in samples)), None)
    if shared is None:
        raise MissingInput(
            "The evolution test needs one vine that joins the selecting bands of every sample."
        )

    def refitted(sample: Sample, fit: CopulaFit) -> CopulaFit:
        start = replace(fit.model, vine=restructured(fit.vine, shared))
        return fit_from(Likelihood(as_fitted_sample(sample, fit), start), start)

    pairs = zip(samples, fits, strict=True)
    return [fit if fit.vine.structure == shared else refitted(sample, fit) for sample, fit in pairs]


def _variations(
    bins: list[Bin], variants: Mapping[str, Mapping[str, Sample]]
) -> Iterator[tuple[str, list[Bin]]]:
    yield "as configured", bins
    for n0 in sorted({n0 for entry in bins for n0 in entry.settings["n0_scan"]}):
        if any(n0 != entry.settings.get("n0") for entry in bins):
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
    """Return one row for each variation and kind of fit. `variants` holds each sample's own, by label."""
    rows = []
    for label, varied in _variations(bins, variants):
        log.info("Systematics: %s", label)
        tests = evolution_of(next(iter(comparable(varied)), []))
        for kind in _distinct_kinds(bins):
            fits = {entry.sample.name: brief(partial(entry.fit, kind)) for entry in varied}
            test = tests.get(kind, tests["fixed"])
            rows.append({"variation": label, "kind": kind, "fits": fits, "evolution": test})
    return rows

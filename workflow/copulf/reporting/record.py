"""Everything that is known about one sample, read from its files into typed results."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import Result, Skipped, as_dict
from copulf.core.files import read_result
from copulf.core.parameter import Parameter, Role
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.result import Fit
from copulf.models.loading import fit_from_dict
from copulf.reporting.names import printed_value
from copulf.reporting.numbers import Estimate, Verdict
from copulf.samples.sample import Sample
from copulf.samples.storage import load_sample


@dataclass(frozen=True, eq=False)
class SavedFit:
    """A fit of any model that the workflow attempted. It is false if the fit could not be made."""

    key: str
    """Its name in files and macros, such as `joint` or `function/fuv`."""
    label: str
    """Its name in running text."""
    result: Result

    def __bool__(self) -> bool:
        return bool(self.result)

    @property
    def saved(self) -> dict[str, Any]:
        return as_dict(self.result)

    @property
    def reason(self) -> str:
        return self.result.reason if isinstance(self.result, Skipped) else ""

    @cached_property
    def fit(self) -> Fit[Any]:
        return fit_from_dict(self.saved)

    @cached_property
    def verdict(self) -> Verdict | None:
        return Verdict.read(self.saved["goodness"]) if "goodness" in self.saved else None

    @property
    def caveats(self) -> list[str]:
        return self.saved.get("caveats", [])

    @property
    def rho(self) -> Estimate:
        return Estimate.read(self.saved, "rho", self.verdict)

    @cached_property
    def estimates(self) -> dict[Parameter, Estimate]:
        return estimates_of(self.fit, self.verdict)

    def repeats(self, other: "SavedFit") -> bool:
        same = all(self.saved[key] == other.saved[key] for key in ("description", "free", "n_galaxies"))
        return same and abs(self.saved["log_likelihood"] - other.saved["log_likelihood"]) < 1e-3


def estimates_of(fit: Fit[Any], verdict: Verdict | None = None) -> dict[Parameter, Estimate]:
    """Return the parameters that mean something alone, with the signs that they are printed with."""
    values, errors = fit.parameters, fit.errors
    return {
        each: Estimate(
            printed_value(each, values[each.label]),
            errors[each.label],
            verdict,
            sorted(printed_value(each, end) for end in fit.intervals.get(each.label, ())),
        )
        for each in fit.model.parameters
        if each.role is not Role.COEFFICIENT
    }


def without_repeats(fits: Iterable[SavedFit]) -> dict[str, SavedFit]:
    """Index the fits that were made by their keys. One that repeats an earlier fit gives way to it."""
    found: dict[str, SavedFit] = {}
    for fit in filter(None, fits):
        found[fit.key] = next(filter(fit.repeats, found.values()), fit)
    return found


@dataclass(frozen=True, eq=False)
class Curve:
    """A table of the smooth fit's predictions for `band`, at a range of values `x` of the `given` band.

    A band's own function is given by that band itself. A value that the data do not support is NaN.
    """

    band: str
    given: str
    x: Floats
    columns: Mapping[str, Any]
    verdict: Verdict | None = None
    note: str = ""
    """If it holds only for galaxies above a cut, this says so."""

    def __getitem__(self, key: str) -> Floats:
        return np.array(self.columns[key], float)

    def has(self, key: str) -> bool:
        return bool(np.isfinite(self[key]).any())

    def middle(self, key: str) -> tuple[float, dict[str, Estimate]]:
        """Return x and every estimate in the middle one of the rows that have this value."""
        rows = np.flatnonzero(np.isfinite(self[key]))
        at = rows[len(rows) // 2]
        row = {name: own[at] for name, own in self.columns.items() if isinstance(own, list)}
        return self.x[at], {
            name: Estimate.read(row, name, self.verdict) for name in row if f"{name}_err" in row
        }


def relation_curve(
    band: str, columns: Mapping[str, Any], verdict: Verdict | None = None, note: str = ""
) -> Curve:
    return Curve(band, columns["given"], np.array(columns["log_l"], float), columns, verdict, note)


class HistoryPoint(NamedTuple):
    """A sample's star-formation density and hidden share: in total, and as measured above its limits."""

    sample: str
    z: float
    z_low: float
    z_high: float
    total: dict[str, Estimate]
    """This and the next two have the keys `sfr_density` and `hidden_fraction`."""
    measured: dict[str, Estimate]
    variants: dict[str, Floats]
    """The lowest and the highest total among the sample's variants, or NaN."""
    verdict: Verdict | None
    saved: dict[str, Any]

    @classmethod
    def read(cls, saved: dict[str, Any], verdict: Verdict | None) -> "HistoryPoint":
        keys = "sfr_density", "hidden_fraction"
        ends = {key: [saved.get(f"{key}_variants_{end}") for end in ("min", "max")] for key in keys}
        return cls(
            saved["sample"],
            saved["z"],
            saved["z_low"],
            saved["z_high"],
            {key: Estimate.read(saved, key, verdict) for key in keys},
            {key: Estimate.read(saved, f"measured_{key}", verdict) for key in keys},
            {key: np.array(own, float) for key, own in ends.items()},
            verdict,
            saved,
        )


class FloorFit(NamedTuple):
    """The copula, fitted again with its marginals cut at another density."""

    n0: float
    rho: Estimate
    log_likelihood: float
    floors: dict[str, float | None]


@dataclass(frozen=True)
class Record:
    whole: Sample
    """The sample with its outliers, for counting and drawing the galaxies."""
    saved: dict[str, Result]
    """The content of each of the sample's JSON files, by its role: fixed, joint, families and so on."""

    @classmethod
    def gather(cls, inputs: Mapping[str, Sequence[Path]]) -> list["Record"]:
        """Read a job's files, which are listed by role. Each result belongs to the `sample` in its folder."""
        saved: dict[Path, dict[str, Result]] = {path.parent: {} for path in inputs["sample"]}
        for role, paths in inputs.items():
            for path in paths:
                if path.suffix == ".json" and path.parent in saved:
                    saved[path.parent][role] = read_result(path)
        return [
            cls(
                conditioned_on(load_sample(path), (own.get("fixed") or own.get("smooth") or {}).get("given")),
                own,
            )
            for path, own in zip(inputs["sample"], saved.values(), strict=True)
        ]

    @cached_property
    def sample(self) -> Sample:
        """The sample as it was fitted."""
        return self.whole.without_outliers()

    @property
    def name(self) -> str:
        return self.sample.name

    @property
    def is_pair(self) -> bool:
        return len(self.sample.bands) == 2

    @property
    def z(self) -> float:
        return float(np.median(self.sample.z))

    @property
    def z_range(self) -> tuple[float, float]:
        return self.sample.z_range or (float(self.sample.z.min()), float(self.sample.z.max()))

    def result(self, role: str) -> dict[str, Any]:
        """Return a file's content, which is empty if it was not made."""
        return self.saved.get(role) or {}

    @cached_property
    def smooth(self) -> SavedFit:
        """The one smooth fit of all the bands. With three or more, its verdict's counts are in physical.json."""
        saved = self.saved.get("smooth", Skipped("It was not made."))
        if saved and "counts" in (physical := self.result("physical")):
            saved = saved | {"goodness": saved["goodness"] | {"counts": physical["counts"]}}
        return SavedFit("smooth", "smooth model", saved)

    @cached_property
    def functions(self) -> dict[str, SavedFit]:
        """The fitted function of each band that selects."""
        return {
            band: SavedFit(f"function/{band}", f"function of {self.sample.symbol(band)}", saved)
            for band, saved in self.result("functions").get("bands", {}).items()
        }

    @cached_property
    def lines(self) -> list[SavedFit]:
        found = []
        for name, saved in self.result("relations").get("lines", {}).items():
            bands, comma, rest = name.partition(",")
            y, x = map(self.sample.symbol, bands.split(" on "))
            found.append(SavedFit(f"relation/{name}", f"relation of {y} on {x}{comma}{rest}", saved))
        return found

    @cached_property
    def attempted_copulas(self) -> list[SavedFit]:
        found = []
        if fixed := self.result("fixed"):
            # Even the first fit frees the parameters that the config leaves out.
            found.append(
                SavedFit("fixed", f"{'fitted' if fixed['free']['names'] else 'given'} marginals", fixed)
            )
        if "joint" in self.saved:
            found.append(SavedFit("joint", "joint fit", self.saved["joint"]))
        if "families" in self.saved and not self.is_pair:
            found.append(SavedFit("best", "selected vine", self.saved["families"]))
        elif ranking := self.result("families").get("joint"):
            found.append(SavedFit("best", "best family, joint fit", ranking["best"]))
        return found

    @cached_property
    def fits(self) -> dict[str, SavedFit]:
        """The copula fits that were made, under the keys `fixed`, `joint` and `best`. Two keys may share one."""
        return without_repeats(self.attempted_copulas)

    @property
    def distinct_fits(self) -> list[SavedFit]:
        return list(dict.fromkeys(self.fits.values()))

    @property
    def models(self) -> list[SavedFit]:
        """Every distinct fit that was made, of any kind."""
        return list(filter(None, [self.smooth, *self.distinct_fits, *self.functions.values(), *self.lines]))

    @cached_property
    def relations(self) -> list[Curve]:
        """The percentiles of one band at values of another, wherever the data show some median."""
        saved, notes = (self.result("physical").get(key, {}) for key in ("relations", "relation_notes"))
        curves = (
            relation_curve(band, own, self.smooth.verdict, notes.get(band, {}).get("note", ""))
            for band, own in saved.items()
            if own
        )
        return [curve for curve in curves if curve.has("median")]

    @property
    def quoted_relations(self) -> list[Curve]:
        """The relations that hold for all galaxies, and not only for those that the survey can see."""
        return [curve for curve in self.relations if not curve.note]

    @property
    def is_absolute(self) -> bool:
        """Whether the smooth fit's densities are per Mpc³."""
        return bool(self.result("physical").get("is_absolute"))

    @cached_property
    def smooth_functions(self) -> dict[str, Curve]:
        saved = self.result("physical").get("functions") or {}
        return {
            band: Curve(band, band, np.array(own[f"log_l_{band}"], float), own, self.smooth.verdict)
            for band, own in saved.items()
            if own
        }

    @cached_property
    def overlap(self) -> Curve | None:
        """The share of the brightest galaxies in the first band that rank as high in the second."""
        if not (saved := self.result("physical").get("overlap")):
            return None
        first, second, *_ = self.sample.bands
        curve = Curve(second, first, np.array(saved[f"log_l_{first}"], float), saved, self.smooth.verdict)
        return curve if curve.has("overlap") else None

    @cached_property
    def history(self) -> list[HistoryPoint]:
        return [HistoryPoint.read(own, self.smooth.verdict) for own in self.attempted_history.values() if own]

    @property
    def attempted_history(self) -> dict[str, Result]:
        """Each point of the history by its name, or why it was left out."""
        own = {self.name: self.saved["history"]} if "history" in self.saved else {}
        return self.result("history").get("bins", own)

    @property
    def calibration(self) -> dict[str, float]:
        """The star-formation rate for each L☉ of each band, if any result needed it."""
        physical = self.result("physical")
        return (physical.get("sfr_density") or physical.get("sfr_function") or {}).get("calibration", {})

    @property
    def n0_scan(self) -> list[FloorFit]:
        """The fits that could be made; none if n0 cuts no marginal anywhere, as with plain distributions."""
        scan = [
            FloorFit(row["n0"], Estimate.read(row, "rho"), row["log_likelihood"], row["log_l_floors"])
            for row in filter(None, self.result("fixed").get("n0_scan", []))
        ]
        return scan if any(floor is not None for row in scan for floor in row.floors.values()) else []

    @property
    def truth(self) -> dict[str, float]:
        """A simulation's true dependence, by the labels of those parameters that the first copula fit shares."""
        stated = self.sample.provenance.get("truth", {})
        if "vine" not in stated or "fixed" not in self.fits:
            return {"rho": stated["rho"]} if "rho" in stated else {}
        families = {str(edge): copula.family for edge, copula in self.fits["fixed"].fit.vine.pairs.items()}
        return {
            f"{edge}.{name}": value
            for edge, pair in stated["vine"]["pairs"].items()
            if families.get(edge) == pair["family"]
            for name, value in pair["parameters"].items()
        }

    def recoveries(self) -> Iterator[tuple[Parameter, float, Estimate]]:
        """Yield each parameter whose truth is known, with that truth and its estimate."""
        truth = self.truth
        for parameter, estimate in self.fits["fixed"].estimates.items() if "fixed" in self.fits else ():
            if parameter.label in truth:
                yield parameter, truth[parameter.label], estimate

    @property
    def paper_rho(self) -> Estimate:
        value, error = self.sample.provenance.get("paper_rho") or (math.nan, math.nan)
        return Estimate(value, error)

    @property
    def binned(self) -> dict[str, dict[str, Any]]:
        """Each band's entry in marginals.json."""
        return self.result("marginals").get("bands", {})

    @property
    def cosmic_variance(self) -> float | None:
        """The relative error that clustering gives a density in this volume."""
        return next(filter(None, (each.fit.cosmic_variance for each in self.models)), None)

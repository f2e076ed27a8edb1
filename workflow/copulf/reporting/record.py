"""Everything that is known about one sample, read from its files into fits, rows and curves."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import Result, Skipped, as_dict
from copulf.core.files import read_result
from copulf.core.parameter import Parameter, Role
from copulf.core.uncertainty import standard_error
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.result import Fit
from copulf.models.loading import fit_from_dict
from copulf.reporting.names import printed_value
from copulf.reporting.numbers import Estimate, Row, Verdict, floats
from copulf.samples.sample import Sample
from copulf.samples.storage import load_sample


class SavedFit:
    """A fit of any model that the workflow attempted. It is false if the fit could not be made.

    Its `key`, such as `function/fuv`, names it in files and macros, and its `label` in running text.
    """

    def __init__(self, key: str, label: str, result: Result):
        self.key, self.label, self.result, self.saved = key, label, result, as_dict(result)
        self.verdict = Verdict(self.saved["goodness"]) if "goodness" in self.saved else None
        self.row = Row(result, self.verdict, fit=label)

    def __bool__(self) -> bool:
        return bool(self.result)

    @cached_property
    def fit(self) -> Fit[Any]:
        return fit_from_dict(self.saved)

    @cached_property
    def estimates(self) -> dict[Parameter, Estimate]:
        return estimates_of(self.fit, self.verdict)

    def repeats(self, other: "SavedFit") -> bool:
        same = all(self.saved[key] == other.saved[key] for key in ("description", "free", "n_galaxies"))
        return same and abs(self.saved["log_likelihood"] - other.saved["log_likelihood"]) < 1e-3


def estimates_of(fit: Fit[Any], verdict: Verdict | None = None) -> dict[Parameter, Estimate]:
    """Return the parameters that mean something alone, with the signs that they are printed with."""
    found, values, errors = {}, fit.parameters, fit.errors
    for each in (each for each in fit.model.parameters if each.role is not Role.COEFFICIENT):
        ends = sorted(printed_value(each, end) for end in fit.intervals.get(each.label, ()))
        found[each] = Estimate(printed_value(each, values[each.label]), errors[each.label], verdict, ends)
    return found


def without_repeats(fits: Iterable[SavedFit]) -> dict[str, SavedFit]:
    """Index the fits that were made by their keys. One that repeats an earlier fit gives way to it."""
    found: dict[str, SavedFit] = {}
    for fit in filter(None, fits):
        found[fit.key] = next(filter(fit.repeats, found.values()), fit)
    return found


class Curve(Row):
    """A table of predictions, such as one `band` at values `log_l` of the `given` one.

    Each cell is a column, or one value for all rows. A value that the data do not support is NaN.
    """

    @classmethod
    def of(cls, fit: Fit[Any], log_l: Floats, verdict: Verdict | None, **columns: Callable) -> Self:
        """Evaluate each function of the model, and carry the fit's errors to it."""
        cells = {key: compute(fit.model) for key, compute in columns.items()}
        errors = {f"{key}_err": standard_error(f, fit.model, fit.nudged_models) for key, f in columns.items()}
        return cls(cells | errors, verdict, log_l=log_l)

    def column(self, key: str) -> Floats:
        return floats(self[key])

    def rows(self, needed: str) -> list[Row]:
        """Return the rows that have this value."""
        columns = {key: own for key, own in self.cells.items() if isinstance(own, list | np.ndarray)}
        places = np.flatnonzero(np.isfinite(self.column(needed)))
        return [Row(self.cells, self.verdict, **{key: x[at] for key, x in columns.items()}) for at in places]

    def middle(self, needed: str) -> Row:
        return (rows := self.rows(needed))[len(rows) // 2]


@dataclass(frozen=True)
class Record:
    whole: Sample
    """The sample with its outliers, for counting and drawing the galaxies."""
    saved: dict[str, Result]
    """The content of each of the sample's JSON files, by its role: fixed, joint, families and so on."""

    @classmethod
    def gather(cls, inputs: Mapping[str, Sequence[Path]]) -> list["Record"]:
        """Read a job's files, which are listed by role. Each result belongs to the `sample` in its folder."""
        records, files = [], [(role, path) for role, paths in inputs.items() for path in paths]
        for sample in inputs["sample"]:
            own = [(role, path) for role, path in files if path.parent == sample.parent]
            saved = {role: read_result(path) for role, path in own if path.suffix == ".json"}
            given = (saved.get("fixed") or saved.get("smooth") or {}).get("given")
            records.append(cls(conditioned_on(load_sample(sample), given), saved))
        return records

    @cached_property
    def sample(self) -> Sample:
        """The sample as it was fitted."""
        return self.whole.without_outliers()

    @property
    def name(self) -> str:
        return self.whole.name

    @property
    def is_pair(self) -> bool:
        return len(self.whole.bands) == 2

    @property
    def z(self) -> float:
        return float(np.median(self.sample.z))

    @property
    def z_range(self) -> tuple[float, float]:
        return self.sample.z_range or (float(self.sample.z.min()), float(self.sample.z.max()))

    def result(self, role: str, *keys: str) -> Any:
        """Return a file's content, or a part of it. What was not made is an empty mapping."""
        found: Any = self.saved
        for key in (role, *keys):
            found = found.get(key) or {}
        return found

    @cached_property
    def smooth(self) -> SavedFit:
        """The one smooth fit of all the bands. With three or more, its verdict's counts are in physical.json."""
        saved = self.saved.get("smooth", Skipped("It was not made."))
        if saved and (counts := self.result("physical", "counts")):
            saved = saved | {"goodness": saved["goodness"] | {"counts": counts}}
        return SavedFit("smooth", "smooth model", saved)

    @cached_property
    def functions(self) -> dict[str, SavedFit]:
        """The fitted function of each band that selects."""
        return {
            band: SavedFit(f"function/{band}", f"function of {self.sample.symbol(band)}", saved)
            for band, saved in self.result("functions", "bands").items()
        }

    @cached_property
    def lines(self) -> list[SavedFit]:
        found = []
        for name, saved in self.result("relations", "lines").items():
            bands, comma, rest = name.partition(",")
            y, x = map(self.sample.symbol, bands.split(" on "))
            found.append(SavedFit(f"relation/{name}", f"relation of {y} on {x}{comma}{rest}", saved))
        return found

    @cached_property
    def attempted_copulas(self) -> list[SavedFit]:
        # Even the first fit frees the parameters that the config leaves out.
        kind = "fitted" if self.result("fixed", "free", "names") else "given"
        found = {"fixed": (f"{kind} marginals", self.saved.get("fixed"))}
        found["joint"] = "joint fit", self.saved.get("joint")
        if self.is_pair:
            found["best"] = "best family, joint fit", self.result("families", "joint").get("best")
        else:
            found["best"] = "selected vine", self.saved.get("families")
        return [SavedFit(key, label, saved) for key, (label, saved) in found.items() if saved is not None]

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

    @property
    def is_absolute(self) -> bool:
        """Whether the smooth fit's densities are per Mpc³."""
        return bool(self.result("physical", "is_absolute"))

    def curves(self, key: str) -> list[Curve]:
        """Return the smooth fit's tables of one kind. One that could not be made has only a note."""
        saved = self.result("physical").get(key, {}) if self.smooth else self.smooth.result
        found, bands = [], self.sample.bands
        for band, columns in (saved if saved and key in ("relations", "functions") else {"": saved}).items():
            found.append(curve := Curve(columns, self.smooth.verdict))
            curve.cells["band"] = curve.cells.get("quantity", band)
            if key == "relations":
                curve.cells.setdefault("note", self.result("physical", "relation_notes", band).get("note"))
            elif key == "functions":
                curve.cells |= {"given": band, "log_l": curve[f"log_l_{band}"]}
            elif key == "overlap":
                curve.cells |= zip(("first", "second"), (curve[f"log_l_{b}"] for b in bands), strict=False)
        return found

    @cached_property
    def relations(self) -> list[Curve]:
        """The percentiles of one band at values of another, wherever the data show some median."""
        return [curve for curve in self.curves("relations") if curve.rows("median")]

    @property
    def quoted_relations(self) -> list[Curve]:
        """The relations that hold for all galaxies, and not only for those that the survey can see."""
        return [curve for curve in self.relations if not curve["note"]]

    @property
    def overlap(self) -> Row | None:
        """A share of the brightest galaxies in the first band that rank as high in the second."""
        return next((own.middle("overlap") for own in self.curves("overlap") if own.rows("overlap")), None)

    @property
    def attempted_history(self) -> dict[str, Result]:
        """Each point of the history by its name, or why it was left out."""
        own = {self.name: self.saved["history"]} if "history" in self.saved else {}
        return self.result("history", "bins") or own

    @cached_property
    def history(self) -> list[Row]:
        points, smooth = filter(None, self.attempted_history.values()), self.smooth
        return [Row(x, smooth.verdict, p_value=smooth.row["p_value"]).of_sample(self.sample) for x in points]

    @property
    def calibration(self) -> dict[str, float]:
        """The star-formation rate for each L☉ of each band, if any result needed it."""
        used = (self.result("physical", key, "calibration") for key in ("sfr_density", "sfr_function"))
        return next(filter(None, used), {})

    @property
    def n0_scan(self) -> list[Row]:
        """The copula fitted at other floors. There are none if n0 cuts no marginal, as with plain distributions."""
        scan = [Row(fit, self.fits["fixed"].verdict) for fit in self.result("fixed", "n0_scan") if fit]
        return scan if any(x is not None for row in scan for x in row["log_l_floors"].values()) else []

    @property
    def truth(self) -> dict[str, float]:
        """A simulation's true dependence, by the labels of those parameters that the first copula fit shares."""
        stated = self.sample.provenance.get("truth", {})
        if "vine" not in stated or "fixed" not in self.fits:
            return {"rho": stated["rho"]} if "rho" in stated else {}
        families = {str(edge): copula.family for edge, copula in self.fits["fixed"].fit.vine.pairs.items()}
        shared = {e: pair for e, pair in stated["vine"]["pairs"].items() if families.get(e) == pair["family"]}
        return {f"{e}.{name}": x for e, pair in shared.items() for name, x in pair["parameters"].items()}

    @property
    def recoveries(self) -> list[tuple[Parameter, float, Estimate]]:
        """Each parameter whose truth is known, with that truth and its estimate."""
        truth, estimates = self.truth, self.fits["fixed"].estimates if "fixed" in self.fits else {}
        return [(each, truth[each.label], own) for each, own in estimates.items() if each.label in truth]

    @property
    def paper_rho(self) -> Estimate:
        value, error = self.sample.provenance.get("paper_rho") or (np.nan, np.nan)
        return Estimate(value, error)

    @property
    def cosmic_variance(self) -> float | None:
        """The relative error that clustering gives a density in this volume."""
        return next(filter(None, (each.saved["cosmic_variance"] for each in self.models)), None)

"""Everything that is known about one sample, gathered from its files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from copulf.core.errors import Result, as_dict
from copulf.core.files import read_result
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.result import Fit
from copulf.models.copula.model import CopulaFit
from copulf.models.function.shape import FunctionFit
from copulf.models.loading import fit_from_dict
from copulf.models.smooth.model import SmoothModel
from copulf.reporting.conventions import relation_name
from copulf.samples.sample import Sample
from copulf.samples.storage import load_sample


@dataclass(frozen=True, eq=False)
class SavedFit:
    kind: str
    """Its key in the goodness tests."""
    label: str
    saved: dict[str, Any]

    @cached_property
    def fit(self) -> CopulaFit:
        return fit_from_dict(self.saved)

    def repeats(self, other: "SavedFit") -> bool:
        same = all(self.saved[key] == other.saved[key] for key in ("description", "free", "n_galaxies"))
        return same and abs(self.saved["log_likelihood"] - other.saved["log_likelihood"]) < 1e-3


class Test(NamedTuple):
    key: str
    label: str
    """With each band's symbol, where the `key` has its name."""
    goodness: dict[str, Any]


def without_repeats(fits: Iterable[SavedFit]) -> dict[str, SavedFit]:
    """By kind. A fit that repeats an earlier one gives way to it."""
    found: dict[str, SavedFit] = {}
    for fit in fits:
        found[fit.kind] = next(filter(fit.repeats, found.values()), fit)
    return found


@dataclass(frozen=True)
class Record:
    whole: Sample
    """With its outliers, for counting and drawing the galaxies."""
    saved: dict[str, Result]
    """The content of each of the sample's JSON files, by its role: fixed, joint, families and so on."""

    @classmethod
    def gather(cls, inputs: Mapping[str, Sequence[Path]]) -> list["Record"]:
        """From a job's files by role. Each result belongs to the `sample` in its folder."""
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
        """As it was fitted."""
        return self.whole.without_outliers()

    @property
    def name(self) -> str:
        return self.sample.name

    @property
    def is_pair(self) -> bool:
        return len(self.sample.bands) == 2

    def result(self, role: str) -> dict[str, Any]:
        """Empty if it was not made."""
        return self.saved.get(role) or {}

    def attempted_fits(self) -> Iterator[tuple[str, str, Result]]:
        """Each kind of fit, with its label. One that is listed here is tested, judged, tabulated and drawn."""
        if fixed := self.result("fixed"):
            # Even the first fit frees the parameters that the config leaves out.
            yield "fixed", "fitted marginals" if fixed["free"]["names"] else "given marginals", fixed
        if "joint" in self.saved:
            yield "joint", "joint fit", self.saved["joint"]
        if "families" in self.saved and not self.is_pair:
            yield "best", "selected vine", self.saved["families"]
        elif ranking := self.result("families").get("joint"):
            yield "best", "best family, joint fit", ranking["best"]

    @cached_property
    def fits(self) -> dict[str, SavedFit]:
        return without_repeats(
            SavedFit(kind, label, saved) for kind, label, saved in self.attempted_fits() if saved
        )

    @property
    def distinct_fits(self) -> list[SavedFit]:
        return list(dict.fromkeys(self.fits.values()))

    @property
    def tests(self) -> list[Test]:
        """Of each distinct model. One that is listed here is drawn in the map."""
        symbol, several = self.sample.symbol, not self.is_pair
        found = [
            (
                "smooth model" + f" of {band}" * several,
                "smooth model" + f" of {symbol(band)}" * several,
                entry,
            )
            for band, entry in self.attempted_smooth.items()
        ]
        found += [(each.label, each.label, each.saved) for each in self.distinct_fits]
        found += [
            (f"function of {band}", f"function of {symbol(band)}", entry)
            for band, entry in self.result("functions").get("bands", {}).items()
        ]
        found += [
            (f"relation of {name}", relation_name(name, self.sample), entry)
            for name, entry in self.result("relations").get("lines", {}).items()
        ]
        return [Test(key, label, entry["goodness"]) for key, label, entry in found if entry]

    @cached_property
    def functions(self) -> dict[str, FunctionFit]:
        """Of the selecting bands that have one."""
        saved = self.result("functions").get("bands", {})
        return {band: fit_from_dict(entry) for band, entry in saved.items() if entry}

    @property
    def attempted_smooth(self) -> dict[str, Result]:
        """Each smooth fit as it was saved, by its second band."""
        if "smooth" not in self.saved or len(self.sample.bands) == 1:
            return {}
        saved = self.saved["smooth"]
        return as_dict(saved).get("bands", {list(self.sample.bands)[1]: saved})

    @cached_property
    def smooth(self) -> dict[str, Fit[SmoothModel]]:
        """Those that were made."""
        return {band: fit_from_dict(saved) for band, saved in self.attempted_smooth.items() if saved}

    @property
    def n0_scan(self) -> list[dict[str, Any]]:
        """The fits that could be made; none if n0 cuts no marginal anywhere, as with plain distributions."""
        scan = list(filter(None, self.result("fixed").get("n0_scan", [])))
        return (
            scan if any(floor is not None for row in scan for floor in row["log_l_floors"].values()) else []
        )

    @property
    def z(self) -> float:
        return float(np.median(self.sample.z))

    @property
    def z_range(self) -> tuple[float, float]:
        return self.sample.z_range or (float(self.sample.z.min()), float(self.sample.z.max()))

    @property
    def true_rho(self) -> float | None:
        return self.sample.provenance.get("truth", {}).get("rho")

    @property
    def paper_rho(self) -> tuple[float, float] | tuple[None, None]:
        return self.sample.provenance.get("paper_rho") or (None, None)

    @property
    def sfr_density(self) -> dict[str, Any]:
        return self.result("physical").get("sfr_density") or {}

    @property
    def cosmic_variance(self) -> float | None:
        """The relative error that clustering gives a density in this volume."""
        bands = self.result("marginals").get("bands", {}).values()
        return max(filter(None, (band["cosmic_variance"] for band in bands)), default=None)

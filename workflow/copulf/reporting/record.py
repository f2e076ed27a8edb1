"""Everything that is known about one sample, gathered for the summary."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from copulf.files import read_json
from copulf.samples.sample import Sample
from copulf.samples.storage import load_sample


def marginals_label(blf: dict[str, Any]) -> str:
    """Even the first fit frees the parameters that the config leaves out."""
    return "fitted marginals" if blf["free"]["names"] else "given marginals"


def has_floor(blf: dict[str, Any]) -> bool:
    """Whether n0 cuts a marginal anywhere in the scan; a plain distribution is never cut."""
    return any(floor is not None for row in blf["n0_scan"] for floor in row.get("log_l_floors", {}).values())


@dataclass(frozen=True)
class Record:
    sample: Sample
    saved: dict[str, dict[str, Any]]
    """The content of each of the sample's JSON files, by the file's stem."""

    @classmethod
    def gather(cls, samples: list[Path], results: list[Path]) -> list["Record"]:
        """Each result belongs to the sample in its folder."""
        records = {path.parent: cls(load_sample(path), {}) for path in samples}
        for path in results:
            records[path.parent].saved[path.stem] = read_json(path)
        return list(records.values())

    @property
    def name(self) -> str:
        return self.sample.name

    def result(self, stem: str) -> dict[str, Any]:
        """Empty if it was not made."""
        content = self.saved.get(stem, {})
        return {} if isinstance(content.get("skipped"), str) else content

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
        density = self.result("physical").get("sfr_density", {})
        return {} if "skipped" in density else density

    @property
    def cosmic_variance(self) -> float | None:
        """The relative error that clustering gives a density in this volume."""
        bands = self.result("marginals").get("bands", {}).values()
        return max(filter(None, (band["cosmic_variance"] for band in bands)), default=None)

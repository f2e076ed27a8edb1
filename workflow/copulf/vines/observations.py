"""A sample as a vine sees it, and the samples that a vine refuses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copulf.arrays import Ints
from copulf.copulas.structure import Structure
from copulf.copulas.vine_integral import DETECTED
from copulf.errors import InputError, raise_if_any, some_of, suggestion
from copulf.models.free_marginals import FreeMarginals
from copulf.samples.sample import Sample
from copulf.vines.model import status_of

# The logarithm of a chance below which a sample cannot be a fair draw.
_LN_NO_ACCIDENT = -25.0


@dataclass(frozen=True, eq=False)
class Observations:
    sample: Sample
    given: str | None = None
    """The band that the sample was chosen on, by any rule; the likelihood is then conditional on it."""

    @property
    def bands(self) -> list[str]:
        return list(self.sample.bands)

    @property
    def reference(self) -> str:
        """The band that others are compared with, and whose function a joint fit holds."""
        return self.given or self.bands[0]

    @cached_property
    def status(self) -> dict[str, Ints]:
        return {name: status_of(band.log_l, band.is_limit) for name, band in self.sample.bands.items()}

    @cached_property
    def selecting(self) -> list[str]:
        """The bands whose cuts enter the likelihood. Conditioning on a band already allows for its cut."""
        return [name for name, band in self.sample.bands.items() if band.selects.any() and name != self.given]

    @property
    def is_plain(self) -> bool:
        """Whether every galaxy is measured in full, with no selection."""
        return not (self.given or self.selecting or any(status.any() for status in self.status.values()))

    def evident_selection(self, free: FreeMarginals) -> str | None:
        """With no cut stated, the fully measured band whose faint end is most plainly absent, if any is."""
        fitted = {name.rpartition(".")[0] for name in free.names}
        ln_above = {
            name: float(free.marginals[name].ln_survival(band.log_l.min()))
            for name, band in self.sample.bands.items()
            if band.detected.all() and name not in fitted
        }
        if self.selecting or not ln_above:
            return None
        name = min(ln_above, key=ln_above.__getitem__)
        return name if ln_above[name] * len(self.sample) < _LN_NO_ACCIDENT else None

    def allows(self, structure: Structure) -> bool:
        return len(self.selecting) < 2 or frozenset(self.selecting) in structure.spanning

    def require(self, structure: Structure) -> None:
        if not self.allows(structure):
            raise InputError(
                f"{self.sample.name} is selected on {' and '.join(self.selecting)}, so the first tree must "
                f"join those two, and in {structure} it does not. Change the order."
            )

    def thinned(self, most: int) -> "Observations":
        """A fixed random part, since a table's order is seldom neutral."""
        if len(self.sample) <= most:
            return self
        rows = np.sort(np.random.default_rng(0).choice(len(self.sample), most, replace=False))
        return replace(self, sample=self.sample.take(rows))

    def check(self) -> None:
        raise_if_any(list(self._problems()), f"A vine cannot be fitted to {self.sample.name}")

    def _problems(self) -> Iterator[str]:
        bands, ids = self.bands, self.sample.id
        if len(bands) < 3:
            yield f"it has only {' and '.join(bands)}; name three or more `bands`, or use fit_blf for two"
        unmeasured = np.sum([status != DETECTED for status in self.status.values()], axis=0)
        most = 3 if len(bands) <= 3 else 2 if len(bands) <= 5 else 0
        if (over := unmeasured > most).any():
            yield (
                f"with {len(bands)} bands a galaxy may have {most or 'no'} upper limits or missing values, "
                f"because each one is a nested integral, but {some_of(ids[over])} have more. Use fewer bands"
            )
        if len(self.selecting) > 2:
            yield (
                f"{', '.join(self.selecting)} all have cuts, and the chance of selection is known only for one "
                "band or two. Keep the galaxies that two of them select, and empty the other _cut columns"
            )
        if self.given is None:
            return
        if self.given not in bands:
            yield f"given: '{self.given}' is not a band; {suggestion(self.given, bands)}"
        elif (unknown := self.status[self.given] != DETECTED).any():
            yield f"given: {self.given} must be measured for every galaxy, and is not for {some_of(ids[unknown])}"
        elif self.selecting:
            yield (
                f"given: {self.given} says that no other band selects, but {' and '.join(self.selecting)} has "
                "cuts. Remove `given` and state every cut, or remove those cuts"
            )

"""How galaxies came to be in a sample. Fits, mocks and estimators ask it, and need not know which kind it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from typing import TYPE_CHECKING, Protocol

import numpy as np

from copulf.arrays import Floats
from copulf.errors import InputError, suggestion
from copulf.samples.events import Columns, Event, Region, groups, picked

if TYPE_CHECKING:
    from copulf.samples.sample import Sample


class Selection(Protocol):
    """A rule about measured values. What differs from galaxy to galaxy, such as a cut, it reads in the sample."""

    def events(self, sample: "Sample") -> Iterator[Event]:
        """What had to be true of each galaxy. One that is in no event was certain to be included."""

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        """That each galaxy would be included, had it these values. Galaxies run along the last axis."""

    def couples_bands(self, sample: "Sample") -> bool:
        """Whether a galaxy that is bright enough in one band can still be lost for its value in another."""
        return False


class Cuts(StrEnum):
    """A galaxy had to pass one of its cuts, or all of them. One with no cut was chosen on something else."""

    EITHER = "either"
    BOTH = "both"

    @classmethod
    def _missing_(cls, value: object) -> None:
        raise InputError(f"selection: {value!r} is not allowed; {suggestion(value, map(str, cls))}")

    def events(self, sample: "Sample") -> Iterator[Event]:
        selects = {name: band.selects for name, band in sample.bands.items()}
        for rows in groups(list(selects.values())):
            cuts = {name: picked(sample.bands[name].cut, rows) for name in selects if selects[name][rows[0]]}
            if cuts:
                yield Event(rows, Region(picked(sample.z, rows), above=cuts, either=self is Cuts.EITHER))

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        cuts = {name: band.cut for name, band in sample.bands.items()}
        if self is Cuts.BOTH:
            passes = reduce(
                np.logical_and, [(log_l[name] >= cut) | np.isnan(cut) for name, cut in cuts.items()]
            )
        else:
            uncut = reduce(np.logical_and, map(np.isnan, cuts.values()))
            passes = reduce(np.logical_or, [log_l[name] >= cut for name, cut in cuts.items()], uncut)
        return passes.astype(float)

    def couples_bands(self, sample: "Sample") -> bool:
        return self is Cuts.BOTH and len(sample.selecting_bands) > 1


@dataclass(frozen=True)
class Given(Selection):
    """Chosen on one band by any rule, which need not be known: everything is conditional on that band's values."""

    band: str

    def events(self, sample: "Sample") -> Iterator[Event]:
        yield Event(np.arange(len(sample)), Region(sample.z, at={self.band: sample.bands[self.band].log_l}))

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        return np.ones(np.broadcast_shapes(*map(np.shape, log_l.values())))

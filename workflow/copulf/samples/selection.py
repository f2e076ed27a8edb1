"""How galaxies came to be in a sample. Fits, mocks and estimators ask it, and need not know which kind it is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import reduce
from typing import TYPE_CHECKING, Protocol

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import InputError, suggestion
from copulf.core.regions import Columns, Observation, Region, groups, picked

if TYPE_CHECKING:
    from copulf.samples.sample import Sample

Chance = np.random.Generator | None


class Selection(Protocol):
    """A rule about measured values. What differs from galaxy to galaxy, such as a cut, it reads in the sample.

    A subclass inherits the methods that have a body here.
    """

    @property
    def reads_only_limits(self) -> bool:
        """Whether galaxies alike in redshift, field, and cuts or pivots have the same event, and so can share it."""
        return False

    def events(self, sample: "Sample", rng: Chance = None) -> Iterator[Observation]:
        """Yield what had to be true of each galaxy. One that is in no event was certain to be included.

        An event that stands for an integral puts its nodes at random if it is given `rng`, as mocks need.
        """

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        """Return each galaxy's chance of being included, had it these values. Galaxies run along the last axis."""

    def bands(self, sample: "Sample") -> list[str]:
        """Name the bands whose values decide it."""
        return _with_cuts(sample)

    def couples_bands(self, sample: "Sample") -> bool:
        """Tell whether a galaxy that is bright enough in one band can still be lost for its value in another."""
        return False

    def cuts(self, sample: "Sample", log_l: Columns) -> Columns:
        """Return each band's cut, had the galaxies these values."""
        return _own_cuts(sample)


def _with_cuts(sample: "Sample") -> list[str]:
    return [name for name, band in sample.bands.items() if band.selects.any()]


def _own_cuts(sample: "Sample") -> dict[str, Floats]:
    return {name: band.cut for name, band in sample.bands.items()}


class Cuts(StrEnum):
    """A galaxy had to pass one of its cuts, or all of them. One with no cut was chosen on something else."""

    EITHER = "either"
    BOTH = "both"

    @classmethod
    def _missing_(cls, value: object) -> None:
        raise InputError(f"selection: {value!r} is not allowed; {suggestion(value, map(str, cls))}")

    @property
    def reads_only_limits(self) -> bool:
        return True

    def events(self, sample: "Sample", rng: Chance = None) -> Iterator[Observation]:
        selects = {name: band.selects for name, band in sample.bands.items()}
        for rows in groups(list(selects.values())):
            cuts = {name: picked(sample.bands[name].cut, rows) for name in selects if selects[name][rows[0]]}
            if cuts:
                yield Observation(
                    rows, Region(picked(sample.z, rows), above=cuts, either=self is Cuts.EITHER)
                )

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        return self.combined(sample, {name: log_l[name] >= band.cut for name, band in sample.bands.items()})

    def combined(self, sample: "Sample", chances: Mapping[str, Floats | Bools]) -> Floats:
        """Combine each band's own chance of selecting a galaxy, which is 0 where it has no cut."""
        uncut = {name: ~band.selects for name, band in sample.bands.items()}
        if self is Cuts.BOTH:
            return reduce(np.multiply, [np.maximum(chances[name], uncut[name]) for name in uncut]).astype(
                float
            )
        missed = reduce(np.multiply, [np.subtract(1, chance, dtype=float) for chance in chances.values()])
        return np.maximum(1 - missed, reduce(np.logical_and, uncut.values()))

    def bands(self, sample: "Sample") -> list[str]:
        return _with_cuts(sample)

    def couples_bands(self, sample: "Sample") -> bool:
        return self is Cuts.BOTH and len(_with_cuts(sample)) > 1

    def cuts(self, sample: "Sample", log_l: Columns) -> Columns:
        return _own_cuts(sample)


@dataclass(frozen=True)
class Given(Selection):
    """Chosen on one band by any rule, which need not be known: everything is conditional on that band's values."""

    band: str

    def events(self, sample: "Sample", rng: Chance = None) -> Iterator[Observation]:
        yield Observation(
            np.arange(len(sample)), Region(sample.z, at={self.band: sample.bands[self.band].log_l})
        )

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        return np.ones(np.broadcast_shapes(*map(np.shape, log_l.values())))

    def bands(self, sample: "Sample") -> list[str]:
        """Conditioning on a band already allows for its cut."""
        return [name for name in _with_cuts(sample) if name != self.band]


@dataclass(frozen=True)
class ByField(Selection):
    """Each of the sample's fields has a selection of its own. Where only the cuts differ, one serves them all."""

    selections: tuple[Selection, ...]

    @property
    def reads_only_limits(self) -> bool:
        return all(selection.reads_only_limits for selection in self.selections)

    def _parts(self, sample: "Sample") -> Iterator[tuple[Ints, "Sample"]]:
        for index, selection in enumerate(self.selections):
            if (rows := np.flatnonzero(sample.field_index == index)).size:
                yield rows, replace(sample.take(rows), selection=selection)

    def events(self, sample: "Sample", rng: Chance = None) -> Iterator[Observation]:
        for rows, part in self._parts(sample):
            yield from (replace(event, rows=rows[event.rows]) for event in part.selection.events(part, rng))

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        found = np.empty(np.broadcast_shapes(*map(np.shape, (*log_l.values(), sample.z))))
        for rows, part in self._parts(sample):
            found[..., rows] = part.selection.probability(part, _among(log_l, rows, len(sample)))
        return found

    def bands(self, sample: "Sample") -> list[str]:
        deciding = {name for _, part in self._parts(sample) for name in part.selecting_bands}
        return [name for name in sample.bands if name in deciding]

    def couples_bands(self, sample: "Sample") -> bool:
        return any(part.selection.couples_bands(part) for _, part in self._parts(sample))

    def cuts(self, sample: "Sample", log_l: Columns) -> Columns:
        found = {name: np.empty(len(sample)) for name in sample.bands}
        for rows, part in self._parts(sample):
            for name, cut in part.selection.cuts(part, _among(log_l, rows, len(sample))).items():
                found[name][rows] = cut
        return found


def _among(log_l: Columns, rows: Ints, size: int) -> Columns:
    return {
        name: values[..., rows] if np.shape(values)[-1:] == (size,) else values
        for name, values in log_l.items()
    }

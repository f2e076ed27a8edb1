"""Statements about galaxies' values, to which a model can give a probability.

What was observed of a galaxy is one such statement. What had to be true for it to enter the sample is another.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints, Rows

Columns = Mapping[str, Floats]
"""log L for each band and galaxy."""


@dataclass(frozen=True, eq=False)
class Region:
    """For each of some galaxies, a part of the space of all bands. A band that is not named may be anything."""

    z: Floats
    at: Columns = field(default_factory=dict)
    """The model's density in these bands is meant, per dex."""
    below: Columns = field(default_factory=dict)
    above: Columns = field(default_factory=dict)
    either: bool = False
    """Whether to be above in one band is enough."""
    blur: Columns = field(default_factory=dict)
    """Standard deviations of normal errors that the model adds to these bands itself; see `Model.blurs`."""

    @property
    def edges(self) -> dict[str, Floats]:
        return {**self.at, **self.below, **self.above}

    def disjoint_parts(self) -> list["Region"]:
        """Split "above in either band" into "above in the first", "below in it and above in the second", and so on."""
        if not self.either or len(self.above) < 2:
            return [self]
        parts, below = [], dict(self.below)
        for band, edge in self.above.items():
            parts.append(replace(self, above={band: edge}, below=dict(below), either=False))
            below[band] = edge
        return parts

    def take(self, rows: Rows) -> "Region":
        return self.mapped(lambda array: array[rows])

    def mapped(self, change: Callable[[Floats], Floats]) -> "Region":
        """Return the region with every array changed alike."""
        return replace(self.moved(lambda _, edge: change(edge)), z=change(self.z))

    def moved(self, move: Callable[[str, Floats], Floats]) -> "Region":
        at, below, above = (
            {band: move(band, edge) for band, edge in side.items()}
            for side in (self.at, self.below, self.above)
        )
        # An error's size is no band's value, so it is only repeated or sliced as they are.
        blur = {band: move("", sigma) for band, sigma in self.blur.items()}
        return replace(self, at=at, below=below, above=above, blur=blur)


@dataclass(frozen=True, eq=False)
class Observation:
    """Some of a sample's galaxies, and the region that they lie in, or a weighted sum of regions."""

    rows: Ints
    """The galaxies' rows in their sample, in increasing order."""
    region: Region
    """With `ln_weights`, its arrays run through all the rows once for each node."""
    ln_weights: Floats | None = None
    """The logarithms of the regions' weights, which run as (nodes, rows)."""

    @property
    def nodes(self) -> int:
        return 1 if self.ln_weights is None else len(self.ln_weights)

    def at_points(self, array: Floats) -> Floats:
        """Return an array's entry for each point of the region. The sample's galaxies run along its last axis."""
        return np.tile(array[..., self.rows], self.nodes)

    def blocks(self, size: int) -> Iterator["Observation"]:
        """Yield parts of at most so many galaxies each."""
        if len(self.rows) <= size:
            yield self
            return
        for start in range(0, len(self.rows), size):
            yield self.part(slice(start, start + size))

    def part(self, part: Rows) -> "Observation":
        region = self.region.mapped(lambda array: array.reshape(self.nodes, -1)[:, part].ravel())
        return Observation(
            self.rows[part], region, None if self.ln_weights is None else self.ln_weights[:, part]
        )

    def weighted(self, ln_weight: Floats) -> "Observation":
        """Return it with one more factor for each row."""
        return replace(self, ln_weights=ln_weight[None] + (0 if self.ln_weights is None else self.ln_weights))


def groups(flags: Sequence[Bools]) -> Iterator[Ints]:
    """Yield the rows that have each combination of flags."""
    mixed = [flag for flag in flags if flag.any() and not flag.all()]
    pending = [np.arange(len(flags[0]))]
    for flag in mixed:
        pending = [part for rows in pending for part in (rows[~flag[rows]], rows[flag[rows]]) if part.size]
    yield from (rows for rows in pending if rows.size)


def picked(array: Floats, rows: Ints) -> Floats:
    """Return these rows of an array, with no copy if they are all of it."""
    return array if len(rows) == len(array) else array[rows]


def measurements(z: Floats, log_l: Columns, is_limit: Mapping[str, Bools]) -> Iterator[Observation]:
    """Yield one event for each pattern of detections, upper limits and missing values, which are NaN."""
    missing = {band: np.isnan(values) for band, values in log_l.items()}
    for rows in groups([*missing.values(), *is_limit.values()]):
        known = {band: picked(values, rows) for band, values in log_l.items() if not missing[band][rows[0]]}
        below = {band: known.pop(band) for band in list(known) if is_limit[band][rows[0]]}
        if known or below:
            yield Observation(rows, Region(picked(z, rows), at=known, below=below))


def with_the_rest(observations: Iterable[Observation], z: Floats) -> Iterator[Observation]:
    """Add an observation of the whole population, for the galaxies at these redshifts that are in no other."""
    is_left = np.ones(len(z), bool)
    for observation in observations:
        is_left[observation.rows] = False
        yield observation
    if is_left.any():
        yield Observation(np.flatnonzero(is_left), Region(z[is_left]))

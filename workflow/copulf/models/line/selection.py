"""A sample as a fit of one band on another sees it: two bands, x then y, and a selection in those alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, MissingInput, suggestion
from copulf.core.regions import Columns, Observation, Region, groups
from copulf.samples.sample import Sample
from copulf.samples.selection import Chance, Cuts, Given, Selection


@dataclass(frozen=True)
class CutsAtX(Selection):
    """Under sharp cuts, and for a galaxy whose x is known, all that is left to chance is whether its y passes."""

    x: str
    y: str
    rule: Cuts

    def events(self, sample: Sample, rng: Chance = None) -> Iterator[Observation]:
        x, y = sample.bands[self.x], sample.bands[self.y]
        needs_y = y.selects if self.rule is Cuts.BOTH else y.selects & ~x.selected
        for rows in groups([needs_y]):
            above = {self.y: y.cut[rows]} if needs_y[rows[0]] else {}
            yield Observation(rows, Region(sample.z[rows], at={self.x: x.log_l[rows]}, above=above))

    def probability(self, sample: Sample, log_l: Columns) -> Floats:
        return self.rule.probability(sample, log_l)


@dataclass(frozen=True)
class Between(Selection):
    """It takes every galaxy whose measured value lies in one range."""

    band: str
    low: float
    high: float

    def events(self, sample: Sample, rng: Chance = None) -> Iterator[Observation]:
        above, below = ({self.band: np.full(len(sample), end)} for end in (self.low, self.high))
        yield Observation(np.arange(len(sample)), Region(sample.z, above=above, below=below))

    def probability(self, sample: Sample, log_l: Columns) -> Floats:
        return ((log_l[self.band] >= self.low - 1e-9) & (log_l[self.band] <= self.high + 1e-9)).astype(float)

    def bands(self, sample: Sample) -> list[str]:
        return [self.band]


def regression_pair(sample: Sample, x: str, y: str) -> Sample:
    """Keep two bands. Where any one cut is enough, the galaxies that only a third band selects are left out."""
    for name in (y, x):
        if name not in sample.bands:
            raise InputError(f"{sample.name} has no band '{name}'; {suggestion(name, sample.bands)}")
    if x == y:
        raise InputError(f"A relation needs two different bands, not {x} twice.")
    if sample.given == y:
        raise MissingInput(
            f"{sample.name} was chosen on {y} by an unknown rule, which can imitate any relation of {y} to {x}. "
            f"Fit {x} on {y}, or state the cut (log_l_{y}_cut) in place of `given`."
        )
    pair = replace(sample, bands={name: sample.bands[name] for name in (x, y)})
    deciding = [sample.given] if sample.given else sample.selecting_bands
    if not (others := [name for name in deciding if name not in (x, y)]):
        return pair
    selected = pair.bands[x].selected | pair.bands[y].selected
    if sample.selection is not Cuts.EITHER or not selected.any():
        raise MissingInput(
            f"{sample.name} is selected in {' and '.join(others)}, which a relation of {y} to {x} cannot allow "
            f"for. Fit each on {others[0]}, or fit a vine."
        )
    return pair.take(selected | ~np.any([band.selects for band in sample.bands.values()], axis=0))


def is_unselected(sample: Sample) -> bool:
    return not any(True for _ in sample.selection.events(sample))


def cut_at(pair: Sample, edges: Mapping[str, float]) -> Sample:
    """Give these cuts to a sample that states no selection, or lower ones if it has fainter galaxies."""
    if not edges or not is_unselected(pair):
        return pair
    for name, edge in edges.items():
        if (band := pair.bands[name]).detected.all():
            pair = pair.with_band(name, cut=np.full(len(pair), band.log_l.min(initial=edge)))
    return replace(pair, selection=Cuts.BOTH)


def allows_conditioning(pair: Sample) -> bool:
    """Say whether each galaxy's chance of selection is known at its own x."""
    x, y = pair.bands
    is_sharp = isinstance(pair.selection, Cuts | CutsAtX)
    return bool(pair.bands[x].detected.all()) and (is_sharp or y not in pair.selecting_bands)


def for_regression(pair: Sample, is_conditional: bool) -> Sample:
    """Give the sample the selection that the likelihood uses."""
    x, y = pair.bands
    if not is_conditional:
        # True values behind noisy ones depend on the population, of which an unknown rule leaves only the sample.
        values = pair.bands[x].log_l
        return replace(pair, selection=Between(x, values.min(), values.max())) if pair.given else pair
    if not allows_conditioning(pair):
        raise MissingInput(
            f"This relation is conditional on {x}, so it needs {x} measured for all of {pair.name}, and any cut in "
            f"{y} to be sharp."
        )
    if y not in pair.selecting_bands:
        return replace(pair, selection=Given(x))
    return (
        replace(pair, selection=CutsAtX(x, y, pair.selection)) if isinstance(pair.selection, Cuts) else pair
    )

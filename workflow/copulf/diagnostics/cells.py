"""Galaxies counted in cells of their values and redshift, and in every box that neighbouring cells make."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.diagnostics.replicates import Twins

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_CELLS = 12
_REDSHIFT_SLICES = 3
# Of boxes that are this nearly as significant as the worst, the one that is off by the largest factor is named.
_NEARLY = 0.9

Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Counts:
    """Along each band, cell 0 holds the upper limits and missing values, and the others lie between `edges`.

    Galaxies beyond the outer edges count in the outer cells.
    """

    edges: dict[str, Floats]
    observed: Floats
    predicted: Floats

    @property
    def residuals(self) -> Floats:
        """The residuals, which are about unit normal even for small counts (Freeman & Tukey 1950)."""
        return np.sqrt(self.observed) + np.sqrt(self.observed + 1) - np.sqrt(4 * self.predicted + 1)

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "residuals": self.residuals}


@dataclass(frozen=True)
class Misfit:
    """The place where a model's count of galaxies is furthest off. `str` gives it in words.

    Attributes
    ----------
    observed, predicted : float
        The galaxies there.
    sigma : float
        Positive where the model has too few. As the worst of many places, it is about 3 even for a true model.
    place : str
    cells : dict of str to (int, int)
        For each band that bounds it, the slice of `Counts` that it covers.
    z_range : (float or None, float or None)
    """

    observed: float
    predicted: float
    sigma: float
    place: str
    cells: dict[str, tuple[int, int]]
    z_range: Range

    def __str__(self) -> str:
        ratio = self.predicted / max(self.observed, 1e-9)
        size = f"{abs(ratio - 1):.0%} too {'few' if ratio < 1 else 'many'}"
        if not 0.1 < ratio < 2:
            size = f"too {'few' if ratio < 1 else 'many'}"
        counts = f"{self.predicted:,.{int(self.predicted < 10)}f} for {self.observed:,.0f} observed"
        return f"{size} galaxies {self.place} ({counts}, {abs(self.sigma):.1f} σ)"

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "description": str(self)}


class Cells:
    """Each pair of bands, or a lone band, has a table of (redshift slices, cells of one band, cells of the other)."""

    def __init__(self, twins: Twins):
        self._twins, sample = twins, twins.sample
        count = int(np.clip(round(1.6 * len(sample) ** (1 / (len(sample.bands) + 2))), 3, _MOST_CELLS))
        # The edges follow the sample alone, so that they do not jump with the seed.
        self._edges = {name: _round_edges(values[0], count) for name, values in twins.values.items()}
        self._cells = {
            name: np.where(values > -np.inf, 1 + np.searchsorted(self._edges[name][1:-1], values, "right"), 0)
            for name, values in twins.values.items()
        }
        self._z_edges = _redshift_edges(sample.z)
        self._groups = list(combinations(sample.bands, min(len(sample.bands), 2)))
        self._shapes = [
            (len(self._z_edges) + 1, *(len(self._edges[name]) for name in group)) for group in self._groups
        ]
        self.n_boxes = sum(prod(size * (size + 1) // 2 for size in shape) for shape in self._shapes)
        self._starts = np.cumsum([0, *map(np.prod, self._shapes)])
        slices = np.broadcast_to(np.searchsorted(self._z_edges, sample.z, "right"), twins.shape)
        self._places = np.stack(
            [
                start + np.ravel_multi_index((slices, *(self._cells[name] for name in group)), shape)
                for start, group, shape in zip(self._starts, self._groups, self._shapes, strict=False)
            ],
            axis=-1,
        )

    def indicators(self) -> "csr_array":
        """Mark which cells each galaxy and twin is in."""
        from scipy.sparse import csr_array  # Deferred: it is slow to import.

        places, tables = self._places.ravel(), len(self._groups)
        shape = len(places) // tables, self._starts[-1]
        return csr_array((np.ones(len(places)), places, np.arange(0, len(places) + 1, tables)), shape=shape)

    def tables(self, rows: Floats) -> list[Floats]:
        """Arrange as tables some rows that have a number for each of the `indicators`."""
        parts = np.split(rows, self._starts[1:-1], axis=1)
        return [part.reshape(-1, *shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def in_boxes(self, rows: Floats) -> Floats:
        """Sum each row over every box of each table."""
        found = []
        for table in self.tables(rows.astype(np.float32)):
            *outer, last = sizes = table.shape[1:]
            for axis, size in enumerate(outer, 1):
                table = _membership(size).T @ table.reshape(-1, size, prod(sizes[axis:]))
            found.append((table.reshape(-1, last) @ _membership(last)).reshape(len(rows), -1))
        return found[0] if len(found) == 1 else np.hstack(found)

    def _counted(self, places: Ints, size: int) -> Floats:
        """Count the galaxies observed and predicted in each place."""
        weights = self._twins.weights / self._twins.weights.mean()
        sets = places.reshape(*self._twins.shape, -1)
        each = np.broadcast_to(weights[:, None], sets.shape)
        observed, mocks = (np.bincount(sets[s].ravel(), each[s].ravel(), size) for s in (0, slice(1, None)))
        return np.array([observed, mocks / self._twins.count])

    def counts(self) -> Counts:
        shape = [len(edges) for edges in self._edges.values()]
        places = np.ravel_multi_index(tuple(self._cells.values()), shape)
        return Counts(self._edges, *self._counted(np.asarray(places), int(np.prod(shape))).reshape(2, *shape))

    def worst(self, sigmas: Floats) -> Misfit:
        """Describe the worst box, given the significance of the excess in each box."""
        observed, predicted = self.in_boxes(self._counted(self._places, self._starts[-1]))
        sizes = np.abs(sigmas) * (sigmas * (observed - predicted) > 0)
        factors = np.abs(np.log((observed + 1) / (predicted + 1)))
        # Of boxes that hold the same galaxies, the one with the fewest bounds is the easiest to read.
        bounds = [_bounds(shape) for shape in self._shapes]
        merits = factors * 0.9 ** np.concatenate(bounds, axis=None)
        box = int(np.argmax(np.where(sizes >= _NEARLY * sizes.max(), merits, -1)))
        starts = np.cumsum([0, *(each.size for each in bounds)])
        table = int(np.searchsorted(starts, box, "right")) - 1
        group, shape = self._groups[table], self._shapes[table]
        slices, *spans = (
            tuple(_spans(size)[:, at].tolist())
            for size, at in zip(
                shape, np.unravel_index(box - starts[table], bounds[table].shape), strict=True
            )
        )
        cells = {
            name: span for name, span in zip(group, spans, strict=True) if span != (0, len(self._edges[name]))
        }
        z_range = _range(self._z_edges, *slices)
        words = [self._in_words(name, *span) for name, span in cells.items()]
        words += [bounded("z", z_range)] if any(z_range) else []
        place = f"with {' and '.join(words)}" if words else "in all"
        return Misfit(float(observed[box]), float(predicted[box]), float(sigmas[box]), place, cells, z_range)

    def _in_words(self, name: str, start: int, stop: int) -> str:
        symbol = self._twins.sample.symbol(name)
        if stop == 1:
            return f"{symbol} undetected"
        bounds = _range(self._edges[name][1:-1], max(start - 1, 0), stop - 1)
        if bounds == (None, None):
            return f"{symbol} detected"
        return bounded(f"log {symbol}", bounds) + " or undetected" * bool(
            start == 0 and not self._cells[name].all()
        )


def _spans(size: int) -> Ints:
    """Return the starts and stops of every run of neighbouring cells."""
    return np.array(np.triu_indices(size + 1, 1))


@cache
def _membership(size: int) -> Floats:
    """Mark which of the `_spans` each cell is in."""
    start, stop = _spans(size)
    return ((start <= np.arange(size)[:, None]) & (np.arange(size)[:, None] < stop)).astype(np.float32)


def _bounds(shape: tuple[int, ...]) -> Ints:
    """Count how many sides of each box lie inside its table."""
    sides = [(_spans(size) != [[0], [size]]).sum(axis=0) for size in shape]
    return np.sum(np.meshgrid(*sides, indexing="ij"), axis=0)


def _range(inner_edges: Floats, start: int, stop: int) -> Range:
    edges = [None, *inner_edges.tolist(), None]
    return edges[start], edges[stop]


def bounded(symbol: str, bounds: Range) -> str:
    low, high = bounds
    if low is None:
        return f"{symbol} < {high:g}"
    return f"{symbol} > {low:g}" if high is None else f"{symbol} from {low:g} to {high:g}"


def _round_edges(values: Floats, count: int) -> Floats:
    """Return the edges of about so many cells, as numbers that are easy to read."""
    detections = values[values > -np.inf]
    low, high = np.percentile(detections if detections.size else 0, [0.5, 99.5])
    step = max((high - low) / count, 1e-4)
    unit = 10 ** np.floor(np.log10(step)) / (2 if f"{step:e}" < "3" else 1)
    step = unit * round(step / unit)
    first = round(low / step)
    return np.round(step * np.arange(first, max(round(high / step), first + 1) + 1), 10)


def _redshift_edges(z: Floats) -> Floats:
    """Return the edges between slices of about equal numbers."""
    edges = np.quantile(z, np.linspace(0, 1, _REDSHIFT_SLICES + 1)[1:-1])
    edges = np.unique(edges.round(1 - int(np.floor(np.log10(max(np.ptp(edges) * 3, 1e-6))))))
    return edges[(edges > z.min()) & (edges < z.max())]

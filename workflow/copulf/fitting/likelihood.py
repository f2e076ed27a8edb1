"""The likelihood of two bands, with upper limits, selection and measurement errors.

Each galaxy's ln p is the logarithm of a numerator, less that of the probability that it was selected. Both are
a term of the copula times marginal factors, averaged over the measurement errors where there are any.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from copulf.arrays import Bools, Floats, Ints
from copulf.copulas.base import Copula, Term
from copulf.copulas.quadrature import ln_normal_pdf
from copulf.errors import InputError, some_of
from copulf.marginals.marginal import Marginal
from copulf.samples.sample import Band, Sample

# Points in one array operation: enough to hide Python's overhead, few enough to stay in the cache.
_BLOCK = 2**14
_PILOT_SIZE = 4000
NUMERATORS: dict[tuple[bool, bool], Term] = {
    (True, True): "log_pdf",
    (True, False): "log_hfunc1",
    (False, True): "log_hfunc2",
    (False, False): "log_cdf",
}
SELECTIONS: dict[str, Term] = {"either": "log_either", "both": "log_survival"}


@cache
def error_nodes(count: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite nodes for a standard normal error, and the logarithms of their weights."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes, np.log(weights / weights.sum())


def has_errors(band: Band) -> bool:
    return band.err is not None and bool((band.err > 0).any())


def errors_of(band: Band) -> Floats:
    """An upper limit is a measurement that fell short, so one with no error of its own takes the median."""
    if band.err is None or not has_errors(band):
        return np.zeros(len(band.log_l))
    return np.where(np.isnan(band.err), np.nanmedian(band.err), band.err)


def effective_weights(sample: Sample) -> Floats | None:
    """Scaled to sum to the effective number of galaxies, so that differences in ln L keep their meaning."""
    if sample.weight is None or np.ptp(sample.weight) == 0:
        return None
    return sample.weight * sample.weight.sum() / (sample.weight**2).sum()


@dataclass(frozen=True, eq=False)
class _Axis:
    """One band's part in a block. Arrays run over (nodes of band 1, nodes of band 2, galaxies)."""

    band: int
    log_l: Floats
    ln_weights: Floats
    z: Floats
    is_density: bool


@dataclass(frozen=True, eq=False)
class _Block:
    """Galaxies that share one formula: a numerator, or the probability of selection."""

    rows: Ints | slice
    is_selection: bool
    term: Term | None
    """None for a cut in one band, whose probability is S alone."""
    axes: tuple[_Axis, ...]


class PairLikelihood:
    def __init__(self, sample: Sample, nodes: int = 5):
        if len(sample.bands) != 2:
            raise InputError(
                f"{sample.name}: a bivariate fit needs two bands, not {', '.join(sample.bands)}. "
                "Name two with read_sample(..., bands=[...]), or fit a vine."
            )
        for name, band in sample.bands.items():
            if (missing := np.isnan(band.log_l)).any():
                raise InputError(
                    f"{sample.name}: log_l_{name} is missing for {some_of(sample.id[missing])}. "
                    "Give an upper limit, or leave out the galaxies that were not observed."
                )
        self.sample = sample
        self.nodes = nodes
        self.weights = effective_weights(sample)
        self._bands = list(sample.bands.values())
        self._node_counts = [nodes if has_errors(band) else 1 for band in self._bands]
        self._errors = [errors_of(band) if has_errors(band) else None for band in self._bands]
        self._blocks = list(self._group())
        self._last: PlacedLikelihood | None = None

    @property
    def uses_errors(self) -> bool:
        return max(self._node_counts) > 1

    @cached_property
    def pilot(self) -> "PairLikelihood | None":
        """Of a small part of a large sample, on which the long walk to the maximum is cheap."""
        stride = len(self.sample) // _PILOT_SIZE
        return PairLikelihood(self.sample.take(slice(None, None, stride))) if stride >= 5 else None

    def at(self, marginals: Sequence[Marginal]) -> "PlacedLikelihood":
        """The galaxies placed on these marginals. That work is kept for as long as only the copula changes."""
        if self._last is None or self._last.marginals != tuple(marginals):
            self._last = PlacedLikelihood(self._blocks, tuple(marginals), len(self.sample))
        return self._last

    def total(self, marginals: Sequence[Marginal], copula: Copula) -> float:
        terms = self.at(marginals).terms(copula)
        return float(terms.sum() if self.weights is None else terms @ self.weights)

    def _group(self) -> Iterator[_Block]:
        first, second = self._bands
        for detected, term in NUMERATORS.items():
            members = (first.is_limit != detected[0]) & (second.is_limit != detected[1])
            yield from self._split(members, False, term, dict(enumerate(detected)))
        both = first.selects & second.selects
        yield from self._split(both, True, SELECTIONS[self.sample.selection], {0: False, 1: False})
        for index, band in enumerate(self._bands):
            yield from self._split(band.selects & ~both, True, None, {index: False})

    def _split(
        self, members: Bools, is_selection: bool, term: Term | None, is_density: dict[int, bool]
    ) -> Iterator[_Block]:
        indices = np.flatnonzero(members)
        size = max(_BLOCK // int(np.prod([self._node_counts[band] for band in is_density])), 128)
        for start in range(0, len(indices), size):
            rows = (
                slice(start, start + size) if len(indices) == len(members) else indices[start : start + size]
            )
            axes = tuple(self._axis(band, rows, is_selection, flag) for band, flag in is_density.items())
            yield _Block(rows, is_selection, term, axes)

    def _axis(self, index: int, rows: Ints | slice, is_selection: bool, is_density: bool) -> _Axis:
        band = self._bands[index]
        shape = (-1, 1, 1) if index == 0 else (1, -1, 1)
        nodes, ln_weights = (array.reshape(shape) for array in error_nodes(self._node_counts[index]))
        log_l = (band.cut if is_selection else band.log_l)[rows][None, None]
        if (errors := self._errors[index]) is not None:
            log_l = log_l - nodes * errors[rows]
        return _Axis(index, log_l, ln_weights, self.sample.z[rows], is_density)


class _PlacedAxis:
    def __init__(self, block: _Block, axis: _Axis, marginal: Marginal):
        self.axis, self.marginal = axis, marginal
        self.ranks, self.above_floor = marginal.place(axis.log_l, axis.z)
        self.ln_factor = axis.ln_weights + (self.ranks.ln_s if block.term is None else 0)
        if axis.is_density:
            self.ln_factor = self.ln_factor + marginal.ln_pdf(axis.log_l, axis.z)
        if not block.is_selection and not self.above_floor.all():
            self.ln_factor = np.where(self.above_floor, self.ln_factor, -np.inf)

    def scores(self, share: Floats | None, by_score: Floats | None) -> Floats:
        """Derivatives by the marginal's parameters. `share` is each node's part in the galaxy's average."""
        axis = self.axis
        by_ln_s = self.above_floor if by_score is None else by_score * self._score_by_ln_s
        if share is not None:
            by_ln_s = (share * by_ln_s).sum(axis=1 - axis.band, keepdims=True)
        scores = by_ln_s * self.marginal.ln_survival_gradient(axis.log_l, axis.z)
        if axis.is_density:
            gradient = self.marginal.ln_pdf_gradient(axis.log_l, axis.z)
            scores += gradient if share is None else gradient * share.sum(axis=1 - axis.band, keepdims=True)
        return scores[:, 0, 0] if share is None else scores.sum(axis=(1, 2))

    @cached_property
    def _score_by_ln_s(self) -> Floats:
        return -np.exp(self.ranks.ln_s - ln_normal_pdf(self.ranks.score)) * self.above_floor


class PlacedLikelihood:
    """The likelihood at fixed marginals."""

    def __init__(self, blocks: list[_Block], marginals: tuple[Marginal, ...], size: int):
        self.marginals = marginals
        self._size = size
        self._blocks = [
            (block, [_PlacedAxis(block, axis, marginals[axis.band]) for axis in block.axes])
            for block in blocks
        ]

    def rough_correlation(self) -> float:
        """Of the normal scores, with limits taken at face value: only a place to start."""
        product = squares = 0.0
        for block, axes in self._blocks:
            if not block.is_selection:
                u, v = (axis.ranks.score.mean(axis=(0, 1)) for axis in axes)
                product, squares = product + 2 * u @ v, squares + u @ u + v @ v
        return float(np.clip(product / squares, -0.98, 0.98)) if squares else 0.0

    def terms(self, copula: Copula) -> Floats:
        """ln p of each galaxy."""
        terms = np.zeros(self._size)
        for block, axes in self._blocks:
            value = getattr(copula, block.term)(axes[0].ranks, axes[1].ranks) if block.term else 0.0
            _add(terms, block, _average(value, axes)[0])
        return terms

    def scores(self, copula: Copula, by_marginals: bool = False) -> tuple[Floats, Floats]:
        """ln p of each galaxy, and its derivatives: by the copula's parameters, then by each marginal's."""
        counts = [len(copula.parameters), *(len(m.parameters) * by_marginals for m in self.marginals)]
        terms, scores = np.zeros(self._size), np.zeros((sum(counts), self._size))
        of_copula, *of_marginals = np.split(scores, np.cumsum(counts)[:-1])
        for block, axes in self._blocks:
            slopes = block.term and copula.slopes(block.term, axes[0].ranks, axes[1].ranks, by_marginals)
            value, share = _average(slopes.value if slopes else 0.0, axes)
            _add(terms, block, value)
            if slopes:
                rows = slopes.by_parameter
                _add(of_copula, block, rows[:, 0, 0] if share is None else (rows * share).sum(axis=(1, 2)))
            for axis in axes if by_marginals else ():
                band = axis.axis.band
                by_score = slopes.by_score[band] if slopes and slopes.by_score else None
                _add(of_marginals[band], block, axis.scores(share, by_score))
        return terms, scores


def _average(copula_term: Floats | float, axes: list[_PlacedAxis]) -> tuple[Floats, Floats | None]:
    """The logarithm of the mean over the errors' nodes, and each node's share in it."""
    value = copula_term + axes[0].ln_factor
    if len(axes) == 2:
        value = value + axes[1].ln_factor
    if value.shape[:2] == (1, 1):
        return value[0, 0], None
    peak = np.maximum(value.max(axis=(0, 1)), -1e300)
    share = np.exp(value - peak)
    total = share.sum(axis=(0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return peak + np.log(total), share / total


def _add(totals: Floats, block: _Block, values: Floats) -> None:
    change = np.subtract if block.is_selection else np.add
    if isinstance(block.rows, slice):
        change(totals[..., block.rows], values, out=totals[..., block.rows])
        return
    # Indexing one row at a time is several times faster than indexing them all.
    for total, value in [(totals, values)] if totals.ndim == 1 else zip(totals, values, strict=True):
        total[block.rows] = change(total[block.rows], value)

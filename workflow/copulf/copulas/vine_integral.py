"""A vine's density integrated over whatever is not measured, with its derivatives.

The two bands of the last edge integrate in closed form. Others are summed over nodes in their normal score,
placed for each galaxy where its integrand lies.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from copulf.arrays import Floats, Ints
from copulf.copulas.base import Slopes, Term
from copulf.copulas.quadrature import legendre, ln_normal_pdf
from copulf.copulas.ranks import Ranks
from copulf.copulas.structure import Structure
from copulf.copulas.vine import Conditional, Conditionals, Vine
from copulf.errors import MissingInput
from copulf.fitting.likelihood import NUMERATORS

DETECTED, LIMIT, MISSING = range(3)
NODES = 32
_MAX_INTEGRALS = 2
_BLOCK = 2**13


class Gradient(NamedTuple):
    value: Floats
    by_parameter: Floats
    by_score: dict[str, Floats]


class _Formula(NamedTuple):
    terms: list[tuple[int, Term]]
    """The edges whose terms are summed."""
    summed: tuple[str, ...]
    """The bands that need nodes."""
    status: dict[str, int]


def _formula(structure: Structure, status: dict[str, int]) -> _Formula:
    active = frozenset(status)
    while len(active) > 1:
        last = structure.edges[structure.spanning[active]]
        absent = [band for band in (last.first, last.second) if status[band] == MISSING]
        if not absent:
            break
        active -= {absent[0]}
    terms: list[tuple[int, Term]] = []
    closed: set[str] = set()
    if len(active) > 1:
        closed = {band for band in last.pair if status[band] == LIMIT}
        inner = active - closed
        terms = [(index, "log_pdf") for index, edge in enumerate(structure.edges) if edge.members <= inner]
        if closed:
            term = NUMERATORS[last.first not in closed, last.second not in closed]
            terms.append((structure.spanning[active], term))
    summed = tuple(band for band in status if band in active - closed and status[band] != DETECTED)
    if len(summed) > _MAX_INTEGRALS:
        raise MissingInput(
            f"In {structure} that needs a numerical integral over {', '.join(summed)}, and two bands is the "
            "most. Give more of the bands, or draw from the model instead."
        )
    return _Formula(terms, summed, {band: status[band] for band in status if band in active})


@dataclass(frozen=True, eq=False)
class _Group:
    """Galaxies with one formula. Arrays run over (nodes of each summed band..., galaxies)."""

    formula: _Formula
    rows: Ints
    centre: Floats
    """The integrand's mean along each summed band, as a score measured from the limit, if there is one."""
    width: Floats

    def blocks(self, nodes: int) -> Iterator["_Group"]:
        size = max(_BLOCK // nodes ** len(self.centre), 32)
        for start in range(0, len(self.rows), size):
            part = slice(start, start + size)
            yield _Group(self.formula, self.rows[part], self.centre[:, part], self.width[:, part])


class _Pass:
    """One evaluation of a block."""

    def __init__(self, group: _Group, nodes: int, vine: Vine, points: Mapping[str, Ranks]):
        self.group, self.vine = group, vine
        formula = group.formula
        self.axes = tuple(range(len(formula.summed)))
        spread = (*(None for _ in self.axes), group.rows)
        own = {band: points[band][spread] for band, state in formula.status.items() if state != MISSING}
        self.ln_weight: Floats = np.zeros(len(group.rows))
        self.offsets = []
        for axis, band in enumerate(formula.summed):
            offset, ln_weight = self._rule(axis, nodes, formula.status[band] == LIMIT)
            own[band] = Ranks(score=offset + own[band].score if band in own else offset)
            self.ln_weight = self.ln_weight + ln_weight + ln_normal_pdf(own[band].score)
            self.offsets.append(offset)
        self.known = Conditionals(vine, own)

    def _rule(self, axis: int, nodes: int, is_limit: bool) -> tuple[Floats, Floats]:
        """Gauss–Legendre through a sinh, which resolves the peak and still reaches the wings."""
        centre, width = self.group.centre[axis], self.group.width[axis]
        scale = 2 * width
        low = -np.arcsinh(np.clip(6, 7 * width, 24 * width) / scale)
        high = np.minimum(-low, np.arcsinh(-centre / scale)) if is_limit else -low
        shape = [nodes if other == axis else 1 for other in self.axes] + [1]
        unit, weights = (column.reshape(shape) for column in legendre(nodes))
        t = low + (high - low) * unit
        return centre + scale * np.sinh(t), np.log(weights * (high - low) * scale * np.cosh(t))

    def _total(self, values: list[Floats]) -> tuple[Floats, Floats]:
        """The logarithm of the sum over the nodes, and each node's share in it."""
        ln_terms = sum(values, self.ln_weight)
        if not self.axes:
            return ln_terms, np.ones_like(ln_terms)
        peak = ln_terms.max(axis=self.axes)
        share = np.exp(np.maximum(ln_terms - peak, -700))
        total = share.sum(axis=self.axes)
        return peak + np.log(total), share / total

    def value(self) -> tuple[Floats, Floats]:
        edges, copulas = self.vine.structure.edges, self.vine.copulas
        terms = self.group.formula.terms
        return self._total(
            [getattr(copulas[at], term)(*self.known.arguments(edges[at])) for at, term in terms]
        )

    def moments(self) -> tuple[Floats, Floats]:
        share = self.value()[1]
        centre = np.array([(share * offset).sum(axis=self.axes) for offset in self.offsets])
        squares = [share * (offset - mean) ** 2 for offset, mean in zip(self.offsets, centre, strict=True)]
        return centre, np.sqrt([square.sum(axis=self.axes) for square in squares])

    def gradient(self, by_score: bool) -> Gradient:
        """Backwards through the trees, so that the cost does not grow with the number of parameters."""
        vine, known, formula = self.vine, self.known, self.group.formula
        edges = vine.structure.edges
        by_parameter = np.zeros((len(vine.parameters), len(self.group.rows)))
        pulls: dict[Conditional, Floats | float] = defaultdict(float)

        def slopes_of(at: int, term: Term) -> Slopes:
            return vine.copulas[at].slopes(
                term, *known.arguments(edges[at]), by_score or bool(edges[at].given)
            )

        def hand_down(at: int, slopes: Slopes, pull: Floats) -> None:
            pull = _reduced(pull, slopes.value.shape)
            for row, slope in zip(by_parameter[vine.slices[at]], slopes.by_parameter, strict=True):
                row += (pull * slope).sum(axis=self.axes)
            for band, slope in zip(edges[at][:2], slopes.by_score or (), strict=False):
                key = band, frozenset(edges[at].given)
                pulls[key] = pulls[key] + _reduced(pull * slope, known[key].shape)

        found = [slopes_of(at, term) for at, term in formula.terms]
        value, share = self._total([slopes.value for slopes in found])
        for (at, _), slopes in zip(formula.terms, found, strict=True):
            hand_down(at, slopes, share)
        for band, given in sorted((key for key in known if key[1]), key=lambda key: -len(key[1])):
            at, ranks = vine.structure.spanning[given | {band}], known[band, given]
            slopes = slopes_of(at, "log_hfunc1" if band == edges[at].second else "log_hfunc2")
            score_by_ln_u = np.exp(np.minimum(slopes.value - ln_normal_pdf(ranks.score), 600))
            hand_down(at, slopes, pulls[band, given] * score_by_ln_u)

        by_band = {}
        for band in (band for band, state in formula.status.items() if by_score and state != MISSING):
            ranks = known[band, frozenset()]
            # The nodes move with the limit, and their normal weights with them.
            of_weight = _reduced(share, ranks.shape) * ranks.score * (band in formula.summed)
            by_band[band] = (pulls[band, frozenset()] - of_weight).sum(axis=self.axes)
        return Gradient(value, by_parameter, by_band)


def _reduced(array: Floats, shape: tuple[int, ...]) -> Floats:
    """Summed over the axes along which something of this shape was broadcast."""
    axes = tuple(axis for axis, size in enumerate(shape) if size < array.shape[axis])
    return array.sum(axis=axes, keepdims=True) if axes else array


@dataclass(frozen=True, eq=False)
class Integral:
    """ln of the copula's density for each galaxy, integrated below its limits and over its missing values."""

    groups: list[_Group]
    size: int
    nodes: int = NODES

    @classmethod
    def of(cls, structure: Structure, status: Mapping[str, Ints]) -> Self:
        table = np.array(list(status.values()))
        complete = not table.any()
        codes = np.zeros(table.shape[1], int) if complete else np.ravel_multi_index(table, [3] * len(table))
        groups = []
        for code in np.unique(codes):
            rows = np.flatnonzero(codes == code)
            formula = _formula(structure, dict(zip(status, table[:, rows[0]].tolist(), strict=True)))
            shape = len(formula.summed), len(rows)
            groups.append(_Group(formula, rows, np.zeros(shape), np.full(shape, 1.5)))
        return cls(groups, len(codes))

    @property
    def needs_nodes(self) -> bool:
        return any(group.formula.summed for group in self.groups)

    def _passes(self, vine: Vine, points: Mapping[str, Ranks]) -> Iterator[_Pass]:
        for group in self.groups:
            yield from (_Pass(block, self.nodes, vine, points) for block in group.blocks(self.nodes))

    def adapted(self, vine: Vine, points: Mapping[str, Ranks], nodes: int = NODES) -> Self:
        """With the nodes moved to where this vine puts each galaxy's unmeasured values."""
        groups = []
        for group in self.groups:
            for _ in range(3 if group.formula.summed else 0):
                parts = [_Pass(block, nodes, vine, points).moments() for block in group.blocks(nodes)]
                centre, width = (np.concatenate(moment, axis=1) for moment in zip(*parts, strict=True))
                # A peak that falls between the nodes looks narrower than it is, so close in by steps.
                previous, group = (
                    group,
                    replace(group, centre=centre, width=np.maximum(width, group.width / 5)),
                )
                if (np.abs(centre - previous.centre) + np.abs(width - previous.width) < width).all():
                    break
            groups.append(group)
        return replace(self, groups=groups, nodes=nodes)

    def value(self, vine: Vine, points: Mapping[str, Ranks]) -> Floats:
        value = np.empty(self.size)
        for block in self._passes(vine, points):
            value[block.group.rows] = block.value()[0]
        return value

    def gradient(self, vine: Vine, points: Mapping[str, Ranks], by_score: bool) -> Gradient:
        by_band = {band: np.zeros(self.size) for band in points if by_score}
        whole = Gradient(np.empty(self.size), np.empty((len(vine.parameters), self.size)), by_band)
        for block in self._passes(vine, points):
            rows, part = block.group.rows, block.gradient(by_score)
            whole.value[rows], whole.by_parameter[:, rows] = part.value, part.by_parameter
            for band, slope in part.by_score.items():
                by_band[band][rows] = slope
        return whole

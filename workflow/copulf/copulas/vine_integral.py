"""A vine's density integrated over whatever is not measured, with its derivatives.

The density is a product over the edges, c = Π c_{ij|D}(u_{i|D}, u_{j|D}) (Aas et al. 2009). The two bands of the last
edge integrate in closed form. Others are summed over nodes in their normal score, which are placed for each galaxy
where its integrand lies (Naylor & Smith 1982).
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from copulf.copulas.base import Gradient, RankGradient, Term, Terms
from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Conditional, Conditionals, Structure, Vine
from copulf.core.arrays import Floats, legendre, ln_sum_and_shares
from copulf.core.errors import MissingInput
from copulf.core.regions import Region

_MAX_INTEGRALS = 2
_BLOCK = 2**13
# The last edge has a closed form, by where its first band lies and where its second does.
_CLOSED_FORMS: dict[tuple[str, str], Term] = {
    ("at", "below"): "log_hfunc1",
    ("below", "at"): "log_hfunc2",
    ("at", "above"): "log_above1",
    ("above", "at"): "log_above2",
    ("below", "below"): "log_cdf",
    ("above", "above"): "log_survival",
}

Points = Mapping[str, Ranks]


class VineGradient(NamedTuple):
    value: Floats
    by_edge: dict[int, Floats]
    """Each edge has a row for each parameter of its copula."""
    by_score: dict[str, Floats]


def _formula(structure: Structure, region: Region) -> tuple[list[tuple[int, Term]], tuple[str, ...]]:
    """Return the edges whose terms add up to ln of the integrand, and the bands that need nodes."""
    named = region.edges.keys()
    if region.either and len(region.above) > 1:
        return [(structure.spanning[frozenset(named)], "log_either")], ()
    active = frozenset(structure.order)
    while absent := sorted((last := structure.edges[structure.spanning[active]]).pair - named):
        active -= {absent[0]}
    first, second = (
        "below" if band in region.below else "above" if band in region.above else "at" for band in last[:2]
    )
    if {first, second} == {"below", "above"}:
        # This corner has no closed form, so the first band is put at each of its nodes.
        first = "at"
    closed = {band for band, side in zip(last[:2], (first, second), strict=True) if side != "at"}
    terms: list[tuple[int, Term]] = [
        (index, "log_pdf") for index, edge in enumerate(structure.edges) if edge.members <= active - closed
    ]
    if closed:
        terms.append((structure.spanning[active], _CLOSED_FORMS[first, second]))
    summed = tuple(sorted(active - closed - region.at.keys()))
    if len(summed) > _MAX_INTEGRALS:
        raise MissingInput(
            f"In {structure} that needs a numerical integral over {', '.join(summed)}, and two bands is the "
            "most. Give more of the bands, or draw from the model instead."
        )
    return terms, summed


class VineIntegral:
    """This is ln of the copula's part in a region of two or more bands, for the vines of one structure.

    A band has one edge at most. Being above `either` is allowed only for two bands that the first tree joins. Arrays
    at the nodes run over (nodes of each summed band..., galaxies).
    """

    def __init__(self, vine: Vine, region: Region, points: Points, nodes: int):
        """The nodes go where this vine puts the unmeasured values of galaxies at these points."""
        self._terms, self.summed = _formula(vine.structure, region)
        self._count, self._region, self._axes = nodes, region, tuple(range(len(self.summed)))
        # The integrand's mean along each summed band is a score, measured from the limit if there is one.
        self._centre = np.zeros((len(self.summed), len(region.z)))
        self._width = np.full_like(self._centre, 1.5)
        self._kept: tuple[Points, list[tuple[Points, Floats]]] | None = None
        for _ in range(3 if self.summed else 0):
            if self._close_in(vine, points):
                break

    def _close_in(self, vine: Vine, points: Points) -> bool:
        """Move the nodes to the integrand, and tell whether they were already about right."""
        parts = []
        for placed, ln_weight in self._blocks(points):
            share = ln_sum_and_shares(self._ln_integrand(vine, placed) + ln_weight, self._axes)[1]
            scores = [placed[band].score for band in self.summed]
            means = [(share * score).sum(self._axes) for score in scores]
            squares = [share * (score - mean) ** 2 for score, mean in zip(scores, means, strict=True)]
            parts.append(np.array([means, np.sqrt([square.sum(self._axes) for square in squares])]))
        centre, width = np.concatenate(parts, axis=-1)
        for row, band in zip(centre, self.summed, strict=True):
            row -= points[band].score if band in points else 0
        settled = (np.abs(centre - self._centre) + np.abs(width - self._width) < width).all()
        # A peak that falls between the nodes looks narrower than it is, so close in by steps.
        self._centre, self._width, self._kept = centre, np.maximum(width, self._width / 5), None
        return bool(settled)

    def _blocks(self, points: Points) -> Iterable[tuple[Points, Floats]]:
        """A lone block is kept while its points stay the same. Many would take too much memory."""
        size = max(_BLOCK // self._count ** len(self.summed), 32)
        if len(starts := range(0, len(self._region.z), size)) > 1:
            return (self._nodes(points, slice(start, start + size)) for start in starts)
        if self._kept is None or self._kept[0] != points:
            self._kept = points, [self._nodes(points, slice(None))]
        return self._kept[1]

    def _nodes(self, points: Points, rows: slice) -> tuple[Points, Floats]:
        """Return the ranks at the nodes of some galaxies, and the logarithms of their weights."""
        placed = {band: ranks[(*[None] * len(self.summed), rows)] for band, ranks in points.items()}
        ln_weight = np.zeros(1)
        for axis, band in enumerate(self.summed):
            # This is Gauss–Legendre through a sinh, which resolves the peak and still reaches the wings.
            centre, width = self._centre[axis, rows], self._width[axis, rows]
            reach = np.arcsinh(np.clip(3 / width, 3.5, 12))
            limit = np.arcsinh(-centre / (2 * width))
            low = np.maximum(-reach, limit) if band in self._region.above else -reach
            high = np.minimum(reach, limit) if band in self._region.below else reach
            shape = [self._count if other == axis else 1 for other in self._axes] + [1]
            unit, weights = (column.reshape(shape) for column in legendre(self._count))
            growth = np.exp(low + (high - low) * unit)
            middle, decay = centre + points[band].score[rows] if band in points else centre, 1 / growth
            placed[band] = ranks = Ranks(score=middle + width * (growth - decay))
            ln_weight = ln_weight + ranks.ln_du + np.log(weights * ((high - low) * width) * (growth + decay))
        return placed, ln_weight

    def _ln_integrand(self, vine: Vine, points: Points) -> Floats:
        known, edges = Conditionals(vine, points), vine.structure.edges
        first, *others = (
            vine.copulas[at].term(term, *known.arguments(edges[at])) for at, term in self._terms
        )
        return sum(others, first)

    def value(self, vine: Vine, points: Points) -> Floats:
        if not self.summed:
            return self._ln_integrand(vine, points)
        terms = (self._ln_integrand(vine, placed) + ln_weight for placed, ln_weight in self._blocks(points))
        return np.concatenate([ln_sum_and_shares(each, self._axes)[0] for each in terms])

    def gradient(self, vine: Vine, points: Points, by_score: bool) -> VineGradient:
        if len(points) == 2 and not self.summed and len(self._terms) == 1:
            # Two bands need no tape, which would cost a small fit a tenth of its time.
            ((at, term),) = self._terms
            pair = vine.structure.edges[at][:2]
            value, rows, by_rank = vine.copulas[at].slopes(term, points[pair[0]], points[pair[1]], by_score)
            return VineGradient(value, {at: rows}, dict(zip(pair, by_rank or (), strict=False)))
        if not self.summed:
            return self._backwards(vine, points, None, by_score)
        parts = [self._backwards(vine, *block, by_score) for block in self._blocks(points)]
        return VineGradient(
            np.concatenate([part.value for part in parts]),
            {at: np.concatenate([part.by_edge[at] for part in parts], axis=1) for at in parts[0].by_edge},
            {band: np.concatenate([part.by_score[band] for part in parts]) for band in points if by_score},
        )

    def _backwards(
        self, vine: Vine, points: Points, ln_weight: Floats | None, by_score: bool
    ) -> VineGradient:
        """Differentiate back through the trees (Griewank & Walther 2008), at one cost for any number of parameters."""
        tape, axes = _Tape(vine, points, by_score), self._axes
        found = [tape.terms(at).gradient(term) for at, term in self._terms]
        value, share = sum((each.value for each in found[1:]), found[0].value), None
        if ln_weight is not None:
            value, share = ln_sum_and_shares(value + ln_weight, axes)
        by_edge: dict[int, Floats] = {}
        adjoints: dict[Conditional, Floats] = {}

        def hand_down(at: int, gradient: Gradient | RankGradient, adjoint: Floats | None) -> None:
            rows, edge = gradient.by_parameter, vine.structure.edges[at]
            if adjoint is not None:
                adjoint = _reduced(adjoint, rows.shape[1:])
                rows = (adjoint * rows).sum(tuple(axis + 1 for axis in axes)) if axes else adjoint * rows
            by_edge[at] = by_edge[at] + rows if at in by_edge else rows
            for band, slope in zip(edge[:2], gradient.by_score or (), strict=False):
                key = band, frozenset(edge.given)
                own = slope if adjoint is None else _reduced(adjoint * slope, tape[key].shape)
                adjoints[key] = adjoints[key] + own if key in adjoints else own

        for (at, _), gradient in zip(self._terms, found, strict=True):
            hand_down(at, gradient, share)
        for key, at, hfunc in reversed(tape.hfuncs):
            hand_down(at, hfunc, adjoints[key])

        by_band = {band: adjoints[band, frozenset()] for band in points if by_score}
        if share is None:
            return VineGradient(value, by_edge, by_band)
        for band in by_band:
            # The nodes move with the limit, and their normal weights with them.
            of_weight = _reduced(share, points[band].shape) * points[band].score if band in self.summed else 0
            by_band[band] = (by_band[band] - of_weight).sum(axes)
        return VineGradient(value, by_edge, by_band)


class _Tape(Conditionals):
    """It records the derivatives of each h-function that is worked out, from the first tree up."""

    def __init__(self, vine: Vine, points: Points, by_score: bool):
        super().__init__(vine, points)
        self._by_score, self._terms = by_score, dict[int, Terms[Any]]()
        self.hfuncs: list[tuple[Conditional, int, RankGradient]] = []

    def terms(self, at: int) -> Terms[Any]:
        if at not in self._terms:
            edge, copula = self.vine.structure.edges[at], self.vine.copulas[at]
            self._terms[at] = copula.at(*self.arguments(edge), self._by_score or bool(edge.given))
        return self._terms[at]

    def _hfunc(self, key: Conditional, index: int, given_first: bool) -> Ranks:
        self.hfuncs.append((key, index, found := self.terms(index).hfunc(given_first)))
        return found.ranks


def _reduced(array: Floats, shape: tuple[int, ...]) -> Floats:
    """Sum over the axes along which something of this shape was broadcast."""
    axes = tuple(axis for axis, size in enumerate(shape) if size < array.shape[axis])
    return array.sum(axis=axes, keepdims=True) if axes else array

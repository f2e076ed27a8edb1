"""A vine's density integrated over whatever is not measured, with its derivatives.

The density is a product over the edges, c = Π c_{ij|D}(u_{i|D}, u_{j|D}) (Aas et al. 2009). The two bands of the last
edge integrate in closed form. Others are summed over nodes in their normal score, which are placed for each galaxy
where its integrand lies (Naylor & Smith 1982).
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.structure import Structure
from copulf.copulas.terms import Gradient, RankGradient, Term, Terms
from copulf.copulas.vine import Conditional, Conditionals, Vine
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


class _Formula(NamedTuple):
    terms: list[tuple[int, Term]]
    """The terms of these edges are added up."""
    summed: tuple[str, ...] = ()
    """These bands need nodes."""


def _formula(structure: Structure, region: Region) -> _Formula:
    named = region.edges.keys()
    if region.either and len(region.above) > 1:
        return _Formula([(structure.spanning[frozenset(named)], "log_either")])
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
    return _Formula(terms, summed)


class _Step(NamedTuple):
    edge: int
    arguments: list[Conditional]
    results: list[Conditional]
    """Later edges take these of its h-functions."""


def _steps(structure: Structure, terms: list[tuple[int, Term]]) -> list[_Step]:
    """Return the edges that these terms rest on, from the first tree up."""
    wanted: set[Conditional] = set()
    steps, summed = [], {at for at, _ in terms}
    for at, edge in reversed(list(enumerate(structure.edges))):
        results = [key for band in edge[:2] if (key := (band, edge.members - {band})) in wanted]
        if results or at in summed:
            steps.append(_Step(at, [(band, frozenset(edge.given)) for band in edge[:2]], results))
            wanted.update(steps[-1].arguments)
    return steps[::-1]


class _Nodes:
    """The nodes of a block of galaxies. Arrays run over (nodes of each summed band..., galaxies)."""

    def __init__(self, summed: tuple[str, ...], count: int, region: Region, centre: Floats, width: Floats):
        self.axes = tuple(range(len(summed)))
        self.offsets: dict[str, Floats] = {}
        self._ln_step: Floats = np.zeros(1)
        for axis, band in enumerate(summed):
            # Gauss–Legendre through a sinh, which resolves the peak and still reaches the wings.
            scale = 2 * width[axis]
            reach = np.arcsinh(np.clip(6, 7 * width[axis], 24 * width[axis]) / scale)
            limit = np.arcsinh(-centre[axis] / scale)
            low = np.maximum(-reach, limit) if band in region.above else -reach
            high = np.minimum(reach, limit) if band in region.below else reach
            shape = [count if other == axis else 1 for other in self.axes] + [1]
            unit, weights = (column.reshape(shape) for column in legendre(count))
            growth = np.exp(low + (high - low) * unit)
            decay = 1 / growth
            self.offsets[band] = centre[axis] + width[axis] * (growth - decay)
            self._ln_step = self._ln_step + np.log(weights * ((high - low) * width[axis]) * (growth + decay))

    def around(self, points: Points) -> tuple[Points, Floats]:
        """Return the ranks at the nodes, and the logarithms of their weights."""
        placed, ln_weight = (
            {band: ranks[(None,) * len(self.axes)] for band, ranks in points.items()},
            self._ln_step,
        )
        for band, offset in self.offsets.items():
            placed[band] = ranks = Ranks(score=offset + points[band].score if band in points else offset)
            ln_weight = ln_weight + ranks.ln_normal_pdf
        return placed, ln_weight


class VineIntegral:
    """ln of the copula's part in a region of two or more bands, for the vines of one structure.

    A band has one edge at most. Being above `either` is allowed only for two bands that the first tree joins.
    """

    def __init__(self, vine: Vine, region: Region, points: Points, nodes: int):
        """The nodes go where this vine puts the unmeasured values of galaxies at these points."""
        self._terms, self.summed = _formula(vine.structure, region)
        self._steps, self._count, self._region = _steps(vine.structure, self._terms), nodes, region
        # The integrand's mean along each summed band, as a score measured from the limit if there is one.
        self._centre = np.zeros((len(self.summed), len(region.z)))
        self._width = np.full_like(self._centre, 1.5)
        self._only_block: tuple[_Nodes, Points, Points, Floats] | None = None
        for _ in range(3 if self.summed else 0):
            if self._close_in(vine, points):
                break

    def _close_in(self, vine: Vine, points: Points) -> bool:
        """Move the nodes to the integrand, and tell whether they were already about right."""
        parts = []
        for nodes, placed, ln_weight in self._blocks(points):
            share = ln_sum_and_shares(self._ln_integrand(vine, placed) + ln_weight, nodes.axes)[1]
            offsets = nodes.offsets.values()
            means = [(share * offset).sum(axis=nodes.axes) for offset in offsets]
            squares = [share * (offset - mean) ** 2 for offset, mean in zip(offsets, means, strict=True)]
            parts.append(np.array([means, np.sqrt([square.sum(axis=nodes.axes) for square in squares])]))
        centre, width = np.concatenate(parts, axis=-1)
        settled = (np.abs(centre - self._centre) + np.abs(width - self._width) < width).all()
        # A peak that falls between the nodes looks narrower than it is, so close in by steps.
        self._centre, self._width = centre, np.maximum(width, self._width / 5)
        self._only_block = None
        return bool(settled)

    def _blocks(self, points: Points) -> Iterator[tuple[_Nodes, Points, Floats]]:
        """One block keeps its nodes, and the ranks there while its points stay. Many would take too much memory."""
        size = max(_BLOCK // self._count ** len(self.summed), 32)
        if self._centre.shape[1] <= size:
            kept = self._only_block
            if kept is None or kept[1] != points:
                nodes = (
                    kept[0]
                    if kept
                    else _Nodes(self.summed, self._count, self._region, self._centre, self._width)
                )
                self._only_block = kept = nodes, points, *nodes.around(points)
            yield kept[0], kept[2], kept[3]
            return
        for start in range(0, self._centre.shape[1], size):
            part = slice(start, start + size)
            own = {band: ranks[part] for band, ranks in points.items()}
            nodes = _Nodes(
                self.summed, self._count, self._region, self._centre[:, part], self._width[:, part]
            )
            yield nodes, *nodes.around(own)

    def _ln_integrand(self, vine: Vine, points: Points) -> Floats:
        known, edges = Conditionals(vine, points), vine.structure.edges
        first, *others = (
            getattr(vine.copulas[at], term)(*known.arguments(edges[at])) for at, term in self._terms
        )
        return sum(others, first)

    def value(self, vine: Vine, points: Points) -> Floats:
        if not self.summed:
            return self._ln_integrand(vine, points)
        return np.concatenate(
            [
                ln_sum_and_shares(self._ln_integrand(vine, placed) + ln_weight, nodes.axes)[0]
                for nodes, placed, ln_weight in self._blocks(points)
            ]
        )

    def gradient(self, vine: Vine, points: Points, by_score: bool) -> VineGradient:
        if len(self._terms) == 1 and not self.summed and len(points) == 2:
            ((at, term),) = self._terms
            pair = vine.structure.edges[at][:2]
            gradient = vine.copulas[at].slopes(term, points[pair[0]], points[pair[1]], by_score)
            by_band = dict(zip(pair, gradient.by_score or (), strict=False))
            return VineGradient(gradient.value, {at: gradient.by_parameter}, by_band)
        if not self.summed:
            return self._backwards(vine, points, np.zeros(1), by_score)
        values, by_edge, by_scores = zip(
            *(
                self._backwards(vine, placed, ln_weight, by_score)
                for _, placed, ln_weight in self._blocks(points)
            ),
            strict=True,
        )
        return VineGradient(
            np.concatenate(values),
            {at: np.concatenate([part[at] for part in by_edge], axis=1) for at in by_edge[0]},
            {band: np.concatenate([part[band] for part in by_scores]) for band in points if by_score},
        )

    def _backwards(self, vine: Vine, points: Points, ln_weight: Floats, by_score: bool) -> VineGradient:
        """Differentiate back through the trees (Griewank & Walther 2008), at one cost for any number of parameters."""
        edges, axes = vine.structure.edges, tuple(range(len(self.summed)))
        known: dict[Conditional, Ranks] = {(band, frozenset()): ranks for band, ranks in points.items()}
        terms: dict[int, Terms[Any]] = {}
        hfuncs: dict[Conditional, tuple[int, RankGradient]] = {}
        for at, keys, wanted in self._steps:
            terms[at] = vine.copulas[at].at(known[keys[0]], known[keys[1]], by_score or bool(edges[at].given))
            for key in wanted:
                hfuncs[key] = at, terms[at].hfunc(key[0] == edges[at].second)
                known[key] = hfuncs[key][1].ranks
        found = [terms[at].gradient(term) for at, term in self._terms]
        value, share = ln_sum_and_shares(sum((gradient.value for gradient in found), ln_weight), axes)

        by_edge: dict[int, Floats] = {}
        adjoints: dict[Conditional, Floats] = {}
        arguments = {at: keys for at, keys, _ in self._steps}

        def hand_down(at: int, gradient: Gradient | RankGradient, adjoint: Floats) -> None:
            adjoint = _reduced(adjoint, gradient.by_parameter.shape[1:])
            rows = adjoint * gradient.by_parameter
            rows = rows.sum(axis=tuple(axis + 1 for axis in axes)) if axes else rows
            by_edge[at] = by_edge[at] + rows if at in by_edge else rows
            for key, slope in zip(arguments[at], gradient.by_score or (), strict=False):
                own = _reduced(adjoint * slope, known[key].shape)
                adjoints[key] = adjoints[key] + own if key in adjoints else own

        for (at, _), gradient in zip(self._terms, found, strict=True):
            hand_down(at, gradient, share)
        for key, (at, hfunc) in reversed(hfuncs.items()):
            hand_down(at, hfunc, adjoints[key] * hfunc.to_score())

        by_band = {}
        for band, ranks in points.items() if by_score else ():
            # The nodes move with the limit, and their normal weights with them.
            of_weight = _reduced(share, ranks.shape) * ranks.score if band in self.summed else 0
            by_band[band] = (adjoints[band, frozenset()] - of_weight).sum(axis=axes)
        return VineGradient(value, by_edge, by_band)


def _reduced(array: Floats, shape: tuple[int, ...]) -> Floats:
    """Sum over the axes along which something of this shape was broadcast."""
    axes = tuple(axis for axis, size in enumerate(shape) if size < array.shape[axis])
    return array.sum(axis=axes, keepdims=True) if axes else array

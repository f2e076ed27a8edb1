"""The likelihood of three or more bands, with upper limits, missing values and selection."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.quadrature import ln_normal_pdf
from copulf.copulas.ranks import Ranks
from copulf.copulas.structure import Structure
from copulf.copulas.vine import Vine
from copulf.copulas.vine_integral import DETECTED, MISSING, NODES, Integral
from copulf.fitting.likelihood import SELECTIONS, effective_weights
from copulf.marginals.marginal import Marginal
from copulf.vines.model import VineModel, filled
from copulf.vines.observations import Observations


class VineLikelihood:
    """For the vines of one structure. Call `adapted` first wherever a limit needs nodes."""

    def __init__(self, observations: Observations, structure: Structure):
        observations.require(structure)
        self.observations, self.sample, self.structure = observations, observations.sample, structure
        self.weights = effective_weights(self.sample)
        self.integral = Integral.of(structure, observations.status)
        self._last: _Placement | None = None

    def at(self, marginals: Sequence[Marginal]) -> "PlacedVineLikelihood":
        if self._last is None or self._last.marginals != tuple(marginals):
            self._last = _Placement(self.observations, tuple(marginals))
        return PlacedVineLikelihood(self._last, self.integral)

    def total(self, marginals: Sequence[Marginal], vine: Vine) -> float:
        terms = self.at(marginals).terms(vine)
        return float(terms.sum() if self.weights is None else terms @ self.weights)

    def adapted(self, model: VineModel, nodes: int = NODES) -> "VineLikelihood":
        points = self.at(list(model.marginals.values())).placement.points
        adapted = copy(self)
        with np.errstate(all="ignore"):
            adapted.integral = self.integral.adapted(model.copula, points, nodes)
        return adapted


class _PlacedColumn:
    """One band's values, or its cuts, on its marginal."""

    def __init__(self, marginal: Marginal, log_l: Floats):
        self.marginal = marginal
        self.log_l = filled(marginal, log_l)
        ranks, self.above_floor = marginal.place(self.log_l)
        self.ranks = Ranks(ranks.ln_u, ranks.ln_s, ranks.score)

    @cached_property
    def ln_s_gradient(self) -> Floats:
        return self.marginal.ln_survival_gradient(self.log_l) * self.above_floor

    @property
    def score_gradient(self) -> Floats:
        return -np.exp(self.ranks.ln_s - ln_normal_pdf(self.ranks.score)) * self.ln_s_gradient


class _Placement:
    """All that depends on the marginals alone."""

    def __init__(self, observations: Observations, marginals: tuple[Marginal, ...]):
        self.marginals, self.observations = marginals, observations
        bands, status = observations.sample.bands, observations.status
        by_name = dict(zip(bands, marginals, strict=True))
        self.values = {name: _PlacedColumn(by_name[name], band.log_l) for name, band in bands.items()}
        self.cuts = {name: _PlacedColumn(by_name[name], bands[name].cut) for name in observations.selecting}
        self.points = {name: column.ranks for name, column in self.values.items()}
        self.has_density = {name: (status[name] == DETECTED) & (name != observations.given) for name in bands}
        self.two_cuts = np.sum([bands[name].selects for name in self.cuts], axis=0, dtype=int) == 2
        self.sole_cut = {name: bands[name].selects & ~self.two_cuts for name in self.cuts}
        self.ln_factor = np.zeros(len(observations.sample))
        for name, column in self.values.items():
            self.ln_factor += np.where(self.has_density[name], column.marginal.ln_pdf(column.log_l), 0)
            self.ln_factor[~column.above_floor & (status[name] != MISSING)] = -np.inf
        for name, column in self.cuts.items():
            self.ln_factor -= np.where(self.sole_cut[name], column.ranks.ln_s, 0)
        self.paired = {name: column.ranks[self.two_cuts] for name, column in self.cuts.items()}


class PlacedVineLikelihood:
    def __init__(self, placement: _Placement, integral: Integral):
        self.placement, self._integral = placement, integral
        self._selection = SELECTIONS[placement.observations.sample.selection]

    def _selecting_edge(self, vine: Vine) -> tuple[int, dict[str, Ranks]]:
        index = vine.structure.spanning[frozenset(self.placement.paired)]
        edge = vine.structure.edges[index]
        return index, {name: self.placement.paired[name] for name in (edge.first, edge.second)}

    def terms(self, vine: Vine) -> Floats:
        """ln p of each galaxy."""
        placement = self.placement
        terms = self._integral.value(vine, placement.points) + placement.ln_factor
        if placement.two_cuts.any():
            index, cuts = self._selecting_edge(vine)
            terms[placement.two_cuts] -= getattr(vine.copulas[index], self._selection)(*cuts.values())
        return terms

    def scores(self, vine: Vine, by_marginals: bool = False) -> tuple[Floats, Floats]:
        """ln p of each galaxy, and its derivatives: by the vine's parameters, then by each marginal's."""
        placement, two_cuts = self.placement, self.placement.two_cuts
        terms, of_vine, by_score = self._integral.gradient(vine, placement.points, by_marginals)
        of_marginals = {}
        for name, slope in by_score.items():
            column = placement.values[name]
            of_density = placement.has_density[name] * column.marginal.ln_pdf_gradient(column.log_l)
            of_marginals[name] = slope * column.score_gradient + of_density
            if name in placement.cuts:
                of_marginals[name] -= placement.sole_cut[name] * placement.cuts[name].ln_s_gradient
        if two_cuts.any():
            index, cuts = self._selecting_edge(vine)
            u, v = cuts.values()
            selected = vine.copulas[index].slopes(self._selection, u, v, by_marginals)
            terms[two_cuts] -= selected.value
            of_vine[vine.slices[index], two_cuts] -= selected.by_parameter
            for name, slope in zip(cuts, selected.by_score or (), strict=False):
                of_marginals[name][:, two_cuts] -= slope * placement.cuts[name].score_gradient[:, two_cuts]
        return terms + placement.ln_factor, np.concatenate([of_vine, *of_marginals.values()])

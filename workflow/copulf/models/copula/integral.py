"""The number density in a region under marginals and a vine: the vine's part, times the marginals' own factors."""

from typing import TYPE_CHECKING

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine_integral import Gradient, VineIntegral
from copulf.core.arrays import Floats
from copulf.core.regions import Region
from copulf.marginals.marginal import Marginal

if TYPE_CHECKING:
    from copulf.models.copula.model import CopulaModel


class _Placed:
    """One band's edge of a region, on its marginal."""

    def __init__(self, marginal: Marginal, region: Region, band: str):
        edges = region.edges
        self.marginal, self._log_l, self._z = marginal, edges[band], region.z
        self.ranks, self._above_floor = marginal.place(self._log_l, self._z)
        self._is_density = band in region.at
        # With no other band, a bound needs no copula.
        self._tail = None
        if len(edges) == 1 and not self._is_density:
            self._tail = self.ranks.ln_s if band in region.above else self.ranks.ln_u
        self._sign = 1 if band in region.above else -1
        ln_factor = marginal.ln_pdf(self._log_l, self._z) if self._is_density else self._tail
        if band not in region.above and not self._above_floor.all():
            ln_factor = np.where(self._above_floor, 0 if ln_factor is None else ln_factor, -np.inf)
        self.ln_factor = ln_factor

    def gradient(self, by_score: Floats | None, rescaled: bool) -> Floats:
        """By the marginal's declared parameters, given the derivative of the vine's part by this band's score."""
        marginal, log_l, z = self.marginal, self._log_l, self._z
        if self._tail is not None:
            by_ln_s = self._sign * np.exp(self.ranks.ln_s - self._tail) * self._above_floor
            return by_ln_s * marginal.ln_survival_gradient(log_l, z)
        if by_score is None:
            return marginal.ln_pdf_gradient(log_l, z)
        if rescaled or (gradient := marginal.normal_score_gradient(log_l, z)) is None:
            by_score = -by_score * np.exp(self.ranks.ln_s - self.ranks.ln_normal_pdf) * self._above_floor
            gradient = marginal.ln_survival_gradient(log_l, z)
        gradient *= by_score
        if self._is_density:
            gradient += marginal.ln_pdf_gradient(log_l, z)
        return gradient


class CopulaIntegral:
    """The galaxies stay placed on a marginal for as long as it does not change."""

    def __init__(self, model: "CopulaModel", region: Region, nodes: int):
        self._region, self._bands = region, list(region.edges)
        self._placed: dict[str, _Placed] = {}
        self._vine_part = None
        self._ln_factor = np.full(len(region.z), np.log(model.n0))
        if len(self._bands) > 1:
            self._vine_part = VineIntegral(model.vine, region, self._points(model), nodes)
        self.needs_nodes = bool(self._vine_part and self._vine_part.summed)

    def _points(self, model: "CopulaModel") -> dict[str, Ranks]:
        moved = [
            band
            for band in self._bands
            if band not in self._placed or self._placed[band].marginal is not model.marginals[band]
        ]
        if moved:
            self._placed |= {band: _Placed(model.marginals[band], self._region, band) for band in moved}
            factors = [each.ln_factor for each in self._placed.values() if each.ln_factor is not None]
            self._ln_factor = sum(factors, np.log([model.n0]))
        return {band: placed.ranks for band, placed in self._placed.items()}

    def value(self, model: "CopulaModel") -> Floats:
        points = self._points(model)
        return self._ln_factor + (self._vine_part.value(model.vine, points) if self._vine_part else 0)

    def gradient(self, model: "CopulaModel") -> tuple[Floats, Floats]:
        vine, free, points = model.vine, model.free, self._points(model)
        fitted = free.jacobians.keys() & points
        part = Gradient(np.zeros(1), {}, {})
        if self._vine_part:
            part = self._vine_part.gradient(vine, points, bool(fitted))
        value = part.value + self._ln_factor
        if not free.parameters and len(part.by_edge) == len(vine.copulas) == 1:
            return value, part.by_edge[0]
        leading = len(vine.values)
        gradient = np.zeros((leading + len(free.parameters), len(value)))
        for edge, rows in part.by_edge.items():
            gradient[vine.slices[edge]] = rows
        for band in fitted:
            own, jacobian = free.jacobians[band]
            declared = self._placed[band].gradient(part.by_score.get(band), band in free.rescaled_bands)
            np.matmul(jacobian, declared, out=gradient[leading:][own])
        return value, gradient

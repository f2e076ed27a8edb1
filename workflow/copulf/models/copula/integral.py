"""The number density in a region under marginals and a vine: the vine's part, times the marginals' own factors."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine_integral import VineGradient, VineIntegral
from copulf.core.arrays import LN10, Floats
from copulf.core.errors import MissingInput
from copulf.core.regions import Region
from copulf.fitting.model import Integral
from copulf.marginals.marginal import Marginal

if TYPE_CHECKING:
    from copulf.models.copula.model import CopulaModel


def integral_over(model: "CopulaModel", region: Region, nodes: int) -> Integral:
    """Prepare any region, as a sum or a difference of those that a vine can integrate directly."""
    between = sorted(region.above.keys() & region.below.keys())
    if region.either and len(region.above) > 1:
        if between:
            raise MissingInput(
                f"A copula cannot count galaxies above either cut that are also below a limit in {between[0]}."
            )
        if len(region.edges) > 2 or not model.vine.structure.joins(region.above):
            return _Sum([(1, integral_over(model, part, nodes)) for part in region.disjoint_parts()])
    if between:
        # Galaxies lie in the bright tail, so n(> a) − n(> b) keeps the digits that n(< b) − n(< a) would lose.
        below = dict(region.below)
        top = {between[0]: below.pop(between[0])}
        whole = replace(region, below=below)
        excess = replace(whole, above={**region.above, **top})
        return _Sum([(1, integral_over(model, whole, nodes)), (-1, integral_over(model, excess, nodes))])
    return CopulaIntegral(model, region, nodes)


class _Sum(Integral):
    """It adds several integrals, each with its sign."""

    def __init__(self, parts: list[tuple[int, Integral]]):
        self._signs, self._parts = np.array([[sign] for sign, _ in parts]), [part for _, part in parts]
        self.needs_nodes = any(part.needs_nodes for part in self._parts)

    def _total_and_shares(self, values: Floats) -> tuple[Floats, Floats]:
        # A part that lies above an infinite edge has no value, and holds no galaxies.
        values = np.where(np.isnan(values), -np.inf, values)
        largest = np.maximum(values.max(axis=0), np.finfo(float).min)
        terms = self._signs * np.exp(values - largest)
        total = np.maximum(terms.sum(axis=0), 0)
        return largest + np.log(total), terms / total

    def value(self, model: "CopulaModel") -> Floats:
        return self._total_and_shares(np.array([part.value(model) for part in self._parts]))[0]

    def gradient(self, model: "CopulaModel") -> tuple[Floats, Floats]:
        values, gradients = zip(*(part.gradient(model) for part in self._parts), strict=True)
        total, shares = self._total_and_shares(np.array(values))
        return total, np.where(shares[:, None] == 0, 0, shares[:, None] * np.array(gradients)).sum(axis=0)


class _Placed:
    """It places one band's edge of a region on its marginal."""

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
        """Differentiate by the marginal's parameters, given the derivative of the vine's part by this score."""
        marginal, log_l, z = self.marginal, self._log_l, self._z
        if self._tail is not None:
            by_ln_s = self._sign * np.exp(self.ranks.ln_s - self._tail) * self._above_floor
            return by_ln_s * marginal.ln_survival_gradient(log_l, z)
        if by_score is None:
            return marginal.ln_pdf_gradient(log_l, z)
        if marginal.is_normal and not rescaled:
            gradient = marginal.normal_score_gradient(self.ranks.score, z)
        else:
            by_score = -by_score * np.exp(self.ranks.ln_s - self.ranks.ln_du) * self._above_floor
            gradient = marginal.ln_survival_gradient(log_l, z)
        gradient *= by_score
        if self._is_density:
            gradient += marginal.ln_pdf_gradient(log_l, z)
        return gradient


class CopulaIntegral(Integral):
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
        part = VineGradient(np.zeros(1), {}, {})
        if self._vine_part:
            part = self._vine_part.gradient(vine, points, bool(fitted))
        value = part.value + self._ln_factor
        if not free.parameters and len(part.by_edge) == len(vine.copulas) == 1:
            return value, part.by_edge[0]
        gradient = np.zeros((model.marginal_rows.stop + bool(model.ridge), len(value)))
        gradient[model.marginal_rows.stop :] = LN10
        for edge, rows in part.by_edge.items():
            gradient[vine.slices[edge]] = rows
        for band in fitted:
            own, jacobian = free.jacobians[band]
            declared = self._placed[band].gradient(part.by_score.get(band), band in free.rescaled_bands)
            np.matmul(jacobian, declared, out=gradient[model.marginal_rows][own])
        return value, gradient

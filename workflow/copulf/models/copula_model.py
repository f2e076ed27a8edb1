"""A bivariate luminosity function: two marginals and the copula that joins them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from copulf.arrays import Floats
from copulf.copulas.base import Copula
from copulf.copulas.families import copula_from_dict
from copulf.copulas.ranks import Ranks
from copulf.errors import InputError
from copulf.fitting.likelihood import SELECTIONS
from copulf.marginals.marginal import LN_CERTAIN, check_values
from copulf.marginals.population import Population, saved_marginals

Cuts = Mapping[str, ArrayLike]
"""log L for each band and galaxy. NaN, or a band left out, means that the band does not select."""


@dataclass(frozen=True)
class BivariateModel(Population):
    """Luminosities are log L. Redshifts `z` matter only where a marginal evolves."""

    copula: Copula

    def other(self, band: str) -> str:
        check_values(self.marginals, {band: np.nan})
        return self.bands[1 - self.bands.index(band)]

    def _ranks(self, band: str, log_l: ArrayLike, z: ArrayLike | None) -> Ranks:
        return self.marginals[band].place(np.atleast_1d(log_l), z)[0]

    def _ln_density(self, values: Mapping[str, ArrayLike], z: ArrayLike | None) -> Floats:
        """Of the probability, per dex²."""
        check_values(self.marginals, values)
        with np.errstate(all="ignore"):
            (u, u_inside), (v, v_inside) = (
                marginal.place(np.atleast_1d(values[band]), z) for band, marginal in self.marginals.items()
            )
            ln_pdf = self.copula.log_pdf(u, v) + sum(
                self.marginals[b].ln_pdf(x, z) for b, x in values.items()
            )
        unknown = np.isnan(np.add(*map(np.asarray, values.values())))
        return np.where(unknown, np.nan, np.where(u_inside & v_inside, ln_pdf, -np.inf))

    def density(self, first: ArrayLike, second: ArrayLike, z: ArrayLike | None = None) -> Floats:
        """In Mpc⁻³ dex⁻²; zero below either floor."""
        ln_density = self._ln_density(dict(zip(self.bands, (first, second), strict=True)), z)
        return _shaped_like(self.n0 * np.exp(ln_density), first, second, z)

    def _hfunc(self, given: str, known: Ranks, other: Ranks) -> Ranks:
        return (
            self.copula.hfunc1(known, other) if given == self.bands[0] else self.copula.hfunc2(other, known)
        )

    def _hinv(self, given: str, known: Ranks, level: Ranks) -> Ranks:
        return self.copula.hinv1(known, level) if given == self.bands[0] else self.copula.hinv2(level, known)

    def conditional_pdf(
        self, band: str, log_l: ArrayLike, given: ArrayLike, z: ArrayLike | None = None
    ) -> Floats:
        """Per dex of `band`, among galaxies whose other band has the luminosity `given`."""
        known = self.other(band)
        ln_density = self._ln_density({band: log_l, known: given}, z)
        return self._given(
            known, given, z, log_l, lambda _: np.exp(ln_density - self.marginals[known].ln_pdf(given, z))
        )

    def conditional_cdf(
        self, band: str, log_l: ArrayLike, given: ArrayLike, z: ArrayLike | None = None
    ) -> Floats:
        known = self.other(band)
        check_values(self.marginals, {band: log_l})
        # Far enough below any knee to stand for −∞, which has no rank.
        finite = np.maximum(log_l, self.marginals[band].form.log_l_star - 100)
        return self._given(
            known, given, z, log_l, lambda u: self._hfunc(known, u, self._ranks(band, finite, z)).u
        )

    def conditional_quantile(
        self, band: str, probability: ArrayLike, given: ArrayLike, z: ArrayLike | None = None
    ) -> Floats:
        known, wanted = self.other(band), np.atleast_1d(probability)
        if not np.all((wanted > 0) & (wanted < 1)):
            raise InputError(f"The probability must be above 0 and below 1, not {probability!r}.")
        level, marginal = Ranks.from_uniform(wanted), self.marginals[band]
        return self._given(
            known, given, z, probability, lambda u: marginal.quantile(self._hinv(known, u, level), z)
        )

    def _given(
        self,
        band: str,
        log_l: ArrayLike,
        z: ArrayLike | None,
        other: ArrayLike,
        of: Callable[[Ranks], Floats],
    ) -> Floats:
        """A function of this band's ranks and an `other` argument. NaN below the floor, where no galaxy is."""
        check_values(self.marginals, {band: log_l})
        with np.errstate(all="ignore"):
            ranks, inside = self.marginals[band].place(np.atleast_1d(log_l), z)
            return _shaped_like(np.where(inside, of(ranks), np.nan), log_l, other, z)

    def _ln_above(self, cuts: Cuts, z: Floats) -> Floats:
        """ln S at each band's cut, in rows; −∞ where a band does not select."""
        for band in cuts:
            self.other(band)
        rows = np.full((2, len(z)), -np.inf)
        for row, band in zip(rows, self.bands, strict=True):
            cut = np.broadcast_to(np.asarray(cuts.get(band, np.nan), float), z.shape)
            selects = ~np.isnan(cut)
            row[selects] = self._ranks(band, cut[selects], z[selects]).ln_s
        return rows

    def ln_selected(self, cuts: Cuts, z: Floats, selection: str = "either") -> Floats:
        """The logarithm of the probability that a galaxy passes either cut, or both."""
        ln_above = self._ln_above(cuts, z)
        selects = np.isfinite(ln_above)
        result = np.where(selects.any(axis=0), ln_above.max(axis=0), 0.0)
        if (two := selects.all(axis=0)).any():
            u, v = (Ranks(ln_s=row) for row in ln_above[:, two])
            result[two] = getattr(self.copula, SELECTIONS[selection])(u, v)
        return result

    def draw(
        self, cuts: Cuts, z: Floats, rng: np.random.Generator, selection: str = "either"
    ) -> dict[str, Floats]:
        """True luminosities of one selected galaxy at each z. −∞ is a galaxy too faint to detect in a band."""
        ln_above = self._ln_above(cuts, z)
        ln_above[0, np.isinf(ln_above).all(axis=0)] = LN_CERTAIN
        needs_both = np.isfinite(ln_above).all(axis=0) & (selection == "both")
        ln_s = np.empty_like(ln_above)
        ln_s[:, ~needs_both] = self._draw_above_either(ln_above[:, ~needs_both], rng)
        if needs_both.any():
            ln_s[:, needs_both] = self._draw_above_both(ln_above[:, needs_both], rng)
        return {
            b: m.quantile(Ranks(ln_s=row), z)
            for (b, m), row in zip(self.marginals.items(), ln_s, strict=True)
        }

    def _draw_above_either(self, ln_above: Floats, rng: np.random.Generator) -> Floats:
        """Draw from one band's bright end, in proportion; keep half of those that both bands could give."""
        ln_s = np.empty_like(ln_above)
        pending = np.arange(ln_above.shape[1])
        while pending.size:
            leader = np.argmax(ln_above[:, pending] + rng.gumbel(size=(2, pending.size)), axis=0)
            for index, band in enumerate(self.bands):
                rows = pending[leader == index]
                ln_s[index, rows] = ln_above[index, rows] - rng.exponential(size=rows.size)
                level = Ranks(score=rng.standard_normal(rows.size))
                ln_s[1 - index, rows] = self._hinv(band, Ranks(ln_s=ln_s[index, rows]), level).ln_s
            in_both = (ln_s[:, pending] < ln_above[:, pending]).all(axis=0)
            pending = pending[in_both & (rng.random(pending.size) < 0.5)]
        return ln_s

    def _draw_above_both(self, ln_above: Floats, rng: np.random.Generator) -> Floats:
        """By inversion, since rejection can take for ever in this corner."""
        u_cut, v_cut = (Ranks(ln_s=row) for row in ln_above)
        exponentials = rng.exponential(size=ln_above.shape)
        target = self.copula.log_survival(u_cut, v_cut) - exponentials[0]
        ln_s = _bisect(lambda x: self.copula.log_survival(Ranks(ln_s=x), v_cut) > target, target, u_cut.ln_s)
        u = Ranks(ln_s=ln_s)
        level = Ranks(ln_s=self.copula.hfunc1(u, v_cut).ln_s - exponentials[1])
        return np.array([ln_s, self.copula.hinv1(u, level).ln_s])

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"copula": self.copula.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "BivariateModel":
        return cls(saved_marginals(saved), copula_from_dict(saved["copula"]))


def _shaped_like(result: Floats, *arguments: Any) -> Floats:
    """Copulas work on arrays; numbers in should give a number out."""
    shape = np.broadcast_shapes(*map(np.shape, arguments))
    return result + np.zeros(shape) if shape else result[0]


def _bisect(is_too_high: Callable[[Floats], Any], low: Floats, high: Floats) -> Floats:
    for _ in range(30):
        middle = (low + high) / 2
        above = is_too_high(middle)
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2

"""Choosing the copula of one edge of a vine, from the ranks of its two bands."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.families import candidates
from copulf.copulas.gaussian import Gaussian
from copulf.copulas.ranks import Ranks
from copulf.copulas.terms import Terms
from copulf.copulas.vine import transposed
from copulf.core.arrays import Floats
from copulf.fitting.optimise import Evaluation, summarise
from copulf.models.copula.trial_fits import trial_maximum

_CORRELATIONS = np.tanh(np.linspace(-3.5, 3.5, 701))
# A misfit of the shift below this, in ln L, hardly bears on the pair.
_CLEAR_GAIN = 3.0


@dataclass(frozen=True)
class FittedPair:
    ranks: dict[str, Ranks]
    """These are the ranks of its two bands, in the order of the copulas' arguments."""
    shortlist: list[Copula]
    """The best comes first."""
    merit: float
    """The merit is the best one's ln L, less the penalty for its parameters."""
    _conditionals: dict[str, Ranks] = field(default_factory=dict)

    def given_the_other(self, band: str) -> Ranks:
        if band not in self._conditionals:
            best = self.shortlist[0]
            hfunc = best.hfunc2 if band == next(iter(self.ranks)) else best.hfunc1
            self._conditionals[band] = hfunc(*self.ranks.values())
        return self._conditionals[band]

    def shortlist_with_first(self, band: str) -> list[Copula]:
        return self.shortlist if band == next(iter(self.ranks)) else swapped(self.shortlist)


def swapped(copulas: Sequence[Copula]) -> list[Copula]:
    """Return the same copulas, for arguments in the other order."""
    return [replace(copula, rotation=transposed(copula.rotation)) for copula in copulas]


class _Shift(NamedTuple):
    """The copula that joins the rank of v given u to that of the selecting band given u."""

    copula: Copula
    selecting: Ranks

    def gradients(self, parameters: Sequence[float], pair: Terms[Any]) -> tuple[Floats, Floats, Floats]:
        """Return ln of its density at these parameters, and the gradients by the pair's parameters and by its own."""
        v_given_u, own = pair.hfunc(given_u=True), self.copula.with_parameters(parameters)
        ln_pdf, by_own, by_scores = own.slopes("log_pdf", v_given_u.ranks, self.selecting, by_score=True)
        assert by_scores is not None
        return ln_pdf, by_scores[0] * v_given_u.to_score() * v_given_u.by_parameter, by_own


class PairFitter(NamedTuple):
    """To fit the copula of ranks u and v is to fit the distribution of v given u.

    Selection on a third band shifts that distribution. So `selecting`, that band's rank given u, is joined to the rank
    of v given u by a second copula, which is fitted along with the pair and takes up the shift.
    """

    weights: Floats
    families: Sequence[str] | None
    penalty: float
    """A parameter must gain this much in ln L to be worth having."""
    margin: float
    """A family stays on the shortlist this far below the best."""

    def gaussian(self, ranks: dict[str, Ranks], selecting: Ranks | None = None) -> FittedPair:
        """Fit a Gaussian copula. Its ln L needs only three sums, so every correlation can be tried."""
        u, v = ranks.values()
        rho = _CORRELATIONS if selecting is None else np.array(self._regressed(u, v, selecting)[:1])
        squares, products = self.weights @ (u.score**2 + v.score**2), self.weights @ (u.score * v.score)
        quadratic = rho * (rho * squares - 2 * products) / (1 - rho**2)
        ln_l = -(self.weights.sum() * np.log1p(-(rho**2)) + quadratic) / 2
        return FittedPair(ranks, [Gaussian.nearest([rho[ln_l.argmax()]])], ln_l.max() - self.penalty)

    def _regressed(self, u: Ranks, v: Ranks, selecting: Ranks) -> tuple[float, float]:
        """Return the correlation of u and v before selection, and that of v and the selecting band given u."""
        scores = np.array([u.score, selecting.score, v.score])
        moments = scores * self.weights @ scores.T / self.weights.sum() + 1e-6 * np.eye(3)
        on_u, on_selecting = coefficients = np.linalg.solve(moments[:2, :2], moments[:2, 2])
        variance_given_u = on_selecting**2 + moments[2, 2] - coefficients @ moments[:2, 2]
        return on_u / np.sqrt(on_u**2 + variance_given_u), on_selecting / np.sqrt(variance_given_u)

    def best(
        self, ranks: dict[str, Ranks], starts: Sequence[Copula], selecting: Ranks | None = None
    ) -> FittedPair:
        """Fit the family of each start, and keep the best."""
        u, v = ranks.values()
        if selecting is None:
            return FittedPair(ranks, *self._shortlist(u, v, starts))
        shift: Copula = Gaussian.nearest(self._regressed(u, v, selecting)[1:])
        shortlist, _ = self._shortlist(u, v, starts, _Shift(shift, selecting))
        # A shift of the wrong family would leave its mark on the pair, so choose that too, and fit again.
        residuals = {"v": shortlist[0].hfunc1(u, v), "selecting": selecting}
        if (fitted := self.best(residuals, self.starts(residuals))).merit > self.gaussian(
            residuals
        ).merit + _CLEAR_GAIN:
            shortlist, _ = self._shortlist(u, v, starts, _Shift(fitted.shortlist[0], selecting))
        # The shift is no part of the vine, in which later edges do its work.
        ln_l = float(self.weights @ shortlist[0].log_pdf(u, v))
        return FittedPair(ranks, shortlist, ln_l - self.penalty * len(shortlist[0].parameters))

    def starts(self, ranks: dict[str, Ranks]) -> list[Copula]:
        """Return a member of each allowed family, near these ranks' dependence."""
        tau = self.gaussian(ranks).shortlist[0].tau
        return [
            start for family, turn in candidates(self.families, tau) for start in family.starts(tau, turn)
        ]

    def _shortlist(
        self, u: Ranks, v: Ranks, starts: Sequence[Copula], shift: _Shift | None = None
    ) -> tuple[list[Copula], float]:
        """Return the copulas that come within the margin, and the best one's merit."""
        of_shift, shift_bounds = (shift.copula.parameters, shift.copula.bounds) if shift else ((), ())

        @cache
        def evaluate(copula: Copula, *of_shift: float) -> Evaluation | None:
            with np.errstate(all="ignore"):
                terms, gradients, _ = (pair := copula.at(u, v)).density()
                if shift:
                    ln_pdf, by_pair, by_own = shift.gradients(of_shift, pair)
                    terms, gradients = terms + ln_pdf, np.vstack([gradients + by_pair, by_own])
                return summarise(terms, gradients, self.weights)

        def objective(start: Copula, x: Floats) -> Evaluation | None:
            count = len(start.parameters)
            return evaluate(start.with_parameters(x[:count]), *x[count:])

        merits = {starts[0]: -np.inf}
        # The likeliest go first, so that the others can be given up early.
        for start in sorted(
            starts, key=lambda start: -at.value if (at := evaluate(start, *of_shift)) else np.inf
        ):
            count = len(start.parameters)
            to_beat = max(merits.values()) - self.margin + self.penalty * count
            value, x = trial_maximum(
                partial(objective, start), start.parameters + of_shift, start.bounds + shift_bounds, to_beat
            )
            if x is not None:
                merits[start.with_parameters(x[:count])] = value - self.penalty * count
        ranked = sorted(merits, key=merits.__getitem__, reverse=True)
        best = merits[ranked[0]]
        return [copula for copula in ranked if merits[copula] >= best - self.margin], best

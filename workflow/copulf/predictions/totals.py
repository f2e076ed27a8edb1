"""A band's light: above a limit from the model itself, and below it from forms that are fitted to the model.

Each form minimises the Poisson deviance Σⱼ Nⱼ (ρⱼ − 1 − ln ρⱼ), where ρ is the form over the model's function and N
counts the detections in a cell. That is nearly the form's own likelihood, and it serves bands that do not select too.
The forms are averaged with Akaike's weights, and their spread joins the error (Buckland et al. 1997).
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from copulf.core.arrays import LN10, Floats, ln_sum_and_shares
from copulf.core.errors import ConvergenceError, MissingInput, Skipped, attempt, required
from copulf.core.parameter import Role
from copulf.core.regions import Region
from copulf.fitting.optimise import Evaluation, maximise
from copulf.marginals.forms import Form, typical_form
from copulf.predictions.coverage import STEP, Coverage, Varied

# The forms, with the parameters that are held. A second Schechter function stands for an upturn at the faint end.
_FORMS = {"schechter": {}, "saunders": {}, "double_power_law": {}, "double_schechter": {"alpha2": 1.5}}
_CELLS = 40
_DEPTH_DEX = 8
# No form can show a change of slope below the limit, so the error allows for one of this size, or for an upturn to
# this α if that adds more light. That is the usual faint end of measured functions.
_UNSEEN_BEND, _UPTURN_ALPHA = 0.1, 1.35
# A total is given if it is good to 15% at two standard errors, apart from the error of what is measured.
_LARGEST_ERROR = 0.075


class Light:
    """The light or mass of some bands per Mpc³. It is NaN where a band is not seen down to its limit."""

    def __init__(
        self, coverage: Coverage, bands: Iterable[str], z: Floats | None = None, shares: Floats | float = 1.0
    ):
        """With `z`, the light is an average over shells at those redshifts, which have these `shares` of the volume."""
        self.coverage, self._z, self._shares = coverage, coverage.z if z is None else z, shares
        self.seen = {band: self.above(band, coverage.lowest_seen(band)) for band in bands}
        self._growths = {band: attempt(partial(self._growth, band)) for band in bands}

    def above(self, band: str, limit: float) -> Varied:
        """Sum the model's own function, so that a bright tail keeps its light whatever the forms do."""
        return self._above(band, limit, self._z, self._shares)

    def _above(self, band: str, limit: float, z: Floats | float, shares: Floats | float) -> Varied:
        coverage = self.coverage
        edges = np.linspace(
            np.fmin(limit, coverage.brightest[band]), coverage.brightest[band], 4 * _CELLS + 1
        )
        log_l, redshifts = np.meshgrid((edges[1:] + edges[:-1]) / 2, z)
        factors = (np.outer(shares, np.diff(edges)) * 10**log_l).ravel()
        light = coverage.varied(Region(redshifts.ravel(), {band: log_l.ravel()}), factors)
        return np.where(coverage.is_seen_above(band, np.array(limit)), light, np.nan)

    def totals(self, factors: Mapping[str, float]) -> list[Varied]:
        """Return some bands' whole light times these factors. All are NaN unless their sum is well enough known."""
        if not self._unseen_error(factors) <= _LARGEST_ERROR:
            return [np.nan * self.seen[band] for band in factors]
        return [factor * self.seen[band] * required(self._growths[band]) for band, factor in factors.items()]

    def why_no_total(self, band: str) -> str:
        """Return the reason, which is empty if the band's total is given."""
        if isinstance(growth := self._growths[band], Skipped):
            return growth.reason
        name, error = self.coverage.sample.symbol(band), self._unseen_error({band: 1})
        return (
            f"The function of {name} is seen only above log {name} = {self.coverage.lowest_seen(band):.2f}, which "
            f"leaves its total uncertain by {f'{error:.0%}' if error < 1 else 'over 100%'}."
        ) * (not error <= _LARGEST_ERROR)

    def _unseen_error(self, factors: Mapping[str, float]) -> float:
        """Return the relative error that a sum of totals would have if the light that is seen were exact."""
        if any(isinstance(self._growths[band], Skipped) for band in factors):
            return np.nan
        total = np.sum(
            [factors[band] * self.seen[band][0] * required(self._growths[band]) for band in factors], axis=0
        )
        return float(self.coverage.errors(total) / total[0])

    def _growth(self, band: str) -> Varied:
        """Return the whole light over that which is seen. It is taken to be the same in every shell."""
        coverage, name = self.coverage, self.coverage.sample.symbol(band)
        if np.isnan(lowest := coverage.lowest_seen(band)):
            raise MissingInput(f"The limits hide over a tenth of the galaxies at every {name}.")
        seen = coverage.log_l[band][coverage.log_l[band] >= lowest]
        counts, edges = np.histogram(seen, _CELLS, (lowest, coverage.ranges[band][1] + 0.1))
        log_l, found = (edges[1:] + edges[:-1]) / 2, []
        with np.errstate(all="ignore"):
            ln_phi = np.log(coverage.varied(coverage.region({band: log_l})))
            for form, held in _FORMS.items():
                with suppress(ConvergenceError):
                    found.append(
                        _faint_light(typical_form(form, held, seen, 1.0), log_l, ln_phi, 1.0 * counts, lowest)
                    )
        if not found:
            raise MissingInput(f"No analytic form fits the function of {name}, so it cannot be continued.")
        aic, faint, bend = map(np.array, zip(*found, strict=True))
        weights = ln_sum_and_shares(-aic / 2)[1]
        mean, own_row = weights @ faint, coverage.model.bands.index(band) - len(coverage.model.bands)
        mean[own_row] += STEP * np.sqrt(weights @ (faint[:, 0] - mean[0]) ** 2 + (weights @ bend) ** 2)
        return 1 + mean / self._above(band, lowest, coverage.z, 1.0)


def _faint_light(
    start: Form, log_l: Floats, varied: Varied, counts: Floats, lowest: float
) -> tuple[float, Varied, float]:
    """Fit one form to ln φ. Return its AIC, its light below `lowest`, and the effect of a bend."""
    ln_phi = varied[0]
    start = start.shifted(log_phi=np.average(ln_phi - start.ln_phi(log_l), weights=counts) / LN10)

    def form_at(values: Floats) -> Form:
        return replace(start, **dict(zip(start.values, values, strict=True)))

    def objective(values: Floats) -> Evaluation | None:
        form = form_at(values)
        ln_ratio, slopes = form.ln_phi(log_l) - ln_phi, form.ln_phi_gradient(log_l)
        value = float(counts @ (ln_ratio - np.expm1(ln_ratio)))
        gradient = -slopes @ (counts * np.expm1(ln_ratio))
        return Evaluation(value, gradient, slopes * counts @ slopes.T) if np.isfinite(value) else None

    # A second knee is held too, since only the faint end of its component shows.
    held = np.array([name in (*_FORMS[start.name], "log_l_star2") for name in start.values])
    declared = [each.starting_at(start.values[each.name]) for each in start.declared]
    # A knee far below the limit would be a guess at where the light ends.
    bounds = [(lowest - 1, each.bounds[1]) if each.role is Role.KNEE else each.bounds for each in declared]
    first = np.clip([*start.values.values()], *np.transpose(bounds))
    best = maximise(objective, first, bounds, held, False, 1e-4)
    form, depths = form_at(best.x), (np.arange(400) + 0.5) * _DEPTH_DEX / 400
    light = np.exp(form.ln_phi(lowest - depths) + LN10 * (lowest - depths)) * _DEPTH_DEX / 400
    free = ~held & ~best.on_bound
    slopes = form.ln_phi_gradient(log_l)[free]
    response = np.linalg.pinv(slopes * counts @ slopes.T) @ (slopes * counts)
    by_ln_phi = form.ln_phi_gradient(lowest - depths)[free] @ light @ response
    upturn = np.exp(form.ln_phi(np.array(lowest)) + LN10 * lowest) / (LN10 * (2 - _UPTURN_ALPHA))
    bend = max(_UNSEEN_BEND * LN10 * depths @ light, upturn - light.sum())
    return 2 * (~held).sum() - 2 * best.value, light.sum() + (varied - ln_phi) @ by_ln_phi, bend

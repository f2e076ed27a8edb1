"""The light below a band's limit, from analytic forms fitted to the model's own function where it is seen.

Each form minimises the Poisson deviance Σⱼ Nⱼ (ρⱼ − 1 − ln ρⱼ), where ρ is the form over the model's function and N
counts the detections in a cell. That is nearly the form's own likelihood, and it serves bands that do not select too.
The forms are averaged with Akaike's weights, and their spread joins the error (Buckland et al. 1997).
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.errors import ConvergenceError, MissingInput, Skipped
from copulf.core.parameter import Role
from copulf.fitting.optimise import Evaluation, maximise
from copulf.marginals.forms import Form, typical_form
from copulf.predictions.coverage import Coverage

# The forms, with the parameters that are held. A second Schechter function stands for an upturn at the faint end.
_FORMS = {"schechter": {}, "saunders": {}, "double_power_law": {}, "double_schechter": {"alpha2": 1.5}}
_CELLS = 40
_DEPTH_DEX = 8
# No form can show a change of slope below the limit, so the error allows for one of this size, or for an upturn to
# this α if that adds more light. That is the usual faint end of measured functions.
_UNSEEN_BEND, _UPTURN_ALPHA = 0.1, 1.35
# A total is given if it is good to 15% at two standard errors, apart from the error of what is measured.
_LARGEST_ERROR = 0.075


class Light(NamedTuple):
    """A sum of light or mass per Mpc³."""

    value: float
    gradient: Floats
    """Its derivatives by the fit's parameters."""
    further_error: float = 0.0
    """The part of its error that does not come from those."""
    unseen_error: float = 0.0
    """The whole error of continuing it below the limit."""


def is_determined(lights: Sequence[Light | Skipped], factors: Iterable[float] = (1,)) -> bool:
    """Say whether the light below the limits leaves a weighted sum of totals well enough known to be given."""
    parts = [(each.value, each.unseen_error) if each else (np.nan, np.nan) for each in lights]
    values, errors = np.transpose(parts) * [*factors]
    return bool(np.linalg.norm(errors) <= _LARGEST_ERROR * values.sum())


def why_no_total(coverage: Coverage, band: str, total: Light | Skipped) -> str:
    """Return the reason, which is empty if the band's total is given."""
    if isinstance(total, Skipped):
        return total.reason
    name, error = coverage.sample.symbol(band), total.unseen_error / total.value
    return (
        f"The function of {name} is seen only above log {name} = {coverage.lowest_seen(band):.2f}, which leaves its "
        f"total uncertain by {f'{error:.0%}' if error < 1 else 'over 100%'}."
    ) * (not is_determined([total]))


def light_above(
    coverage: Coverage, band: str, limit: float, z: Floats | None = None, shares: Floats | float = 1.0
) -> Light:
    """Sum the model's own function, so that a bright tail keeps its light whatever the forms do.

    With `z`, average it over shells at those redshifts, which have these `shares` of the volume.
    """
    edges = np.linspace(limit, max(limit, coverage.brightest[band]), 4 * _CELLS + 1)
    log_l, redshifts = np.meshgrid((edges[1:] + edges[:-1]) / 2, coverage.z if z is None else z)
    at, weights = {band: log_l.ravel()}, np.outer(shares, np.diff(edges)) * 10**log_l
    light = coverage.density(at, z=redshifts.ravel()) * weights.ravel()
    return Light(float(light.sum()), coverage.scores(at, z=redshifts.ravel()) @ light)


def total_light(coverage: Coverage, band: str) -> Light:
    """Return the light of all galaxies. Raise MissingInput if the function is nowhere seen, or no form fits it."""
    name = coverage.sample.symbol(band)
    if np.isnan(lowest := coverage.lowest_seen(band)):
        raise MissingInput(f"The limits hide over a tenth of the galaxies at every {name}.")
    seen = coverage.log_l[band][coverage.log_l[band] >= lowest]
    counts, edges = np.histogram(seen, _CELLS, (lowest, coverage.ranges[band][1] + 0.1))
    at = {band: (edges[1:] + edges[:-1]) / 2}
    phi, scores, found = coverage.density(at), coverage.scores(at), []
    for form_name, held in _FORMS.items():
        with suppress(ConvergenceError), np.errstate(all="ignore"):
            start = typical_form(form_name, held, seen, 1.0)
            found.append(_faint_light(start, at[band], np.log(phi), counts.astype(float), lowest))
    if not found:
        raise MissingInput(f"No analytic form fits the function of {name}, so it cannot be continued.")
    aic, faint, by_ln_phi, bend = map(np.array, zip(*found, strict=True))
    weights = np.exp((aic.min() - aic) / 2) / np.exp((aic.min() - aic) / 2).sum()
    further = np.hypot(np.sqrt(weights @ (faint - weights @ faint) ** 2), weights @ bend)
    bright = light_above(coverage, band, lowest)
    value, gradient = bright.value + weights @ faint, bright.gradient + scores @ (weights @ by_ln_phi)
    unseen = np.hypot(coverage.fit.errors_of(gradient - bright.gradient * value / bright.value), further)
    return Light(value, gradient, further, unseen)


def _faint_light(
    start: Form, log_l: Floats, ln_phi: Floats, counts: Floats, lowest: float
) -> tuple[float, float, Floats, float]:
    """Fit one form. Return its AIC, its light below `lowest`, how that follows ln φ, and the effect of a bend."""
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
    upturn = (
        np.exp(form.ln_phi(np.array(lowest)) + LN10 * lowest) / (LN10 * (2 - _UPTURN_ALPHA)) - light.sum()
    )
    return (
        2 * (~held).sum() - 2 * best.value,
        light.sum(),
        by_ln_phi,
        max(_UNSEEN_BEND * LN10 * depths @ light, upturn),
    )

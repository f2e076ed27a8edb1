"""What sets the density of galaxies when every φ* is free, and how well it does.

Raising every φ* is nearly the same as lowering n0, so a fit holds the number of galaxies above one luminosity. Raising
that anchor, every φ* and n0 together changes no galaxy's probability. So a measured anchor's error, from counting and
from large-scale structure, is added along that line once the fit is made. The parameters are quoted at one n0, so
their errors also have how they move when n0 is brought back.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.errors import ConvergenceError, InputError, MissingInput
from copulf.core.parameter import Role
from copulf.core.uncertainty import standard_error
from copulf.fitting.counts import ExpectedCounts
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.objective import Objective
from copulf.marginals.density import NEEDS_DEPTH, selected_density, why_no_density
from copulf.marginals.marginal import Marginal
from copulf.models.copula.free_marginals import Anchor, FreeMarginals
from copulf.models.copula.model import CopulaFit
from copulf.models.function.fit import fit_own_function
from copulf.models.function.model import FunctionModel
from copulf.samples.patches import CountedSlabs
from copulf.samples.sample import Band, Sample
from copulf.samples.survey import shells_of

ANCHORS = ("auto", "measured", "literature")
_FEWEST_TO_MEASURE, _STEP_DEX = 10, 1e-4


def middle_of(band: Band) -> float:
    return float(np.median(band.log_l[band.detected] if band.detected.any() else band.log_l[band.is_limit]))


def anchored(free: FreeMarginals, sample: Sample, published: list[str], kind: str) -> FreeMarginals:
    """Scale every band alike to its anchor, which keeps the ridge where the starting functions put it."""
    anchor = _chosen(free.marginals, sample, published, kind)
    if anchor.density == 0:
        return free  # The galaxies are impossibly bright, which a later check explains.
    ln_now = free.marginals[anchor.band].form.ln_cumulative(np.array(anchor.log_l))
    shift = float(np.clip((np.log(anchor.density) - ln_now) / LN10, -3, 3))
    marginals = {band: replace(m, form=m.form.shifted(log_phi=shift)) for band, m in free.marginals.items()}
    held = FreeMarginals(
        marginals, tuple(each for each in free.parameters if each.label != anchor.replaces), anchor
    )
    return held.with_values(held.values)


def _chosen(marginals: dict[str, Marginal], sample: Sample, published: list[str], kind: str) -> Anchor:
    reasons = []
    for name, band in reversed(sample.bands.items()) if kind != "literature" else ():
        if band.selected.sum() < _FEWEST_TO_MEASURE:
            continue
        # Detections below the cut, which another band selected, can put the median out of reach.
        if (band.cut < (log_l := middle_of(band))).sum() < _FEWEST_TO_MEASURE:
            log_l = float(np.median(band.log_l[band.selected]))
        try:
            return Anchor(name, log_l, *_measured(sample, name, marginals[name], log_l))
        except (InputError, ConvergenceError) as reason:
            reasons.append(f" {reason}.")
    if published and kind != "measured":
        log_l = middle_of(sample.bands[name := published[-1]])
        return Anchor(
            name, log_l, float(np.exp(marginals[name].form.ln_cumulative(np.array(log_l)))), "literature"
        )
    raise MissingInput(
        f"{sample.name}: nothing sets the density of galaxies. Give one band a log_phi_star or a published "
        f"function, or give a sample with cuts its area_deg2.{''.join(reasons)}"
    )


def _measured(sample: Sample, band: str, start: Marginal, log_l: float) -> tuple[float, str, float]:
    """Count n(>L) where that is fair, and otherwise fit the band's own function. The error leaves out structure."""
    evolves = start.z_ref is not None
    if not (evolves or sample.has_errors or sample.selection.couples_bands(sample)):
        counted, error = selected_density(sample, band, log_l)
        return counted, "measured", error / counted
    if reason := why_no_density(sample, band):
        raise MissingInput(f"The density of {sample.name} in {band} {reason}")
    fit = fit_own_function(sample, band, start.form.name, evolves)
    if not fit.model.is_absolute:
        raise MissingInput(f"The density of {sample.name} in {band} {NEEDS_DEPTH}")

    def ln_density(model: FunctionModel) -> Floats:
        return model.marginal.form.ln_cumulative(model.at_reference(np.array(log_l), start.z_ref))

    variance = standard_error(ln_density, fit.model, fit.nudged_models) ** 2 - (fit.cosmic_variance or 0) ** 2
    return (
        float(np.exp(ln_density(fit.model))),
        "measured",
        float(np.sqrt(np.maximum(variance, 1 / len(sample)))),
    )


def with_anchor_error(fit: CopulaFit, sample: Sample) -> CopulaFit:
    """Make a measured anchor the fit's last parameter, which every density follows."""
    anchor = fit.model.anchor
    if anchor is None or anchor.relative_error is None:
        return fit
    along = np.diag([*0 * fit.model.values, LN10**-2])
    covariance = np.pad(fit.search_covariance, (0, 1)) + anchor.relative_error**2 * along
    model = replace(fit.model, ridge=tuple(_ridge(fit, sample).tolist()))
    counted = replace(fit, model=model, search_covariance=covariance)
    # Rival vines have the one more parameter too.
    costs = {"aic": counted.aic - fit.aic, "bic": counted.bic - fit.bic}
    ranking = (
        row | {key: row[key] + cost for key, cost in costs.items() if key in row} for row in fit.ranking
    )
    counted = replace(counted, ranking=tuple(ranking))
    with suppress(MissingInput):
        shells = shells_of(sample)
        slabs = CountedSlabs(sample, shells, ExpectedCounts(shells, fit.model)(fit.model))
        scatter = slabs.scatter_in_number(slabs.covariance)
        return replace(counted.widened_by_structure(scatter**2 * along), cosmic_variance=scatter)
    return counted


def _ridge(fit: CopulaFit, sample: Sample) -> Floats:
    """Return how far each parameter moves for each dex of the anchor at one n0, by a Newton step."""
    model, likelihood = fit.model, fit.likelihood or Likelihood(sample, fit.model, fit.nodes)
    marginals = {band: replace(each, n0=model.n0 * 10**_STEP_DEX) for band, each in model.marginals.items()}
    deeper = replace(model, free=replace(model.free, marginals=marginals))
    with np.errstate(all="ignore"):
        here, there = (Objective(likelihood, each)(model.values) for each in (model, deeper))
    if here is None or there is None:
        raise ConvergenceError(f"{sample.name}, {model}: the likelihood has no value beside its maximum.")
    by_n0 = model.response @ fit.search_covariance @ (there.gradient - here.gradient) / _STEP_DEX
    return np.array([each.role is Role.DENSITY for each in model.parameters]) - by_n0

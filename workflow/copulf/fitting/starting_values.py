"""From the user's choices to the marginals that a fit starts from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace

import numpy as np

from copulf.arrays import LN10
from copulf.errors import InputError, MissingInput, suggestion
from copulf.fitting.plausibility import check_against_marginals
from copulf.marginals.density import selected_density
from copulf.marginals.forms import FORMS, Form
from copulf.marginals.literature import MarginalsSetting, UnfittedForm, resolve_marginals
from copulf.marginals.marginal import Marginal
from copulf.models.free_marginals import Anchor, FreeMarginals
from copulf.samples.sample import Band, Sample

Priors = Mapping[str, float | Sequence[float]]
"""For each BAND.PARAMETER, a standard deviation about the starting value, or (mean, standard deviation)."""

ANCHORS = ("auto", "measured", "literature")
_FEWEST_TO_MEASURE = 10


def set_up_marginals(
    sample: Sample,
    marginals: MarginalsSetting,
    n0: float = 0.1,
    joint: bool = False,
    *,
    hold: Sequence[str] = (),
    priors: Priors | None = None,
    evolve: bool = False,
    anchor: str = "auto",
) -> FreeMarginals:
    """Free what a form leaves unstated and, if `joint`, the complete functions too; never what is in `hold`.

    `hold` takes BAND.PARAMETER, or BAND for all of its parameters.
    """
    if not 0 < n0 < np.inf:
        raise InputError(f"n0 is a number density in Mpc^-3 and must be positive, not {n0}.")
    if anchor not in ANCHORS:
        raise InputError(f"anchor: '{anchor}' is not allowed; {suggestion(anchor, ANCHORS)}")
    hold = [hold] if isinstance(hold, str) else hold
    forms = resolve_marginals(marginals, list(sample.bands), sample.cosmology.h0)
    z_ref = float(np.median(sample.z)) if evolve else None
    started: dict[str, Marginal] = {}
    names: list[str] = []
    for band, form in forms.items():
        if isinstance(form, UnfittedForm):
            given = form.given
            if form.name == "log_normal" and sample.area_deg2 is None:
                given = {"log_phi_star": float(np.log10(n0))} | given
            started[band] = Marginal(_guess(form.name, given, sample.bands[band], n0), n0, z_ref)
        else:
            given = {} if joint else form.parameters
            started[band] = Marginal(form, n0, z_ref)
        # The likelihood is conditional on redshift, so it barely sees a change of density.
        keys = [key for key in started[band].parameters if key not in given and key != "p"]
        names += [f"{band}.{key}" for key in keys if band not in hold and f"{band}.{key}" not in hold]

    free = FreeMarginals(started, tuple(names))
    everything = free.all_parameters
    for setting, named, valid in (("hold", hold, [*everything, *forms]), ("priors", priors or {}, names)):
        for key in set(named).difference(valid):
            raise InputError(f"{setting}: '{key}' is not a free parameter; {suggestion(key, valid)}")
    if all(f"{band}.log_phi_star" in names for band in forms):
        published = [band for band, form in forms.items() if isinstance(form, Form)]
        free = _anchored(free, _choose_anchor(sample, started, published, anchor))
    for key in set(priors or {}).difference(free.names):
        raise InputError(f"priors: {key} follows from the anchor, {free.anchor}, so it takes no prior.")
    free = above_floors(replace(free, priors=_normal_priors(priors or {}, everything)), sample)
    check_against_marginals(sample, free.marginals)
    return free


def _normal_priors(priors: Priors, start: dict[str, float]) -> dict[str, tuple[float, float]]:
    found = {}
    for name, prior in priors.items():
        mean, sigma = np.ravel(prior) if np.ndim(prior) else np.append(start[name], prior)
        if not sigma > 0:
            raise InputError(f"priors: the standard deviation of {name} must be positive, not {sigma}.")
        found[name] = (float(mean), float(sigma))
    return found


def _guess(name: str, given: dict[str, float], band: Band, n0: float) -> Form:
    values = band.log_l[~np.isnan(band.log_l)]
    knee = float(values.mean() if name == "log_normal" else np.percentile(values, 85))
    typical = {
        "log_l_star": knee - 1.0 * (name == "saunders"),
        "log_phi_star": np.log10(n0) - 1.5 * (name != "log_normal"),
        "alpha": 1.1,
        "beta": 3.5,
        "sigma": max(float(values.std()), 0.1) if name == "log_normal" else 0.7,
        "log_l_star2": knee + 0.3,
        "log_phi_star2": np.log10(n0) - 2.5,
        "alpha2": 0.5,
    }
    form = FORMS[name]
    return form(**{entry.name: float(typical[entry.name]) for entry in fields(form)} | given)


def started_afresh(free: FreeMarginals, sample: Sample, bands: Collection[str]) -> FreeMarginals:
    """These bands' free parameters at values typical of the data, with the density of bright galaxies kept."""
    values = free.all_parameters
    for name in bands:
        form, band = free.marginals[name].form, sample.bands[name]
        held = {key: value for key, value in form.parameters.items() if f"{name}.{key}" not in free.names}
        guess, middle = _guess(form.name, held, band, free.marginals[name].n0), np.array(_reference(band))
        guess = guess.shifted(log_phi=float(form.ln_cumulative(middle) - guess.ln_cumulative(middle)) / LN10)
        values |= {f"{name}.{key}": value for key, value in guess.parameters.items()}
    return above_floors(
        replace(free, marginals=free.at(np.array([values[key] for key in free.names]))), sample
    )


def _choose_anchor(sample: Sample, marginals: dict[str, Marginal], published: list[str], kind: str) -> Anchor:
    reasons = []
    for name, band in reversed(sample.bands.items()) if kind != "literature" else ():
        if band.selected.sum() < _FEWEST_TO_MEASURE:
            continue
        log_l = _reference(band)
        # Detections below the cut, which another band selected, can put the median out of reach.
        if (band.cut < log_l).sum() < _FEWEST_TO_MEASURE:
            log_l = float(np.median(band.log_l[band.selected]))
        try:
            density, error = selected_density(sample, name, log_l)
        except InputError as reason:
            reasons.append(f" {reason}.")
        else:
            return Anchor(name, log_l, density, "measured", error / density)
    if published and kind != "measured":
        log_l = _reference(sample.bands[published[-1]])
        ln_density = marginals[published[-1]].form.ln_cumulative(np.array(log_l))
        return Anchor(published[-1], log_l, float(np.exp(ln_density)), "literature")
    raise MissingInput(
        f"{sample.name}: nothing sets the density of galaxies. Give one band a log_phi_star or a published "
        f"function, or give a sample with cuts its area_deg2.{''.join(reasons)}"
    )


def _reference(band: Band) -> float:
    return float(np.median(band.log_l[band.detected] if band.detected.any() else band.log_l))


def _anchored(free: FreeMarginals, anchor: Anchor) -> FreeMarginals:
    """Scale every band alike, which keeps the ridge where the starting functions put it."""
    ln_now = free.marginals[anchor.band].form.ln_cumulative(np.array(anchor.log_l))
    if anchor.density == 0:
        return free  # Impossibly bright, which check_against_marginals explains.
    shift = float(np.clip((np.log(anchor.density) - ln_now) / LN10, -3, 3))
    marginals = {band: replace(m, form=m.form.shifted(log_phi=shift)) for band, m in free.marginals.items()}
    names = tuple(name for name in free.names if name != f"{anchor.band}.log_phi_star")
    anchored = FreeMarginals(marginals, names, anchor)
    return replace(anchored, marginals=anchored.at(np.array(anchored.start)))


def above_floors(free: FreeMarginals, sample: Sample) -> FreeMarginals:
    """Flatten the free faint ends until every galaxy is possible, if that can be done."""
    original = free
    for _ in range(80 if free.names else 0):
        crowded = [
            band
            for band, marginal in free.marginals.items()
            if marginal.ln_survival(np.nanmin(sample.bands[band].log_l)) > -0.01
        ]
        loosen = [
            band in crowded and key.rstrip("2") in ("alpha", "log_phi_star")
            for band, _, key in (name.rpartition(".") for name in free.names)
        ]
        if not any(loosen):
            return free
        free = replace(free, marginals=free.at(np.array(free.start) - 0.04 * np.array(loosen)))
    return original

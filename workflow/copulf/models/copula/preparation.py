"""From the user's choices to the sample as a copula fit sees it, and the marginals that it starts from."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from copulf.core.arrays import LN10, Bools, Floats
from copulf.core.errors import InputError, raise_if_any, some_of, suggestion
from copulf.core.parameter import Role
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.requirements import UNITS, check_measurements
from copulf.marginals.forms import SLOPES, Form, typical_form
from copulf.marginals.literature import MarginalsSetting, UnfittedForm, resolve_marginals
from copulf.marginals.marginal import Marginal
from copulf.models.copula.anchors import ANCHORS, anchored, middle_of
from copulf.models.copula.floors import above_floors
from copulf.models.copula.free_marginals import FreeMarginals, declared_by
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

Priors = Mapping[str, float | Sequence[float]]
"""Each BAND.PARAMETER has a standard deviation about the starting value, or (mean, standard deviation)."""

Forms = Mapping[str, Form | UnfittedForm]

_MOST_ERRORS = 6
# A sample cannot be a fair draw if the logarithm of its chance is below this.
_LN_NO_ACCIDENT = -25.0
# This density, per Mpc³, is under one galaxy in the observable universe.
_LN_NEVER_SEEN = np.log(1e-13)


def prepare(
    sample: Sample,
    marginals: MarginalsSetting,
    n0: float = 0.1,
    joint: bool = False,
    *,
    given: str | None = None,
    hold: Sequence[str] | None = None,
    priors: Priors | None = None,
    evolve: bool | Collection[str] = False,
    anchor: str = "auto",
    ignore_errors: bool = False,
) -> tuple[Sample, FreeMarginals]:
    """Take the arguments of `fit_blf`, and raise whatever would stop a fit. `evolve` may name the bands that do."""
    sample = conditioned_on(sample.without_errors() if ignore_errors else sample, given)
    check_measurements(sample)
    raise_if_any(list(_beyond_a_vine(sample)), f"No copula or vine can be fitted to {sample.name}")
    if not 0 < n0 < np.inf:
        raise InputError(f"n0 is a number density in Mpc^-3 and must be positive, not {n0}.")
    if anchor not in ANCHORS:
        raise InputError(f"anchor: '{anchor}' is not allowed; {suggestion(anchor, ANCHORS)}")
    forms = resolve_marginals(marginals, list(sample.bands), sample.cosmology.h0)
    complete = {band: form for band, form in forms.items() if isinstance(form, Form)}
    if not any(True for _ in sample.selection.events(sample)):
        sample = conditioned_on(sample, _evident_selection(sample, complete, n0))
    if hold is None and (first := sample.reference_band) in complete:
        # The band that is given is held; or else the shape of a vine's first band, which then sets the density.
        shape = [f"{first}.{name}" for name in complete[first].values if joint and len(forms) > 2]
        hold = [first] if sample.given else shape
    held = [hold] if isinstance(hold, str) else list(hold or ())
    held += [] if isinstance(evolve, bool) else [f"{band}.q" for band in forms if band not in evolve]

    free = _freed(sample, forms, n0, joint, held, float(np.median(sample.z)) if evolve else None)
    free = _with_priors(free, priors or {})
    if all(f"{band}.log_phi_star" in free.labels for band in forms):
        free = anchored(free, sample, list(complete), anchor)
    if free.anchor and (key := free.anchor.replaces) in (priors or {}):
        raise InputError(f"priors: {key} follows from the anchor, {free.anchor}, so it takes no prior.")
    free = above_floors(free, sample)
    problems = [problem for band in forms for problem in _problems(sample, band, free.marginals[band])]
    raise_if_any(problems, f"The sample {sample.name} does not fit under its marginals")
    if sample.given in free.fitted_bands:
        raise InputError(
            f"A sample that is conditioned on {sample.given} says nothing about that band's own function. Give it "
            "a published or complete marginal, and keep it in `hold`."
        )
    if anchor != "auto" and not free.anchor:
        raise InputError(
            f"anchor: {anchor} has no effect on {sample.name}, since a band's log_phi_star is held and sets the "
            "density. Remove it, or free every band with `joint` and an empty `hold`."
        )
    return sample, free


def _as_declared(label: str) -> str:
    """Return the label of the α that a slope stands for, and any other label as it is."""
    band, dot, name = label.rpartition(".")
    return band + dot + SLOPES.get(name, name) if dot else label


def _freed(
    sample: Sample, forms: Forms, n0: float, joint: bool, hold: list[str], z_ref: float | None
) -> FreeMarginals:
    """Free what a form leaves unstated and, if `joint`, the complete functions too; never what is in `hold`."""
    marginals, held = {}, set(map(_as_declared, hold))
    for band, form in forms.items():
        if isinstance(form, UnfittedForm):
            # With no area, a log-normal is a plain distribution of all n0 galaxies.
            is_plain = form.name == "log_normal" and sample.area_deg2 is None
            stated = ({"log_phi_star": float(np.log10(n0))} if is_plain else {}) | form.given
            form = typical_form(form.name, stated, sample.bands[band].log_l, n0)
        else:
            stated = {} if joint else form.values
        marginals[band] = Marginal(form, n0, z_ref)
        held |= {f"{band}.{name}" for name in stated}
    declared = declared_by(marginals)
    for key in held.difference(valid := [*declared, *forms]):
        raise InputError(f"hold: '{key}' is not a free parameter; {suggestion(key, valid)}")
    # The likelihood is conditional on redshift, so it barely sees a change of density.
    seen = (each for each in declared.values() if each.role is not Role.DENSITY_EVOLUTION)
    return FreeMarginals(marginals, tuple(each for each in seen if not held & {each.label, each.owner}))


def _with_priors(free: FreeMarginals, priors: Priors) -> FreeMarginals:
    parameters = dict(zip(free.labels, free.parameters, strict=True))
    for key, prior in priors.items():
        label = _as_declared(key)
        if label not in parameters:
            raise InputError(f"priors: '{key}' is not a free parameter; {suggestion(key, parameters)}")
        if not np.ndim(prior):
            mean, sigma = np.append(free.values[free.labels.index(label)], prior)
        else:
            mean, sigma = np.ravel(prior) * [1 if label == key else -1, 1]
            if label == key and parameters[label].role is Role.FAINT_SLOPE and mean < 0:
                raise InputError(
                    f"priors: {key} is positive where the faint end rises. For the sign that most papers print, "
                    f"put this prior on {key.replace('.alpha', '.slope')}."
                )
        if not sigma > 0:
            raise InputError(f"priors: the standard deviation of {key} must be positive, not {sigma}.")
        parameters[label] = replace(parameters[label], prior=(float(mean), float(sigma)))
    return replace(free, parameters=tuple(parameters.values()))


def started_afresh(free: FreeMarginals, sample: Sample, bands: Collection[str]) -> FreeMarginals:
    """Put these bands' free parameters at values typical of the data, with the density of bright galaxies kept."""
    started = {band: marginal.values for band, marginal in free.marginals.items()}
    for name in bands:
        form, middle = free.marginals[name].form, middle_of(sample.bands[name])
        held = {key: value for key, value in form.values.items() if f"{name}.{key}" not in free.labels}
        guess = typical_form(form.name, held, sample.bands[name].log_l, free.n0)
        started[name] |= guess.scaled_to(float(form.ln_cumulative(np.array(middle))), middle).values
    return above_floors(free.with_values(started[each.owner][each.name] for each in free.parameters), sample)


def _beyond_a_vine(sample: Sample) -> Iterator[str]:
    """Describe whatever would need more nested integrals than a vine can afford."""
    bands = sample.bands
    most = len(bands) if len(bands) <= 3 else 2 if len(bands) <= 5 else 0
    if (over := np.sum([~band.detected for band in bands.values()], axis=0) > most).any():
        yield (
            f"with {len(bands)} bands a galaxy may have {most or 'no'} upper limits or missing values, "
            f"because each one is a nested integral, but {some_of(sample.id[over])} have more. Use fewer bands"
        )
    if sum(band.has_errors for band in bands.values()) > _MOST_ERRORS:
        yield f"at most {_MOST_ERRORS} bands may have measurement errors. Remove the smallest"
    if len(selecting := sample.selecting_bands) > 2:
        yield (
            f"{', '.join(selecting)} all have cuts, and a vine allows for those of one band or two. Keep the "
            "galaxies that two of them select, and empty the other _cut columns"
        )


def _evident_selection(sample: Sample, forms: Mapping[str, Form], n0: float) -> str | None:
    """In a sample with no cut, find the fully measured band whose faint end is most plainly absent, if any is."""
    ln_above = {
        name: float(Marginal(form, n0).ln_survival(sample.bands[name].log_l.min()))
        for name, form in forms.items()
        if sample.bands[name].detected.all()
    }
    name = min(ln_above, key=ln_above.__getitem__, default=None)
    if name is None or ln_above[name] * len(sample) > _LN_NO_ACCIDENT:
        return None
    log.warning(
        "%s has no cuts but lacks galaxies of low %s, so the fit is conditioned on it.", sample.name, name
    )
    return name


def _problems(sample: Sample, name: str, marginal: Marginal) -> Iterator[str]:
    """Describe the values of a band that its marginal cannot hold."""
    band, form = sample.bands[name], marginal.form

    def galaxies(chosen: Bools) -> str:
        return some_of([f"{sample.id[row]} ({band.log_l[row]:.4g})" for row in np.flatnonzero(chosen)])

    def is_absurd(log_l: Floats) -> Bools:
        ln_n = form.ln_cumulative(log_l)
        return (ln_n < -400) | ((log_l > form.log_l_star + 6) & (ln_n < _LN_NEVER_SEEN))

    if not (detections := band.log_l[band.detected]).size:
        yield f"log_l_{name} has no detection, so nothing can be learnt about it; check what marks its limits"
        return
    # The functions are monotonic, so three values speak for the whole sample.
    faintest, middle = np.nanmin(band.log_l), np.median(detections[:: 1 + len(detections) // 2000])
    ln_faintest, ln_middle = form.ln_cumulative(np.array([faintest, middle]))
    if ln_middle < _LN_NEVER_SEEN or (middle < form.log_l_star - 5 and ln_middle > np.log(marginal.n0)):
        yield (
            f"log_l_{name} has a median of {middle:.4g}, but the marginal's knee is at {form.log_l_star:.2f}: "
            f"the units must be wrong. {UNITS}"
        )
        return
    # A failed redshift can make a galaxy seem as bright as anything.
    if sample.z_failures is None and is_absurd(detections.max(keepdims=True)).any():
        yield (
            f"log_l_{name} is impossibly bright for {galaxies(band.detected & is_absurd(band.log_l))}. Correct these "
            f"rows, exclude them if they are AGN, or choose a marginal with a longer bright end. {UNITS}"
        )
    if not marginal.place(faintest)[1]:
        unit = 10 ** np.floor((ln_faintest + 0.05) / LN10)
        yield (
            f"log_l_{name} is at or below the floor, {marginal.floor:.2f} at n0 = {marginal.n0:g}, for "
            f"{galaxies(band.log_l <= max(marginal.floor, faintest))}. "
            f"Set n0: {np.ceil(np.exp(ln_faintest + 0.05) / unit) * unit:g} or more to hold them, or leave them out."
        )

"""From the user's choices to the marginals that a fit starts from."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.errors import ConvergenceError, InputError, MissingInput, raise_if_any, some_of, suggestion
from copulf.core.parameter import Parameter, Role
from copulf.core.uncertainty import standard_error
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.requirements import UNITS, check_measurements
from copulf.marginals.density import NEEDS_DEPTH, selected_density, why_no_density
from copulf.marginals.forms import SLOPES, Form, typical_form
from copulf.marginals.literature import MarginalsSetting, UnfittedForm, resolve_marginals
from copulf.marginals.marginal import Marginal
from copulf.models.copula.floors import above_floors
from copulf.models.copula.free_marginals import Anchor, FreeMarginals, declared_by
from copulf.models.function.fit import fit_own_function
from copulf.models.function.model import FunctionModel
from copulf.samples.sample import Band, Sample

log = logging.getLogger(__name__)

Priors = Mapping[str, float | Sequence[float]]
"""Each BAND.PARAMETER has a standard deviation about the starting value, or (mean, standard deviation)."""

ANCHORS = ("auto", "measured", "literature")
_FEWEST_TO_MEASURE = 10
_MOST_ERRORS = 6


def set_up_marginals(
    sample: Sample,
    marginals: MarginalsSetting,
    n0: float = 0.1,
    joint: bool = False,
    *,
    hold: Sequence[str] = (),
    priors: Priors | None = None,
    evolve: bool | Collection[str] = False,
    anchor: str = "auto",
) -> FreeMarginals:
    """Free what a form leaves unstated and, if `joint`, the complete functions too; never what is in `hold`.

    `hold` takes BAND.PARAMETER, or BAND for all of its parameters. `evolve` may name the bands whose L* evolves.
    """
    if not 0 < n0 < np.inf:
        raise InputError(f"n0 is a number density in Mpc^-3 and must be positive, not {n0}.")
    if anchor not in ANCHORS:
        raise InputError(f"anchor: '{anchor}' is not allowed; {suggestion(anchor, ANCHORS)}")
    held, priors = _in_terms_of_alpha([hold] if isinstance(hold, str) else hold, priors or {}, sample)
    forms = resolve_marginals(marginals, list(sample.bands), sample.cosmology.h0)
    z_ref = float(np.median(sample.z)) if evolve else None
    started: dict[str, Marginal] = {}
    stated: dict[str, Collection[str]] = {}
    for band, form in forms.items():
        if isinstance(form, UnfittedForm):
            given = form.given
            if form.name == "log_normal" and sample.area_deg2 is None:
                given = {"log_phi_star": float(np.log10(n0))} | given
            started[band] = Marginal(typical_form(form.name, given, sample.bands[band].log_l, n0), n0, z_ref)
        else:
            given = {} if joint else form.values
            started[band] = Marginal(form, n0, z_ref)
        stated[band] = given

    declared = declared_by(started)
    held |= set() if isinstance(evolve, bool) else {f"{band}.q" for band in forms if band not in evolve}
    movable = {
        label: _with_prior(parameter, priors.get(label), started[parameter.owner].values[parameter.name])
        for label, parameter in declared.items()
        # The likelihood is conditional on redshift, so it barely sees a change of density.
        if parameter.role is not Role.DENSITY_EVOLUTION
        and parameter.name not in stated[parameter.owner]
        and not held & {label, parameter.owner}
    }
    for setting, named, valid in (("hold", held, [*declared, *forms]), ("priors", priors, list(movable))):
        for key in set(named).difference(valid):
            raise InputError(f"{setting}: '{key}' is not a free parameter; {suggestion(key, valid)}")
    free = FreeMarginals(started, tuple(movable.values()))
    if all(f"{band}.log_phi_star" in movable for band in forms):
        published = [band for band, form in forms.items() if isinstance(form, Form)]
        free = _anchored(free, _choose_anchor(sample, started, published, anchor, bool(evolve)))
    for key in set(priors).difference(free.labels):
        raise InputError(f"priors: {key} follows from the anchor, {free.anchor}, so it takes no prior.")
    free = above_floors(free, sample)
    check_against_marginals(sample, free.marginals)
    return free


def _in_terms_of_alpha(hold: Sequence[str], priors: Priors, sample: Sample) -> tuple[set[str], Priors]:
    alphas = {
        f"{band}.{slope}": f"{band}.{alpha}" for band in sample.bands for slope, alpha in SLOPES.items()
    }
    converted = dict(priors)
    for slope, alpha in alphas.items():
        if np.ndim(prior := priors.get(alpha, 0)) and np.ravel(prior)[0] < 0:
            raise InputError(
                f"priors: {alpha} is positive where the faint end rises. For the sign that most papers print, "
                f"put this prior on {slope}."
            )
        if slope in converted:
            prior = converted.pop(slope)
            converted[alpha] = (np.ravel(prior) * [-1, 1]).tolist() if np.ndim(prior) else prior
    return {alphas.get(label, label) for label in hold}, converted


def _with_prior(parameter: Parameter, prior: float | Sequence[float] | None, start: float) -> Parameter:
    if prior is None:
        return parameter
    mean, sigma = np.ravel(prior) if np.ndim(prior) else np.append(start, prior)
    if not sigma > 0:
        raise InputError(
            f"priors: the standard deviation of {parameter.label} must be positive, not {sigma}."
        )
    return replace(parameter, prior=(float(mean), float(sigma)))


def started_afresh(free: FreeMarginals, sample: Sample, bands: Collection[str]) -> FreeMarginals:
    """Put these bands' free parameters at values typical of the data, with the density of bright galaxies kept."""
    started = {band: marginal.values for band, marginal in free.marginals.items()}
    for name in bands:
        form, band = free.marginals[name].form, sample.bands[name]
        movable = {parameter.name for parameter in free.parameters if parameter.owner == name}
        held = {key: value for key, value in form.values.items() if key not in movable}
        guess, middle = (
            typical_form(form.name, held, band.log_l, free.marginals[name].n0),
            np.array(_reference(band)),
        )
        guess = guess.shifted(log_phi=float(form.ln_cumulative(middle) - guess.ln_cumulative(middle)) / LN10)
        started[name] |= guess.values
    return above_floors(free.with_values(started[each.owner][each.name] for each in free.parameters), sample)


def _choose_anchor(
    sample: Sample, marginals: dict[str, Marginal], published: list[str], kind: str, evolve: bool
) -> Anchor:
    reasons = []
    for name, band in reversed(sample.bands.items()) if kind != "literature" else ():
        if band.selected.sum() < _FEWEST_TO_MEASURE:
            continue
        log_l = _reference(band)
        # Detections below the cut, which another band selected, can put the median out of reach.
        if (band.cut < log_l).sum() < _FEWEST_TO_MEASURE:
            log_l = float(np.median(band.log_l[band.selected]))
        try:
            density, error = _measured_density(sample, name, marginals[name], log_l, evolve)
        except (InputError, ConvergenceError) as reason:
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


def _measured_density(
    sample: Sample, band: str, start: Marginal, log_l: float, evolve: bool
) -> tuple[float, float]:
    """Return n(>L) and its error: counted where that is fair, and otherwise from the band's own fitted function."""
    if not (evolve or sample.has_errors or sample.selection.couples_bands(sample)):
        return selected_density(sample, band, log_l)
    if reason := why_no_density(sample, band):
        raise MissingInput(f"The density of {sample.name} in {band} {reason}")
    fit = fit_own_function(sample, band, start.form.name, evolve)
    if not fit.model.is_absolute:
        raise MissingInput(f"The density of {sample.name} in {band} {NEEDS_DEPTH}")

    def density(model: FunctionModel) -> Floats:
        return np.exp(model.marginal.form.ln_cumulative(model.at_reference(np.array(log_l), start.z_ref)))

    return float(density(fit.model)), float(standard_error(density, fit.model, fit.nudged_models))


def _reference(band: Band) -> float:
    return float(np.median(band.log_l[band.detected] if band.detected.any() else band.log_l[band.is_limit]))


def _anchored(free: FreeMarginals, anchor: Anchor) -> FreeMarginals:
    """Scale every band alike, which keeps the ridge where the starting functions put it."""
    ln_now = free.marginals[anchor.band].form.ln_cumulative(np.array(anchor.log_l))
    if anchor.density == 0:
        return free  # Impossibly bright, which check_against_marginals explains.
    shift = float(np.clip((np.log(anchor.density) - ln_now) / LN10, -3, 3))
    marginals = {band: replace(m, form=m.form.shifted(log_phi=shift)) for band, m in free.marginals.items()}
    parameters = tuple(parameter for parameter in free.parameters if parameter.label != anchor.replaces)
    anchored = FreeMarginals(marginals, parameters, anchor)
    return anchored.with_values(anchored.values)


# A sample cannot be a fair draw if the logarithm of its chance is below this.
_LN_NO_ACCIDENT = -25.0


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
    """Take the arguments of `fit_blf`. Whatever would stop a fit before it starts is raised here."""
    sample = conditioned_on(sample, given)
    sample = sample.without_errors() if ignore_errors else sample
    check_measurements(sample)
    raise_if_any(list(_beyond_a_vine(sample)), f"No copula or vine can be fitted to {sample.name}")
    if not any(True for _ in sample.selection.events(sample)):
        sample = conditioned_on(sample, _evident_selection(sample, marginals, n0))
    if hold is None:
        hold = _held_by_default(sample, marginals, joint)
    free = set_up_marginals(
        sample, marginals, n0, joint, hold=hold, priors=priors, evolve=evolve, anchor=anchor
    )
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


def _complete_forms(sample: Sample, marginals: MarginalsSetting) -> dict[str, Form]:
    forms = resolve_marginals(marginals, list(sample.bands), sample.cosmology.h0)
    return {band: form for band, form in forms.items() if isinstance(form, Form)}


def _held_by_default(sample: Sample, marginals: MarginalsSetting, joint: bool) -> list[str]:
    """Hold the band that is given; or else the shape of a vine's first band, which then sets the density."""
    complete, reference = _complete_forms(sample, marginals), sample.reference_band
    if reference not in complete:
        return []
    if sample.given:
        return [reference]
    return [f"{reference}.{name}" for name in complete[reference].values if joint and len(sample.bands) > 2]


def _evident_selection(sample: Sample, marginals: MarginalsSetting, n0: float) -> str | None:
    """In a sample with no cut, find the fully measured band whose faint end is most plainly absent, if any is."""
    ln_above = {
        name: float(Marginal(form, n0).ln_survival(sample.bands[name].log_l.min()))
        for name, form in _complete_forms(sample, marginals).items()
        if n0 > 0 and sample.bands[name].detected.all()
    }
    name = min(ln_above, key=ln_above.__getitem__, default=None)
    if name is None or len(sample.bands) == 1 or ln_above[name] * len(sample) > _LN_NO_ACCIDENT:
        return None
    log.warning(
        "%s has no cuts but lacks galaxies of low %s, so the fit is conditioned on it.", sample.name, name
    )
    return name


# This density, per Mpc³, is under one galaxy in the observable universe.
_NEVER_SEEN = 1e-13


def check_against_marginals(sample: Sample, marginals: Mapping[str, Marginal]) -> None:
    problems = [problem for band in marginals for problem in _problems(sample, band, marginals[band])]
    raise_if_any(problems, f"The sample {sample.name} does not fit under its marginals")


def _problems(sample: Sample, name: str, marginal: Marginal) -> Iterator[str]:
    band, form = sample.bands[name], marginal.form
    if not band.detected.any():
        yield f"log_l_{name} has no detection, so nothing can be learnt about it; check what marks its limits"
        return
    detections = band.log_l[band.detected]
    faintest, middle, brightest = _probes(detections, float(np.nanmin(band.log_l)))
    ln_n = form.ln_cumulative(np.array([faintest, middle, brightest]))
    if ln_n[1] < np.log(_NEVER_SEEN) or (middle < form.log_l_star - 5 and ln_n[1] > np.log(marginal.n0)):
        yield (
            f"log_l_{name} has a median of {middle:.4g}, but the marginal's knee is at {form.log_l_star:.2f}: "
            f"the units must be wrong. {UNITS}"
        )
        return
    # A failed redshift can make a galaxy seem as bright as anything.
    if sample.z_failures is None and _is_absurd(marginal, np.array([brightest]), ln_n[2:]).any():
        absurd = band.detected & _is_absurd(marginal, band.log_l, form.ln_cumulative(band.log_l))
        yield (
            f"log_l_{name} is impossibly bright for {_galaxies(sample, name, absurd)}. Correct these rows, "
            f"exclude them if they are AGN, or choose a marginal with a longer bright end. {UNITS}"
        )
    if not marginal.place(faintest)[1]:
        yield (
            f"log_l_{name} is at or below the floor, {marginal.floor:.2f} at n0 = {marginal.n0:g}, for "
            f"{_galaxies(sample, name, band.log_l <= max(marginal.floor, faintest))}. "
            f"Set n0: {_rounded_up(ln_n[0] + 0.05):g} or more to hold them, or leave them out."
        )


def _probes(detections: Floats, faintest: float) -> tuple[float, float, float]:
    """The functions are monotonic, so three values speak for the whole sample."""
    return faintest, float(np.median(detections[:: 1 + len(detections) // 2000])), float(detections.max())


def _is_absurd(marginal: Marginal, log_l: Floats, ln_n: Floats) -> np.ndarray:
    return (ln_n < -400) | ((log_l > marginal.form.log_l_star + 6) & (ln_n < np.log(_NEVER_SEEN)))


def _galaxies(sample: Sample, band: str, chosen: np.ndarray) -> str:
    values = sample.bands[band].log_l
    return some_of([f"{sample.id[row]} ({values[row]:.4g})" for row in np.flatnonzero(chosen)])


def _rounded_up(ln_value: float) -> float:
    unit = 10 ** np.floor(ln_value / LN10)
    return float(np.ceil(np.exp(ln_value) / unit) * unit)

"""The vine fits that a sample gets from its settings, ready to save."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from copulf.diagnostics.comparisons import detections_only
from copulf.errors import ConvergenceError, InputError, attempt, suggestion
from copulf.fitting.likelihood import has_errors
from copulf.predictions.physical_results import detected_range
from copulf.predictions.summed_masses import median_ratios
from copulf.samples.sample import Sample
from copulf.vines.api import fit_vine
from copulf.vines.fit import fit_from
from copulf.vines.observations import Observations
from copulf.vines.result import VineFit

Settings = Mapping[str, Any]

DETECTIONS_ONLY = "detections only"
_SHAPE = ("order", "kind", "pairs", "families")


def configured_fit(
    sample: Sample, settings: Settings, joint: bool = False, shape: Settings | None = None
) -> VineFit:
    """`shape` takes the place of the configured order, kind, pairs and families."""
    vine = settings["vine"]
    keys = (
        "given",
        "criterion",
        "ignore_errors",
        *("hold", "priors") * joint,
        *(_SHAPE if shape is None else ()),
    )
    options = {key: vine[key] for key in keys if key in vine} | dict(shape or {})
    return fit_vine(sample, settings["marginals"], settings["n0"], joint, **options)


def predicted_band(sample: Sample, settings: Settings) -> str:
    band = settings["vine"].get("predict", list(sample.bands)[-1])
    if band not in sample.bands:
        raise InputError(
            f"vine.predict: '{band}' is not a band of {sample.name}; {suggestion(band, sample.bands)}"
        )
    return band


def described(sample: Sample, fit: VineFit) -> dict[str, Any]:
    medians = median_ratios(Observations(sample, fit.given), fit.model)
    return fit.to_dict() | {"median_ratios": medians, "caveats": list(_caveats(sample, fit))}


def comparisons(sample: Sample, settings: Settings, fit: VineFit) -> dict[str, dict[str, Any]]:
    def other(shape: Settings) -> dict[str, Any]:
        return configured_fit(sample, settings, shape=shape).to_dict()

    def without_limits() -> dict[str, Any]:
        detected = replace(detections_only(sample), name=f"{sample.name}, {DETECTIONS_ONLY}")
        return fit_from(Observations(detected, fit.given), fit.vine, fit.free).to_dict()

    found = {name: attempt(partial(other, shape)) for name, shape in settings["vine"]["compare"].items()}
    if any(band.is_limit.any() for band in sample.bands.values()):
        found[DETECTIONS_ONLY] = attempt(without_limits, (InputError, ConvergenceError))
    return found


def _caveats(sample: Sample, fit: VineFit) -> Iterator[str]:
    observations = Observations(sample, fit.given)
    if fit.given:
        yield f"The vine takes the sample as chosen on {fit.given} alone, and that band's own function as given."
    elif not observations.selecting:
        yield (
            f"No band has a cut, so the vine takes the sample as a fair draw from all {fit.n0:g} galaxies per "
            "Mpc³. If it was chosen on one band, name that in `vine: {given: BAND}`."
        )
    reference = observations.reference
    lowest = detected_range(sample.bands[reference])[0]
    unseen = 1 - float(np.exp(fit.free.marginals[reference].ln_survival(lowest)))
    if fit.free.names and unseen > 0.1 and (fit.given or observations.selecting == [reference]):
        yield (
            f"{unseen:.0%} of the n0 galaxies have log {reference} below {lowest:.1f}, where the sample has none. "
            "The fitted marginals and each τ extrapolate to them, so quote only results above that value."
        )
    if fit.undetermined:
        yield f"The data do not determine these parameters of the vine: {'; '.join(fit.undetermined)}."
    rivals = [entry for entry in fit.ranking[1:] if "aic" in entry and entry["aic"] - fit.aic < 4]
    if rivals:
        yield f"The structure is not settled: {rivals[0]['description']} is within 4 in AIC."
    if failed := [entry for entry in fit.ranking if "aic" not in entry]:
        yield f"The selected vine may not be the best: {len(failed)} of its rivals did not converge."
    if any(map(has_errors, sample.bands.values())):
        yield "The vine describes the measured values: their errors are not folded in."
    for band, marginal in fit.free.marginals.items():
        if marginal.undetectable_fraction > 0.005:
            yield f"In this vine {marginal.undetectable_fraction:.0%} of galaxies are too faint to detect in {band}."

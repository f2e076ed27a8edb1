"""The fits that a sample of two or more bands gets from its settings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from copulf.core.errors import InputError, attempt
from copulf.fitting.outliers import fit_both_ways
from copulf.models.copula.fitter import CopulaFitter
from copulf.models.copula.model import CopulaFit
from copulf.models.copula.vine_choices import Choices
from copulf.models.smooth.outliers import marked
from copulf.samples.sample import Sample

Settings = Mapping[str, Any]

KINDS = ("fixed", "joint")
"""A fit has the marginals as they are given, or has them free."""


def plan_of(sample: Sample, settings: Settings, kind: str = "fixed") -> CopulaFitter:
    """Prepare the configured fit, without any outliers that the sample is marked with."""
    joint = settings["joint"] if kind == "joint" else {}
    options = {key: joint[key] for key in ("hold", "priors", "evolve", "anchor") if key in joint}
    options |= {key: settings[key] for key in ("given", "ignore_errors") if key in settings}
    sample = sample.without_outliers()
    if len(sample.bands) == 2:
        choices = Choices.of_pair(sample, joint.get("family", "gaussian"), joint.get("rotation", 0))
    else:
        keys = ("order", "kind", "pairs", "families", "criterion")
        choices = Choices(**{key: value for key, value in settings["vine"].items() if key in keys})
    return CopulaFitter.of(
        sample, settings["marginals"], settings.get("n0"), kind == "joint", choices, **options
    )


def configured_fit(sample: Sample, settings: Settings, kind: str = "fixed") -> CopulaFit:
    """Make the fit as it is saved: with its outliers named, and the result if they are kept."""
    return fit_both_ways(lambda part: plan_of(part, settings, kind).fit(), marked(sample))


def frees_more(sample: Sample, settings: Settings) -> bool:
    """Tell whether the joint fit frees more than the first. It does not if each marginal is a bare form."""
    fixed, joint = (attempt(partial(plan_of, sample, settings, kind), (InputError,)) for kind in KINDS)
    return not (
        fixed and joint and (fixed.free, fixed.tries_evolution) == (joint.free, joint.tries_evolution)
    )

"""The two fits that every bivariate sample gets, from its settings."""

from collections.abc import Mapping
from typing import Any

from copulf.copulas.families import family_named
from copulf.fitting.estimation import fit_family, fit_gaussian
from copulf.fitting.likelihood import PairLikelihood
from copulf.fitting.result import Fit
from copulf.fitting.starting_values import set_up_marginals
from copulf.models.free_marginals import FreeMarginals
from copulf.samples.sample import Sample

Settings = Mapping[str, Any]

KINDS = {"fixed": "given marginals", "joint": "joint fit"}


def marginals_for(sample: Sample, settings: Settings, kind: str) -> FreeMarginals:
    if kind == "fixed":
        return set_up_marginals(sample, settings["marginals"], settings["n0"])
    options = {key: settings["joint"][key] for key in ("hold", "priors", "evolve", "anchor")}
    return set_up_marginals(sample, settings["marginals"], settings["n0"], joint=True, **options)


def gaussian_fit(sample: Sample, settings: Settings, kind: str = "fixed") -> Fit:
    return fit_gaussian(PairLikelihood(sample), marginals_for(sample, settings, kind))


def joint_fit(sample: Sample, settings: Settings) -> Fit:
    rotation = settings["joint"]["rotation"]
    family = family_named(settings["joint"]["family"], rotation)
    return fit_family(PairLikelihood(sample), family, rotation, marginals_for(sample, settings, "joint"))

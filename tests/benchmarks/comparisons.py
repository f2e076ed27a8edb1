"""The rows of the benchmark: who does what work on which input, and how far their answers may differ."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

RELEASE = "0.1.0"


def largest_difference(ours, theirs):
    return float(np.abs(np.subtract(ours, theirs)).max(initial=0))


def shortfall(ours, theirs):
    """Of a score, in which more is better."""
    return max(theirs[0] - ours[0], 0.0)


def largest_gap_between_distributions(ours, theirs):
    """Kolmogorov's distance, from the 99 percentiles of each parameter."""
    pairs = zip(np.reshape(ours, (-1, 99)), np.reshape(theirs, (-1, 99)), strict=True)
    return max(np.abs(np.searchsorted(one, other) - np.arange(99)).max() for one, other in pairs) / 100


class Comparison(NamedTuple):
    name: str
    work: str
    make: str
    """A function of `inputs`."""
    n: int | None
    """None where the input has a size of its own."""
    ours: str
    """A function of `ours`, whose counterpart in `peers` has the peer's name before it. Or one of `releases`."""
    peer: str
    goal: float
    tolerance: float
    difference: Callable = largest_difference


_JOINT = "Joint Gaussian fit, log-normal marginals, limits"
_STATED = "A stated 3-d vine, limits and a cut"
_PV = "pyvinecopulib"
# fmt: off
COMPARISONS = [Comparison(*fields) for fields in [
    ("joint-cut", f"{_JOINT} and a cut", "truncated", 4000, "joint_fit", "surpyval", 30, 1e-3),
    ("joint-limits", _JOINT, "censored", 4000, "joint_fit", "leopy", 1000, 1e-3),
    ("joint-errors", f"{_JOINT} and errors", "noisy", 4000, "joint_fit", "leopy", 50, 3e-3),
    ("gaussian-complete", "Gaussian fit, complete data", "complete", 100_000, "gaussian_fit", _PV, 5, 1e-5),
    ("gaussian-limits", "Gaussian fit, ours with limits and a cut", "both_ways", 100_000, "survey_fit", _PV, 2, 0.006),
    ("families-small", "Family selection", "heavy_tailed", 4000, "select_family", _PV, 6, 1e-3),
    ("families-large", "Family selection", "heavy_tailed", 100_000, "select_family", _PV, 6, 1e-3),
    ("selection-small", "3-d vine selection", "triples", 4000, "select_vine", _PV, 6, 1e-3),
    ("selection-large", "3-d vine selection", "triples", 100_000, "select_vine", _PV, 6, 1e-3),
    ("c-minus-lifelines", "C⁻", "flux_limited", 100_000, "c_minus", "lifelines", 10, 1e-10),
    ("c-minus-astroml", "C⁻", "flux_limited", 100_000, "c_minus", "astroml", 300, 1e-10),
    ("line", "Line with errors and scatter", "noisy_line", 1000, "line", "hyperfit", 30, 2e-3),
    ("smooth", "Smooth fit, either band selects", "two_cuts", 10_000, "smooth_fit", "pygmmis", 2, 0, shortfall),
    ("match-nearest", "One-to-one match at 36″", "two_skies", 1_000_000, "cross_match", "astropy", 4, 0),
    ("match-probable", "Match probabilities, × 500,000", "crowded_field", 10_000, "match_probabilities", "nway", 15,
     1e-5),
    ("stated-small", _STATED, "gas_survey", 1000, "stated_vine", RELEASE, 5, 1e-5),
    ("stated-large", _STATED, "gas_survey", 100_000, "stated_vine", RELEASE, 5, 1e-5),
    ("xgass-fixed", "Vine selection on `xgass`", "xgass", None, "selected_vine", RELEASE, 5, 0.01),
    ("xgass-joint", "The same, with free marginals", "xgass", None, "selected_joint_vine", RELEASE, 5, 0.01),
    ("posterior", "Posterior of `goods_s_z07`, each effective sample", "goods_s_z07", None, "posterior", RELEASE, 10,
     0),
    ("posterior-priors", "The same, with two priors", "goods_s_z07", None, "posterior_with_priors", RELEASE, 10,
     0.1, largest_gap_between_distributions),
    ("verdict", "Verdicts on a right and a wrong model", "two_surveys", 1000, "verdicts", RELEASE, 10, 0),
    ("analysis-default", "The default analysis", "nothing", None, "default_analysis", RELEASE, 1 / 1.5, 0),
    ("analysis-bins", "Twenty bins", "survey", 80_000, "twenty_bins", RELEASE, 1, 0.01),
]]
# fmt: on

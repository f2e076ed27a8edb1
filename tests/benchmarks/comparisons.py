"""The rows of the benchmark: who does what work on which input, and how far their answers may differ."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

RELEASE = "0.2.0"
OURSELVES = "ourselves"


def largest_difference(ours, theirs):
    return float(np.abs(np.subtract(ours, theirs)).max(initial=0))


def shortfall(ours, theirs):
    """Of a score, in which more is better."""
    return max(theirs[0] - ours[0], 0.0)


class Comparison(NamedTuple):
    name: str
    work: str
    make: str
    """A function of `inputs`."""
    n: int | None
    """None where the input has a size of its own."""
    ours: str
    """A function of `ours`, whose counterpart in `peers` has the peer's name before it.

    Against the release it is a function of `releases`, and against ourselves it is one of `costs`.
    """
    peer: str
    goal: float
    tolerance: float
    difference: Callable = largest_difference


_JOINT = "Joint Gaussian fit, log-normal marginals, limits"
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
    ("line-skewed", "The same, with a skewed x", "skewed_line", 700, "line", "hyperfit", 30, 0.02),
    ("smooth-cut", "Smooth fit, either band selects", "two_cuts", 10_000, "smooth_fit", "pygmmis", 4, 0, shortfall),
    ("smooth-cut-errors", "The same, with errors", "two_noisy_cuts", 10_000, "smooth_fit", "pygmmis", 4, 0, shortfall),
    ("smooth-three", "Smooth fit, three bands with errors", "three_noisy_bands", 4000, "smooth_fit", "astroml", 20, 0,
     shortfall),
    ("match-nearest", "One-to-one match at 36″", "two_skies", 1_000_000, "cross_match", "astropy", 4, 0),
    ("match-probable", "Match probabilities, × 500,000", "crowded_field", 10_000, "match_probabilities", "nway", 15,
     1e-5),
    ("cost-errors-function", "ALFALFA's mass function with errors", "mirror", None, "function", OURSELVES, 1 / 3, 0),
    ("cost-errors-all", "The same, with errors in distance and width too", "mirror", None, "function_in_all", OURSELVES,
     1 / 3, 0),
    ("cost-errors-smooth", "ALFALFA's smooth fit with errors", "mirror", None, "smooth", OURSELVES, 1 / 3, 0),
    ("cost-structure", "ALFALFA's smooth fit with structure", "mirror", None, "structure", OURSELVES, 1 / 1.5, 0),
    ("vine-limits", "3-d vine selection, limits and a cut", "gas_survey", 30_000, "selected_vine", RELEASE, 5, 1e-3,
     shortfall),
    ("analysis-default", "The default analysis", "nothing", None, "default_analysis", RELEASE, 1, 0),
    ("analysis-bins", "Twenty bins", "survey", 80_000, "twenty_bins", RELEASE, 1, 0.01),
]]
# fmt: on

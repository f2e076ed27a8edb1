"""The peers as oracles: the benchmark's comparisons on small inputs, with no timing."""

import numpy as np
import pytest

from benchmarks.comparisons import COMPARISONS, RELEASE, largest_gap_between_distributions
from benchmarks.harness import compare, has_release

SMALL = {"truncated": 1000, "censored": 300, "noisy": 60, "both_ways": 100_000, "gas_survey": 300}
# These take 0.1.0 minutes at any size.
LONG = ("xgass", "posterior", "analysis")
DISTINCT = {
    (c.make, c.peer): c._replace(n=SMALL.get(c.make, 2000))
    for c in COMPARISONS
    if not c.name.startswith(LONG) and (c.peer != RELEASE or has_release())
}


@pytest.mark.slow
@pytest.mark.parametrize("comparison", DISTINCT.values(), ids=lambda c: f"{c.peer}-{c.make}")
def test_the_peer_finds_our_answer(comparison):
    ours, theirs, difference = compare(comparison, seed=1, seconds=0)
    assert difference <= comparison.tolerance, (ours["answer"], theirs["answer"])


def test_the_gap_between_two_posteriors_is_that_of_their_worst_parameter():
    levels = np.arange(1, 100)
    assert largest_gap_between_distributions([*levels, *levels], [*levels, *(levels + 20)]) == 0.2

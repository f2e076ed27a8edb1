"""The peers as oracles: the benchmark's comparisons on small inputs, with no timing."""

import pytest

from benchmarks.comparisons import COMPARISONS, OURSELVES, RELEASE
from benchmarks.harness import compare, has_release

SMALL = {"truncated": 1000, "censored": 300, "noisy": 60, "both_ways": 100_000, "gas_survey": 300}
SMALL |= {"skewed_line": 700, "three_noisy_bands": 1000}
DISTINCT = {
    (c.make, c.peer): c._replace(n=SMALL.get(c.make, 2000))
    for c in COMPARISONS
    if not c.name.startswith("analysis") and c.peer != OURSELVES and (c.peer != RELEASE or has_release())
}


@pytest.mark.slow
@pytest.mark.parametrize("comparison", DISTINCT.values(), ids=lambda c: f"{c.peer}-{c.make}")
def test_the_peer_finds_our_answer(comparison):
    for run in compare(comparison, seed=1, seconds=0):
        assert run.difference <= comparison.tolerance, run

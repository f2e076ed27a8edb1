"""The peers as oracles: the benchmark's comparisons on small inputs, with no timing."""

import pytest

from benchmarks.harness import COMPARISONS, compare

SMALL = {"truncated": 1000, "censored": 300, "noisy": 60}
DISTINCT = {(c.make, c.peer): c._replace(n=SMALL.get(c.make, 2000)) for c in COMPARISONS}


@pytest.mark.slow
@pytest.mark.parametrize("comparison", DISTINCT.values(), ids=lambda c: f"{c.peer}-{c.make}")
def test_the_peer_finds_our_answer(comparison):
    ours, theirs, difference = compare(comparison, seed=1, seconds=0)
    assert difference <= comparison.tolerance, (ours["answer"], theirs["answer"])

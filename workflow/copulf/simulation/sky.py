"""The simulated catalogues of one sample."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from copulf.simulation.deep import cdfs
from copulf.simulation.gas import gas
from copulf.simulation.local import akari_galex, iras_galex
from copulf.simulation.observer import Observer, Sky

_SURVEYS: dict[str, Callable[[Observer], Sky]] = {
    "iras_galex": iras_galex,
    "akari_galex": akari_galex,
    "cdfs_z07": partial(cdfs, uv_um=0.23, uv_cut=25.3, formula="mips_15", first_id=1),
    "cdfs_z10": partial(cdfs, uv_um=0.363, uv_cut=24.3, formula="mips_12", first_id=2_000_001),
    "gas": gas,
}


def simulate_sky(settings: Mapping[str, Any], seed: int | Sequence[int]) -> Sky:
    """Simulate the survey that a sample's `simulation` settings describe."""
    return _SURVEYS[settings["survey"]](Observer(settings, np.random.default_rng(seed)))

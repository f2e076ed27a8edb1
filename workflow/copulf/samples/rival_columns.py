"""The rival readings of doubtful matches, as columns of a standard table."""

from dataclasses import replace
from itertools import count, takewhile
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import NDArray

from copulf.catalogs import columns
from copulf.samples.sample import RIVAL_ARRAYS, Sample

_ODDS = "rival{}_odds"
# None may look like the column of a band.
_NAMES = dict(
    zip(
        RIVAL_ARRAYS, ("rival{}_{}", "rival{}_{}_limit", "rival{}_{}_err", "rival{}_{}_ln_prior"), strict=True
    )
)


def rival_columns(sample: Sample) -> dict[str, NDArray[Any]]:
    found = {}
    for place, odds in enumerate(() if sample.rival_odds is None else sample.rival_odds.T):
        found[_ODDS.format(place + 1)] = odds
        for name, band in sample.bands.items():
            for key, pattern in _NAMES.items():
                if (values := getattr(band, key)) is not None:
                    found[pattern.format(place + 1, name)] = values[:, place]
    return found


def with_rival_columns(sample: Sample, table: Table) -> Sample:
    places = list(takewhile(lambda place: columns.has_column(table, _ODDS.format(place)), count(1)))
    if not places:
        return sample

    def read(pattern: str, name: str = "") -> NDArray[Any]:
        reader: Any = columns.booleans if pattern == _NAMES["rival_is_limit"] else columns.numbers
        return np.column_stack([reader(table, pattern.format(place, name)) for place in places])

    for name in sample.bands:
        present = {
            key for key, pattern in _NAMES.items() if columns.has_column(table, pattern.format(1, name))
        }
        needed = present and {*present, "rival_log_l", "rival_is_limit", "rival_ln_prior"}
        sample = sample.with_band(name, **{key: read(_NAMES[key], name) for key in needed})
    return replace(sample, rival_odds=read(_ODDS))

"""Match probabilities under NWAY's assumptions: one density, a stated prior, and sources that galaxies may share."""

import os
import sys
from pathlib import Path

import numpy as np

from support.crowded_fields import crowded

RADIUS_ARCSEC, COMPLETENESS = 10, 0.9


def crowded_field(n, rng, awkward):
    """An awkward field is three times as dense, with position errors that differ tenfold."""
    side = np.sqrt(n / (15_000 if awkward else 5000))
    return crowded(rng, n, 50 * n, side, (0.2, 2.0) if awkward else (0.5, 2.0))[0] | {"area": side**2}


def _summary(n, i, j, probability):
    """For each galaxy, the probability of any counterpart, and of one with an even row."""
    return [np.bincount(i, probability, n), np.bincount(i, probability * (j % 2 == 0), n)]


def match_probabilities(data):
    import copulf

    area = data.pop("area")
    # NWAY's odds of a counterpart are its completeness, and every source counts as unrelated.
    assumed = {
        "counterpart_fraction": COMPLETENESS / (1 + COMPLETENESS),
        "density_per_deg2": (len(data["ra2"]) + 1) / area,
        "one_to_one": False,
    }

    def work():
        pairs = copulf.match_probabilities(**data, radius_arcsec=RADIUS_ARCSEC, **assumed)
        return _summary(len(data["ra1"]), *(np.asarray(pairs[key]) for key in ("i", "j", "probability")))

    return work


def nway_match_probabilities(data):
    # NWAY keeps its pairs in the working folder, so that becomes the temporary one which holds the data.
    os.chdir(Path(sys.argv[3]).parent)
    import nwaylib

    common = {"area": float(data["area"]), "mags": [], "magnames": [], "maghists": []}
    tables = [
        {"name": name, "ra": data[f"ra{k}"], "dec": data[f"dec{k}"], "error": data[f"err{k}"]} | common
        for k, name in ((1, "galaxy"), (2, "source"))
    ]

    def work():
        found = nwaylib.nway_match(tables, RADIUS_ARCSEC, COMPLETENESS, logger=nwaylib.NullOutputLogger())
        found = found[found["source"] >= 0]
        probability = found["prob_has_match"] * found["prob_this_match"]
        return _summary(len(data["ra1"]), found["galaxy"].values, found["source"].values, probability.values)

    return work

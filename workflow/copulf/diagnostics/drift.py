"""A score test of several drifts at once, widened where a survey's fields differ by more than chance."""

from typing import NamedTuple

import numpy as np

from copulf.core.arrays import Floats, Ints

_FEWEST_IN_FIELD = 30


class Drift(NamedTuple):
    p_value: float
    p_last: float
    """Of the last drift, when the others are free."""
    sigma_last: float
    scale_factor: float


def drift_test(score: Floats, parts: Floats, further_variance: Floats, bins: Ints, fields: Ints) -> Drift:
    """`parts` is each galaxy's part in the `score`, as (drifts, galaxies). No two bins share a field's number."""
    from scipy.special import chdtrc

    inverse = np.linalg.inv(parts @ parts.T + further_variance)
    dispersion = _dispersion(parts, bins, fields)
    sigma = (inverse @ score)[-1] / np.sqrt(inverse[-1, -1] * dispersion)
    p_value = chdtrc(len(score), score @ inverse @ score / dispersion)
    return Drift(float(p_value), float(chdtrc(1, sigma**2)), float(sigma), dispersion**0.5)


def _dispersion(parts: Floats, bins: Ints, fields: Ints) -> float:
    """χ² of each bin's fields about one another, for each degree of freedom; and never under 1.

    Galaxies in one cluster, or under one field's calibration, are not independent.
    """

    def chi_square(groups: Ints, number: int) -> float:
        own = parts[:, groups == number]
        return float(
            own.sum(axis=1) @ np.linalg.pinv(np.cov(own) * own.shape[1], hermitian=True) @ own.sum(axis=1)
        )

    counted = np.bincount(fields)[fields] >= _FEWEST_IN_FIELD
    parts, bins, fields = parts[:, counted], bins[counted], fields[counted]
    apart, together = ([chi_square(groups, each) for each in np.unique(groups)] for groups in (fields, bins))
    freedom = len(parts) * (len(apart) - len(together))
    return max((sum(apart) - sum(together)) / freedom, 1.0) if freedom else 1.0

"""Letting the data choose how wide a normal prior should be, by their evidence for it (MacKay 1992).

Along axes where the prior is a unit normal, let the data have the precision λ and the weighted estimate β = λθ. A prior
that is s times as wide then has ln evidence = Σ [β² / (λ + 1/s²) − ln(1 + λs²)] / 2.
"""

from collections.abc import Sequence

import numpy as np

from copulf.core.arrays import Floats, Ints

_SCALES = np.geomspace(1 / 32, 4, 15)


def ln_evidences(values: Floats, posterior: Floats, prior: Floats, rows: Ints) -> Floats:
    """Return the evidence for each scale of the prior of some parameters, from the precisions at the maximum."""
    own = np.ix_(rows, rows)
    root = np.linalg.cholesky(prior[own])
    variances, axes = np.linalg.eigh(root.T @ np.linalg.inv(posterior)[own] @ root)
    weighted, precisions = values[rows] @ root @ axes / variances, np.maximum(1 / variances - 1, 0)
    squares = _SCALES[:, None] ** 2
    return (weighted**2 / (precisions + 1 / squares) - np.log1p(precisions * squares)).sum(axis=1) / 2


def likeliest_scale(evidences: Sequence[Floats]) -> float:
    """The scale has a log-normal prior of its own, so that what a sample cannot show keeps its uncertainty."""
    return float(_SCALES[np.argmax(np.mean(evidences, axis=0) - np.log(_SCALES) ** 2 / 2)])

"""How many components a sample can bear, and where they start."""

from collections.abc import Iterator

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.models.smooth.frame import Frame, filled_values
from copulf.models.smooth.mixture import Mixture
from copulf.samples.sample import Sample

# The largest mixture has 1 + this × (galaxies)^¼ × (bands)^½ components.
_RICHNESS = 0.5
# These limits bound the time of a fit, and the size of its file.
_MOST_COMPONENTS, _MOST_PARAMETERS = 11, 165
# A fit across many bins has more terms in its shift than this. Those beyond it take no components away.
_MOST_COUNTED_SHIFTS = 30


def most_components(sample: Sample, frame: Frame) -> int:
    most = min(1 + round(_RICHNESS * len(sample) ** 0.25 * len(frame.bands) ** 0.5), _MOST_COMPONENTS)
    uncounted = len(frame.bands) * max(len(frame.shift_priors) - _MOST_COUNTED_SHIFTS, 0)
    while len(Mixture.of(frame, most).values) - uncounted > _MOST_PARAMETERS:
        most -= 1
    return most


def starting_mixtures(sample: Sample, frame: Frame, most: int) -> Iterator[Mixture]:
    """Give each cluster of galaxies a component, all of one covariance that is somewhat wider than the clusters'."""
    offsets = filled_values(sample) - frame.centre[:, None]
    # No component should start on a stray.
    points = np.linalg.solve(frame.root, offsets).T.clip(-4, 4)
    standardised = points @ (frame.root / frame.widths[:, None]).T
    constant = np.eye(frame.orders)[0]
    for labels in _clusterings(standardised, most):
        counts = np.bincount(labels)
        means = np.transpose([np.bincount(labels, column) for column in points.T]) / counts[:, None]
        root = np.linalg.cholesky(0.7 * np.cov((points - means[labels]).T) + 0.3 * np.eye(len(frame.bands)))
        triangle = root / root.diagonal()
        np.fill_diagonal(triangle, np.log(root.diagonal()))
        yield Mixture.of(
            frame,
            len(counts),
            ln_weight=np.outer(np.log(counts / counts.mean()), constant),
            mean=means[:, None] * constant[:, None],
            covariance=triangle[np.tril_indices(len(root))],
        )


def _clusterings(points: Floats, most: int) -> Iterator[Ints]:
    """Label the points as one cluster, then two, and so on, by halving the widest and settling all (k-means)."""
    labels = np.zeros(len(points), np.intp)
    yield labels
    for count in range(1, most):
        widths = [_scatter(points[labels == each]).trace() for each in np.unique(labels)]
        rows = np.flatnonzero(labels == np.argmax(widths))
        axis = np.linalg.eigh(_scatter(points[rows]))[1][:, -1]
        labels = labels.copy()
        labels[rows[(points[rows] - points[rows].mean(axis=0)) @ axis > 0]] = count
        for _ in range(3):
            centres = np.array([points[labels == each].mean(axis=0) for each in np.unique(labels)])
            nearest = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
            labels = np.unique(nearest, return_inverse=True)[1]
        yield labels


def _scatter(points: Floats) -> Floats:
    offsets = points - points.mean(axis=0)
    return offsets.T @ offsets

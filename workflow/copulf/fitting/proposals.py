"""Proposals for a Markov chain that do not depend on where it is: a mixture fitted to where it has been."""

from dataclasses import dataclass

import numpy as np

from copulf.core.arrays import Floats, ln_sum_and_shares

_MOST_COMPONENTS, _ITERATIONS = 14, 25
_POINTS_A_PARAMETER = 20
# Student's t has longer tails than the chain has shown, so that it finds whatever lies further out.
_DEGREES_OF_FREEDOM = 5


@dataclass(frozen=True)
class Mixture:
    """A mixture of Student's t distributions. Arrays run over its components first."""

    weights: Floats
    means: Floats
    roots: Floats
    """These are the Cholesky factors of the scale matrices."""

    @classmethod
    def fitted_to(cls, points: Floats, rng: np.random.Generator) -> "Mixture":
        """Fit by expectation–maximisation (Dempster, Laird & Rubin 1977). The points are rows, and may repeat."""
        points = rng.permutation(points)
        size, dimensions = points.shape
        count = len(np.unique(points[:, 0])) // (_POINTS_A_PARAMETER * dimensions)
        count = int(np.clip(count, 1, min(_MOST_COMPONENTS, dimensions**2)))
        least = np.diag(1e-9 * points.var(axis=0) + 1e-18)
        overall = np.linalg.cholesky(np.cov(points.T) + least)
        mixture = cls(np.full(count, 1 / count), points[:count], np.tile(overall, (count, 1, 1)))
        for _ in range(_ITERATIONS if count > 1 else 1):
            shares = ln_sum_and_shares(mixture._ln_heights[:, None] - mixture._squares(points) / 2)[1]
            totals = shares.sum(axis=1) + 1e-9
            means = shares @ points / totals[:, None]
            offsets = points - means[:, None]
            scatters = (offsets * shares[..., None]).swapaxes(1, 2) @ offsets
            # Each borrows a few points from the others, so that none collapses onto a walker that stood still.
            borrowed = 3 * dimensions
            scatters = (scatters + borrowed / size * scatters.sum(axis=0)) / (totals + borrowed)[
                :, None, None
            ]
            mixture = cls(totals / totals.sum(), means, np.linalg.cholesky(scatters + least))
        return mixture

    @property
    def _ln_heights(self) -> Floats:
        return np.log(self.weights) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)

    def _squares(self, points: Floats) -> Floats:
        whitened = np.linalg.inv(self.roots) @ (points - self.means[:, None]).swapaxes(1, 2)
        return (whitened**2).sum(axis=1)

    def ln_density(self, points: Floats) -> Floats:
        """Return ln of the density, up to a constant."""
        power = (_DEGREES_OF_FREEDOM + points.shape[1]) / 2
        falls = power * np.log1p(self._squares(points) / _DEGREES_OF_FREEDOM)
        return ln_sum_and_shares(self._ln_heights[:, None] - falls)[0]

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.weights), size, p=self.weights)
        steps = (self.roots[chosen] @ rng.standard_normal((size, self.means.shape[1], 1)))[..., 0]
        return self.means[chosen] + steps / np.sqrt(
            rng.chisquare(_DEGREES_OF_FREEDOM, (size, 1)) / _DEGREES_OF_FREEDOM
        )

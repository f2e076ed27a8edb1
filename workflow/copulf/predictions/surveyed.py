"""A model of two bands as a sample's selection would show it."""

from collections.abc import Sequence

import numpy as np

from copulf.core.arrays import Floats
from copulf.fitting.likelihood import Likelihood
from copulf.models.copula.model import CopulaModel
from copulf.samples.sample import Sample

_MOST_GALAXIES = 300
# Where the sample's own values of a band are kept, they are spread over this many dex.
_BLUR_DEX = 0.1


def as_surveyed(model: CopulaModel, sample: Sample, axes: Sequence[Floats]) -> Floats:
    """Galaxies per dex² that the model puts in the sample, on a grid of true values."""
    few = sample.without_errors().thinned(_MOST_GALAXIES)
    grid = dict(zip(model.bands, (axes[0][:, None, None], axes[1][:, None]), strict=True))
    shares = len(sample) / len(few) * np.exp(-Likelihood(few, model).selected.value(model))
    if given := few.given:
        offsets = (grid[given] - few.bands[given].log_l) / _BLUR_DEX
        reach = np.exp(-(offsets**2) / 2) / (_BLUR_DEX * np.sqrt(2 * np.pi)) @ shares
    else:
        first, second = model.bands
        reach = np.array(
            [few.selection.probability(few, {first: x, second: grid[second]}) @ shares for x in grid[first]]
        )
    return reach * model.density(axes[0][:, None], axes[1])

"""How many galaxies a model would put in a sample's own volume, which is what makes its density absolute."""

import numpy as np

from copulf.arrays import Floats
from copulf.fitting.distance_errors import distance_errors
from copulf.fitting.likelihood import chance_of_selection
from copulf.marginals.shells import shells_of
from copulf.models.model import Model
from copulf.samples.sample import Sample


class ExpectedCounts:
    """For models near the one given, if a probability of 1 stands for one galaxy per Mpc³."""

    def __init__(self, sample: Sample, model: Model):
        """Raises MissingInput if the sample has no volume."""
        self._shells = shells_of(sample)
        misplacement = distance_errors(self._shells.template)
        self._crowding = misplacement.crowding if misplacement else 1.0
        with np.errstate(all="ignore"):
            self._chance = chance_of_selection(self._shells.template, model)

    def __call__(self, model: Model) -> Floats:
        """In each field that has galaxies."""
        with np.errstate(all="ignore"):
            return self._shells.effective_volumes(self._crowding * np.exp(self._chance.value(model)))

"""A converged vine fit, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from copulf.arrays import Floats
from copulf.errors import InputError
from copulf.files import read_json
from copulf.inference.free import FreeMarginals
from copulf.inference.problem import Parametrisation
from copulf.inference.result import Fit
from copulf.vines.model import VineModel


class VineSpace(Parametrisation):
    def model_at(self, x):
        count = len(self.copula.parameters)
        return VineModel(self.free.at(x[count:]), self.copula.with_parameters(x[:count]))


@dataclass(frozen=True, eq=False, repr=False)
class VineFit(Fit):
    given: str | None = None
    rivals: tuple = ()

    @property
    def vine(self):
        return self.model.copula

    @property
    def parametrisation(self):
        return VineSpace(self.model.copula, self.free)

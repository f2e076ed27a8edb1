"""The ratio of one band to another, such as L_TIR/L_FUV or a gas fraction, as a model has it."""

from typing import NamedTuple

import numpy as np

from copulf.core.arrays import Floats
from copulf.models.copula.model import CopulaModel
from copulf.samples.sample import Sample

ONE_SIGMA = np.array([0.15866, 0.5, 0.84134])


class Ratio(NamedTuple):
    """log(numerator / denominator), against one of the two."""

    numerator: str
    denominator: str
    given: str

    @property
    def band(self) -> str:
        """The one that is not given."""
        return self.numerator if self.given == self.denominator else self.denominator

    @property
    def sign(self) -> int:
        """What turns log(band / given) into this ratio."""
        return 1 if self.given == self.denominator else -1


def compared_ratios(sample: Sample, reference: str | None = None) -> dict[str, Ratio]:
    """Return a pair's one ratio against each band, or each band over the reference, by their keys in the results."""
    if len(sample.bands) == 2:
        first, second = sample.bands
        return {given: Ratio(second, first, given) for given in sample.bands}
    reference = reference or sample.reference_band
    return {band: Ratio(band, reference, reference) for band in sample.bands if band != reference}


def ratio_quantiles(model: CopulaModel, ratio: Ratio, log_l: Floats) -> Floats:
    """The 16th, 50th and 84th percentiles, in rows, at these values of the given band."""
    levels = ONE_SIGMA[:: ratio.sign, None]
    return ratio.sign * (model.conditional_quantile(ratio.band, levels, {ratio.given: log_l}) - log_l)


def predictions(sample: Sample, model: CopulaModel, band: str) -> Floats:
    """The same percentiles of each galaxy's `band`, given its other values and limits."""
    others = {name: other for name, other in sample.bands.items() if name != band}
    given, is_limit = (
        {name: getattr(other, key) for name, other in others.items()} for key in ("log_l", "is_limit")
    )
    return np.array(
        [model.conditional_quantile(band, p, given, sample.z, is_limit=is_limit) for p in ONE_SIGMA]
    )

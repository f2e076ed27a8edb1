"""The ratio of one band to another, such as L_TIR/L_FUV or a gas fraction, as a model has it."""

import numpy as np

from copulf.arrays import Floats
from copulf.models.copula_model import CopulaModel
from copulf.samples.sample import Sample

ONE_SIGMA = np.array([0.15866, 0.5, 0.84134])


def compared_pairs(sample: Sample) -> list[tuple[str, str]]:
    """As (band, the band it is given): two bands both ways round, and more against the reference band."""
    knowns = list(sample.bands) if len(sample.bands) == 2 else [sample.reference_band]
    return [(band, known) for known in knowns for band in sample.bands if band != known]


def ratio_quantiles(model: CopulaModel, band: str, given: str, log_l: Floats) -> Floats:
    """The 16th, 50th and 84th percentiles, in rows, of log(band / given) at these values of `given`."""
    return model.conditional_quantile(band, ONE_SIGMA[:, None], {given: log_l}) - log_l


def predictions(sample: Sample, model: CopulaModel, band: str) -> Floats:
    """The same percentiles of each galaxy's `band`, given its other values and limits."""
    others = {name: other for name, other in sample.bands.items() if name != band}
    given, is_limit = (
        {name: getattr(other, key) for name, other in others.items()} for key in ("log_l", "is_limit")
    )
    return np.array(
        [model.conditional_quantile(band, p, given, sample.z, is_limit=is_limit) for p in ONE_SIGMA]
    )

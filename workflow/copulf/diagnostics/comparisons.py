"""Other readings of the same sample, each a changed sample for the one likelihood."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, MissingInput, suggestion
from copulf.samples.sample import Sample
from copulf.samples.selection import Cuts


def as_in_the_paper(sample: Sample) -> Sample:
    """Return the sample whose likelihood is eq. 26 of Takeuchi et al. 2012, with its exponents as they were intended.

    Detections are normalised over the doubly detected region and upper limits over the selected one. That is
    not a probability, and biases ρ low.
    """
    first, second = sample.bands.values()
    if sample.selection is not Cuts.EITHER or not (first.selected | second.selected).all():
        raise MissingInput(
            "The paper's likelihood needs every galaxy to be selected in one band or the other."
        )
    both_detected = first.detected & second.detected
    lists = (first.selected, ~first.selected)
    changed = replace(sample, selection=Cuts.BOTH)
    lacking = []
    for (name, band), in_own_list in zip(sample.bands.items(), lists, strict=True):
        bounded_by_depth = both_detected & ~in_own_list
        depth = np.full(len(sample), np.nan) if band.depth is None else band.depth
        lacking += [f"log_l_{name}_depth"] * bool(np.isnan(depth[bounded_by_depth]).any())
        cut = np.where(
            in_own_list, band.cut, np.where(bounded_by_depth, np.minimum(depth, band.log_l), np.nan)
        )
        changed = changed.with_band(name, cut=cut)
    if lacking:
        raise MissingInput(
            f"The paper's likelihood needs each galaxy's detection limit: add {' and '.join(lacking)}."
        )
    return changed


def detections_only(sample: Sample) -> Sample:
    """Throw the upper limits away with no allowance for it, which is the common mistake."""
    return sample.take(np.all([band.detected for band in sample.bands.values()], axis=0))


def with_offset(sample: Sample, name: str, dex: float) -> Sample:
    """Return the sample as it would be if one band's zero point or calibration were brighter by `dex`."""
    return replace(sample, bands=sample.bands | {name: sample.bands[name].shifted(dex)})


def with_raised_cuts(sample: Sample, dex: float) -> Sample:
    for name, band in sample.bands.items():
        sample = sample.with_band(name, cut=band.cut + dex, z_max=None)
    return sample.take(sample.passes_cuts)


def compared_columns(sample: Sample, names: Sequence[str]) -> dict[str, Floats]:
    numeric = {name: column for name, column in sample.extra.items() if column.dtype.kind in "fiu"}
    for name in set(names).difference(numeric):
        fix = suggestion(name, numeric) if numeric else "list it under `carry`"
        raise InputError(f"compare_columns: {sample.name} has no column of numbers named '{name}'; {fix}")
    return {name: numeric[name] for name in names}

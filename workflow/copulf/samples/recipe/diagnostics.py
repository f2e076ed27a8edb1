"""Counts and checks of a finished sample."""

from collections.abc import Iterator

import numpy as np

from copulf.samples.recipe.akari import akari_diagnostics
from copulf.samples.sample import Sample


def diagnostics_of(sample: Sample) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, band in sample.bands.items():
        found[f"n_{name}_selected"] = int(band.selected.sum())
        found[f"n_{name}_limits"] = int(band.is_limit.sum())
    for name, values in sample.extra.items():
        if values.dtype.kind == "b":
            found[f"n_{name}"] = int(values.sum())
        elif values.dtype.kind == "U" and name.endswith("_from"):
            counts = zip(*np.unique(values[values != ""], return_counts=True), strict=True)
            found |= {f"n_{name}_{column}": int(count) for column, count in counts}
    return found | akari_diagnostics(sample.extra)


def findings(sample: Sample, diagnostics: dict[str, float]) -> Iterator[str]:
    """What a reader of the results should know, as notes."""
    for name, values in sample.extra.items():
        if values.dtype.kind == "b" and values.any():
            yield f"{values.sum():,} of {len(sample):,} galaxies are flagged in {name}."
    if "colour_slope" in diagnostics:
        yield (
            "The L_TIR cut assumes that colour does not depend on luminosity. The slope of log(S90/S60) against "
            f"log L_TIR is {diagnostics['colour_slope']:.3f} ± {diagnostics['colour_slope_err']:.3f}."
        )

"""Two of a sample's bands, as a sample of their own."""

from collections.abc import Sequence
from dataclasses import replace

from copulf.core.errors import MissingInput
from copulf.samples.sample import Sample


def pair_of(sample: Sample, bands: Sequence[str]) -> Sample:
    """Where other bands select too, only the galaxies that the first of the two would have selected alone."""
    if len(sample.bands) == 2:
        return sample
    if others := [band for band in (*sample.selecting_bands, sample.given) if band and band not in bands]:
        if sample.given or sample.selection.couples_bands(sample) or bands[0] not in sample.selecting_bands:
            raise MissingInput(
                f"{sample.name} is also chosen on {' and '.join(others)}, which would bias a smooth fit of "
                f"{' and '.join(bands)} alone."
            )
        sample = sample.selected_in(bands[0])
    return replace(sample, bands={band: sample.bands[band] for band in bands})

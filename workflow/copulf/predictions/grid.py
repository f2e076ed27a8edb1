"""A joint function of two bands on a grid, where the data support it, and as a FITS image."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from astropy.io import fits

from copulf.core.arrays import Bools, Floats
from copulf.predictions.coverage import FEW, Coverage

_STEP_DEX, _MARGIN = 0.05, 0.5
# A place is among the data if the galaxies near it, each counted by a Gaussian of this part of each band's range,
# come to more than any one of them could.
_NEAR, _FEWEST_NEAR = 0.06, 1.5
_CELLS = 200


def is_among(values: Sequence[Floats], axes: Sequence[Floats], density: Floats) -> Bools:
    """The points of a grid that have these galaxies about them, and a density as high as all but a few meet."""
    if len(values[0]) < FEW:
        return np.zeros([len(x) for x in axes], bool)
    counts, *borders = np.histogram2d(values[0], values[1], _CELLS)
    kernels = []
    for x, own, edges in zip(axes, values, borders, strict=True):
        offsets = (x[:, None] - (edges[1:] + edges[:-1]) / 2) / (_NEAR * np.ptp(edges))
        kernels.append(np.exp(-(offsets**2) / 2) * ((own.min() <= x) & (x <= own.max()))[:, None])
    met = density[tuple(np.searchsorted(x[:-1], own) for x, own in zip(axes, values, strict=True))]
    return (kernels[0] @ counts @ kernels[1].T > _FEWEST_NEAR) & (density >= np.sort(met)[FEW - 1])


def _density_on_grid(coverage: Coverage, axes: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return two bands' joint density and its error. They are NaN away from the detections, and beyond the cuts."""
    bands, shape = coverage.pair(), [len(x) for x in axes]
    region = coverage.region(
        {band: x.ravel() for band, x in zip(bands, np.meshgrid(*axes, indexing="ij"), strict=True)}
    )
    values, found = np.array([coverage.log_l[band] for band in bands]), np.full((2, len(region.z)), np.nan)
    is_known = is_among(
        list(values[:, ~np.isnan(values).any(axis=0)]), axes, coverage.density(region).reshape(shape)
    )
    if (rows := np.flatnonzero(is_known)).size and (
        rows := rows[coverage.is_visible(region.take(rows).at)]
    ).size:
        varied = coverage.varied(region.take(rows))
        found[:, rows] = varied[0], coverage.errors(varied)
    return found[0].reshape(shape), found[1].reshape(shape)


def _ascii(text: str) -> str:
    return json.dumps(text)[1:-1]


def write_grid(path: Path, coverage: Coverage) -> None:
    """The first band runs along NAXIS1. The extensions LOW and HIGH bound the central 68%."""
    sample, fit = coverage.sample, coverage.fit
    coverage.require_population()
    coverage.pair()
    unit = "Mpc-3 dex-2" if fit.model.is_absolute else "dex-2"
    header = fits.Header({"OBJECT": _ascii(sample.name), "BUNIT": unit, "FORMAT": 2})
    axes = []
    for number, (name, band) in enumerate(coverage.sample.bands.items(), 1):
        low, high = band.detected_range
        axes.append(_STEP_DEX * np.arange((low - _MARGIN) // _STEP_DEX, (high + _MARGIN) // _STEP_DEX))
        axis = {"CTYPE": _ascii(f"log_l_{name}"), "CRPIX": 1, "CRVAL": axes[-1][0], "CDELT": _STEP_DEX}
        header.update({f"{key}{number}": value for key, value in axis.items()})
    header.update(MODEL="smooth", REDSHIFT=coverage.z, SIMULATE=sample.simulated)
    header.add_comment("NaN where the sample has no detections, or could have had none.")
    if sample.simulated:
        header.add_comment("SIMULATED DATA")
    best, error = (image.T for image in _density_on_grid(coverage, axes))
    ends = [
        fits.ImageHDU(best * np.exp(sign * error / best), header, name)
        for sign, name in ((-1, "LOW"), (1, "HIGH"))
    ]
    fits.HDUList([fits.PrimaryHDU(best, header), *ends]).writeto(path)


def write_no_grid(path: Path, reason: str) -> None:
    fits.PrimaryHDU(header=fits.Header({"SKIPPED": _ascii(reason)})).writeto(path)

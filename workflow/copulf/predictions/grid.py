"""The bivariate luminosity function as a FITS image."""

import json
from pathlib import Path

import numpy as np
from astropy.io import fits

from copulf.fitting.result import CopulaFit
from copulf.predictions.uncertainty import with_band
from copulf.samples.sample import Sample

_STEP_DEX = 0.05
_MARGIN_DEX = 0.5


def _ascii(text: str) -> str:
    return json.dumps(text)[1:-1]


def write_grid(path: Path, sample: Sample, fit: CopulaFit) -> None:
    """The first band runs along NAXIS1. The extensions LOW and HIGH bound the central 68%."""
    header = fits.Header({"OBJECT": _ascii(sample.name), "BUNIT": "Mpc-3 dex-2", "FORMAT": 1})
    axes = []
    for number, (name, band) in enumerate(sample.bands.items(), 1):
        low, high = band.detected_range
        axes.append(
            _STEP_DEX * np.arange((low - _MARGIN_DEX) // _STEP_DEX, (high + _MARGIN_DEX) // _STEP_DEX)
        )
        axis = {"CTYPE": _ascii(f"log_l_{name}"), "CRPIX": 1, "CRVAL": axes[-1][0], "CDELT": _STEP_DEX}
        header.update({f"{key}{number}": value for key, value in axis.items()})
    header.update(
        COPULA=fit.family,
        N0=fit.n0,
        ANCHOR=_ascii(str(fit.anchor).replace("⁻³", "-3")),
        SIMULATE=sample.simulated,
    )
    if sample.simulated:
        header.add_comment("SIMULATED DATA")
    found = with_band(
        lambda model: model.density(axes[0], axes[1][:, None]), fit.model, fit.nudged_models, positive=True
    )
    ends = [fits.ImageHDU(found[end], header, name=end.upper()) for end in ("low", "high")]
    fits.HDUList([fits.PrimaryHDU(found["best"], header), *ends]).writeto(path)


def write_no_grid(path: Path, reason: str) -> None:
    fits.PrimaryHDU(header=fits.Header({"SKIPPED": _ascii(reason)})).writeto(path)

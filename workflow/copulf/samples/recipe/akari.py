"""What AKARI's L_TIR needs beside the 90 µm flux: a 140 µm flux, and a cut that follows each galaxy's colours."""

from typing import Any

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.settings import Settings
from copulf.samples.luminosities import akari_estimates, predict_s140, two_band_per_l90
from copulf.samples.recipe.galaxies import Galaxies

# The scatter of the predicted S140 about template fits to IRAS and Planck fluxes.
_PREDICTION_DEX = 0.08


def akari_colours(
    band: Settings, galaxies: Galaxies, l90: Floats, cut: Floats, per_flux: Floats, relative: Floats | None
) -> tuple[Floats, Floats, Floats | None, dict[str, Any]]:
    """Return the two-band sum over νLν(90 µm), the cut in that νLν, the sum's relative error, and columns to export."""
    settings = band["akari"]

    def flux(key: str) -> Floats:
        values = galaxies.numbers(settings[key], band["unit"])
        return np.where((values > 0) & galaxies.holds(settings.get(f"{key}_good_if")), values, np.nan)

    s90, s60, s100, measured = l90 / per_flux, flux("s60"), flux("s100"), flux("s140")
    predicted = np.where(np.isnan(s100), predict_s140(s60, s90, 90), predict_s140(s60, s100, 100))
    s140 = np.where(np.isnan(measured), predicted, measured)
    boost = two_band_per_l90(s140 / s90)
    if relative is not None and "s140_error" in settings:
        stated, share = flux("s140_error") / measured, two_band_per_l90(np.zeros(1)) / boost
        relative = np.hypot(share * relative, (1 - share) * np.nan_to_num(stated, nan=_PREDICTION_DEX * LN10))

    own_cut = np.maximum(cut, settings["s60_cut"] * l90 / s60) if "s60_cut" in settings else cut
    if settings.get("one_colour") and (passes := l90 >= own_cut).any():
        typical_cut = np.median((own_cut / per_flux)[passes]) * per_flux
        own_cut = typical_cut * np.nanmedian(boost[passes]) / boost
    extra = akari_estimates(l90, s60 / s90, s140 / s90) | {
        "s140_predicted": np.isnan(measured),
        "log_s90_over_s60": np.log10(s90 / s60),
        "log_s140_over_predicted": np.log10(measured / predicted),
    }
    return boost, own_cut, relative, extra

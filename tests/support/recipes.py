"""Small catalogues and the recipes that read them."""

import numpy as np
import pytest
from astropy import units as u
from astropy.cosmology import FlatLambdaCDM

from copulf.catalogs.columns import Catalogue
from copulf.core.errors import InputError
from copulf.samples.recipe.build import build_sample

RADIO = {"column": "s", "unit": "mJy", "wavelength": "1.4 GHz"}


def log_l(flux, z, wavelength=1.4 * u.GHz, h0=70, omega_m=0.3):
    """log νLν by astropy alone."""
    distance = FlatLambdaCDM(H0=h0, Om0=omega_m).luminosity_distance(z)
    power = 4 * np.pi * distance**2 * wavelength.to(u.Hz, u.spectral()) * flux.to(u.Jy)
    return np.log10(power.to_value(u.erg / u.s) / 3.83e33)


def one_band(table, band=None, /, **recipe):
    """The sample of a mapping of columns, with a radio band called `x`. None removes a key of the band."""
    table = {"z": [0.1] * len(next(iter(table.values())))} | table
    band = {key: value for key, value in (RADIO | (band or {})).items() if value is not None}
    return build_sample({"source": "t", "bands": {"x": band}} | recipe, {"t": table})


def joined(join, first, second, band=None, **recipe):
    catalogues = {"optical": {"source": "a"}, "radio": {"source": "b", "join": join}}
    bands = {"x": RADIO | {"depth": 0.1, "if_missing": "limit"} | (band or {})}
    return build_sample({"catalogues": catalogues, "bands": bands} | recipe, {"a": first, "b": second})


def positions(table, ra, dec):
    return Catalogue(table).degrees(ra, "RA"), Catalogue(table).degrees(dec, "Dec")


def refusal(build, *arguments, **keywords):
    with pytest.raises(InputError) as caught:
        build(*arguments, **keywords)
    return str(caught.value)


def dropped(sample):
    return {row["step"]: row["n_dropped"] for row in sample.provenance["ledger"] if row["n_dropped"]}

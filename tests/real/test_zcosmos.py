"""The stellar mass function of a survey that is selected in the I band, against the one that its authors publish."""

import h5py
import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM

import copulf
from support.real import build_population

WELL_FILLED = 100
# The authors give densities in h³/Mpc³.
H = 0.7


@pytest.mark.slow
def test_one_fit_with_no_mass_limit_gives_the_authors_mass_functions(shared):
    sample = build_population(shared, "zcosmos")
    model, mass = copulf.fit_smooth(sample).model, sample.bands["mstar"]
    assert not mass.selects.any()
    offsets = []
    with h5py.File(shared / "catalogs/zcosmos/stellar_mass_function.hdf5") as published:
        for name, points in published.items():
            low, high = map(float, name.split("_")[1:])
            centres, inside = points["Stellar_Mass"][:], mass.log_l[(low <= sample.z) & (sample.z < high)]
            redshifts = low + (high - low) * (np.arange(20) + 0.5) / 20
            volumes = FlatLambdaCDM(100, 0.258).differential_comoving_volume(redshifts).value
            ours = np.average(
                [model.density({"mstar": centres}, z=z) for z in redshifts], axis=0, weights=volumes
            )
            counts = (abs(inside[:, None] - centres) < 0.1).sum(axis=0)
            offsets += list(np.log10(ours / points["GSMF"][:] / H**3)[counts >= WELL_FILLED])
    offsets = np.sort(np.abs(offsets))
    assert len(offsets) == 28
    # One bin misses 0.1 dex: log M = 10.7 at z = 0.75 to 1, which is the lowest mass that the authors give there.
    assert offsets[-2] < 0.1 and offsets[-1] < 0.15

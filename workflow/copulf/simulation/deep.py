"""The Chandra Deep Field South, one range of redshifts at a time."""

import numpy as np

from copulf.samples.luminosities import FORMULAE
from copulf.simulation.archives import PLAIN, VIZIER, catalogue, stacked
from copulf.simulation.observer import (
    Noise,
    Observer,
    Positions,
    Sky,
    in_magnitudes,
    jansky,
    solar_per_jansky,
    undo,
)

# The centres are those of the covered patch, one that only COMBO-17 observed, and one without MIPS.
_PATCHES = ((53.122, -27.805), (53.122, -27.4), (53.122, -28.2))
_EBV = 0.008
_FAINTEST_NUV = 25.8
_MICRO = 1e-6
# In the NUV, 25.3 mag is 5σ.
_NUV, _U, _F24 = Noise(0.028, float(jansky(25.3)) / 5), Noise(0, 0.05 * _MICRO), Noise(0, 3 * _MICRO)
_OTHERS_PER_DEG2 = 165_000
# COMBO-17 lists this share of the other sources.
_IDENTIFIED = 0.9


def cdfs(observer: Observer, uv_um: float, uv_cut: float, formula: str, first_id: int) -> Sky:
    limits = {
        "fuv": lambda z: np.log10(jansky(uv_cut) * solar_per_jansky(z, uv_um)),
        "tir": lambda z: FORMULAE[formula](np.log10(25 * _MICRO * solar_per_jansky(z, 24))),
    }
    galaxies, rng = observer.populate(limits, _PATCHES, _NUV.dex(jansky(25.3))), observer.rng
    uv = 10 ** galaxies.log_l["fuv"] / solar_per_jansky(galaxies.z, uv_um)
    f24 = undo(formula, galaxies.log_l["tir"]) / solar_per_jansky(galaxies.z, 24)

    # Stars, quasars and foreground galaxies are in every catalogue.
    others = observer.unrelated(_PATCHES[:1], _OTHERS_PER_DEG2)
    n = len(others.ra)
    kind = rng.choice(["Galaxy", "Galaxy  (Uncl!)", "Star", "QSO"], n, p=[0.7, 0.05, 0.2, 0.05])
    quasars, foreground = rng.uniform(0.5, 3, n), rng.uniform(0.05, 0.55, n)
    z = np.select([kind == "Star", kind == "QSO"], [np.nan, quasars], foreground)
    at = Positions(*map(np.append, galaxies.at, others))
    patch = np.append(galaxies.patch, np.zeros(n, int))
    uv = np.append(uv, observer.faint_counts(n, float(jansky(26.9))))
    f24 = np.append(f24, observer.faint_counts(n, 4 * _MICRO))
    count = len(patch)
    ids = first_id + np.arange(count)

    placed, kinds = observer.measured(at, 0.15), np.append(np.full(len(galaxies), "Galaxy"), kind)
    columns = {"Seq": ids, "MC_z": (np.append(galaxies.z, z), None), "MC_class": kinds}
    combo17 = catalogue(VIZIER, placed, "mag", **columns, Rmag=rng.uniform(19, 23.9, count))
    combo17 = combo17[np.append(np.ones(len(galaxies), bool), rng.random(n) < _IDENTIFIED)]
    (u, u_error), (f24, f24_error) = observer.photometry(uv, _U), observer.photometry(f24, _F24)
    seen, aperture, ks = observer.not_lost(count), rng.uniform(0.4, 0.9, count), rng.lognormal(2, 1, count)
    in_mips = patch != 2
    photometry = {
        "FU38": aperture * u / _MICRO,
        "e_FU38": aperture * u_error / _MICRO,
        "FKs": aperture * ks,
        "FKs.t": ks,
        "F24.t": in_mips * seen * f24 / _MICRO,
        "e_F24.t": in_mips * f24_error / _MICRO,
    }
    fireworks = catalogue(VIZIER, observer.measured(at, 0.15), "uJy", Seq=ids, **photometry)[patch != 1]

    nuv, nuv_error = in_magnitudes(*observer.photometry(uv * 10 ** (-0.4 * 8.2 * _EBV), _NUV))
    # A faint source's centroid is good to the beam's width over its signal-to-noise ratio.
    at = observer.measured(at, np.hypot(0.49, 5.3 / 2.355 * np.fmin(nuv_error, 1)))
    seen = (patch != 1) & (nuv < _FAINTEST_NUV) & observer.not_lost(count)
    deep = catalogue(PLAIN, at, nuv_mag=nuv, nuv_magerr=nuv_error, e_bv=_EBV, survey="DIS")
    # The shallow survey lists the bright sources again, less well.
    at, noisy = observer.measured(at, 0.5), nuv + rng.normal(0, 0.4, count)
    shallow = catalogue(PLAIN, at, nuv_mag=noisy, nuv_magerr=0.4, e_bv=_EBV, survey="AIS")
    galex = stacked(deep[seen], shallow[seen & (nuv < 23)])
    catalogues = {"combo17": combo17, "fireworks": fireworks, "galex_cdfs": galex}
    return Sky(catalogues, galaxies.truth(ids[: len(galaxies)]))

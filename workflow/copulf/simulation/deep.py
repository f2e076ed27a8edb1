"""The Chandra Deep Field South, one range of redshifts at a time."""

import numpy as np

from copulf.samples.luminosities import FORMULAE
from copulf.simulation.archives import PLAIN, VIZIER, catalogue, stacked
from copulf.simulation.observer import Observer, Positions, Sky, jansky, magnitude, solar_per_jansky, undo

# The covered patch, one that only COMBO-17 observed, and one without MIPS.
_PATCHES = ((53.122, -27.805), (53.122, -27.4), (53.122, -28.2))
_EBV = 0.008
_FAINTEST_NUV = 25.8
_MICRO = 1e-6


def cdfs(observer: Observer, uv_um: float, uv_cut: float, formula: str, first_id: int) -> Sky:
    limits = {
        "fuv": lambda z: np.log10(jansky(uv_cut) * solar_per_jansky(z, uv_um)),
        "tir": lambda z: FORMULAE[formula](np.log10(25 * _MICRO * solar_per_jansky(z, 24))),
    }
    galaxies, rng = observer.populate(limits, _PATCHES), observer.rng
    uv = observer.noisy(10 ** galaxies.log_l["fuv"] / solar_per_jansky(galaxies.z, uv_um))
    f24 = observer.noisy(undo(formula, galaxies.log_l["tir"]) / solar_per_jansky(galaxies.z, 24))

    # Stars, quasars and foreground galaxies are in every catalogue.
    others = observer.unrelated(_PATCHES[:1], 12_000)
    n = len(others.ra)
    kind = rng.choice(["Galaxy", "Galaxy  (Uncl!)", "Star", "QSO"], n, p=[0.7, 0.05, 0.2, 0.05])
    z = np.select(
        [kind == "Star", kind == "QSO"], [np.nan, rng.uniform(0.5, 3, n)], rng.uniform(0.05, 0.55, n)
    )
    at = Positions(*map(np.append, galaxies.at, others))
    patch = np.append(galaxies.patch, np.zeros(n, int))
    uv = np.append(uv, observer.faint_counts(n, float(jansky(26))))
    f24 = np.append(f24, observer.faint_counts(n, 8 * _MICRO))
    count = len(patch)
    ids = first_id + np.arange(count)

    combo17 = catalogue(
        VIZIER,
        observer.measured(at, 0.05),
        "mag",
        Seq=ids,
        MC_z=(np.append(galaxies.z, z), None),
        MC_class=np.append(np.full(len(galaxies), "Galaxy"), kind),
        Rmag=rng.uniform(19, 23.9, count),
    )
    seen, aperture, ks = observer.not_lost(count), rng.uniform(0.4, 0.9, count), rng.lognormal(2, 1, count)
    in_mips = patch != 2
    photometry = {
        "FU38": aperture * uv / _MICRO,
        "e_FU38": 0.03,
        "FKs": aperture * ks,
        "FKs.t": ks,
        "F24.t": in_mips * seen * f24 / _MICRO,
        "e_F24.t": in_mips * 4.0,
    }
    fireworks = catalogue(VIZIER, observer.measured(at, 0.05), "uJy", Seq=ids, **photometry)[patch != 1]

    nuv = magnitude(uv) + 8.2 * _EBV
    seen = (patch != 1) & (nuv < _FAINTEST_NUV) & observer.not_lost(count)
    deep = catalogue(PLAIN, observer.measured(at, 0.08), nuv_mag=nuv, nuv_magerr=0.1, e_bv=_EBV, survey="DIS")
    # The shallow survey lists the bright sources again, less well.
    shallow = catalogue(
        PLAIN,
        observer.measured(at, 0.08),
        nuv_mag=nuv + rng.normal(0, 0.4, count),
        nuv_magerr=0.4,
        e_bv=_EBV,
        survey="AIS",
    )
    galex = stacked(deep[seen], shallow[seen & (nuv < 23)])
    catalogues = {"combo17": combo17, "fireworks": fireworks, "galex_cdfs": galex}
    return Sky(catalogues, galaxies.truth(ids[: len(galaxies)]))

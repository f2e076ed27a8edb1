"""The GALEX all-sky catalogue around a list of galaxies, and the photometry of the large ones."""

import numpy as np
from astropy.table import Table

from copulf.arrays import Bools, Floats, Ints
from copulf.cosmology import Cosmology
from copulf.simulation.archives import TAP, VIZIER, catalogue, sexagesimal, stacked
from copulf.simulation.observer import Observer, Population, Positions, jansky, magnitude, solar_per_jansky

FUV_UM = 0.153
_FAINTEST = 21.5
_FUV_MINUS_NUV = 0.45
_SEARCH_DEG2 = np.pi * (3 / 60) ** 2
_UNRELATED_PER_DEG2 = 1100
_UNRELATED_WITH_FUV = 0.15


def observe_in_ultraviolet(
    observer: Observer, galaxies: Population, covered: Bools, pgc: Ints, source: str
) -> dict[str, Table]:
    rng, count = observer.rng, len(galaxies)
    fuv = magnitude(observer.noisy(10 ** galaxies.log_l["fuv"] / solar_per_jansky(galaxies.z, FUV_UM)))
    kiloparsecs = 12 * 10 ** (0.25 * (galaxies.log_l["tir"] - 10) + 0.1 * rng.standard_normal(count))
    arcmin = 60 * np.degrees(kiloparsecs / 1000 / Cosmology().comoving_distance(galaxies.z))
    large = arcmin >= 1
    in_atlas, in_bai = large & covered & (fuv < _FAINTEST) & (rng.random((2, count)) < [[0.25], [0.75]])
    # The pipeline sees only a piece of these, so a recipe that prefers its flux goes wrong.
    shredded = fuv + np.where(in_atlas | in_bai, rng.uniform(0.3, 1.5, count), 0)

    at = observer.measured(galaxies.at, 1)
    whole = {"asyFUV": fuv, "e_asyFUV": 0.05, "asyNUV": fuv - _FUV_MINUS_NUV}
    bai_sizes = {"MajAxis": arcmin, "Dis": Cosmology().luminosity_distance(galaxies.z)}
    bai_photometry = {"AsyFUV": fuv, "e_AsyFUV": np.full(count, 0.05), "AsyNUV": whole["asyNUV"]}
    return {
        source: _all_sky_survey(observer, galaxies.at, shredded, covered),
        "galex_atlas": catalogue(VIZIER, at, "mag", **whole)[in_atlas],
        "bai_table1": Table({"PGC": pgc} | sexagesimal(at) | bai_sizes)[in_bai],
        "bai_table2": Table({"PGC": pgc} | bai_photometry)[in_bai],
        "leda_large": catalogue(TAP, at, PGC=pgc, logD25=np.log10(10 * arcmin))[large],
    }


def _all_sky_survey(observer: Observer, at: Positions, fuv: Floats, covered: Bools) -> Table:
    """Only the sources within 3′ of a galaxy, since a match on the server returns no others."""
    rng, count = observer.rng, len(fuv)
    ebv = rng.lognormal(np.log(0.03), 0.5, count)
    # Some galaxies lie just past a field's edge, where a neighbour is no proof of coverage.
    on_rim = ~covered & (rng.random(count) < 0.2)
    field = at.moved(np.where(on_rim, 0.57, 0.5 * np.sqrt(rng.random(count))), rng)

    def rows(host: Ints, at: Positions, fuv: Floats, nuv: Floats) -> Table:
        fuv, nuv = (np.where(band < _FAINTEST, band, np.nan) for band in (fuv, nuv))
        columns = {"FUVmag": fuv, "e_FUVmag": 0.1 + 0 * fuv, "NUVmag": nuv, "E(B-V)": ebv[host]}
        centre = {"RAfdeg": (field.ra[host], "deg"), "DEfdeg": (field.dec[host], "deg")}
        return catalogue(TAP, at, "mag", **columns, **centre)[~np.isnan(nuv)]

    seen = covered & observer.not_lost(count)
    own = np.flatnonzero(seen)
    fuv, nuv = (fuv + 8.24 * ebv)[own], (fuv - _FUV_MINUS_NUV + 8.2 * ebv)[own]
    host = np.repeat(np.arange(count), rng.poisson(_UNRELATED_PER_DEG2 * _SEARCH_DEG2 * (covered | on_rim)))
    other = magnitude(observer.faint_counts(len(host), float(jansky(_FAINTEST))))
    other_fuv = np.where(rng.random(len(host)) < _UNRELATED_WITH_FUV, other, np.nan)
    return stacked(
        rows(own, observer.measured(at.take(own), 0.5), fuv, nuv),
        rows(host, observer.around(at.take(host), _SEARCH_DEG2), other_fuv, other - _FUV_MINUS_NUV),
    )

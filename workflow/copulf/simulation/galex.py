"""The GALEX all-sky catalogue around a list of galaxies, and the photometry of the large ones."""

import numpy as np
from astropy.table import Table

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.cosmology import Cosmology
from copulf.simulation.archives import TAP, VIZIER, catalogue, sexagesimal, stacked
from copulf.simulation.observer import (
    Noise,
    Observer,
    Population,
    Positions,
    cap_radius,
    in_magnitudes,
    jansky,
    magnitude,
    solar_per_jansky,
)

FUV_UM = 0.153
_FAINTEST = 21.5
_FUV_MINUS_NUV = 0.45
# The depth of 19.9 mag is 5σ, from photons alone.
NOISE = Noise(0.046, photon_jy=float(jansky(19.9)) / 25)
_WHOLE_GALAXY_NOISE = Noise(0.046)
_POSITION_ARCSEC = 0.59
# The UV light's centroid strays by this share of the diameter.
_CENTROID = 0.01
_CUT_OUT_DEG2, _NEAREST_DEG2 = np.pi * (80 / 3600) ** 2, np.pi * (180 / 3600) ** 2
_UNRELATED_PER_DEG2 = 3050
_UNRELATED_WITH_FUV = 0.15


def diameters_arcmin(observer: Observer, galaxies: Population) -> Floats:
    scatter = 0.1 * observer.rng.standard_normal(len(galaxies))
    kiloparsecs = 12 * 10 ** (0.25 * (galaxies.log_l["tir"] - 10) + scatter)
    return 60 * np.degrees(kiloparsecs / 1000 / Cosmology().comoving_distance(galaxies.z))


def observe_in_ultraviolet(
    observer: Observer, galaxies: Population, arcmin: Floats, covered: Bools, pgc: Ints, source: str
) -> dict[str, Table]:
    rng, count = observer.rng, len(galaxies)
    jy = 10 ** galaxies.log_l["fuv"] / solar_per_jansky(galaxies.z, FUV_UM)
    large = arcmin >= 1
    is_seen = large & covered & (jy > jansky(_FAINTEST))
    in_atlas, in_bai = is_seen & (rng.random((2, count)) < [[0.25], [0.75]])
    # The pipeline sees only a piece of these, so a recipe that prefers its flux goes wrong.
    is_shredded = in_atlas | in_bai
    piece = jy * 10 ** (-0.4 * is_shredded * rng.uniform(0.3, 1.5, count))
    stray = np.where(is_shredded, 0.1, _CENTROID) * arcmin / 60 * rng.rayleigh(size=count)
    centroid = galaxies.at.moved(stray, rng)

    at = observer.measured(galaxies.at, 1)
    (atlas, atlas_error), (bai, bai_error) = (
        in_magnitudes(*observer.photometry(jy, _WHOLE_GALAXY_NOISE)) for _ in range(2)
    )
    whole = {"asyFUV": atlas, "e_asyFUV": atlas_error, "asyNUV": atlas - _FUV_MINUS_NUV}
    bai_sizes = {"MajAxis": arcmin, "Dis": Cosmology().luminosity_distance(galaxies.z)}
    bai_photometry = {"AsyFUV": bai, "e_AsyFUV": bai_error, "AsyNUV": bai - _FUV_MINUS_NUV}
    return {
        source: _all_sky_survey(observer, galaxies.at, centroid, piece, covered),
        "galex_atlas": catalogue(VIZIER, at, "mag", **whole)[in_atlas],
        "bai_table1": Table({"PGC": pgc} | sexagesimal(at) | bai_sizes)[in_bai],
        "bai_table2": Table({"PGC": pgc} | bai_photometry)[in_bai],
        "leda_large": catalogue(TAP, at, PGC=pgc, logD25=np.log10(10 * arcmin))[large],
    }


def _all_sky_survey(
    observer: Observer, at: Positions, centroid: Positions, jy: Floats, covered: Bools
) -> Table:
    """List only the sources near a galaxy and the next one out, since a match on the server returns no others."""
    rng, count = observer.rng, len(jy)
    ebv = rng.lognormal(np.log(0.03), 0.5, count)
    # Some galaxies lie just past a field's edge, where a neighbour is no proof of coverage.
    on_rim = ~covered & (rng.random(count) < 0.2)
    field = at.moved(np.where(on_rim, 0.57, 0.5 * np.sqrt(rng.random(count))), rng)

    def rows(host: Ints, at: Positions, fuv_jy: Floats, nuv: Floats) -> Table:
        flux, error = observer.photometry(fuv_jy, NOISE)
        # The catalogue's errors leave out that of the calibration.
        fuv, error = in_magnitudes(
            flux, error * NOISE._replace(fraction=0).sigma(flux) / NOISE.sigma(np.abs(flux))
        )
        fuv, error = np.where(fuv < _FAINTEST, [fuv, error], np.nan)
        columns = {"FUVmag": fuv, "e_FUVmag": error, "NUVmag": nuv, "E(B-V)": ebv[host]}
        centre = {"RAfdeg": (field.ra[host], "deg"), "DEfdeg": (field.dec[host], "deg")}
        return catalogue(TAP, at, "mag", **columns, **centre)[nuv < _FAINTEST]

    own = np.flatnonzero(covered & observer.not_lost(count))
    fuv, nuv = jy * 10 ** (-0.4 * 8.24 * ebv), magnitude(jy) - _FUV_MINUS_NUV + 8.2 * ebv
    surveyed = covered | on_rim
    host = np.repeat(np.arange(count), rng.poisson(_UNRELATED_PER_DEG2 * _CUT_OUT_DEG2 * surveyed))
    next_out = _CUT_OUT_DEG2 + rng.exponential(1 / _UNRELATED_PER_DEG2, count)
    has_next = np.flatnonzero(surveyed & (next_out < _NEAREST_DEG2))
    areas = np.append(_CUT_OUT_DEG2 * rng.random(len(host)), next_out[has_next])
    host = np.append(host, has_next)
    other = observer.faint_counts(len(host), float(jansky(_FAINTEST)))
    other_fuv = np.where(rng.random(len(host)) < _UNRELATED_WITH_FUV, other, np.nan)
    return stacked(
        rows(own, observer.measured(centroid.take(own), _POSITION_ARCSEC), fuv[own], nuv[own]),
        rows(host, at.take(host).moved(cap_radius(areas), rng), other_fuv, magnitude(other) - _FUV_MINUS_NUV),
    )

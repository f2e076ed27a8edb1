"""The local surveys. Their patches of sky hold the poles and RA = 0, and do not overlap."""

from typing import Any

import numpy as np
from astropy import units
from astropy.table import Table

from copulf.core.arrays import Floats
from copulf.core.cosmology import C_KM_S
from copulf.samples.luminosities import FORMULAE, greybody, two_band_per_l90
from copulf.simulation.archives import PLAIN, TAP, VIZIER, catalogue, stacked
from copulf.simulation.galex import FUV_UM, diameters_arcmin, observe_in_ultraviolet
from copulf.simulation.observer import (
    Noise,
    Observer,
    Population,
    Positions,
    Sky,
    cap_radius,
    jansky,
    solar_per_jansky,
    undo,
)

# The centres are those of the covered patch, one without GALEX, and one without IRAS or outside the SDSS.
_IRAS_PATCHES = ((0, -65), (160, -15), (200, -15))
_AKARI_PATCHES = ((0, 60), (120, 5), (240, 5))
_TEMPERATURES_K = (26, 40)
_S60, _S100, _S90, _S140 = Noise(0.08, 0.04), Noise(0.08, 0.15), Noise(0.05, 0.04), Noise(0.15)
_IRAS_ELLIPSE_ARCSEC = (17, 5)
# The IIFSCz takes a position from the SDSS, 2MASS, the NVSS or IRAS: the share of each, its error in arcsec, and how
# often it marks a knot in place of the centre.
_IIFSCZ_POSITIONS = np.array([(0.33, 0.3, 0.2), (0.61, 0.4, 0.01), (0.03, 6, 0), (0.03, 10, 0)])


def iras_galex(observer: Observer) -> Sky:
    limits = {
        "fuv": lambda z: np.log10(jansky(17) * solar_per_jansky(z, FUV_UM)),
        "tir": lambda z: FORMULAE["iras_60"](np.log10(0.6 * solar_per_jansky(z, 60))),
    }
    galaxies, rng = observer.populate(limits, _IRAS_PATCHES, _S60.dex(0.6)), observer.rng
    count, cz = len(galaxies), galaxies.z * C_KM_S
    pgc = 1 + np.arange(count)
    true_s60 = undo("iras_60", galaxies.log_l["tir"]) / solar_per_jansky(galaxies.z, 60)
    s60, s60_error = observer.photometry(true_s60, _S60)
    major, minor = _IRAS_ELLIPSE_ARCSEC
    spread = np.sqrt(major**2 - minor**2) * observer.settings["position_error"]
    along_major = spread * rng.standard_normal(count)
    in_iras = galaxies.patch != 2
    at_iras = observer.measured(galaxies.at.moved(along_major / 3600, rng), minor)

    # The PSCz also lists stars, and galaxies beyond the sample.
    others = observer.unrelated(_IRAS_PATCHES[:2], 0.15)
    n, last_z = len(others.ra), observer.settings["z_range"][1]

    def in_pscz(at: Positions, ids: Any, jy: Floats, velocity: Floats, kind: Any) -> Table:
        columns = {"flux_60um": jy, "radial_velocity": (velocity, "km/s"), "optical_class_code": kind}
        return catalogue(PLAIN, at, "Jy", name=ids.astype(str), **columns)

    faint, far = observer.faint_counts(n, 0.595), C_KM_S * (last_z + rng.uniform(0.01, 0.1, n))
    pscz = stacked(
        in_pscz(at_iras, pgc, s60, cz, "go")[in_iras & (s60 >= 0.595)],
        in_pscz(others, count + 1 + np.arange(n), faint, far, rng.choice(["go", "st"], n)),
    )
    others = observer.unrelated(_IRAS_PATCHES[:2], 4.2)
    n, listed = len(others.ra), in_iras & (s60 > 0.2) & observer.not_lost(count)
    faint, quality = observer.faint_counts(n, 0.2), rng.choice([1, 1, 3], n)
    fsc = stacked(
        catalogue(VIZIER, at_iras, "Jy", Fnu60=s60, e_Fnu60=(100 * s60_error / s60, "%"), q_Fnu60=3)[listed],
        catalogue(VIZIER, others, "Jy", Fnu60=faint, e_Fnu60=(20.0, "%"), q_Fnu60=quality),
    )
    hecate = catalogue(TAP, observer.measured(galaxies.at, 0.5), "km/s", PGC=pgc, HRV=cz)[cz < 14_000]
    arcmin = diameters_arcmin(observer, galaxies)
    ultraviolet = observe_in_ultraviolet(observer, galaxies, arcmin, galaxies.patch != 1, pgc, "galex_local")
    return Sky({"hecate": hecate, "pscz": pscz, "iras_fsc": fsc, **ultraviolet}, galaxies.truth(pgc))


def akari_galex(observer: Observer) -> Sky:
    """Each galaxy is a greybody whose temperature does not depend on its luminosity."""

    def two_band_per_jansky(z: Floats, temperature: Floats) -> Floats:
        colour = greybody(140, temperature) / greybody(90, temperature)
        return solar_per_jansky(z, 90) * two_band_per_l90(colour)

    warmest = np.array(_TEMPERATURES_K[1:], float)
    limit = {"tir": lambda z: FORMULAE["akari_calibrated"](np.log10(0.55 * two_band_per_jansky(z, warmest)))}
    galaxies, rng = observer.populate(limit, _AKARI_PATCHES, _S90.dex(0.55)), observer.rng
    count, arcmin = len(galaxies), diameters_arcmin(observer, galaxies)
    temperature = rng.uniform(*_TEMPERATURES_K, count)
    true_s90 = undo("akari_calibrated", galaxies.log_l["tir"]) / two_band_per_jansky(galaxies.z, temperature)
    (s60, _), (s90, s90_error), (s100, _), (s140, s140_error) = (
        observer.photometry(true_s90 * greybody(wavelength, temperature) / greybody(90, temperature), noise)
        for wavelength, noise in ((60, _S60), (90, _S90), (100, _S100), (140, _S140))
    )

    # A flux of poor quality still carries a number, which is wrong.
    good_100, good_140 = s100 > 0.8, s140 > 1.9
    s100 = np.where(good_100, s100, 0.8)
    s140 = np.where(good_140, s140, rng.uniform(0.05, 3, count))
    ids = 3_000_001 + np.arange(count)
    others = observer.unrelated(_AKARI_PATCHES, 10)
    n = len(others.ra)

    def in_akari(at: Positions, *values: Any) -> Table:
        names = ("objID", "S90", "e_S90", "q_S90", "S140", "e_S140", "q_S140")
        return catalogue(TAP, at, "Jy", **dict(zip(names, values, strict=True)))

    at, q90, q140 = observer.measured(galaxies.at, 6), np.where(s90 > 0.275, 3, 1), np.where(good_140, 3, 1)
    faint, quality = observer.faint_counts(n, 0.275), rng.choice([1, 2, 3, 3], n)
    akari = stacked(
        in_akari(at, ids, s90, s90_error, q90, s140, s140_error, q140),
        in_akari(others, 3_000_001 + count + np.arange(n), faint, 0.05, quality, np.nan, np.nan, 1),
    )
    others = observer.unrelated(_AKARI_PATCHES, 1.5)
    n, at = len(others.ra), _iifscz_positions(observer, galaxies, arcmin)
    listed, q100 = (s60 > 0.2) & observer.not_lost(count), np.where(good_100, 2, 1)
    z, faint = np.where(rng.random(n) < 0.5, np.nan, rng.uniform(0.11, 0.3, n)), observer.faint_counts(n, 0.2)
    iifscz = stacked(
        catalogue(VIZIER, at, "Jy", z=(galaxies.z, None), S60um=s60, S100um=s100, q_S100um=q100)[listed],
        catalogue(VIZIER, others, "Jy", z=(z, None), S60um=faint, S100um=0.8, q_S100um=1),
    )
    ultraviolet = observe_in_ultraviolet(observer, galaxies, arcmin, galaxies.patch != 1, ids, "galex_iifscz")
    footprint = _sdss(observer.settings["area_deg2"])
    catalogues = {"akari_fis": akari, "iifscz": iifscz, "sdss_footprint": footprint, **ultraviolet}
    return Sky(catalogues, galaxies.truth(ids))


def _iifscz_positions(observer: Observer, galaxies: Population, arcmin: Floats) -> Positions:
    rng, count = observer.rng, len(galaxies)
    _, error, on_knots = _IIFSCZ_POSITIONS[rng.choice(4, count, p=_IIFSCZ_POSITIONS[:, 0])].T
    radii = np.where(rng.random(count) < on_knots, 10 ** rng.uniform(-1, 0, count), 0)
    return observer.measured(galaxies.at.moved(radii * arcmin / 120, rng), error)


def _sdss(area_deg2: float) -> Table:
    """Return a MOC, as FITS holds it, that covers the first two patches."""
    from mocpy import MOC

    (ra, dec), radii = np.transpose(_AKARI_PATCHES) * units.deg, cap_radius(area_deg2 / np.array([1, 10]))
    caps = [MOC.from_cone(lon=ra[k], lat=dec[k], radius=radii[k] * units.deg, max_depth=7) for k in (0, 1)]
    return Table({"UNIQ": np.sort(caps[0].union(caps[1]).uniq_hpx).astype(np.int64)})

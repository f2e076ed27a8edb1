"""What every simulated survey does: draw galaxies, place them, and measure them imperfectly."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table

from copulf.copulas.gaussian import Gaussian
from copulf.core.arrays import LN10, Bools, Floats
from copulf.core.cosmology import C_KM_S, WHOLE_SKY_DEG2, Cosmology
from copulf.core.errors import InputError
from copulf.core.regions import Region
from copulf.marginals.forms import Form
from copulf.marginals.literature import resolve_marginals
from copulf.marginals.marginal import Marginal
from copulf.models.copula.model import CopulaModel
from copulf.predictions.survey import shell_counts
from copulf.samples.luminosities import FORMULAE
from copulf.samples.recipe.units import L_SUN_ERG_S
from copulf.samples.survey import Limit, Survey

MAX_GALAXIES = 1_000_000
DEFAULTS = {"n0": 0.1, "overdensity": 1, "flux_error": 1, "position_error": 1}
DEFAULTS |= {"flux_noise": 0, "lost_fraction": 0, "agn": 0}
# Quasars lie this many dex above the knee of the FUV function.
_QUASARS = (1.3, 1.7)
# Each of two outlying patches, which some survey never observed, has this share of the covered area.
_OUTLYING = 0.08
_CM_PER_MPC = 3.0856775814913673e24

Centre = tuple[float, float]


class Sky(NamedTuple):
    catalogues: dict[str, Table]
    """Each source's table has the archive's own columns and units."""
    truth: Table
    """The id, redshift and true luminosities of each galaxy."""


class Noise(NamedTuple):
    """The independent parts of a flux's error."""

    fraction: float
    background_jy: float = 0
    photon_jy: float = 0
    """The flux of one photon."""

    def sigma(self, jy: Floats | float) -> Floats:
        jy = np.maximum(jy, 0)
        return np.sqrt((self.fraction * jy) ** 2 + self.background_jy**2 + self.photon_jy * jy)

    def dex(self, jy: Floats | float) -> float:
        return float(self.sigma(jy) / jy / LN10)


class Positions(NamedTuple):
    ra: Floats
    dec: Floats

    def take(self, rows: Any) -> "Positions":
        return Positions(self.ra[rows], self.dec[rows])

    def moved(self, degrees: Floats, rng: np.random.Generator) -> "Positions":
        """Move each position by its own angle, in a random direction."""
        angle, dec = np.radians(degrees), np.radians(self.dec)
        bearing = rng.uniform(0, 2 * np.pi, len(angle))
        north, east = np.sin(angle) * np.cos(bearing), np.sin(angle) * np.sin(bearing)
        outward = np.cos(angle) * np.cos(dec) - north * np.sin(dec)
        height = np.cos(angle) * np.sin(dec) + north * np.cos(dec)
        ra = self.ra + np.degrees(np.arctan2(east, outward))
        return Positions(ra % 360, np.degrees(np.arctan2(height, np.hypot(east, outward))))


def cap_radius(area_deg2: float | Floats) -> Floats:
    return np.degrees(2 * np.arcsin(np.sqrt(area_deg2 / WHOLE_SKY_DEG2)))


def jansky(magnitude: Floats | float) -> Floats:
    return 10 ** (-0.4 * (np.asarray(magnitude) - 8.9))


def magnitude(flux_jy: Floats) -> Floats:
    """Return the AB magnitude, or NaN for a flux that is not positive."""
    return 8.9 - 2.5 * np.log10(np.where(flux_jy > 0, flux_jy, np.nan))


def in_magnitudes(flux_jy: Floats, error_jy: Floats) -> tuple[Floats, Floats]:
    return magnitude(flux_jy), 2.5 / LN10 * error_jy / np.where(flux_jy > 0, flux_jy, np.nan)


def solar_per_jansky(z: Floats, wavelength_um: float) -> Floats:
    hertz = C_KM_S * 1e9 / wavelength_um
    return 4 * np.pi * (Cosmology().luminosity_distance(z) * _CM_PER_MPC) ** 2 * hertz * 1e-23 / L_SUN_ERG_S


def undo(formula: str, log_l_tir: Floats) -> Floats:
    """Return the linear luminosity that a formula turns into this L_TIR."""
    grid = np.linspace(0, 16, 16001)
    return 10 ** np.interp(log_l_tir, FORMULAE[formula](grid), grid)


@dataclass(frozen=True)
class Population:
    z: Floats
    log_l: dict[str, Floats]
    at: Positions
    patch: np.ndarray
    """This is 0 where every survey looked, and 1 or 2 in the outlying patches."""
    is_agn: Bools

    def __len__(self) -> int:
        return len(self.z)

    def truth(self, ids: np.ndarray) -> Table:
        luminosities = {f"log_l_{band}": x for band, x in self.log_l.items()}
        return Table({"id": ids, "z": self.z, "is_agn": self.is_agn} | luminosities)


class Observer:
    def __init__(self, settings: Mapping[str, Any], rng: np.random.Generator):
        self.settings: dict[str, Any] = {**DEFAULTS, **settings}
        self.rng = rng

    def marginals(self, *bands: str) -> dict[str, Marginal]:
        forms = resolve_marginals(self.settings["marginals"], bands)
        n0 = self.settings["n0"]
        return {band: Marginal(form, n0) for band, form in forms.items() if isinstance(form, Form)}

    def count(self, expected: float) -> int:
        if (expected := expected * self.settings["overdensity"]) > MAX_GALAXIES:
            raise InputError(
                f"simulation: {expected:.3g} galaxies are past the limit of {MAX_GALAXIES:,}; "
                "lower `area_deg2` or `overdensity`"
            )
        return int(self.rng.poisson(expected))

    def populate(
        self, limits: Mapping[str, Limit], centres: tuple[Centre, Centre, Centre], noise_dex: float
    ) -> Population:
        """Draw every galaxy that passes either limit, or that a noise of `noise_dex` could carry past one."""
        settings = self.settings
        margin = 0.05 + 3 * np.hypot(settings["flux_noise"], settings["flux_error"] * noise_dex)
        model = CopulaModel.of(self.marginals("fuv", "tir"), Gaussian((settings["rho"],)))
        cuts = {band: _lowered(limit, margin) for band, limit in limits.items()}
        shares = np.array([1, _OUTLYING, _OUTLYING])
        areas = settings["area_deg2"] * shares
        survey = Survey(areas.sum(), tuple(settings["z_range"]), cuts)
        edges, counts = survey.shell_edges, np.append(0, shell_counts(model, survey).cumsum())
        z = np.interp(self.rng.random(self.count(counts[-1])) * counts[-1], counts, edges)
        patch = self.rng.choice(3, len(z), p=shares / shares.sum())
        at = self.around(Positions(*np.array(centres, float)[patch].T), areas[patch])
        selected = Region(z, above={band: cut(z) for band, cut in cuts.items()}, either=True)
        log_l = model.draw_from(selected, self.rng)
        hosts = np.flatnonzero((patch == 0) & (log_l["tir"] > limits["tir"](z) + margin))  # type: ignore[operator]
        hosts = self.rng.permutation(hosts)[: settings["agn"]]
        log_l["fuv"][hosts] = model.marginals["fuv"].form.log_l_star + self.rng.uniform(*_QUASARS, len(hosts))
        return Population(z, log_l, at, patch, np.isin(np.arange(len(z)), hosts))

    def around(self, centres: Positions, area_deg2: float | Floats) -> Positions:
        """Draw a position uniformly within a cap about each centre."""
        return centres.moved(cap_radius(area_deg2 * self.rng.random(len(centres.ra))), self.rng)

    def unrelated(self, centres: tuple[Centre, ...], per_deg2: float) -> Positions:
        """Spread sources over the covered patch, which comes first, and over any outlying ones."""
        areas = self.settings["area_deg2"] * np.array([1, _OUTLYING, _OUTLYING])[: len(centres)]
        patch = np.repeat(np.arange(len(centres)), self.rng.poisson(per_deg2 * areas))
        return self.around(Positions(*np.array(centres, float)[patch].T), areas[patch])

    def measured(self, at: Positions, sigma_arcsec: float | Floats) -> Positions:
        scale = sigma_arcsec * self.settings["position_error"] / 3600
        return at.moved(self.rng.rayleigh(size=len(at.ra)) * scale, self.rng)

    def photometry(self, jy: Floats, noise: Noise) -> tuple[Floats, Floats]:
        """Return measured fluxes, and the errors that a catalogue would work out from them."""
        scale = self.settings["flux_error"]
        measured = self.noisy(jy) + scale * noise.sigma(jy) * self.rng.standard_normal(len(jy))
        return measured, scale * noise.sigma(measured)

    def noisy(self, flux: Floats) -> Floats:
        """Add a scatter that no catalogue reports."""
        return flux * 10 ** (self.settings["flux_noise"] * self.rng.standard_normal(len(flux)))

    def not_lost(self, n: int) -> Bools:
        return self.rng.random(n) >= self.settings["lost_fraction"]

    def faint_counts(self, n: int, faintest_jy: float) -> Floats:
        """Draw the fluxes of unrelated sources, with Euclidean number counts."""
        return faintest_jy * (1 + self.rng.pareto(1.5, n))


def _lowered(limit: Any, dex: float) -> Any:
    return lambda z: limit(z) - dex

"""Each galaxy's name, redshift, distance and place on the sky."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from astropy import units
from numpy.typing import NDArray

from copulf.core.arrays import Floats, Rows
from copulf.core.cosmology import C_KM_S, Cosmology
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.recipe.band_columns import amounts
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.phrases import number_in

_REDSHIFT_NAME = re.compile(r"redshift|z_?(spec|sp|phot|best|cmb|helio)|(spec|photo?)_?z", re.IGNORECASE)
# In standard deviations, for the slope of a conversion.
_STEP = 1e-3


@dataclass(frozen=True)
class Place:
    z: Floats
    distance: Floats
    """This is luminosity distance in Mpc; NaN where it is unknown."""
    cosmology: Cosmology
    is_as_catalogued: bool = False
    """This tells whether the distances are a column whose `kind` the recipe does not state."""

    def take(self, rows: Rows) -> "Place":
        return replace(self, z=self.z[rows], distance=self.distance[rows])


def find_places(recipe: Settings, galaxies: Galaxies) -> Place:
    """A galaxy that lacks its redshift or its distance takes it from the other."""
    cosmology = Cosmology(**recipe.get("cosmology", {}))
    z = distance = np.full(len(galaxies), np.nan)
    if "velocity" in recipe:
        z = galaxies.numbers(recipe["velocity"], "km/s") / C_KM_S
    elif "redshift" in recipe or "distance" not in recipe:
        if "redshift" not in recipe and not galaxies.has("z"):
            galaxies.problems.append(
                "there is no column 'z'; name one in `redshift`, `velocity` or `distance`"
            )
        else:
            z = galaxies.numbers(recipe.get("redshift", "z"), "")
        if "redshift" not in recipe and not galaxies.problems:
            galaxies.problems.extend(_other_redshifts(z, galaxies))
    if "distance" in recipe:
        distance = _distances(recipe["distance"], galaxies, cosmology)
        z = np.where(np.isnan(z), cosmology.redshift_at_luminosity_distance(distance), z)
    from_z = cosmology.luminosity_distance(np.where((z > 0) & np.isfinite(z), z, np.nan))
    has_kind = isinstance(recipe.get("distance"), dict) and "kind" in recipe["distance"]
    return Place(
        z, np.where(np.isnan(distance), from_z, distance), cosmology, "distance" in recipe and not has_kind
    )


def _other_redshifts(z: Floats, galaxies: Galaxies) -> Iterator[str]:
    """A column `z` may be a magnitude or a metallicity, if another that is named like a redshift disagrees."""
    for home, catalogue in galaxies.catalogues.items():
        for name in filter(_REDSHIFT_NAME.fullmatch, catalogue.table.colnames):
            other = replace(galaxies, problems=[]).numbers(f"{home}.{name}")
            both = (z > 0) & (other > 0) & (other < 9)
            if both.any() and np.median(np.abs(np.log(other[both] / z[both]))) > np.log(1.5):
                yield f"both 'z' and '{name}' could be the redshift, and they disagree; name one in `redshift`"


def _distances(setting: str | Settings, galaxies: Galaxies, cosmology: Cosmology) -> Floats:
    setting = {"column": setting} if isinstance(setting, str) else setting
    return _in_megaparsecs(
        galaxies.numbers(setting["column"], setting.get("unit", "Mpc")), setting, cosmology
    )


def find_positions(recipe: Settings, galaxies: Galaxies) -> dict[str, Floats]:
    """Return `ra` and `dec`, if there are any. Only a position that the recipe states must be readable."""
    if "position" in recipe and "catalogues" in recipe:
        ra, dec = galaxies.angles(recipe["position"])
    else:
        ra, dec = (galaxies if "position" in recipe else replace(galaxies, problems=[])).positions()
    return {} if np.isnan(ra + dec).all() else {"ra": ra, "dec": dec}


def find_errors(recipe: Settings, galaxies: Galaxies, cosmology: Cosmology) -> dict[str, Any]:
    """Return `z_err` and `distance_err`, where the recipe gives them and they can be read."""
    found, known = {}, len(galaxies.problems)
    if not isinstance(error := recipe.get("redshift_error"), dict | None):
        declared = galaxies.declared_unit(error) if number_in(error) is None else None
        is_speed = declared is not None and declared.is_equivalent(units.km / units.s)
        found["z_err"] = (
            amounts(galaxies, error, "km/s") / C_KM_S if is_speed else amounts(galaxies, error, "")
        )
    if (error := recipe.get("distance_error")) is not None:
        setting = recipe["distance"] if isinstance(recipe.get("distance"), dict) else {}
        errors = amounts(galaxies, error, unit := setting.get("unit", "Mpc"))
        if setting:
            values = galaxies.numbers(setting["column"], unit)
            low, high = (_in_megaparsecs(values + step * errors, setting, cosmology) for step in (0, _STEP))
            errors = np.where(errors == 0, 0, (high - low) / _STEP)
        found["distance_err"] = errors
    return found if len(galaxies.problems) == known else {}


def _in_megaparsecs(values: Floats, setting: Settings, cosmology: Cosmology) -> Floats:
    unit = setting.get("unit", "Mpc")
    megaparsecs = 10 ** (values / 5 - 5) if unit == "mag" else values * units.Unit(unit).to(units.Mpc)
    megaparsecs *= setting.get("h0", cosmology.h0) / cosmology.h0
    if setting.get("kind") == "comoving":
        return megaparsecs * (1 + cosmology.redshift_at_comoving_distance(megaparsecs))
    return megaparsecs


def find_names(recipe: Settings, galaxies: Galaxies) -> NDArray[np.str_]:
    """A name from any catalogue but the first carries that catalogue's, so that two lists cannot clash."""
    listing = galaxies.listing()
    references = []
    for column in listed(recipe.get("id", "id")):
        holders = galaxies.holders(column)
        chosen = [name for name in holders if name in listing] or holders * ("id" in recipe)
        references += [f"{name}.{column}" for name in chosen] or [column] * (
            "id" in recipe or (galaxies.has(column) and not holders)
        )
    names = np.full(len(galaxies), "")
    for index, reference in enumerate(references):
        own = galaxies.identifiers(reference)
        own = np.where(own == "", "", reference.partition(".")[0] + ":" + own) if index else own
        names = np.where(names == "", own, names)
    for name in listing:
        if (unnamed := (names == "") & galaxies.matched(name)).any():
            rows = (galaxies.rows[name] + 1).astype(f"U{len(str(galaxies.rows[name].max() + 1))}")
            names = np.where(unnamed, f"{name} row " + rows, names)
    return names

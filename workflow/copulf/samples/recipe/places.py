"""Each galaxy's name, redshift, distance and place on the sky."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
from astropy import units
from numpy.typing import NDArray

from copulf.core.arrays import Floats
from copulf.core.cosmology import C_KM_S, Cosmology
from copulf.core.errors import InputError, some_of
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.recipe.galaxies import Galaxies, Place
from copulf.samples.sample import Sample

_REDSHIFT_NAME = re.compile(r"redshift|z_?(spec|sp|phot|best|cmb|helio)|(spec|photo?)_?z", re.IGNORECASE)
# In standard deviations, for the slope of a conversion.
_STEP = 1e-3


def find_places(recipe: Settings, galaxies: Galaxies) -> Place:
    """A galaxy that lacks its redshift or its distance takes it from the other."""
    cosmology, stated = Cosmology(**recipe.get("cosmology", {})), _distance_setting(recipe)
    z = distance = np.full(len(galaxies), np.nan)
    if "velocity" in recipe:
        z = galaxies.numbers(recipe["velocity"], "km/s") / C_KM_S
    elif "redshift" in recipe:
        z = galaxies.numbers(recipe["redshift"], "")
    elif "distance" not in recipe:
        z = _usual_redshifts(galaxies)
    if "distance" in recipe:
        distance = _in_megaparsecs(galaxies.numbers(stated["column"], stated["unit"]), stated, cosmology)
        z = np.where(np.isnan(z), cosmology.redshift_at_luminosity_distance(distance), z)
    from_z = cosmology.luminosity_distance(np.where(z > 0, z, np.nan))
    distance = np.where(np.isnan(distance), from_z, distance)
    return Place(z, distance, cosmology, "distance" in recipe and "kind" not in stated)


def _usual_redshifts(galaxies: Galaxies) -> Floats:
    """Read the column `z`. It may be a magnitude or a metallicity, if one that is named like a redshift disagrees."""
    if not galaxies.has("z"):
        raise InputError("there is no column 'z'; name one in `redshift`, `velocity` or `distance`")
    z = galaxies.numbers("z", "")
    for home, catalogue in galaxies.catalogues.items():
        for name in filter(_REDSHIFT_NAME.fullmatch, catalogue.table.colnames):
            other = np.nan * z
            with suppress(InputError):
                other = galaxies.numbers(f"{home}.{name}")
            both = (z > 0) & (other > 0) & (other < 9)
            if both.any() and np.median(np.abs(np.log(other[both] / z[both]))) > np.log(1.5):
                raise InputError(f"both 'z' and '{name}' could be the redshift; name one in `redshift`")
    return z


def _distance_setting(recipe: Settings) -> Settings:
    stated = recipe.get("distance", "distance")
    return {"unit": "Mpc"} | (stated if isinstance(stated, dict) else {"column": stated})


def _in_megaparsecs(values: Floats, setting: Settings, cosmology: Cosmology) -> Floats:
    unit = setting["unit"]
    megaparsecs = 10 ** (values / 5 - 5) if unit == "mag" else values * units.Unit(unit).to(units.Mpc)
    megaparsecs *= setting.get("h0", cosmology.h0) / cosmology.h0
    if setting.get("kind") == "comoving":
        return megaparsecs * (1 + cosmology.redshift_at_comoving_distance(megaparsecs))
    return megaparsecs


def distance_errors(recipe: Settings, galaxies: Galaxies, cosmology: Cosmology) -> Floats:
    """Return the recipe's `distance_error` as one of the luminosity distance, in Mpc."""
    stated = _distance_setting(recipe)
    errors = galaxies.numbers(recipe["distance_error"], stated["unit"])
    if not isinstance(recipe.get("distance"), dict):
        return errors
    values = galaxies.numbers(stated["column"], stated["unit"])
    low, high = (_in_megaparsecs(values + step * errors, stated, cosmology) for step in (0, _STEP))
    return np.where(errors == 0, 0, (high - low) / _STEP)


def with_positions(sample: Sample, recipe: Settings, galaxies: Galaxies) -> Sample:
    """Add the positions, and record the columns that were chosen. Only a position that is stated must be readable."""
    pairs = [pair for name in galaxies.rows for pair in galaxies.position_columns(name)]
    chosen = {"redshift": recipe.get("velocity", "the distance" if "distance" in recipe else "z")}
    chosen["position"] = some_of(np.hstack(pairs[0]) if pairs else ())
    sample = replace(sample, provenance=sample.provenance | {"chosen_columns": chosen})
    ra = dec = np.full(len(sample), np.nan)
    if "position" in recipe:
        ra, dec = galaxies.degrees(recipe["position"]) if "catalogues" in recipe else galaxies.positions()[0]
    elif pairs and sample.ra is None:
        try:
            ra, dec = galaxies.positions()[0]
        except InputError as error:
            return replace(sample, notes=(*sample.notes, f"The sample has no positions: {error}."))
    return sample if np.isnan(ra + dec).all() else replace(sample, ra=ra, dec=dec)


def find_names(stated: str | list[str] | None, galaxies: Galaxies) -> NDArray[np.str_]:
    """A name from any catalogue but the first carries that catalogue's, so that two lists cannot clash."""
    # These are the first catalogue, and those that added galaxies to it.
    homes = np.argmax([rows >= 0 for rows in galaxies.rows.values()], axis=0)
    listing = [name for at, name in enumerate(galaxies.rows) if not at or at in homes]
    references, is_stated = [], bool(stated)
    for column in listed(stated or "id"):
        holders = galaxies.holders(column)
        chosen = [name for name in holders if name in listing] or holders * is_stated
        references += [f"{name}.{column}" for name in chosen]
        references += [column] * (not holders and (is_stated or galaxies.has(column)))
    names = np.full(len(galaxies), "")
    for index, reference in enumerate(references):
        own, prefix = galaxies.ids(reference), reference.partition(".")[0] + ":" if index else ""
        names = np.where((names == "") & (own != ""), prefix + own, names)
    for name in listing:
        if (unnamed := (names == "") & galaxies.matched(name)).any():
            rows = galaxies.rows[name] + 1
            names = np.where(unnamed, f"{name} row " + rows.astype(f"U{len(str(rows.max()))}"), names)
    return names

"""A recipe's photometric redshifts: their percentiles or PDFs, their failures, and how each band moves with them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import NDArray

from copulf.catalogs import columns
from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError
from copulf.core.settings import Settings
from copulf.samples.recipe.band_columns import amounts
from copulf.samples.recipe.conditions import any_holds
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.photometry import reread
from copulf.samples.recipe.positions import Place
from copulf.samples.redshifts import K_CORRECTION_Z, from_pdfs, from_percentiles, pdf_mistakes
from copulf.samples.sample import Sample

_PDFS_AT_ONCE = 200
_TRIAL_GALAXIES = 5


def with_photometric_redshifts(sample: Sample, recipe: Settings, galaxies: Galaxies) -> Sample:
    """Add what the recipe says of the redshifts, beyond a plain `redshift_error`."""
    known, error = len(galaxies.problems), recipe.get("redshift_error")
    is_exact = any_holds(galaxies, recipe.get("spectroscopic_if"))
    found: dict[str, Any] = {} if error is None else {"z_offsets": None, "z_shares": None}
    if isinstance(error, dict):
        found = from_percentiles(sample.z, *(galaxies.numbers(error[key], "") for key in ("p16", "p84")))
    elif "redshift_pdf" in recipe and not is_exact.all():
        try:
            found = _from_pdf_columns(recipe["redshift_pdf"], galaxies, sample.z, ~is_exact)
        except InputError as problem:
            galaxies.problems.append(f"redshift_pdf: {problem}")
    if (z_err := found.get("z_err", sample.z_err)) is None:
        if "table" in recipe and "redshift_pdf" not in recipe and len(galaxies.problems) == known:
            idle = recipe.keys() & {"redshift_failures", "spectroscopic_if"}
            galaxies.problems.extend(f"`{key}` needs the errors of the redshifts" for key in sorted(idle))
        return sample
    found["z_err"] = z_err = np.where(is_exact, 0, z_err)
    if (failures := recipe.get("redshift_failures")) is not None:
        failures = (
            failures if isinstance(failures, dict) else {"share": failures, "z_range": recipe["z_range"]}
        )
        low, high = np.outer(failures["z_range"], np.ones(len(sample)))
        share = np.where(z_err == 0, 0, amounts(galaxies, failures["share"], ""))
        found |= {"z_failures": share, "z_failures_low": low, "z_failures_high": high}
    if len(galaxies.problems) > known:
        return sample
    sample = replace(sample, **found)
    if z_err.any() and "table" not in recipe and not known:
        for name in sample.bands:
            sample = sample.with_band(name, k_correction=_k_correction(sample, name, recipe, galaxies))
    return sample


def _from_pdf_columns(setting: Settings, galaxies: Galaxies, z: Floats, is_used: Bools) -> dict[str, Any]:
    """Reduce the PDFs a few at a time, so that no copy is made of them all."""
    places = {key: galaxies.find(name) for key, name in setting.items() if isinstance(name, str)}
    vectors = {key: _vectors(galaxies.catalogues[home].table, name) for key, (home, name) in places.items()}
    rows = {key: galaxies.rows[home] for key, (home, _) in places.items()}
    used, home = np.flatnonzero(is_used), places["density"][0]
    sizes = {key: _lengths(vectors[key], rows[key]) for key in vectors}
    size = max(int(np.median(sizes["density"][used])), 2)
    wrong: dict[str, Bools] = defaultdict(lambda: np.zeros(len(z), bool))
    for key, own in sizes.items():
        wrong[f"does not have {size} values in '{setting[key]}'"] = is_used & (own != size)
    used, found = used[~np.any(list(wrong.values()), axis=0)[used]], {}
    for start in range(0, len(used), _PDFS_AT_ONCE):
        part = used[start : start + _PDFS_AT_ONCE]
        read = {key: _numbers(vectors[key][rows[key][part]], setting[key]) for key in vectors}
        grid = (
            read["z"]
            if "z" in read
            else np.tile(np.linspace(setting["z"][0], setting["z"][1], size), (len(part), 1))
        )
        with np.errstate(all="ignore"):
            density = np.where(read["density"] == 0, 0, read["density"] / read.get("prior", 1))
            for mistake, marks in pdf_mistakes(grid, density).items():
                wrong[mistake][part] = marks
            for key, values in from_pdfs(z[part], grid, density).items():
                if key not in found:
                    found[key] = np.zeros((len(z), *values.shape[1:]))
                found[key][part] = values
    fix = "mend it, mark an exact redshift with `spectroscopic_if`, or leave these out with `where`"
    for mistake, marks in wrong.items():
        galaxies.refuse(marks, f"redshift_pdf: the PDF {mistake}", fix, home)
    return found


def _vectors(table: Table, name: str) -> NDArray[Any]:
    column = table[columns.find_column(table, name)]
    if column.ndim != 2 and column.dtype.kind != "O":
        raise InputError(
            f"{columns.file_of(table)}: '{name}' must be a vector column, with a PDF in each row"
        )
    return column.data


def _lengths(vectors: NDArray[Any], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the length of each galaxy's vector, which is 0 if the catalogue has no row for it."""
    lengths = np.full(len(vectors), vectors.shape[1]) if vectors.ndim == 2 else list(map(np.size, vectors))
    return np.append(lengths, 0)[rows]


def _numbers(vectors: NDArray[Any], name: str) -> Floats:
    try:
        return np.ma.filled(np.ma.array(vectors if vectors.ndim == 2 else list(vectors), float), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"'{name}' must hold only numbers") from None


def _k_correction(
    sample: Sample, name: str, recipe: Settings, galaxies: Galaxies
) -> tuple[float, ...] | None:
    """Find how a band follows the redshift beyond its power of the distance, by measuring a few galaxies at each."""
    band, z = sample.bands[name], K_CORRECTION_Z
    if not len(rows := np.flatnonzero(band.detected)):
        return None
    few, distance = rows[:: -(-len(rows) // _TRIAL_GALAXIES)], sample.cosmology.luminosity_distance(z)
    place = Place(np.tile(z, len(few)), np.tile(distance, len(few)), sample.cosmology)
    moved = reread(
        name, recipe["bands"][name], replace(galaxies.take(few.repeat(len(z))), trial_z=place.z), place
    )
    values = np.ma.masked_invalid(np.where(moved.is_limit, np.nan, moved.log_l).reshape(len(few), -1))
    steps, by_distance = np.ma.median(np.diff(values), axis=0), np.diff(np.log10(distance))
    power = 2 if band.distance_power is None else band.distance_power
    # A flux, or a column times a curve of redshift, has the distance in it. A column of masses does not.
    if np.ma.filled(np.ma.median(steps / by_distance), 0) > power / 2:
        steps = steps - power * by_distance
    correction = np.append(0, steps.filled(0)).cumsum().round(4)
    return tuple(correction.tolist()) if correction.any() else None

"""A recipe's errors of redshift: plain ones, percentiles or PDFs, their failures, and how each band moves with them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from astropy import units

from copulf.catalogs.declared_units import read_unit
from copulf.core.arrays import Bools, Floats
from copulf.core.cosmology import C_KM_S
from copulf.core.errors import InputError, raise_if_any
from copulf.core.settings import Settings
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.photometry import reread
from copulf.samples.redshifts import K_CORRECTION_Z, from_pdfs, from_percentiles, pdf_mistakes
from copulf.samples.sample import Band, Sample

_PDFS_AT_ONCE = 200
_TRIAL_GALAXIES = 5


def with_redshift_errors(sample: Sample, recipe: Settings, galaxies: Galaxies) -> Sample:
    is_exact = galaxies.holds(recipe.get("spectroscopic_if"), np.logical_or)
    found: dict[str, Any] = {"z_err": sample.z_err}
    if isinstance(error := recipe.get("redshift_error"), dict):
        found = from_percentiles(sample.z, *(galaxies.numbers(error[key], "") for key in ("p16", "p84")))
    elif error is not None:
        is_speed = (read_unit(galaxies.unit(str(error))) or units.one).is_equivalent(units.km / units.s)
        z_err = galaxies.numbers(error, "km/s") / C_KM_S if is_speed else galaxies.numbers(error, "")
        found = {"z_err": z_err, "z_offsets": None, "z_shares": None}
    elif "redshift_pdf" in recipe and not is_exact.all():
        found = _from_pdf_columns(recipe["redshift_pdf"], galaxies, sample.z, ~is_exact)
    elif sample.z_err is None:
        idle = [] if "redshift_pdf" in recipe else recipe.keys() & {"redshift_failures", "spectroscopic_if"}
        raise_if_any(f"`{key}` needs `redshift_error` or `redshift_pdf`" for key in idle)
        return sample
    found["z_err"] = np.where(is_exact, 0, found["z_err"])
    if (failures := recipe.get("redshift_failures")) is not None:
        if not isinstance(failures, dict):
            failures = {"share": failures, "z_range": recipe["z_range"]}
        low, high = np.outer(failures["z_range"], np.ones(len(sample)))
        share = np.where(found["z_err"] == 0, 0, galaxies.numbers(failures["share"], ""))
        found |= {"z_failures": share, "z_failures_low": low, "z_failures_high": high}
    sample = replace(sample, **found)
    for name, band in sample.bands.items() if found["z_err"].any() and "table" not in recipe else ():
        sample = sample.with_band(name, k_correction=_k_correction(band, recipe["bands"][name], galaxies))
    return sample


def _from_pdf_columns(setting: Settings, galaxies: Galaxies, z: Floats, is_used: Bools) -> dict[str, Any]:
    """Reduce the PDFs a few at a time, so that no copy is made of them all."""
    fix = "mend it, mark an exact redshift with `spectroscopic_if`, or leave these out with `where`"
    vectors, size = {}, 0
    for key in (key for key in ("density", "z", "prior") if isinstance(setting.get(key), str)):
        home, name = galaxies.find(setting[key])
        catalogue, rows = galaxies.catalogues[home], galaxies.rows[home]
        column = catalogue.table[catalogue.spelling(name)].data
        if column.ndim != 2 and column.dtype.kind != "O":
            raise InputError(f"redshift_pdf: '{name}' must be a vector column, with a PDF in each row")
        sizes = np.append(list(map(np.size, np.asarray(column))), 0)[rows]
        size = size or max(int(np.median(sizes[is_used])), 2)
        mistake = f"redshift_pdf: the PDF does not have {size} values in '{name}'"
        raise_if_any(galaxies.mistakes([(is_used & (sizes != size), mistake, fix)], setting[key]))
        vectors[key] = column, rows
    wrong: dict[str, Bools] = defaultdict(lambda: np.zeros(len(z), bool))
    used, found = np.flatnonzero(is_used), dict[str, Any]()
    for part in np.split(used, range(_PDFS_AT_ONCE, len(used), _PDFS_AT_ONCE)):
        read = {key: _numbers(column[rows[part]], setting[key]) for key, (column, rows) in vectors.items()}
        if (grid := read.get("z")) is None:
            grid = np.tile(np.linspace(setting["z"][0], setting["z"][1], size), (len(part), 1))
        with np.errstate(all="ignore"):
            density = np.where(read["density"] == 0, 0, read["density"] / read.get("prior", 1))
            for mistake, marks in pdf_mistakes(grid, density).items():
                wrong[mistake][part] = marks
            for key, values in from_pdfs(z[part], grid, density).items():
                found.setdefault(key, np.zeros((len(z), *values.shape[1:])))[part] = values
    checks = [(marks, f"redshift_pdf: the PDF {mistake}", fix) for mistake, marks in wrong.items()]
    raise_if_any(galaxies.mistakes(checks, setting["density"]))
    return found


def _numbers(vectors: Any, name: str) -> Floats:
    try:
        return np.ma.filled(np.ma.array(vectors if vectors.ndim == 2 else list(vectors), float), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"redshift_pdf: '{name}' must hold only numbers") from None


def _k_correction(band: Band, settings: Settings, galaxies: Galaxies) -> tuple[float, ...] | None:
    """Find how a band follows the redshift beyond its power of the distance, by measuring a few galaxies at each."""
    if not band.detected.any():
        return None
    trial = galaxies.at_redshifts(np.flatnonzero(band.detected), _TRIAL_GALAXIES, K_CORRECTION_Z)
    log_l = np.where((moved := reread(settings, trial)).is_limit, np.nan, moved.log_l)
    values = np.ma.masked_invalid(log_l.reshape(-1, size := len(K_CORRECTION_Z)))
    steps, by_distance = np.ma.median(np.diff(values), axis=0), np.diff(np.log10(trial.place.distance[:size]))
    power = 2 if band.distance_power is None else band.distance_power
    # A flux, or a column times a curve of redshift, has the distance in it. A column of masses does not.
    if np.ma.filled(np.ma.median(steps / by_distance), 0) > power / 2:
        steps = steps - power * by_distance
    correction = np.append(0, steps.filled(0)).cumsum().round(4)
    return tuple(correction.tolist()) if correction.any() else None

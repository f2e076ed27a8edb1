"""Every mistake in a sample that can be seen without a model, in one message."""

from collections.abc import Callable, Iterator

import numpy as np

from copulf.core.arrays import Bools
from copulf.core.cosmology import MAX_REDSHIFT
from copulf.core.errors import some_of
from copulf.samples.noise import correlations_among
from copulf.samples.sample import Band, Sample
from copulf.samples.selection import Cuts
from copulf.samples.soft_limits import FollowingCut

# In solar units no galaxy is outside this range, even in the radio; linear values and erg/s are.
LOG_RANGE = (-5.0, 20.0)
_OTHER_LOG_RANGE = (-60.0, 60.0)
# An error of 9.99 mag, a common code, is 4 dex.
MAX_ERROR_DEX = 2.0

# The galaxies that show a mistake, what it is, and how to mend it.
Check = tuple[Bools, str, str]


def log_range(band: Band) -> tuple[float, float]:
    if band.is_signed:
        return -1e6, 1e6
    return _OTHER_LOG_RANGE if band.quantity == "other" else LOG_RANGE


def selection_problems(sample: Sample) -> list[str]:
    """Question a `selection` that was not stated. Under `either`, many galaxies pass only one cut."""
    if isinstance(sample.selection, FollowingCut) or len(sample.bands) < 2:
        return []
    n_cuts = np.sum([band.selects for band in sample.bands.values()], axis=0)
    n_passed = np.sum([band.selected for band in sample.bands.values()], axis=0)
    passes_all = (n_passed == n_cuts)[n_cuts > 1]
    # Not quite all, since a catalogue's rounding can put a few just under a cut.
    if len(passes_all) < 20 or passes_all.mean() < 0.98:
        return []
    return [
        f"{passes_all.sum():,} of {len(passes_all):,} galaxies pass every cut, so they were probably selected "
        "on all of them; write `selection: both` or, if one cut was enough to be listed, `selection: either`"
    ]


def sample_problems(sample: Sample, locate: Callable[[int], str]) -> list[str]:
    """`locate` names a galaxy's place in the user's file. Only a lone band must be complete."""
    if not len(sample):
        return ["the sample is empty: it holds no galaxies; check the file, its cuts and its redshift range"]
    allow_missing, found = len(sample.bands) > 1, list(setting_problems(sample))
    checks = [*_id_checks(sample), *_place_checks(sample), *_redshift_checks(sample)]
    if sample.bands:
        checks += [*_selection_checks(sample, allow_missing), *_correlation_checks(sample)]
    checks += [
        check for name, band in sample.bands.items() for check in _band_checks(name, band, allow_missing)
    ]
    for wrong, mistake, fix in checks:
        if rows := some_of(np.flatnonzero(wrong), shown=lambda row: f"{locate(row)} (id '{sample.id[row]}')"):
            found.append(f"{mistake}: {rows}; {fix}")
    return found


def setting_problems(sample: Sample) -> Iterator[str]:
    for area in (sample.area_deg2, *(field.area_deg2 for field in sample.fields)):
        if area is not None and not 0 < area <= 41_253:
            yield f"the area is {area:g} deg²; it must be above 0 and at most the whole sky, 41,253"
    if all(errors is not None and (errors > 0).any() for errors in (sample.z_err, sample.distance_err)):
        yield "there are errors in both redshift and distance; keep those of the one that gave the luminosities"


def _id_checks(sample: Sample) -> Iterator[Check]:
    blank = sample.id == ""
    yield blank, "no id", "give every galaxy a name or number"
    names = sample.id.tolist()
    if names[-1].lower().rstrip("s:") in ("total", "sum", "mean", "average"):
        yield sample.id == names[-1], "the last row sums up the others", "remove it"
    if len(set(names)) < len(names):
        _, group, count = np.unique(sample.id, return_inverse=True, return_counts=True)
        yield (count[group] > 1) & ~blank, "duplicate ids", "list each galaxy once, under an id of its own"


def _place_checks(sample: Sample) -> Iterator[Check]:
    z = sample.z
    yield ~np.isfinite(z), "z is missing or not finite", "give a redshift or remove the row"
    too_far = np.isfinite(z) & (z > MAX_REDSHIFT)
    yield too_far, f"z is above {MAX_REDSHIFT:g}", "divide velocities in km/s by 299792.458"
    if sample.distance is None:
        yield z <= 0, "z is not positive", "add a 'distance' column in Mpc, or remove the row"
    if sample.z_range is not None:
        low, high = sample.z_range
        yield (z < low) | (z > high), f"z is outside {low:g} to {high:g}", "widen z_range or remove the row"
    for name, values in (("distance", sample.distance), ("weight", sample.weight)):
        if values is not None:
            wrong = ~(np.isfinite(values) & (values > 0))
            yield wrong, f"{name} is not a positive number", "give one for every galaxy, or drop the column"
    if sample.rival_odds is not None:
        wrong = np.asarray(~(np.isfinite(sample.rival_odds) & (sample.rival_odds >= 0)).all(axis=1))
        yield wrong, "a rival's odds are missing or negative", "give 0 where there is no such rival"
    fix = "give its standard deviation, or 0 where it is exact"
    if sample.z_err is not None:
        wrong = ~((sample.z_err >= 0) & (sample.z_err <= 1 + np.abs(np.nan_to_num(z))))
        mistake = "the error of the redshift (z_err) is missing, negative or above 1 + z"
        yield wrong, mistake, f"{fix}, or percentiles that rise"
    if sample.distance_err is not None:
        wrong = ~(np.isfinite(sample.distance_err) & (sample.distance_err >= 0))
        yield wrong, "the error of the distance (distance_err) is missing or negative", fix


def _redshift_checks(sample: Sample) -> Iterator[Check]:
    is_photometric = np.zeros(len(sample), bool) if sample.z_err is None else sample.z_err > 0
    if (offsets := sample.z_offsets) is not None:
        shares = sample.z_shares
        shares = shares if shares is not None and shares.shape == offsets.shape else np.nan * offsets
        is_possible = (shares > 0) & (offsets > -np.log1p(np.abs(sample.z))[:, None])
        wrong = ~(np.isfinite(offsets + shares) & (shares >= 0)).all(axis=1) | ~is_possible.any(axis=1)
        fix = "give percentiles or a PDF of the redshift itself, and not distances from z"
        yield wrong & is_photometric, "the redshift's likelihood is blank or has no positive redshift", fix
        wrong = is_photometric & ((offsets > 0).all(axis=1) | (offsets < 0).all(axis=1))
        if 2 * wrong.sum() > is_photometric.sum():
            yield wrong, "most redshifts lie outside their own errors", fix
    if (share := sample.z_failures) is not None:
        wrong = ~((share >= 0) & (share < 1)) | ((share > 0) & ~is_photometric)
        fix = "give a share under 1, and 0 for a redshift that has no error"
        yield wrong, "the share of failures (z_failures) is missing or impossible", fix
        low, high = (np.nan if at is None else at for at in (sample.z_failures_low, sample.z_failures_high))
        is_inside = (low >= 0) & (low <= sample.z) & (sample.z <= high) & (low < high)
        wrong = ((share > 0) & ~(is_inside & (high <= MAX_REDSHIFT))) | np.isnan(low + high)
        fix = "widen the `z_range` of `redshift_failures`, or give z_failures_low and z_failures_high"
        yield wrong, "z is outside the range in which failures land", fix


def _band_checks(name: str, band: Band, allow_missing: bool) -> Iterator[Check]:
    column, (low, high) = f"log_l_{name}", log_range(band)
    # A galaxy with a cut in this band was observed in it, so its blank hides an upper limit.
    wrong = np.isnan(band.log_l) & (band.is_limit | band.selects | (not allow_missing))
    fix = f"give a measurement, or an upper limit with {name}_is_limit true; for a galaxy never observed, "
    fix += f"leave {column}_cut blank too" if allow_missing else "remove the row"
    yield wrong, f"{column} is blank or a null code such as -99", fix
    for suffix, values in (("", band.log_l), ("_cut", band.cut), ("_depth", band.depth)):
        if values is not None:
            yield np.isinf(values), f"{column}{suffix} is infinite", "give a number"
            wrong = np.isfinite(values) & ((values < low) | (values > high))
            fix = "give base-10 logarithms in solar units, not linear values, magnitudes, erg/s or W"
            yield wrong, f"{column}{suffix} is outside {low:g} to {high:g}", fix
    if band.err is not None:
        wrong = band.detected & ~((band.err >= 0) & ((band.err <= MAX_ERROR_DEX) | band.is_signed))
        fix = "give the standard deviation of the logarithm, or percentiles that rise, or drop the column"
        yield wrong, f"{column}_err is missing, negative or above {MAX_ERROR_DEX:g} dex for a detection", fix
    if band.sky_share is not None:
        wrong = ~((shares := band.noise_shares()) >= 0).all(axis=0) | (shares.sum(axis=0) > 1.001)
        mistake = f"{name}_sky_share and {name}_photon_share are missing, negative or over 1 together"
        yield wrong, mistake, "drop the columns, and they will be learnt"


def _correlation_checks(sample: Sample) -> Iterator[Check]:
    is_wrong = np.zeros(len(sample), bool)
    for pair, values in sample.error_correlations.items():
        one, other = (sample.bands[name] for name in pair.split(","))
        what = f"the correlation of the errors of {pair.replace(',', ' and ')}"
        is_wrong |= (wrong := (np.abs(values) > 1) | (np.isnan(values) & one.detected & other.detected))
        yield wrong, f"{what} is missing or outside −1 to 1", "give a coefficient, not a covariance, or 0"
        if one.err is None or other.err is None:
            yield values != 0, f"{what} has no errors to act on", "give both"
    if len(sample.error_correlations) > 1 and not is_wrong.any():
        least = np.linalg.eigvalsh(correlations_among(sample, sample.bands)[1])[:, 0]
        yield least < -0.01, "the correlations of the errors cannot all hold at once", "check their signs"


def _selection_checks(sample: Sample, allow_missing: bool) -> Iterator[Check]:
    missing = np.array([np.isnan(band.log_l) for band in sample.bands.values()])
    failing = ~sample.passes_cuts & (allow_missing | ~missing.any(axis=0))
    undetected = ~np.any([band.detected for band in sample.bands.values()], axis=0)
    fix = "remove it, or leave its cuts empty if it was selected on something else"
    yield failing & undetected, "a galaxy that is an upper limit in every band passes no cut", fix
    verb = "fails a cut, though selection is 'both'" if sample.selection is Cuts.BOTH else "passes no cut"
    mistake = f"a galaxy {verb} (it is below its cut, or an upper limit there)"
    yield failing & ~undetected, mistake, "remove it or correct its cuts"
    if allow_missing:
        yield np.asarray(missing.all(axis=0)), "no value in any band", "remove the row"

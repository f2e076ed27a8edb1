"""Light, mass and star formation summed over a smooth fit's galaxies above a stated value."""

from collections.abc import Mapping

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import LN10, Floats
from copulf.core.errors import MissingInput
from copulf.fitting.preparation import SampleSource
from copulf.fitting.result import Fit
from copulf.models.smooth.model import SmoothModel
from copulf.predictions.coverage import MOST_UNSEEN, Coverage

Calibration = Mapping[str, float]
"""The star-formation rate, in M☉/yr, that one L☉ of each band stands for."""

# The faintest stretch of a function that is seen, whose slope an extrapolation continues.
_SLOPE_DEX = 0.5
_SFR_ROWS = 20


def luminosity_density_table(
    sample: SampleSource,
    fit: Fit[SmoothModel],
    above: Mapping[str, float] | None = None,
    calibration: Calibration | None = None,
    z: float | None = None,
) -> Table:
    """Each band's light or mass per Mpc³ above a limit and, apart from that, extrapolated to zero.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        From `fit_smooth`.
    above : mapping of str to float, optional
        Each band's limit, as a logarithm. By default, the lowest at which its function is seen.
    calibration : mapping of str to float, optional
        The star-formation rate, in M☉/yr, that one L☉ of each band stands for. The second band is the hidden one.
    z : float, optional
        A redshift within the sample; by default its median.

    Returns
    -------
    astropy.table.Table
        A row for each `quantity`: the two bands, in solar units per Mpc³, then with a calibration `sfr` and
        `hidden_fraction`. `measured` is the sum `above` the limits, and NaN if they are too low. `extrapolated` is
        the total if each function goes on as a power law, and NaN unless that converges by two standard errors.
        Each has its 68% `_err`. With no area, only the fraction is known.

    Raises
    ------
    InputError
        If the sample is conditioned on a band.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> survey = copulf.Survey(20, (0.01, 0.05), cuts={"fuv": 8.0, "tir": 8.5})
    >>> sample = copulf.mock_catalogue(truth, survey)
    >>> fit = copulf.fit_smooth(sample)
    >>> table = copulf.luminosity_density_table(sample, fit, above={"fuv": 9.0, "tir": 5.0})
    >>> (table["measured"] / 1e7).round().tolist()
    [2.0, nan]
    """
    return tabulate_sums(Coverage(sample, fit, z), above, calibration)


def tabulate_sums(
    coverage: Coverage, above: Mapping[str, float] | None = None, calibration: Calibration | None = None
) -> Table:
    coverage.require_population()
    fit = coverage.fit
    bands, rates = fit.model.bands, _rates(fit.model, calibration) if calibration else None
    for band in above or {}:
        fit.model.other_band(band)
    lowest = np.array([coverage.lowest_seen(band) for band in bands])
    limits = np.array([(above or {}).get(band, own) for band, own in zip(bands, lowest, strict=True)])

    light_above = {
        band: coverage.shares_above(band, np.array(edges)) * 10 ** coverage.mesh[band]
        for band, *edges in zip(bands, limits, lowest, strict=True)
    }

    def faint_ends(model: SmoothModel) -> Floats:
        """The light per dex at each band's lowest, and the slope of its logarithm."""
        x = lowest[:, None] + np.array([0, _SLOPE_DEX])
        light = np.array([model.function(band, x[i], coverage.z) for i, band in enumerate(bands)]) * 10**x
        return np.array([light[:, 0], np.log(light[:, 1] / light[:, 0]) / _SLOPE_DEX])

    def results(model: SmoothModel) -> Floats:
        sums = np.transpose(
            [light @ coverage.band_counts(model, band) for band, light in light_above.items()]
        )
        sums[1] += np.divide(*faint_ends(model))
        if rates is None:
            return sums
        return np.column_stack([sums, sums @ rates, sums[:, 1] * rates[1] / (sums @ rates)])

    (_, slopes), (_, slope_errors) = coverage.measured(faint_ends)
    known = np.array([[*map(coverage.is_seen_above, bands, limits)], slopes > 2 * slope_errors])
    names = [*bands, *["sfr", "hidden_fraction"] * (rates is not None)]
    is_density = np.arange(len(names)) < 3
    known = np.column_stack([known, *[known.all(axis=1)] * (len(names) - 2)]) & (
        fit.model.is_absolute | ~is_density
    )
    with np.errstate(all="ignore"):
        values, errors = coverage.measured(results, results(fit.model) * is_density)
    keys = {"quantity": names, "above": np.append(limits, [np.nan] * (len(names) - 2))}
    return coverage.table(
        keys, dict(zip(("measured", "extrapolated"), zip(values, errors, known, strict=True), strict=True))
    )


def sfr_table(
    sample: SampleSource,
    fit: Fit[SmoothModel],
    calibration: Calibration,
    log_sfr: ArrayLike | None = None,
    z: float | None = None,
) -> Table:
    """The function of the two bands' summed star-formation rate, and the density and hidden share above each rate.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        From `fit_smooth`.
    calibration : mapping of str to float
        The star-formation rate, in M☉/yr, that one L☉ of each band stands for. The second band is the hidden one.
    log_sfr : array_like, optional
        By default, 20 values across the detections.
    z : float, optional
        A redshift within the sample; by default its median.

    Returns
    -------
    astropy.table.Table
        `log_sfr`; `log_phi`, as in `function_table`; and of the galaxies above that rate, `sfr_density` in
        M☉ yr⁻¹ Mpc⁻³, which needs the area, and `hidden_fraction`. Each has its 68% `_err`. NaN where over a tenth
        of the star formation at that rate is outside the cuts or below the detections.

    Raises
    ------
    InputError
        If the sample is conditioned on a band.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> survey = copulf.Survey(20, (0.01, 0.05), cuts={"fuv": 8.0, "tir": 8.5})
    >>> sample = copulf.mock_catalogue(truth, survey)
    >>> fit = copulf.fit_smooth(sample)
    >>> table = copulf.sfr_table(sample, fit, {"fuv": 3e-10, "tir": 1.5e-10}, log_sfr=[-4.0, 0.0])
    >>> table["hidden_fraction"].round(1).tolist()
    [nan, 0.7]
    """
    return tabulate_sfr(Coverage(sample, fit, z), calibration, log_sfr)


def tabulate_sfr(coverage: Coverage, calibration: Calibration, log_sfr: ArrayLike | None = None) -> Table:
    from scipy.sparse import csr_array  # Deferred: it is slow to import.

    coverage.require_population()
    fit = coverage.fit
    rates = _rates(fit.model, calibration)
    ends = np.array([*coverage.ranges.values()]) + np.log10(rates)[:, None]
    asked = (
        np.linspace(ends[:, 0].max(), ends.max(), _SFR_ROWS)
        if log_sfr is None
        else np.ravel(np.asarray(log_sfr, float))
    )
    values = np.array(np.meshgrid(*coverage.mesh.values(), indexing="ij"))
    parts = rates[:, None, None] * 10**values
    total, width = parts.sum(axis=0), max(coverage.steps.values())
    # Cells are shared between two bins of the summed rate, and the bins between the rates that are asked for.
    place = (np.log10(total / total.min()) / width).ravel()
    bins = np.log10(total.min()) + width * np.arange(int(place.max()) + 2)
    lower, upper_share = place.astype(int), place % 1
    offsets = (bins - asked[:, None]) / width
    near, beyond = np.maximum(1 - np.abs(offsets) / 2, 0) / (2 * width), np.clip(offsets + 0.5, 0, 1)

    shares, cells = np.append(1 - upper_share, upper_share), np.tile(np.arange(len(place)), 2)
    to_bins = csr_array((shares, (np.append(lower, lower + 1), cells)), shape=(len(bins), len(place)))
    weighted = [to_bins.multiply(each.ravel()).tocsr() for each in (total, parts[1])]

    def results(model: SmoothModel) -> Floats:
        counts = coverage.counts(model).ravel()
        density, hidden = (beyond @ (each @ counts) for each in weighted)
        return np.array([np.log10(near @ (to_bins @ counts)), density, hidden / density])

    is_detected = values >= np.array([low for low, _ in coverage.ranges.values()])[:, None, None]
    unseen = (parts * ~(is_detected & coverage.visible)).sum(axis=0) * coverage.counts(fit.model)
    known = near @ (to_bins @ unseen.ravel()) < MOST_UNSEEN * near @ (
        weighted[0] @ coverage.counts(fit.model).ravel()
    )
    known &= asked <= ends.max()
    with np.errstate(all="ignore"):
        found, errors = coverage.measured(results, np.broadcast_arrays(1 / LN10, results(fit.model)[1], 0))
    columns = zip(found, errors, [known, known & fit.model.is_absolute, known], strict=True)
    names = "log_phi", "sfr_density", "hidden_fraction"
    return coverage.table({"log_sfr": asked}, dict(zip(names, columns, strict=True)))


def _rates(model: SmoothModel, calibration: Calibration) -> Floats:
    if lacking := [band for band in model.bands if not calibration.get(band, 0) > 0]:
        raise MissingInput(f"Star-formation rates need a positive calibration for {' and '.join(lacking)}.")
    return np.array([calibration[band] for band in model.bands])

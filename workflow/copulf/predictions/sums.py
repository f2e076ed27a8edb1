"""Light, mass and star formation summed over a fit's galaxies above a stated value."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import LN10, Floats
from copulf.core.errors import MissingInput, Skipped, attempt
from copulf.fitting.model import Model
from copulf.fitting.preparation import SampleSource
from copulf.fitting.result import Fit
from copulf.predictions.coverage import MOST_UNSEEN, Coverage, as_rows
from copulf.predictions.totals import Light, is_determined, light_above, total_light, why_no_total

Calibration = Mapping[str, float]
"""The star-formation rate, in M☉/yr, that one L☉ of each band stands for."""

_SFR_ROWS, _SFR_STEPS = 20, 60
# The ratio of the two rates is summed over 0.5 sinh(t) dex about its median, which reaches 8 dex either way.
_RATIO_NODES = np.linspace(-3.5, 3.5, 161)


def luminosity_density_table(
    sample: SampleSource,
    fit: Fit[Model],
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
        Any fit.
    above : mapping of str to float, optional
        Each band's limit, as a logarithm. By default, the lowest at which its function is seen.
    calibration : mapping of str to float, optional
        The star-formation rate, in M☉/yr, that one L☉ stands for in each of two bands. The fit's later band is
        the hidden one.
    z : float, optional
        A redshift within the sample; by default its median.

    Returns
    -------
    astropy.table.Table
        A row for each `quantity`: the bands, in solar units per Mpc³, then with a calibration `sfr` and
        `hidden_fraction`. `measured` is the sum `above` the limits, and NaN if they are too low. `extrapolated` is
        the total, with each function continued by fitted forms. It is NaN if that could be wrong by over 15%, and
        `meta["no_total"]` then has the reason. Each has its 68% `_err`. With no area,
        only the fraction is known.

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
    bands, above = list(coverage.model.described), above or {}
    coverage.model.check_values(dict.fromkeys(above, np.nan))
    rates = None if calibration is None else rates_of(coverage, calibration)
    limits = {band: above[band] if band in above else coverage.lowest_seen(band) for band in bands}
    measured, totals = measured_light(coverage, limits), total_lights(coverage)
    names = [*bands, *["sfr", "hidden_fraction"] * bool(rates)]
    known = coverage.model.is_absolute | (np.array(names) == "hidden_fraction")
    results = {}
    for kind, lights in ("measured", measured), ("extrapolated", totals):
        values, covariance = with_covariance(coverage, [*lights.values()])
        errors, determined = np.sqrt(np.diag(covariance)), [is_determined([own]) for own in lights.values()]
        if rates:
            parts, covariance = star_formation(coverage, lights, rates)
            by_part = np.array([[1, 1], [-parts[1], parts[0]] / parts.sum() ** 2])
            values = np.append(values, [parts.sum(), parts[1] / parts.sum()])
            errors = np.append(errors, np.sqrt(np.diag(by_part @ covariance @ by_part.T)))
            determined += [True, True]
        results[kind] = values, errors, known & determined
    table = coverage.table(
        {"quantity": names, "above": [limits.get(name, np.nan) for name in names]}, results
    )
    table.meta["no_total"] = {
        band: why for band in bands if (why := why_no_total(coverage, band, totals[band]))
    }
    return table


def measured_light(coverage: Coverage, limits: Mapping[str, float]) -> dict[str, Light | Skipped]:
    return {
        band: light_above(coverage, band, limit)
        if coverage.is_seen_above(band, np.array(limit))
        else Skipped(f"{band} is not seen down to {limit:g}.")
        for band, limit in limits.items()
    }


def total_lights(coverage: Coverage) -> dict[str, Light | Skipped]:
    return {band: attempt(partial(total_light, coverage, band)) for band in coverage.model.described}


def with_covariance(coverage: Coverage, lights: list[Light | Skipped]) -> tuple[Floats, Floats]:
    """Return the values, with NaN for those that are left out, and their covariance."""
    blank = Light(np.nan, np.zeros(len(coverage.model.values)))
    values, gradients, further, _ = map(np.array, zip(*(each or blank for each in lights), strict=True))
    # The covariance of two is a quarter of the variance of their sum less that of their difference.
    sums, differences = (
        coverage.fit.errors_of((gradients[:, None] + sign * gradients).T) for sign in (1, -1)
    )
    return values, (sums**2 - differences**2) / 4 + np.diag(further**2)


def star_formation(
    coverage: Coverage, lights: Mapping[str, Light | Skipped], rates: Calibration
) -> tuple[Floats, Floats]:
    """Return the star-formation density that each calibrated band traces, and their covariance.

    Both are NaN unless their sum is determined, which a poorly known band need not prevent if it adds little.
    """
    values, covariance = with_covariance(coverage, own := [lights[band] for band in rates])
    factors = np.array([*rates.values()]) * (1 if is_determined(own, rates.values()) else np.nan)
    return factors * values, np.outer(factors, factors) * covariance


def sfr_table(
    sample: SampleSource,
    fit: Fit[Model],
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
        Any fit.
    calibration : mapping of str to float
        The star-formation rate, in M☉/yr, that one L☉ stands for in each of two bands. The fit's later band is
        the hidden one.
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
    """Sum over the ratio of the two bands' rates at each total rate. That change of variables keeps areas."""
    coverage.require_population()
    rates = rates_of(coverage, calibration)
    ends = np.array([coverage.rows(band, None)[[0, -1]] + np.log10(rate) for band, rate in rates.items()])
    low, top = ends[:, 0].max(), max(coverage.brightest[band] + np.log10(rates[band]) for band in rates)
    asked = np.linspace(low, ends.max(), _SFR_ROWS) if log_sfr is None else as_rows(log_sfr, "log_sfr")
    inside = np.clip(asked, low, top)
    mesh = np.union1d(inside, np.linspace(inside.min(), top, _SFR_STEPS))
    rows = np.searchsorted(mesh, inside)
    first, second = (np.nanmedian(coverage.log_l[band]) + np.log10(rate) for band, rate in rates.items())
    ratio = 10 ** (second - first + np.sinh(_RATIO_NODES) / 2)
    shares = np.array([1 / (1 + ratio), ratio / (1 + ratio)])
    points = {
        band: np.add.outer(mesh, np.log10(own / rates[band])) for band, own in zip(rates, shares, strict=True)
    }
    cells = coverage.density({band: x.ravel() for band, x in points.items()}).reshape(len(mesh), -1)
    cells *= np.cosh(_RATIO_NODES) / 2 * (_RATIO_NODES[1] - _RATIO_NODES[0])

    # Each result is a weighted sum of the cells: φ at each rate, and the star formation above it by trapezoids.
    steps = np.diff(mesh) * (np.arange(len(mesh) - 1) >= rows[:, None])
    above = (np.pad(steps, [(0, 0), (1, 0)]) + np.pad(steps, [(0, 0), (0, 1)])) / 2 * 10**mesh
    row, column = np.nonzero(cells > 1e-3 * cells.max(axis=1, keepdims=True))
    factors = (
        np.vstack([row == rows[:, None], above[:, row], above[:, row] * shares[1, column]])
        * cells[row, column]
    )
    gradient = coverage.summed_scores({band: x[row, column] for band, x in points.items()}, factors.T)
    by_phi, by_density, by_hidden = np.split(gradient, 3, axis=1)
    phi, density = cells.sum(axis=1)[rows], above @ cells.sum(axis=1)

    at_rows = {band: x[rows].ravel() for band, x in points.items()}
    is_detected = np.array([x >= coverage.ranges[band][0] for band, x in at_rows.items()])
    seen = (is_detected & coverage.is_visible(at_rows)).reshape(2, len(rows), -1) * shares[:, None]
    known = (
        ((seen * cells[rows]).sum(axis=(0, 2)) > (1 - MOST_UNSEEN) * phi)
        & (low <= asked)
        & (asked <= ends.max())
    )
    errors_of = coverage.fit.errors_of
    with np.errstate(all="ignore"):
        hidden = above @ cells @ shares[1] / density
        results = {
            "log_phi": (np.log10(phi), errors_of(by_phi) / phi / LN10, known),
            "sfr_density": (density, errors_of(by_density), known & coverage.model.is_absolute),
            "hidden_fraction": (hidden, errors_of(by_hidden - hidden * by_density) / density, known),
        }
    return coverage.table({"log_sfr": asked}, results)


def rates_of(coverage: Coverage, calibration: Calibration) -> dict[str, float]:
    """Return the calibrations of the model's two bands that trace star formation."""
    bands = coverage.model.bands
    rates = {band: calibration[band] for band in bands if calibration.get(band, 0) > 0}
    if len(rates) < 2 <= len(bands):
        lacking = " and ".join(band for band in bands if band not in rates)
        raise MissingInput(
            f"Star-formation rates need two bands, so give a positive calibration for {lacking}."
        )
    return {band: rates[band] for band in coverage.pair(rates if len(bands) > 1 else bands)}

"""Light, mass and star formation summed over a fit's galaxies above a stated value."""

from collections.abc import Mapping

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput
from copulf.fitting.model import Model
from copulf.fitting.preparation import SampleSource
from copulf.fitting.result import Fit
from copulf.predictions.coverage import MOST_UNSEEN, Coverage, as_rows
from copulf.predictions.totals import Light

Calibration = Mapping[str, float]
"""The star-formation rate, in M☉/yr, that one L☉ of each band stands for."""

_SFR_ROWS, _SFR_STEPS = 20, 60
# The ratio of the two rates is summed over 0.5 sinh(t) dex about its median, which reaches 8 dex either way.
_RATIO_DEX = np.sinh(np.linspace(-3.5, 3.5, 161)) / 2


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
    light = Light(coverage, bands)
    measured = {band: light.above(band, limit) for band, limit in limits.items()}
    kinds = {"measured": [*measured.values()], "extrapolated": [light.totals({band: 1})[0] for band in bands]}
    if rates:
        kinds["measured"] += rate_and_share(*(rate * measured[band] for band, rate in rates.items()))
        kinds["extrapolated"] += rate_and_share(*light.totals(rates))
    names = [*bands, *["sfr", "hidden_fraction"] * bool(rates)]
    table = coverage.table(
        {"quantity": names, "above": [limits.get(name, np.nan) for name in names]},
        {kind: np.transpose(rows) for kind, rows in kinds.items()},
        coverage.model.is_absolute | (np.array(names) == "hidden_fraction"),
    )
    table.meta["no_total"] = {band: why for band in bands if (why := light.why_no_total(band))}
    return table


def rate_and_share(visible: Floats, hidden: Floats) -> list[Floats]:
    """Return the sum of two bands' star formation, and the share of it that is hidden."""
    return [visible + hidden, hidden / (visible + hidden)]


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
    ratio = 10 ** (second - first + _RATIO_DEX)
    shares = np.array([1 / (1 + ratio), ratio / (1 + ratio)])
    offsets = np.log10(shares.T / [*rates.values()]).T
    points = {band: np.add.outer(mesh, own) for band, own in zip(rates, offsets, strict=True)}
    region, widths = coverage.region({band: x.ravel() for band, x in points.items()}), np.gradient(_RATIO_DEX)
    cells = coverage.density(region).reshape(len(mesh), -1) * widths
    # Errors cost more than values, so they are spared the cells that add nothing.
    row, column = np.nonzero(kept := cells >= 1e-5 * cells.max(axis=1, keepdims=True))
    in_row = (row == np.c_[: len(mesh)]) * widths[column]
    factors = np.vstack([in_row, in_row * shares[1, column]]).T
    phi, hidden = np.split(coverage.varied(region.take(kept.ravel()), factors), 2, axis=1)
    # These weights sum the star formation above each rate, by trapezoids.
    steps = np.diff(mesh) * (np.arange(len(mesh) - 1) >= rows[:, None])
    above = ((np.pad(steps, [(0, 0), (1, 0)]) + np.pad(steps, [(0, 0), (0, 1)])) / 2 * 10**mesh).T

    at_rows = {band: x[rows].ravel() for band, x in points.items()}
    is_detected = np.array([x >= coverage.ranges[band][0] for band, x in at_rows.items()])
    seen = (is_detected & coverage.is_visible(at_rows)).reshape(2, len(rows), -1) * shares[:, None]
    is_known = (seen * cells[rows]).sum(axis=(0, 2)) > (1 - MOST_UNSEEN) * phi[0, rows]
    with np.errstate(all="ignore"):
        results = {
            "log_phi": np.log10(phi[:, rows]),
            "sfr_density": phi @ above * (1 if coverage.model.is_absolute else np.nan),
            "hidden_fraction": hidden @ above / (phi @ above),
        }
        return coverage.table({"log_sfr": asked}, results, is_known & (low <= asked) & (asked <= ends.max()))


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

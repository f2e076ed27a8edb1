"""How one band goes at given values of the other, wherever the data show it."""

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import Bools, Floats
from copulf.fitting.preparation import SampleSource
from copulf.fitting.result import Fit
from copulf.models.smooth.grid_axis import Side
from copulf.models.smooth.model import SmoothModel
from copulf.predictions.coverage import Coverage

_LEVELS = np.array([[0.16], [0.5], [0.84]])
# Galaxies within this part of the given band's range are a value's neighbours.
_WINDOW = 0.1
_FEWEST_EACH_SIDE = 3
_LARGEST_ERROR_DEX = 0.25
# A scatter this near the least that the grid can hold may truly be smaller.
_SHARPEST = 0.7


def relation_table(
    sample: SampleSource,
    fit: Fit[SmoothModel],
    band: str,
    at: ArrayLike | None = None,
    z: float | None = None,
) -> Table:
    """The median and scatter of one band at given values of the other, in the population before selection.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        From `fit_smooth`.
    band : str
        The band to predict.
    at : array_like, optional
        Logarithms of the other band. By default, 25 across its detections.
    z : float, optional
        A redshift within the sample; by default its median.

    Returns
    -------
    astropy.table.Table
        `log_l_OTHER`; then `p16`, `median`, `p84` and `scatter`, which is half of p84 − p16, each with its 68%
        `_err`. NaN where too few galaxies lie on either side, most are limits, the cuts hide part of the spread, or
        the spread is too narrow for the model's grid.

    Raises
    ------
    InputError
        If the sample is conditioned on the band to predict.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> survey = copulf.Survey(20, (0.01, 0.05), cuts={"fuv": 8.0, "tir": 8.5})
    >>> sample = copulf.mock_catalogue(truth, survey)
    >>> fit = copulf.fit_smooth(sample)
    >>> copulf.relation_table(sample, fit, "fuv", at=[10.0, 14.0])["median"].round(1).tolist()
    [9.2, nan]
    """
    return tabulate_relation(Coverage(sample, fit, z), band, at)


def tabulate_relation(coverage: Coverage, band: str, at: ArrayLike | None = None) -> Table:
    best, z = coverage.model, coverage.z
    other = best.other_band(band)
    if coverage.sample.given == band:
        coverage.require_population()
    given = coverage.rows(other, at)
    found = best.conditional_quantile(band, _LEVELS, given, z)

    def shares(model: SmoothModel, side: Side) -> Floats:
        """Of the galaxies at each given value, those below the best model's quantiles, or per dex at them."""
        slices, kernels = model.slices(other, given, z), model.kernels(band, found.ravel(), z, side)
        whole = slices @ model.grid.axes[model.bands.index(band)].quadrature
        return np.einsum("lgn,gn->lg", kernels.reshape(*found.shape, slices.shape[1]), slices) / whole

    with np.errstate(all="ignore"):
        below, density = shares(best, Side.BELOW), shares(best, Side.AT)

    def with_scatter(model: SmoothModel) -> Floats:
        """One step of Newton's method is enough for the nearby models that give the errors."""
        quantiles = found if model is best else found - (shares(model, Side.BELOW) - below) / density
        return np.vstack([quantiles, (quantiles[2] - quantiles[0]) / 2])

    values, errors = coverage.measured(with_scatter)
    known = (
        _is_bracketed(coverage, band, given)
        & coverage.is_seen(other, given)
        & (errors[:3] < _LARGEST_ERROR_DEX)
    )
    is_resolved = best.sharpness(band, given, z) < _SHARPEST
    known[[0, 2]] &= is_resolved
    # The median of a narrower ridge than that is drawn towards the nodes.
    errors[1] = np.hypot(errors[1], values[3] / 2 * ~is_resolved)
    results = zip(values, errors, [*known, known[0] & known[2]], strict=True)
    names = "p16", "median", "p84", "scatter"
    return coverage.table({f"log_l_{other}": given}, dict(zip(names, results, strict=True)))


def _is_bracketed(coverage: Coverage, band: str, given: Floats) -> Bools:
    """For each level and given value: some neighbours are known to lie on each side, and most on one or the other."""
    other, own = coverage.model.other_band(band), coverage.sample.bands[band]
    rows = coverage.in_order[other]
    rows = rows[~np.isnan(own.log_l[rows])]
    x, y, mesh = coverage.log_l[other][rows], coverage.log_l[band][rows], coverage.mesh[other]
    window = _WINDOW * np.ptp(coverage.ranges[other])
    start, stop = np.searchsorted(x, [given - window, given + window])
    found = []
    for curve in coverage.model.conditional_quantile(band, _LEVELS, mesh, coverage.z):
        is_below = y < np.interp(x, mesh, curve)
        totals = np.pad(np.cumsum([is_below, ~is_below & own.detected[rows]], axis=1), [(0, 0), (1, 0)])
        sides = totals[:, stop] - totals[:, start]
        found.append((sides.min(axis=0) >= _FEWEST_EACH_SIDE) & (2 * sides.sum(axis=0) > stop - start))
    return np.array(found)

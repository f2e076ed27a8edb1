"""Each band's own function under a smooth fit, and how far their bright ends are the same galaxies."""

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import LN10, Floats
from copulf.fitting.preparation import SampleSource
from copulf.fitting.result import Fit
from copulf.models.smooth.model import SmoothModel
from copulf.predictions.coverage import Coverage

_OVERLAP_ROWS = 15


def function_table(
    sample: SampleSource,
    fit: Fit[SmoothModel],
    band: str,
    at: ArrayLike | None = None,
    z: float | None = None,
) -> Table:
    """One band's luminosity or mass function, whether or not that band selects.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        From `fit_smooth`.
    band : str
        Whose function.
    at : array_like, optional
        Its logarithms. By default, 25 across its detections.
    z : float, optional
        A redshift within the sample; by default its median.

    Returns
    -------
    astropy.table.Table
        `log_l_BAND`, `log_phi` and its 68% `log_phi_err`, without cosmic variance. φ is per dex, and per Mpc³ if
        `meta["is_absolute"]`, which needs the area. NaN outside the detections, or where the cuts hide over a tenth.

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
    >>> copulf.function_table(sample, fit, "tir", at=[6.0, 10.0])["log_phi"].round(1).tolist()
    [nan, -2.4]
    """
    return tabulate_function(Coverage(sample, fit, z), band, at)


def tabulate_function(coverage: Coverage, band: str, at: ArrayLike | None = None) -> Table:
    coverage.require_population()
    log_l = coverage.rows(band, at)
    found = coverage.measured(lambda model: np.log10(model.function(band, log_l, coverage.z)), 1 / LN10)
    return coverage.table({f"log_l_{band}": log_l}, {"log_phi": (*found, coverage.is_seen(band, log_l))})


def overlap_table(
    sample: SampleSource, fit: Fit[SmoothModel], log_density: ArrayLike | None = None, z: float | None = None
) -> Table:
    """Of the n brightest galaxies per Mpc³ in one band, the share that are among the n brightest in the other.

    It measures the dependence as a copula does, but needs no floor.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        From `fit_smooth`.
    log_density : array_like, optional
        log n, in the units of `function_table`. By default, 15 values across the first band's detections.
    z : float, optional
        A redshift within the sample; by default its median.

    Returns
    -------
    astropy.table.Table
        `log_density`; each band's `log_l_BAND`, above which there are n galaxies; and `overlap`. Each has its 68%
        `_err`. NaN unless both bright ends are seen whole.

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
    >>> copulf.overlap_table(sample, fit, [-2.0])["overlap"].round(1).tolist()
    [0.6]
    """
    return tabulate_overlap(Coverage(sample, fit, z), log_density)


def tabulate_overlap(coverage: Coverage, log_density: ArrayLike | None = None) -> Table:
    coverage.require_population()
    best = coverage.model
    # Each cell's lower border, from the brightest down.
    borders = {band: x[::-1] - coverage.steps[band] / 2 for band, x in coverage.mesh.items()}

    def ln_above(model: SmoothModel, band: str) -> Floats:
        return np.log(np.cumsum(coverage.band_counts(model, band)[::-1]) + 1e-300)

    if log_density is None:
        band = best.bands[0]
        ln_ends = np.interp(-coverage.ranges[band], -borders[band], ln_above(best, band))
        log_density = np.linspace(ln_ends[0], ln_ends[1], _OVERLAP_ROWS + 2)[1:-1] / LN10
    log_n = np.ravel(np.asarray(log_density, float))

    def results(model: SmoothModel, ln_n: Floats = LN10 * log_n) -> Floats:
        limits = {band: np.interp(ln_n, ln_above(model, band), x) for band, x in borders.items()}
        first, second = (
            coverage.shares_above(band, limits[band])
            @ model.kernels(band, x, coverage.z)
            * coverage.steps[band]
            for band, x in coverage.mesh.items()
        )
        in_both = model.scale * (first @ model.surface * second).sum(axis=1)
        return np.array([*limits.values(), in_both / np.exp(ln_n)])

    counting = (results(best, LN10 * log_n + 0.01) - results(best)) / 0.01
    values, errors = coverage.measured(results, counting)
    known = [coverage.is_seen_above(band, own) for band, own in zip(coverage.mesh, values, strict=False)]
    names = *(f"log_l_{band}" for band in coverage.mesh), "overlap"
    columns = zip(values, errors, [*known, known[0] & known[1]], strict=True)
    return coverage.table({"log_density": log_n}, dict(zip(names, columns, strict=True)))

"""Each band's own function under any fit, and how far two bands' bright ends are the same galaxies."""

from collections.abc import Sequence

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.fitting.model import Model
from copulf.fitting.preparation import SampleSource
from copulf.fitting.result import Fit
from copulf.predictions.coverage import STEP, Coverage, Varied, as_rows

_OVERLAP_ROWS, _MESH = 15, 400


def function_table(
    sample: SampleSource, fit: Fit[Model], band: str, at: ArrayLike | None = None, z: float | None = None
) -> Table:
    """One band's luminosity or mass function, whether or not that band selects.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        Any fit.
    band : str
        Whose function.
    at : array_like, optional
        Its logarithms. By default, 25 across its detections.
    z : float, optional
        A redshift within the sample; by default its median.

    Returns
    -------
    astropy.table.Table
        `log_l_BAND`, `log_phi` and its 68% `log_phi_err`. φ is per dex, and per Mpc³ if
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
    coverage.model.check_values({band: np.nan})
    log_l = coverage.rows(band, at)
    with np.errstate(all="ignore"):
        log_phi = np.log10(coverage.varied(coverage.region({band: log_l})))
        log_phi[-1] += STEP * coverage.fit.misfit_dex
        return coverage.table({f"log_l_{band}": log_l}, {"log_phi": log_phi}, coverage.is_seen(band, log_l))


def overlap_table(
    sample: SampleSource,
    fit: Fit[Model],
    log_density: ArrayLike | None = None,
    z: float | None = None,
    bands: Sequence[str] | None = None,
) -> Table:
    """Of the n brightest galaxies per Mpc³ in one band, the share that are among the n brightest in the other.

    It measures the dependence as a copula does, but needs no floor.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        Any fit.
    log_density : array_like, optional
        log n, in the units of `function_table`. By default, 15 values across the first band's detections.
    z : float, optional
        A redshift within the sample; by default its median.
    bands : (str, str), optional
        The two to compare, if the fit has more.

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
    return tabulate_overlap(Coverage(sample, fit, z), log_density, bands)


def tabulate_overlap(
    coverage: Coverage, log_density: ArrayLike | None = None, bands: Sequence[str] | None = None
) -> Table:
    coverage.require_population()
    first, second = coverage.pair(bands)
    if log_density is None:
        ends = coverage.density(coverage.region(above={first: coverage.rows(first, None)[[0, -1]]}))
        log_density = np.linspace(np.log10(ends[0]), np.log10(ends[1]), _OVERLAP_ROWS + 2)[1:-1]
    log_n = as_rows(log_density, "log_density")
    limits = {band: _limit_above(coverage, band, log_n) for band in (first, second)}
    edges = {band: varied[0] for band, varied in limits.items()}
    both, results = coverage.varied(coverage.region(above=edges)), {}
    for band, other in (first, second), (second, first):
        limit = np.where(coverage.is_seen_above(band, edges[band]), limits[band], np.nan)
        # A limit moves with the parameters so that n galaxies stay above it, and carries the region's edge with it.
        both -= (limit - limit[0]) * coverage.density(
            coverage.region({band: edges[band]}, {other: edges[other]})
        )
        results[f"log_l_{band}"] = limit
    return coverage.table({"log_density": log_n}, results | {"overlap": both / 10**log_n})


def _limit_above(coverage: Coverage, band: str, log_n: Floats) -> Varied:
    """Return the values above which there are so many galaxies, held within the detections and a little more."""
    mesh = np.linspace(coverage.sample.bands[band].detected_range[0] - 0.1, coverage.brightest[band], _MESH)
    counts = np.log10(coverage.varied(coverage.region(above={band: mesh})) + 1e-300)
    return np.array([np.interp(-log_n, -row, mesh) for row in counts])

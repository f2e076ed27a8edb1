"""How any quantity goes at given values of others, and how two depend on each other, wherever the data show it."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, MissingInput
from copulf.core.regions import Columns
from copulf.fitting.model import Model
from copulf.fitting.preparation import SampleSource
from copulf.fitting.result import Fit
from copulf.predictions.coverage import Coverage
from copulf.predictions.expressions import Expression
from copulf.predictions.subpopulations import Question

At = Mapping[str, ArrayLike | None] | ArrayLike | None

_PERCENTILES, _LEVELS = ("p16", "median", "p84"), np.array([0.16, 0.5, 0.84])
# A percentile's error is that of the average of the percentiles within this distance of it.
_BESIDE = 0.02
# How far upper limits may leave a percentile open, as a part of the scatter; and a correlation.
_PERCENTILE_PLAY, _CORRELATION_PLAY = 0.2, 0.3


def relation_table(
    sample: SampleSource,
    fit: Fit[Model],
    expression: str | None = None,
    at: At = None,
    z: float | None = None,
    *,
    band: str | None = None,
) -> Table:
    """The distribution of any quantity at given values of others, in the population before selection.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        Any fit of two or more bands.
    expression : str
        A band, or an expression in which each band's name is its base-10 logarithm: a ratio (``"h2 - sfr"``), a sum
        (``"log10(10**hi + 10**h2)"``) or a condition (``"sfr - mstar < -11"``). The `mean` of a condition is the share
        of galaxies that meet it, and that of ``"10**sfr"`` is the linear mean, which a stack measures.
    at : mapping of str to array_like, or array_like, optional
        The values at which to hold other bands or expressions, one for each row or one for all. None stands for 25
        values across the detections. Bare values are those of the other band, or else of the given or first one.
    z : float, optional
        A redshift within the sample; by default its median.
    band : str, optional
        Another name for `expression`.

    Returns
    -------
    astropy.table.Table
        `log_l_BAND` for each band that is held, and the text of each expression; then `p16`, `median`, `p84`,
        `scatter`, which is half of p84 − p16, and `mean`, each with its 68% `_err`. A value is NaN where there are
        few galaxies, where the cuts hide part of the spread, or where upper limits leave it open. If the answer holds
        only for galaxies above a cut, `meta["note"]` says so, and `meta["limits"]` has that cut for each row.

    Raises
    ------
    InputError
        If an expression is not understood, or the sample is conditioned on the band to predict.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> survey = copulf.Survey(20, (0.01, 0.05), cuts={"fuv": 8.0, "tir": 8.5})
    >>> sample = copulf.mock_catalogue(truth, survey)
    >>> fit = copulf.fit_smooth(sample)
    >>> copulf.relation_table(sample, fit, "fuv", at=[10.0, 14.0])["median"].round(1).tolist()
    [9.2, nan]
    >>> copulf.relation_table(sample, fit, "tir - fuv > 0", at={"tir": 10.0})["mean"].round(1).tolist()
    [1.0]
    """
    if (expression is None) == (band is None):
        raise InputError("Give one band or expression to predict, as the third argument.")
    return tabulate_relation(Coverage(sample, fit, z), band or expression or "", at)


def tabulate_relation(coverage: Coverage, text: str, at: At = None) -> Table:
    quantity = Expression(text, coverage.model.bands)
    question = Question(coverage, [quantity], _by_name(coverage, [quantity], at))
    table = question.table((*_PERCENTILES, "scatter", "mean"), partial(_distribution, quantity))
    if question.free == [text] and len(question.held) == len(question.keys) > 0:
        # The model has one band's percentiles exactly, and Newton's method brings the table to them.
        found = np.array([table[name] for name in _PERCENTILES])
        levels, rows = np.nonzero(np.isfinite(found))
        held = dict(zip(question.held, question.rows[rows].T, strict=True))
        for _ in range(2):
            asked = text, found[levels, rows], held, coverage.z
            miss = coverage.model.conditional_cdf(*asked) - _LEVELS[levels]
            found[levels, rows] -= np.clip(
                miss / (coverage.model.conditional_pdf(*asked) + 1e-9), -0.01, 0.01
            )
        table.update(dict(zip(_PERCENTILES, found, strict=True)))
        table["scatter"] = (found[2] - found[0]) / 2 + 0 * table["scatter"]
    return table


def _by_name(coverage: Coverage, asked: list[Expression], at: At) -> Mapping[str, ArrayLike | None]:
    """Say which band bare values belong to."""
    if isinstance(at, Mapping):
        return at
    bands = [band for band in coverage.model.bands if band not in [each.text for each in asked]]
    if not bands:
        raise MissingInput(
            f"The {coverage.model} has no other band to hold. For all its galaxies, give at={{}}."
        )
    return {coverage.given if coverage.given in bands else bands[0]: at}


def _distribution(quantity: Expression, points: Columns, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the three percentiles, the scatter and the mean, as `Statistics`."""
    values = _where_weighty(quantity(points), weights)
    order = np.argsort(values)
    order = order[weights[order] > 0]
    below = np.cumsum(weights[order]) - weights[order] / 2
    low, percentiles, high = np.interp(np.add.outer([-_BESIDE, 0, _BESIDE], _LEVELS), below, values[order])
    # The influence function of an average of neighbouring percentiles is the quantity, clipped to their range.
    influence = np.clip(values, low[:, None], high[:, None]) / (2 * _BESIDE)
    scatter, mean = (percentiles[2] - percentiles[0]) / 2, weights @ values
    # A condition has a share, but no percentiles.
    play = np.nan if quantity.is_condition or np.isnan(mean) else _PERCENTILE_PLAY * scatter
    return (
        np.array([*percentiles, scatter, mean]),
        np.array([*influence, (influence[2] - influence[0]) / 2, values]),
        np.array([play, play, play, play / 2, np.sqrt(weights @ (values - mean) ** 2)]),
    )


def _where_weighty(values: Floats, weights: Floats) -> Floats:
    """Let an expression be undefined where there are as good as no galaxies. Elsewhere it spoils the result."""
    undefined = ~np.isfinite(values)
    return np.where(undefined, np.nan if weights @ undefined > 1e-4 else values[weights.argmax()], values)


def correlation_table(
    sample: SampleSource, fit: Fit[Model], first: str, second: str, at: At = None, z: float | None = None
) -> Table:
    """The correlation of two quantities at given values of others, in the population before selection.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The one that was fitted.
    fit : Fit
        Any fit of their bands.
    first, second : str
        Two bands, or expressions as in `relation_table`.
    at : mapping of str to array_like, or array_like, optional
        As in `relation_table`.
    z : float, optional
        A redshift within the sample; by default its median.

    Returns
    -------
    astropy.table.Table
        The values that are held, then Pearson's `correlation` of the true values, and its 68% `correlation_err`.
        The blanks and the notes are those of `relation_table`.

    Raises
    ------
    InputError
        As for `relation_table`.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> sample = copulf.mock_catalogue(truth, copulf.Survey(20, (0.01, 0.05), cuts={"tir": 8.5}))
    >>> fit = copulf.fit_blf(sample, "z0")
    >>> table = copulf.correlation_table(sample, fit, "fuv", "tir - fuv", at={"tir": 10.0})
    >>> table["correlation"].round(2).tolist()
    [-1.0]
    """
    coverage = Coverage(sample, fit, z)
    pair = [Expression(text, coverage.model.bands) for text in (first, second)]
    question = Question(coverage, pair, _by_name(coverage, pair, at))
    return question.table(["correlation"], partial(_correlation, pair))


def _correlation(pair: list[Expression], points: Columns, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return Pearson's r as `Statistics`. Its influence function is ab − r (a² + b²) / 2 (Devlin et al. 1975)."""
    values = np.array([_where_weighty(each(points), weights) for each in pair])
    offsets = values - (values @ weights)[:, None]
    a, b = offsets / np.sqrt(offsets**2 @ weights)[:, None]
    r = a * b @ weights
    return np.array([r]), np.array([a * b - r * (a**2 + b**2) / 2]), np.array([_CORRELATION_PLAY])

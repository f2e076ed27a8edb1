"""The fits that users call, on a file, a table or a Sample."""

from collections.abc import Mapping, Sequence
from typing import Any

from copulf.core.errors import InputError
from copulf.fitting.outliers import fit_both_ways
from copulf.fitting.preparation import SampleSource, as_pair, as_sample
from copulf.marginals.literature import MarginalsSetting
from copulf.models.copula.choices import Choices
from copulf.models.copula.fitter import planner
from copulf.models.copula.model import CopulaFit
from copulf.models.copula.preparation import Priors
from copulf.models.copula.ranking import Ranking, ranking_both_ways
from copulf.models.smooth.outliers import marked


def fit_blf(
    sample: SampleSource,
    marginals: MarginalsSetting,
    family: str = "gaussian",
    n0: float | None = None,
    joint: bool = False,
    *,
    rotation: int = 0,
    given: str | None = None,
    hold: Sequence[str] | None = None,
    priors: Priors | None = None,
    evolve: bool | None = None,
    anchor: str = "auto",
    ignore_errors: bool = False,
    outliers: str = "set_aside",
) -> CopulaFit:
    """Fit a copula to two bands, allowing for limits, missing values, selection, weights and measurement errors.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The galaxies, or a standard table of them.
    marginals : str or mapping
        Each band's own luminosity or mass function. Either a published set ("z0", "z0.7", "z1.0", "masses"), or
        a mapping from each band to a published function ("z0:fuv") or to a form, such as
        ``{"form": "schechter", "slope": -1.2}``. Parameters that a form leaves out are fitted.
    family : str, default "gaussian"
        One of gaussian, student, fgm, clayton, gumbel, frank, joe, bb1, bb7 and bb8.
    n0 : float, optional
        The number of galaxies per Mpc³ that the copula describes. A function with a steep faint end holds
        infinitely many, so each is cut at the floor where its cumulative density reaches `n0`. The copula's
        parameters depend on it: quote them together, and compare fits only at one `n0`. By default it is 0.1,
        and is raised for as long as the floor shapes a fitted marginal. If a stated one does, those parameters
        are `pinned`, and have no errors.
    joint : bool, default False
        Fit the marginals too, starting from those given.
    rotation : {0, 90, 180, 270}, default 0
        Of the copula, in degrees.
    given : str, optional
        The band that the sample was chosen on, by any rule. The fit is then conditional on it. A sample with no
        cuts that plainly lacks one band's faint end is taken to be given that band, with a warning.
    hold : sequence of str, optional
        Bands, or parameters such as "tir.sigma", to keep at their given values. By default, the `given` band.
    priors : mapping of str to float or (float, float), optional
        Normal priors on free parameters: a standard deviation about the given value, or a mean and one.
    evolve : bool, optional
        Whether each L* scales as (1+z)^q about the median redshift. By default those of the marginals that are
        being fitted do, if the sample spans enough redshift and the data demand it by 3 σ.
    anchor : {"auto", "measured", "literature"}, default "auto"
        What sets the density when every φ* is free: the sample's own counts, which need its area, or the
        published function. "auto" takes the first that is possible. A measured anchor is the parameter `log_anchor`,
        and its error, from counting and large-scale structure, is in that of every density.
    ignore_errors : bool, default False
        Describe the measured values, where by default their errors are folded in to describe the true ones.
    outliers : {"set_aside", "keep"}, default "set_aside"
        What becomes of galaxies that the rest of the sample cannot explain. They are the same in every fit of a
        sample. The fit names them in `outliers`, and has the result with them in `kept`.

    Returns
    -------
    Fit

    Raises
    ------
    InputError
        If the sample or an argument is wrong. The message names the fix.
    ConvergenceError
        If there is no maximum to report.

    References
    ----------
    Takeuchi et al. 2012, on the bivariate luminosity function in the ultraviolet and the infrared.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> survey = copulf.Survey(10, (0.01, 0.05), cuts={"tir": 9.5}, depths={"fuv": 8.8})
    >>> fit = copulf.fit_blf(copulf.mock_catalogue(truth, survey, n=2000), marginals="z0")
    >>> round(fit.rho, 1), fit.n0
    (0.8, 0.1)
    """
    sample = as_pair(sample)
    options: dict[str, Any] = {"joint": joint, "given": given, "hold": hold, "priors": priors}
    options |= {"evolve": evolve, "anchor": anchor, "ignore_errors": ignore_errors}
    choices = Choices.of_pair(sample, family, rotation)
    plan = planner(marginals, n0, choices, **options)
    return fit_both_ways(lambda part: plan(part).fit(), marked(sample, outliers))


def compare_families(
    sample: SampleSource,
    marginals: MarginalsSetting,
    families: Sequence[str] | None = None,
    n0: float | None = None,
    joint: bool = False,
    *,
    outliers: str = "set_aside",
    **options: Any,
) -> Ranking:
    """Fit each copula family and rotation to two bands, and rank them by AIC.

    Parameters
    ----------
    sample, marginals, n0, joint, outliers
        As for `fit_blf`.
    families : sequence of str, optional
        All ten by default. Rotations whose dependence has the wrong sign are not tried.
    **options
        `given`, `hold`, `priors`, `evolve`, `anchor` and `ignore_errors`, as for `fit_blf`.

    Returns
    -------
    Ranking
        With `best`, `fits`, `failures`, and `rows()` for a table.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gumbel", [2.0]))
    >>> sample = copulf.mock_catalogue(truth, copulf.Survey(10, (0.01, 0.05), {"tir": 9.0}), n=1000)
    >>> copulf.compare_families(sample, "z0", ["gaussian", "gumbel", "frank"]).best.family
    'gumbel'
    """
    sample = as_pair(sample)
    choices = Choices.of_pair(sample)
    plan = planner(marginals, n0, choices, joint=joint, **options)
    return ranking_both_ways(lambda part: plan(part).ranking(families), sample, outliers)


def fit_vine(
    sample: SampleSource,
    marginals: MarginalsSetting,
    n0: float | None = None,
    joint: bool = False,
    *,
    order: Sequence[str] | None = None,
    kind: str | None = None,
    pairs: Mapping[str, str | Mapping[str, Any]] | None = None,
    families: Sequence[str] | None = None,
    criterion: str = "aic",
    outliers: str = "set_aside",
    **options: Any,
) -> CopulaFit:
    """Fit a vine to three or more bands, selecting whatever `order` and `pairs` leave open.

    Parameters
    ----------
    sample, marginals, n0, joint, outliers
        As for `fit_blf`.
    order : sequence of str, optional
        The roots of a C-vine's trees, or the path of a D-vine's first tree.
    kind : {"C", "D"}, optional
        With an `order` the default is "C"; without one, both are tried.
    pairs : mapping of str to str or mapping, optional
        Families by edge, as in ``{"h2,hi": "frank", "mstar,hi": {"family": "joe", "rotation": 180}}``.
    families : sequence of str, optional
        The candidates for the other edges; all ten by default.
    criterion : {"aic", "bic"}, default "aic"
        What ranks the vines.
    **options
        `given`, `hold`, `priors`, `evolve`, `anchor` and `ignore_errors`, as for `fit_blf`. Unless `hold` says
        otherwise, a joint fit keeps the function of the `given` band, or of the first.

    Returns
    -------
    Fit
        Its `ranking` has the best vine of each structure that the full likelihood ranked.

    Raises
    ------
    InputError, ConvergenceError
        As for `fit_blf`.

    References
    ----------
    Takeuchi & Kono 2020, on multivariate mass functions from vine copulas.

    Examples
    --------
    >>> import copulf
    >>> pair = copulf.make_copula("gaussian", [0.6])
    >>> vine = copulf.make_vine(["mstar", "hi", "h2"], {"mstar,hi": pair, "mstar,h2": pair, "hi,h2": pair})
    >>> survey = copulf.Survey(10, (0.01, 0.05), cuts={"mstar": 9.0}, depths={"hi": 8.0})
    >>> sample = copulf.mock_catalogue(copulf.make_model("masses", vine), survey, n=1000)
    >>> fit = copulf.fit_vine(sample, "masses", order=["mstar", "hi", "h2"], families=["gaussian"])
    >>> round(fit.parameters["hi,h2|mstar.rho"], 1)
    0.6
    """
    sample = as_sample(sample)
    if len(sample.bands) < 3:
        raise InputError(
            f"{sample.name} has only {' and '.join(sample.bands)}; name three or more `bands`, or use fit_blf for two."
        )
    choices = Choices(order, kind, pairs or {}, families, criterion)
    plan = planner(marginals, n0, choices, joint=joint, **options)
    return fit_both_ways(lambda part: plan(part).fit(), marked(sample, outliers))

"""A converged fit of any model.

A fit tabulates and draws itself, so four of its methods import `copulf.notebook` when they are called. Those are the
library's only imports against the flow of data, and no step of the workflow uses them.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput, Skipped, some_of
from copulf.core.files import atomic, write_json
from copulf.core.parameter import Role
from copulf.fitting.estimate import Estimate, M
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.samples.sample import Sample

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.axes import Axes

    from copulf.fitting.preparation import SampleSource

FORMAT_VERSION = 3

Influence = dict[str, dict[str, float]]


class NoSuchResult(MissingInput, AttributeError):
    """A fit was asked for something that its kind of model does not have."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Estimate[M]):
    """A model at the maximum of its likelihood, with the uncertainty of its parameters.

    Attributes
    ----------
    model : Model
        At the fitted values; a `CopulaModel` for `fit_blf` and `fit_vine`, and a `SmoothModel` for `fit_smooth`.
    parameters, errors : dict of str to float
        The free parameters, named as in `rho`, `fuv.alpha` or `hi,h2|mstar.rho`.
    counting_errors, structure_errors : dict of str to float
        The two parts of each quoted parameter's error, which add in quadrature. The second is from large-scale
        structure, and the first is all the rest.
    cosmic_variance : float or None
        The fractional error that structure gives the number of galaxies, if the counts set the model's density.
    misfit_dex : float
        In the `fit` of an approximate verdict, what tables add in quadrature to the errors of its curves. Otherwise 0.
    intervals : dict of str to (float, float)
        The ends of each quoted parameter's 68% interval. In a function or line of up to 200 galaxies they follow the
        profile likelihood, and an end that the data do not set is infinite. Otherwise they are the value ± its
        error, and an undetermined parameter has none.
    covariance : ndarray
        Of the `parameters`, in order.
    undetermined : tuple of str
        The parameters that the data do not settle. Their `errors` are NaN.
    pinned : tuple of str
        Those of them that a stated `n0` sets, because its floor cuts their function short. Raise it, or leave it out.
    log_likelihood, aic, bic : float
        Without any priors.
    effective_parameters : float or None
        Of a smooth fit, how many of its parameters the data set. `aic` and `bic` count these.
    n_galaxies : int
        Those fitted, so without the `outliers`.
    outliers : tuple of str
        The ids of the galaxies that were set aside, because the rest of the sample cannot explain them.
    kept : Fit or None
        The same fit with the `outliers` kept; None if there are none. If that fit fails, this is false and has
        the `reason`.
    influential : dict of str to dict
        By id, each fitted galaxy that moves a parameter by over 1 σ, and by how many σ it raises each.
    simulated : bool
    floor_limited_by : str or None
        The galaxy that a free floor would have risen to meet, had the fit not been kept from it.
    given : str or None
        The band that the likelihood is conditional on.
    ranking : tuple of dict
        Of a selected vine, the best of each structure that was tried.
    rho, rho_err, family, tau
        Of two bands: the copula's ρ where it has one, its name, and Kendall's τ.
    slope, normalisation, scatter : float
        Of a relation, each with its `_err`.
    vine, n0, anchor
        The dependence, the density at which the marginals are cut, and what held their scale.

    Examples
    --------
    >>> import copulf
    >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> sample = copulf.mock_catalogue(model, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=500)
    >>> fit = copulf.fit_blf(sample, "z0")
    >>> list(fit.parameters), abs(fit.rho - 0.8) < 3 * fit.rho_err
    (['rho'], True)
    """

    log_likelihood: float
    n_galaxies: int
    simulated: bool
    floor_limited_by: str | None = None
    given: str | None = None
    error_nodes: int = 1
    """The number of nodes along each measurement error, or 1 where none were folded in."""
    ranking: tuple[dict[str, Any], ...] = ()
    effective_parameters: float | None = None
    pinned: tuple[str, ...] = ()
    outliers: tuple[str, ...] = ()
    kept: "Fit[M] | Skipped | None" = None
    find_influential: Callable[[], Influence] = dict
    """It is called only on demand, since it can cost as much as the fit."""
    sample: Sample | None = None
    """The one that it was made to. A saved fit has none."""
    saved_relations: dict[str, Any] | None = None
    """What a saved smooth fit has in its place: the percentiles of each band, where the data supported them."""
    cosmic_variance: float | None = None
    misfit_dex: float = 0.0
    likelihood: Likelihood | None = None
    """The one that was maximised, which is kept only until the errors are finished."""

    @cached_property
    def influential(self) -> Influence:
        return self.find_influential()

    @property
    def log_posterior(self) -> float:
        return self.log_likelihood + self.model.prior().value

    @property
    def _n_parameters(self) -> float:
        return self.effective_parameters or len(self.search_covariance)

    @property
    def aic(self) -> float:
        return 2 * self._n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return float(self._n_parameters * np.log(self.n_galaxies) - 2 * self.log_likelihood)

    @property
    def nodes(self) -> Nodes:
        return Nodes(max(self.error_nodes, Nodes().errors))

    def __getattr__(self, name: str) -> Any:
        """Answer `rho`, `slope_err` and their like from the parameters, and `n0` or `tau` from the model."""
        if name.startswith("_") or name in self.__dataclass_fields__ or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        with suppress(KeyError):
            return self.errors[name.removesuffix("_err")] if name.endswith("_err") else self.parameters[name]
        with suppress(AttributeError):
            return getattr(self.model, name)
        raise NoSuchResult(
            f"The {self.model} has no {name}; its `parameters` and `errors` have what was fitted."
        )

    def log_probability(self, sample: "SampleSource") -> Floats:
        """How well the model predicts each galaxy of any sample, through that sample's own limits and cuts.

        Parameters
        ----------
        sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
            With the model's bands. Its errors count if the fit's did, and its weights do not. One band's function
            describes only the galaxies that the band selects.

        Returns
        -------
        ndarray
            ln p of each galaxy, per dex of each detection. It is finite for a smooth model, and −∞ below a copula
            model's floor.

        Examples
        --------
        >>> import copulf
        >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
        >>> sample = copulf.mock_catalogue(model, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=200)
        >>> fit = copulf.fit_blf(sample, "z0")
        >>> bool(abs(fit.log_probability(sample).sum() - fit.log_likelihood) < 1e-6)
        True
        """
        from copulf.fitting.preparation import as_seen_by  # Deferred: it imports this module.

        with np.errstate(all="ignore"):
            terms = Likelihood(as_seen_by(sample, self), self.model, self.nodes).terms(self.model)
        return np.where(np.isnan(terms), -np.inf, terms)

    def __str__(self) -> str:
        unquoted = {each.label for each in self.model.parameters if each.role is Role.COEFFICIENT}
        values = [
            f"{name} = {value:.4g}" + (" (undetermined)" if np.isnan(error) else f" ± {error:.2g}")
            for (name, value), error in zip(self.parameters.items(), self.errors.values(), strict=True)
            if name not in unquoted and name not in self.pinned
        ]
        values += [f"{', '.join(self.pinned)} set by the floor (raise n0)"] * bool(self.pinned)
        return "; ".join(", ".join(part) for part in (values, self.context) if part)

    @property
    def context(self) -> list[str]:
        """What to quote beside the parameters."""
        context = [*self.model.context, f"{self.n_galaxies} galaxies", f"ln L = {self.log_likelihood:.2f}"]
        context += [f"{self._n_parameters:.1f} effective parameters"] * bool(self.effective_parameters)
        context += [f"given {self.given}"] * bool(self.given) + ["simulated data"] * self.simulated
        context += [f"floor set by the galaxy {self.floor_limited_by}"] * bool(self.floor_limited_by)
        context += [f"{len(self.outliers)} set aside ({some_of(self.outliers)})"] * bool(self.outliers)
        context += [f"moved over 1 σ by {some_of(self.influential)}"] * bool(self.influential)
        return context

    def _sample_or(self, source: "SampleSource | None") -> Sample | None:
        from copulf.fitting.preparation import as_sample  # Deferred: it imports this module.

        return self.sample if source is None else as_sample(source)

    def to_table(self, sample: "SampleSource | None" = None) -> "Table":
        """The fit's results.

        Parameters
        ----------
        sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame, optional
            The fit's own, which by default it remembers.

        Returns
        -------
        astropy.table.Table
            Each `parameter`, with its `value` and `error`; a faint end is a `slope`. Of a smooth fit, the columns
            of `relation_table` for each `band` at values `log_l` of the `given` one, wherever there is a median.

        Examples
        --------
        >>> import copulf
        >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
        >>> sample = copulf.mock_catalogue(model, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=200)
        >>> copulf.fit_blf(sample, "z0").to_table()["parameter"].tolist()
        ['rho']
        """
        from copulf.notebook.tables import as_table

        return as_table(self, self._sample_or(sample))

    def plot(
        self, ax: "Axes | None" = None, sample: "SampleSource | None" = None, band: str | None = None
    ) -> "Axes":
        """Draw one band's function, or one band against another with the median and spread, and their 68% bands.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default, those of a new figure.
        sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame, optional
            The fit's own. A fit from `load_fit` needs it to draw the galaxies too.
        band : str, optional
            The one on the vertical axis; by default the second.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import copulf
        >>> from matplotlib.figure import Figure
        >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
        >>> sample = copulf.mock_catalogue(model, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=200)
        >>> "FUV" in copulf.fit_blf(sample, "z0").plot(Figure().subplots(), band="fuv").get_ylabel()
        True
        """
        from copulf.notebook.plots import plot

        return plot(self, ax, self._sample_or(sample), band)

    def _repr_html_(self) -> str:
        from copulf.notebook.tables import as_html

        return as_html(self)

    def __repr__(self) -> str:
        return f"<{self.model}: {self}>"

    def summary(self) -> dict[str, Any]:
        """Return what ranks it among others."""
        merits = {"log_likelihood": self.log_likelihood, "aic": self.aic, "bic": self.bic}
        return {"description": str(self.model), **merits}

    def to_dict(self) -> dict[str, Any]:
        plain = (
            "simulated",
            "n_galaxies",
            "undetermined",
            "floor_limited_by",
            "given",
            "error_nodes",
            "ranking",
            "effective_parameters",
            "pinned",
            "outliers",
            "influential",
            "intervals",
            "counting_errors",
            "structure_errors",
            "cosmic_variance",
            "misfit_dex",
        )
        estimates = {
            "parameters": self.parameters,
            "errors": self.errors | self.implied_errors,
            "covariance": self.covariance,
            "search_covariance": self.search_covariance,
        }
        return {
            **({"rho": self.rho, "rho_err": self.rho_err} if "rho" in self.parameters else {}),
            "format_version": FORMAT_VERSION,
            **self.summary(),
            **self.model.saved_estimates(estimates),
            **{key: getattr(self, key) for key in plain},
            "kept": None if self.kept is None else self.kept.to_dict(),
            **self.model.to_dict(),
        }

    def save(self, path: str | Path) -> None:
        """Write the fit as JSON, for `load_fit`.

        Parameters
        ----------
        path : str or Path
            Replaced whole, or not at all.
        """
        from copulf.notebook.tables import saved_results

        saved = self.to_dict() | saved_results(self)
        with atomic(Path(path)) as partial:
            write_json(partial, saved)

"""What every model of a population is: the number density of galaxies in any region of its bands, with a prior.

The likelihood, the optimiser, the mocks and the tables ask nothing else of a model, so a new one works with them all.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, MissingInput, suggestion
from copulf.core.parameter import Parameter
from copulf.core.regions import Region
from copulf.fitting.conditionals import Evidence, Values
from copulf.fitting.optimise import Evaluation
from copulf.samples.sample import Sample

_DIFFERENCE_STEP = 1e-6


class Integral(Protocol):
    """A model's number density in one region for each galaxy. It serves every model of the same `layout`."""

    needs_nodes: bool = False
    """Whether it is a numerical sum, whose accuracy a fit must check."""

    def value(self, model: Any, /) -> Floats:
        """Return ln n for each galaxy: per Mpc³, and per dex of each band that the region is `at`."""

    def gradient(self, model: Any, /) -> tuple[Floats, Floats]:
        """Return ln n and its derivatives, with a row for each parameter. By default they are differences."""
        value, steps = self.value(model), _DIFFERENCE_STEP * np.eye(len(model.values))
        moved = np.array([self.value(model.with_values(model.values + step)) for step in steps])
        return value, (moved.reshape(len(steps), len(value)) - value) / _DIFFERENCE_STEP


class Strays(NamedTuple):
    """A model's allowance for objects that are unlike all its galaxies, such as quasars."""

    share: Floats | float
    """The chance that a listed object is one."""
    ln_probability: Floats
    """ln p of what was measured of each galaxy, if it is one."""


class Model(Protocol):
    """A population of galaxies, at some values of its parameters. It never changes.

    A subclass defines the six members that have no body here, and inherits the rest. Values are base-10
    logarithms in solar units, and arguments broadcast.
    """

    @property
    def bands(self) -> Sequence[str]:
        """The quantities that it describes."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The numbers that a fit may move, each with finite bounds."""

    @property
    def values(self) -> Floats:
        """The values of the `parameters`, in order."""

    def with_values(self, values: Floats) -> Self:
        """Return the same model with its parameters at these values."""

    def integral(self, region: Region, nodes: int) -> Integral:
        """Prepare the number density in a region, with `nodes` for each band that is summed over numerically.

        Raise MissingInput for a region of which the model says nothing.
        """

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw every band of one galaxy in each of these regions. −∞ is too faint ever to be detected."""

    def prior(self) -> Evaluation:
        """Return ln of the prior, its gradient and its precision. By default each parameter has its own."""
        mean, sigma = np.reshape([each.prior or (0, np.inf) for each in self.parameters], (-1, 2)).T
        offsets, jacobian = (self.values - mean) / sigma, self.response.T / sigma
        return Evaluation(float(-0.5 * offsets @ offsets), -jacobian @ offsets, jacobian @ jacobian.T)

    @property
    def z_ref(self) -> float:
        """The redshift that is meant where none is given."""
        return 0.0

    @property
    def is_absolute(self) -> bool:
        """Whether its densities are per Mpc³. Otherwise their scale is arbitrary."""
        return False

    @property
    def given(self) -> str | None:
        """A band whose own distribution it does not describe, so that every question must give its value."""
        return None

    @property
    def described(self) -> Sequence[str]:
        """The bands whose own functions it gives. Any other is given, or is there only to allow for the selection."""
        return [band for band in self.bands if band != self.given]

    def density_terms(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the functions of redshift, in rows, whose sum the counts may add to ln n; and their precision."""
        return np.ones((1, len(z))), np.zeros((1, 1))

    def denser(self, coefficients: Floats) -> Self:
        """Return the absolute model that has these multiples of the `density_terms` added to ln n."""
        raise MissingInput(f"The density of the {self} is not set by counting galaxies.")

    def strays(self, sample: Sample) -> Strays | None:
        """Return its allowance for objects that it does not describe, if it makes one."""
        return None

    @property
    def pools_selection(self) -> bool:
        """Whether its chance of selection is so costly that galaxies which were selected alike should share it."""
        return False

    @property
    def layout(self) -> Hashable:
        """Models with equal layouts can share their integrals."""
        return type(self)

    @property
    def response(self) -> Floats:
        """How each of `values` (rows) follows each argument of `with_values`, if a constraint adjusts them."""
        return np.eye(len(self.values))

    @property
    def implied(self) -> dict[str, float]:
        """Numbers that follow from the parameters, and are saved with their errors."""
        return {}

    @property
    def context(self) -> list[str]:
        """What has to be quoted beside the parameters."""
        return []

    def part_of(self, sample: Sample) -> Sample:
        """Return the galaxies and bands of a sample that it describes."""
        return sample

    def blurs(self, region: Region) -> Sequence[str]:
        """Name the bands whose normal errors its integral over this region folds in exactly, with no nodes."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        """Return what a saved fit holds of the model."""
        return {}

    def saved_estimates(self, estimates: dict[str, Any]) -> dict[str, Any]:
        """Return what a saved fit holds of its parameters, errors and covariances. By default that is all of them."""
        return estimates

    def covariance_from(self, saved: dict[str, Any]) -> Floats:
        """Read the `search_covariance` of a saved fit. Format 1 has it under the plain name."""
        return np.array(saved.get("search_covariance", saved["covariance"]), float)

    def check_values(self, values: Values) -> None:
        """Refuse a band that the model lacks."""
        for band in values:
            if band not in self.bands:
                raise InputError(f"'{band}' is not a band of this model; {suggestion(band, self.bands)}")

    def quantiles(self, band: str, evidence: Evidence) -> Floats:
        """Solve for the quantiles that `conditional_quantile` asks. A model may know a faster way."""
        return evidence.quantiles(band)

    def density(
        self, first: Values | ArrayLike, second: ArrayLike | None = None, z: ArrayLike | None = None
    ) -> Floats:
        """The number of galaxies per Mpc³, and per dex of each band that is given.

        Parameters
        ----------
        first : mapping of str to array_like, or array_like
            Values by band; the bands left out are integrated over. Of one or two bands, the first's values will do.
        second : array_like, optional
            The second band's values, if `first` holds only the first's.
        z : array_like, optional
            Redshifts; by default the sample's median.

        Returns
        -------
        ndarray
            On an arbitrary scale unless the model `is_absolute`, which needs the sample's area.

        Raises
        ------
        InputError
            If the model was fitted given a band, and so does not say how many galaxies there are.
        """
        if self.given:
            raise MissingInput(
                f"The {self} is conditional on {self.given}, so it has no density. For one, state the cuts that "
                "chose the sample."
            )
        evidence = Evidence.of(self, self.bands, [first] if second is None else [first, second], z)
        return evidence.shaped(np.exp(evidence.ln_density()))

    def conditional_pdf(
        self,
        band: str,
        log_l: ArrayLike,
        given: Values | ArrayLike,
        z: ArrayLike | None = None,
        *,
        is_limit: Values | None = None,
    ) -> Floats:
        """The probability per dex of one band, given others. The arguments are those of `conditional_cdf`."""
        evidence = Evidence.about(self, band, log_l, given, z, is_limit)
        return evidence.shaped(evidence.conditional(band, evidence.asked, is_limit=False))

    def conditional_cdf(
        self,
        band: str,
        log_l: ArrayLike,
        given: Values | ArrayLike,
        z: ArrayLike | None = None,
        *,
        is_limit: Values | None = None,
    ) -> Floats:
        """The probability that one band is below a value, given others.

        Parameters
        ----------
        band : str
            The band to predict.
        log_l : array_like
            Its values.
        given : mapping of str to array_like, or array_like
            Other bands' values, with NaN for unknown. Of two bands, the other's values will do.
        z : array_like, optional
            Redshifts; by default the sample's median.
        is_limit : mapping of str to array_like of bool, optional
            Which of the given values are upper limits.

        Returns
        -------
        ndarray
            NaN where the model has no galaxies like those given, as below a copula's floor.
        """
        evidence = Evidence.about(self, band, log_l, given, z, is_limit)
        return evidence.shaped(evidence.conditional(band, evidence.asked, is_limit=True))

    def conditional_quantile(
        self,
        band: str,
        probability: ArrayLike,
        given: Values | ArrayLike,
        z: ArrayLike | None = None,
        *,
        is_limit: Values | None = None,
    ) -> Floats:
        """The inverse of `conditional_cdf`: for instance the median H2 mass, given stars and HI or its limit."""
        evidence = Evidence.about(self, band, probability, given, z, is_limit)
        if not np.all((evidence.asked > 0) & (evidence.asked < 1)):
            raise InputError("The probability must be above 0 and below 1.")
        return evidence.shaped(self.quantiles(band, evidence))

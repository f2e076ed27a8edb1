"""A model n(x, y, z) = φ(x, z) p(y | x, z). A function may lack the second factor, and a line the first."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.parameter import Parameter, Role
from copulf.core.regions import Region
from copulf.fitting.model import Integral, Model
from copulf.models.factored.draws import draw_from
from copulf.models.factored.factors import Conditional, Density, Evolution, Factor, Side, Term
from copulf.models.factored.integral import integral_over
from copulf.models.factored.tail import tail_of

Factors = tuple[Density | None, Conditional | None]


class FactoredModel(Model):
    """A subclass is a frozen dataclass that supplies the two factors, and inherits all that a fit needs.

    The *constants* are the factors' own numbers at `z_ref`. The `parameters` are those of them that are not held,
    with the coefficients of their evolution.
    """

    evolution: Evolution
    held: tuple[str, ...] = ()

    level: str
    """The label of the constant that scales the density, in dex."""

    @property
    @abstractmethod
    def factors(self) -> Factors: ...

    @abstractmethod
    def with_factors(self, density: Any, conditional: Any, evolution: Evolution) -> Self: ...

    @property
    @abstractmethod
    def grid(self) -> tuple[Floats, Floats]:
        """The edges of the cells in x, and the values of y, at which sums over x are tabulated."""

    @property
    def x_extent(self) -> tuple[float, float]:
        """The range of x from which galaxies are drawn."""
        return self.grid[0][0], self.grid[0][-1]

    @property
    def sliding(self) -> str | None:
        """The constant whose change merely slides the whole model along x, if there is one."""
        return None

    @abstractmethod
    def check_region(self, region: Region) -> None:
        """Raise MissingInput if the model says nothing of a region."""

    @cached_property
    def declared(self) -> dict[str, Parameter]:
        """The constants by label, in the order of the factors' gradients."""
        return {each.label: each for factor in self.factors if factor for each in factor.parameters}

    @cached_property
    def constants(self) -> dict[str, float]:
        values = [value for factor in self.factors if factor for value in factor.values]
        return dict(zip(self.declared, values, strict=True))

    @cached_property
    def terms(self) -> list[Term]:
        """One for each of the `parameters`, with the power 0 for a constant. The quoted constants come first."""
        free = [label for label in self.declared if label not in self.held]
        quoted = [Term(label, 0) for label in free if self.declared[label].role is not Role.COEFFICIENT]
        nuisance = [Term(label, 0) for label in free if self.declared[label].role is Role.COEFFICIENT]
        return [*quoted, *self.evolution.coefficients, *nuisance]

    def parameter_of(self, term: Term) -> Parameter:
        return term.parameter(self.declared[term.of]) if term.power else self.declared[term.of]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(map(self.parameter_of, self.terms))

    @property
    def values(self) -> Floats:
        coefficients = self.evolution.coefficients
        return np.array(
            [coefficients[term] if term.power else self.constants[term.of] for term in self.terms]
        )

    def with_values(self, values: Floats) -> Self:
        moved = self.with_terms(dict(zip(self.terms, values.tolist(), strict=True)))
        # The parameters are the same, and to declare them again is much of the cost of a small fit.
        vars(moved).update(declared=self.declared, terms=self.terms, parameters=self.parameters)
        return moved

    def with_terms(self, values: Mapping[Term, float]) -> Self:
        """Return the model with these constants and coefficients. A term that it lacks is added."""
        constants = self.constants | {term.of: value for term, value in values.items() if not term.power}
        coefficients = {
            **self.evolution.coefficients,
            **{term: values[term] for term in values if term.power},
        }
        return self.with_factors(
            *self._factors_with(constants), replace(self.evolution, coefficients=coefficients)
        )

    def _factors_with(self, constants: Mapping[str, Any], z: Floats | None = None) -> Factors:
        values = iter(constants.values())

        def changed(factor: Factor | None) -> Any:
            return factor and factor.with_values([next(values) for _ in factor.values], z)

        return changed(self.factors[0]), changed(self.factors[1])

    def moved_by(self, term: Term) -> list[str]:
        """Name the constants that a parameter adds to."""
        if not (term.power and term.is_shared):
            return [term.of]
        return [label for label, each in self.declared.items() if each.role is self.declared[term.of].role]

    def factors_at(self, z: Floats, terms: Iterable[Term] | None = None) -> Factors:
        """Return the factors at some redshifts, after all the evolution or only these terms of it."""
        constants: dict[str, Any] = dict(self.constants)
        for term in self.evolution.coefficients if terms is None else terms:
            change = self.evolution.coefficients[term] * self.evolution.dex(z) ** term.power
            for label in self.moved_by(term):
                constants[label] = constants[label] + change
                if self.declared[label].role in (Role.SHAPE, Role.FAINT_SLOPE):
                    constants[label] = np.clip(constants[label], *self.declared[label].bounds)
        return self._factors_with(constants, z) if self.evolves else self.factors

    def by_parameters(
        self,
        by_constants: Iterable[Floats],
        z: Floats,
        tabulated_at: float | None = None,
        terms: Iterable[Term] = (),
    ) -> Floats:
        """Turn derivatives by the constants into those by the parameters, or by these terms: ∂/∂cₖ = ζᵏ ∂/∂θ.

        In a table, the `reshaping_terms` act at the table's own redshift.
        """
        rows, terms = dict(zip(self.declared, by_constants, strict=True)), list(terms or self.terms)
        found = np.empty((len(terms), len(z)))
        for row, term in zip(found, terms, strict=True):
            if term.power:
                where = z if tabulated_at is None or term not in self.reshaping_terms else tabulated_at
                row[:] = (
                    sum(rows[label] for label in self.moved_by(term))
                    * self.evolution.dex(where) ** term.power
                )
            else:
                row[:] = rows[term.of]
        return found

    @property
    def evolves(self) -> bool:
        return bool(self.evolution.coefficients)

    @cached_property
    def reshaping_terms(self) -> list[Term]:
        """The evolution that does more than slide the model along x or scale its density."""
        rigid = (self.level, self.sliding)
        return [term for term in self.evolution.coefficients if term.of not in rigid]

    @property
    def changes_shape(self) -> bool:
        """Whether its sums over x must be tabulated at more than one redshift."""
        return bool(self.reshaping_terms)

    @cached_property
    def _tails(self) -> dict[tuple[Any, ...], Callable[[Floats, Floats], Floats]]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the kept tails, which may be local functions and so cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_tails"}

    def tail(self, z: float, sign: int, side: Side | None, with_gradient: bool) -> Callable[..., Floats]:
        """Return `summed` for the shape at one redshift. It is kept, since many regions share it."""
        if (key := (z, sign, side, with_gradient)) not in self._tails:
            factors = (
                self.factors_at(np.array(z), self.reshaping_terms) if self.changes_shape else self.factors
            )
            self._tails[key] = self.summed(factors, sign, side, with_gradient)
        return self._tails[key]

    def summed(
        self, factors: Any, sign: int, side: Side | None, with_gradient: bool
    ) -> Callable[..., Floats]:
        """Return the function of (sign × x, y) that gives ln n beyond that x and on this side of y; see `Tail`."""
        return tail_of(factors[0], factors[1], *self.grid, sign, side, with_gradient)

    def integral(self, region: Region, nodes: int) -> Integral:
        return integral_over(self, region)

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        return draw_from(self, region, rng)

    @property
    def z_ref(self) -> float:
        return self.evolution.z_ref

    @property
    def context(self) -> list[str]:
        return [f"at z = {self.z_ref:.3g}"] * bool(self.evolution.coefficients)

    def density_terms(self, z: Floats) -> tuple[Floats, Floats]:
        powers = np.arange(self.evolution.counted_degree + 1)
        return self.evolution.dex(z) ** powers[:, None], np.zeros((len(powers), len(powers)))

    def scaled(self, coefficients: Floats) -> Self:
        """Return the model with these multiples of the `density_terms` added to ln n."""
        constant, *evolving = (coefficients / LN10).tolist()
        values = {
            Term(label, 0): self.constants[label] + constant for label in self.moved_by(Term(self.level, 1))
        }
        for power, value in enumerate(evolving, 1):
            term = Term(self.level, power)
            values[term] = self.evolution.coefficients.get(term, 0) + value
        return self.with_terms(values)

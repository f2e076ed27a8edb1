"""The fits that a sample of two or more bands gets from its settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from copulf.copulas.structure import Structure
from copulf.errors import InputError, attempt
from copulf.fitting.copula_fits import fit_family, fit_gaussian
from copulf.fitting.preparation import prepare
from copulf.fitting.requirements import require_enough_galaxies
from copulf.fitting.result import CopulaFit
from copulf.fitting.vine_candidates import Choices, Family
from copulf.fitting.vine_search import select_vine
from copulf.models.free_marginals import FreeMarginals
from copulf.samples.sample import Sample

Settings = Mapping[str, Any]

KINDS = ("fixed", "joint")
"""With the marginals as they are given, and with them free."""


@dataclass(frozen=True)
class Plan:
    """A fit that is ready to be made: whatever would refuse it has been raised."""

    sample: Sample
    """As the likelihood sees it."""
    free: FreeMarginals
    choices: Choices
    """Of two bands, one stated edge."""

    def __post_init__(self) -> None:
        self.choices.check(self.sample)
        fewest = sum(min(len(family.parameter_names) for family, _ in edge) for edge in self._options)
        require_enough_galaxies(self.sample, fewest + len(self.free.parameters))

    @property
    def _options(self) -> list[list[Family]]:
        """The families that each edge may have."""
        structure = Structure(tuple(self.choices.order or self.sample.bands), self.choices.kind or "C")
        return [self.choices.options(structure, index, 0.5) for index in range(len(structure.edges))]

    def fit(self) -> CopulaFit:
        if len(self.sample.bands) > 2:
            return select_vine(self.sample, self.free, self.choices)
        (((family, rotation),),) = self._options
        gaussian, likelihood = fit_gaussian(self.sample, self.free)
        return fit_family(likelihood, gaussian, family, rotation, self.free)

    def with_vine(self, shape: Settings) -> "Plan":
        """`shape` takes the place of the order, kind, pairs and families."""
        return replace(self, choices=Choices(**shape, criterion=self.choices.criterion))


def plan_of(sample: Sample, settings: Settings, kind: str = "fixed") -> Plan:
    joint = settings["joint"] if kind == "joint" else {}
    options = {key: joint[key] for key in ("hold", "priors", "evolve", "anchor") if key in joint}
    options |= {key: settings[key] for key in ("given", "ignore_errors") if key in settings}
    sample, free = prepare(sample, settings["marginals"], settings["n0"], kind == "joint", **options)
    if len(sample.bands) == 2:
        copula = {"family": joint.get("family", "gaussian"), "rotation": joint.get("rotation", 0)}
        return Plan(sample, free, Choices(list(sample.bands), pairs={",".join(sample.bands): copula}))
    keys = ("order", "kind", "pairs", "families", "criterion")
    return Plan(
        sample, free, Choices(**{key: value for key, value in settings["vine"].items() if key in keys})
    )


def frees_more(sample: Sample, settings: Settings) -> bool:
    """False where the joint fit has the same marginals to fit as the first, as when each is a bare form."""
    fixed, joint = (attempt(partial(plan_of, sample, settings, kind), (InputError,)) for kind in KINDS)
    return not (fixed and joint and fixed.free == joint.free)

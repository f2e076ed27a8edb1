"""Letting the data choose what evolves in a function or a line.

The shape's terms come from the likelihood at the galaxies' own redshifts, which clustering leaves alone. The
density's terms come afterwards, from the counts.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from copulf.core.errors import ConvergenceError, InputError, MissingInput, suggestion
from copulf.fitting.counts import normalised
from copulf.fitting.estimation import fit_model
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.optimise import summarise
from copulf.fitting.requirements import can_show_evolution
from copulf.fitting.result import Fit
from copulf.models.factored.factors import Evolution, Term
from copulf.models.factored.model import FactoredModel
from copulf.samples.sample import Sample

M = TypeVar("M", bound=FactoredModel)

Evolve = bool | Sequence[str] | None
"""None lets the data choose. True adds the usual term first, False allows none, and a list names every term."""

# In standard errors, a term is kept from the first of these, and is worth a trial fit from the second.
_SIGNIFICANT, _PROMISING = 3.0, 2.3
# A second and a third power are tried where the galaxies span so many dex in 1 + z.
_SPANS_DEX = (0.24, 0.54)
# Tables lie half the galaxies' span apart in 1 + z, within these limits.
_STEPS_DEX = (0.002, 0.04)
# Fewer galaxies cannot show how much walls and voids scatter their counts.
_FEWEST_TO_COUNT = 80


def is_significant(fit: Fit[M], term: Term) -> bool:
    """Tell whether the data demand a term. It reads the fit's own errors, and so allows for all that they do."""
    label = fit.model.parameter_of(term).label
    return abs(fit.parameters[label]) > _SIGNIFICANT * fit.errors[label]


def named_terms(model: M, evolve: Evolve, usual: str) -> list[Term]:
    """Return the terms of the shape that `evolve` asks for, whatever the data say."""
    if not isinstance(evolve, Sequence):
        return [Term(usual, 1)] if evolve else []
    terms = (Term(label, power) for label in model.declared for power in range(1, len(_SPANS_DEX) + 2))
    known = {model.parameter_of(term).label: term for term in terms}
    names = [evolve] if isinstance(evolve, str) else evolve
    for name in names:
        if name not in known:
            raise InputError(f"evolve: the {model} has no term '{name}'; {suggestion(name, known)}")
    return [known[name] for name in names]


def evolving_from(model: M, sample: Sample, terms: Sequence[Term], z_ref: float | None = None) -> M:
    """Return the model with these terms at zero, about `z_ref` or else the median. The counts set the density's."""
    evolution = Evolution(
        z_ref or float(np.median(sample.z)),
        {term: 0.0 for term in terms if term.of != model.level},
        float(np.clip(_span_dex(sample) / 2, *_STEPS_DEX)),
        max((term.power for term in terms if term.of == model.level), default=0),
    )
    return model.with_factors(*model.factors, evolution)


def _span_dex(sample: Sample) -> float:
    return float(np.ptp(np.log10(1 + np.percentile(sample.z, [5, 95]))))


def _highest_power(sample: Sample, evolve: Evolve) -> int:
    if evolve is False or isinstance(evolve, Sequence) or not can_show_evolution(sample):
        return 0
    return 1 + int(np.searchsorted(_SPANS_DEX, _span_dex(sample)))


def with_evolution(
    likelihood: Likelihood, fit: Fit[M], evolve: Evolve, labels: Sequence[str], nuisance: Sequence[str] = ()
) -> Fit[M]:
    """Add terms in these constants one at a time, for as long as the data demand them (forward selection).

    The `nuisance` constants evolve as soon as any other does, lest their evolution be taken for its.
    """
    highest, beside = _highest_power(likelihood.sample, evolve), [Term(label, 1) for label in nuisance]
    while highest:
        had = fit.model.evolution.coefficients
        candidates = [
            Term(label, power)
            for power in range(1, highest + 1)
            for label in labels
            if Term(label, power) not in had and (power == 1 or Term(label, power - 1) in had)
        ]
        added = [term for term in beside if term not in had]
        for term in _promising(likelihood, fit.model, candidates, added):
            with suppress(ConvergenceError, MissingInput):
                trial = fit_model(likelihood, fit.model.with_terms(dict.fromkeys([term, *added], 0.0)))
                if is_significant(trial, term):
                    break
        else:
            break
        fit = trial
    return fit


def _promising(likelihood: Likelihood, model: M, candidates: list[Term], added: list[Term]) -> Iterator[Term]:
    """Yield the candidates that one Newton step from zero takes far: the score test of Rao 1948, with no fit."""
    if not candidates:
        return
    with np.errstate(all="ignore"):
        ln_p, scores = likelihood.adapted(model).gradient_per_galaxy(model)
    by_term, z = dict(zip(model.terms, scores, strict=True)), likelihood.sample.z
    by_constants = [by_term.get(Term(label, 0), 0 * z) for label in model.declared]
    for term in candidates:
        terms = [*model.terms, *added, term]
        if found := summarise(ln_p, model.by_parameters(by_constants, z, terms=terms), likelihood.weights):
            widths = np.array([np.ptp(model.parameter_of(each).bounds) for each in terms])
            prior = np.pad(model.prior().scatter, (0, 1 + len(added)))
            row = np.linalg.inv(found.scatter + prior + np.diag(widths**-2.0))[-1]
            if abs(row[len(scores) :] @ found.gradient[len(scores) :]) > _PROMISING * np.sqrt(row[-1]):
                yield term


def with_density(fit: Fit[M], sample: Sample, evolve: Evolve) -> Fit[M]:
    """Make a fit absolute, with a density that evolves if the counts demand it, beyond what structure explains.

    Raise MissingInput if the sample has no volume.
    """

    def counted(shape: Fit[M], degree: int) -> Fit[M]:
        evolution = replace(shape.model.evolution, counted_degree=degree)
        return normalised(
            replace(shape, model=shape.model.with_factors(*shape.model.factors, evolution)), sample
        )

    # A shape that evolves moves the counts, so the density must make up for that however uncertain the shape is.
    judged = replace(fit, search_covariance=0 * fit.search_covariance) if fit.model.evolves else fit
    for degree in range(_highest_power(sample, evolve) if len(sample) >= _FEWEST_TO_COUNT else 0, 0, -1):
        if is_significant(counted(judged, degree), Term(fit.model.level, degree)):
            return counted(fit, degree)
    return normalised(fit, sample)

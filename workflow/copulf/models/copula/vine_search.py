"""Choosing a vine's structure and families, by steps that cost ever more and are spent on ever fewer vines.

1. A Gaussian vine, which is the same in every structure, gives the marginals to start from.
2. Fits made edge by edge propose a few structures, and their families (`sequential_fits`).
3. The full likelihood tries other families in the best of those (`family_search`).
4. Ever larger parts of a large sample thin out the structures and families that are left (Jamieson & Talwalkar 2016).
5. The best vine is fitted in full.
"""

import logging
from dataclasses import replace
from math import inf

from copulf.copulas.structure import Structure
from copulf.copulas.vine import correlation_of, gaussian_vine
from copulf.core.errors import ConvergenceError
from copulf.core.progress import progress
from copulf.fitting.estimation import FIRST_NODES
from copulf.fitting.likelihood import Likelihood
from copulf.models.copula.family_search import FamilySearch
from copulf.models.copula.floors import above_floors
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit, CopulaModel
from copulf.models.copula.restarts import fit_from, fit_gaussian, leading_band
from copulf.models.copula.sequential_fits import Proposal, proposals
from copulf.models.copula.trial_fits import MARGIN
from copulf.models.copula.vine_choices import Choices, family_of
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

# Every family is tried on a part of a large sample that has about so many galaxies. Each later part is larger.
_PILOT_SIZE, _GROWTH = 1000, 8
_PILOT_NODES = FIRST_NODES._replace(errors=2)
# A structure might still gain this, in ln L a galaxy, when every family is tried; more, if its rivals gained much.
_LIKELY_GAIN = 0.02
# On the whole sample only small changes are still to come, so a rival must be this close.
_NARROW_MARGIN = 1.0
_FINALISTS, _MOST_SWEEPS = 3, 4


def select_vine(sample: Sample, free: FreeMarginals, choices: Choices) -> CopulaFit:
    """Fit the best vine that the choices allow. Its `ranking` has the best of each structure that lasted step 4."""
    gaussian = fit_gaussian(sample.without_errors(), free, rough=True)[0].model
    stated = Structure(tuple(choices.order or sample.bands), choices.kind or "C")
    if choices.order and not choices.is_open(stated):
        start = _like(gaussian, stated, choices)
        fit = fit_from(Likelihood(sample, start, FIRST_NODES), start, free)
        return replace(fit, ranking=(fit.summary(),))

    log.info("%s: choosing the vine", sample.name)
    parts = [sample]
    while len(parts[0]) > 2 * _PILOT_SIZE:
        parts.insert(0, sample.thinned(max(len(parts[0]) // _GROWTH, _PILOT_SIZE)))
    pilot = parts[0]
    proposed = proposals(pilot, gaussian, choices, choices.penalty(len(sample)) * len(pilot) / len(sample))
    if _is_plain(sample, free):
        starts = [(replace(gaussian, vine=each.vine), each.shortlists) for each in proposed]
    else:
        searches = _try_every_family(pilot, gaussian, choices, proposed)
        margin = inf if pilot is sample else 2 * MARGIN
        starts = [(each.best, each.shortlists) for each in _within(margin, searches)]
    for part in parts[1:] or parts:
        # A floor that was fitted to a smaller part may lie above a galaxy that it did not see.
        searches = [
            FamilySearch(
                part, choices, replace(model, free=above_floors(model.free, part)), shortlists, FIRST_NODES
            )
            for model, shortlists in starts
        ]
        for search in progress(_within(inf, searches)[:_FINALISTS], "Vine structures"):
            for _ in range(_MOST_SWEEPS if search in _within(MARGIN, searches) else 0):
                if not search.sweep(_NARROW_MARGIN if part is sample else MARGIN):
                    break
        starts = [(each.best, each.shortlists) for each in _within(2 * MARGIN, searches)]
    return _best_fit(sample, free, searches)


def _is_plain(sample: Sample, free: FreeMarginals) -> bool:
    """Tell whether fits made edge by edge are fair: no selection, limits, gaps, errors or free marginals."""
    is_exact = all(band.detected.all() and not band.has_errors for band in sample.bands.values())
    return is_exact and not (free.parameters or leading_band(sample))


def _like(gaussian: CopulaModel, structure: Structure, choices: Choices) -> CopulaModel:
    """Put the Gaussian fit in this structure. An edge that may not be Gaussian takes another family of equal τ."""
    vine = gaussian_vine(structure, correlation_of(gaussian.vine, gaussian.bands), gaussian.bands)
    for index, copula in enumerate(vine.copulas):
        if family_of(copula) not in choices.options(structure, index, copula.tau):
            vine = vine.with_copula(index, choices.starts(structure, index, copula.tau)[0])
    return replace(gaussian, vine=vine)


def _try_every_family(
    sample: Sample, gaussian: CopulaModel, choices: Choices, proposed: list[Proposal]
) -> list[FamilySearch]:
    """Fit each proposal, and try every family on every edge of the structures that could yet win."""
    searches = []
    for each in progress(proposed, "Trial vines"):
        start = _like(gaussian, each.structure, choices)
        searches.append(FamilySearch(sample, choices, start, each.shortlists, _PILOT_NODES))
        searches[-1].try_vine(each.vine)
    largest_gain = 0.0
    for search in _within(inf, searches)[:_FINALISTS]:
        before = search.merit
        if search in _within(MARGIN + _LIKELY_GAIN * len(sample) + 2 * largest_gain, searches):
            search.sweep(MARGIN, every_family=True)
            largest_gain = max(largest_gain, search.merit - before)
    return searches


def _within(margin: float, searches: list[FamilySearch]) -> list[FamilySearch]:
    """Return the searches whose merit is this close to the best, with the best first."""
    ranked = sorted(searches, key=lambda search: -search.merit)
    return [search for search in ranked if search.merit >= ranked[0].merit - margin]


def _best_fit(sample: Sample, free: FreeMarginals, searches: list[FamilySearch]) -> CopulaFit:
    """Fit the best vine that converges. Its ranking also names any that seemed better, but could not be fitted."""
    ranked, failures = _within(inf, searches), dict[str, str]()
    for place, search in enumerate(ranked, 1):
        try:
            fit = fit_from(Likelihood(sample, search.best, FIRST_NODES), search.best, free)
        except ConvergenceError as error:
            failures[str(search.best)] = str(error)
            continue
        for vine, merit in (entry for each in searches for entry in each.unconverged.items()):
            if merit > search.merit + _NARROW_MARGIN:
                failures[vine] = "Fitted better, but did not converge."
        for vine, note in failures.items():
            log.warning("%s: %s is left out. %s", sample.name, vine, note)
        others = [each.summary() for each in ranked[place:] if each.merit > -inf]
        notes = [{"description": vine, "note": note} for vine, note in failures.items()]
        return replace(fit, ranking=(fit.summary(), *others, *notes))
    raise ConvergenceError(" ".join(failures.values()))

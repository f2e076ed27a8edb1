"""Choosing a vine's structure and families, by steps that cost ever more and are spent on ever fewer vines.

1. A Gaussian vine, which is the same in every structure, gives the marginals to start from.
2. Fits made edge by edge pick a few structures (`structure_search`), and propose their families (`sequential_fits`).
3. The full likelihood tries other families in the best of those (`family_search`).
4. Ever larger parts of a large sample thin out the structures and families that are left (Jamieson & Talwalkar 2016).
5. The best vine of each remaining structure is fitted to the whole sample, and these are ranked.
"""

import logging
from dataclasses import replace
from math import inf

from copulf.copulas.structure import Structure
from copulf.copulas.vine import correlation_of, gaussian_vine
from copulf.core.errors import ConvergenceError
from copulf.core.progress import progress
from copulf.fitting.estimation import FIRST_NODES, rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.models.copula.family_search import NARROW_MARGIN, SHORTLIST_MARGIN, FamilySearch
from copulf.models.copula.floors import above_floors
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit, CopulaModel
from copulf.models.copula.restarts import fit_from, fit_gaussian
from copulf.models.copula.sequential_fits import Proposal, SequentialFits
from copulf.models.copula.structure_search import FEWEST_FINALISTS, promising_structures
from copulf.models.copula.vine_choices import Choices, family_of
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

# Every family is tried on a part of a large sample that has about so many galaxies. Each later part is larger.
_PILOT_SIZE, _GROWTH = 1000, 8
_PILOT_NODES = FIRST_NODES._replace(errors=2)
# A structure might still gain this, in ln L a galaxy, when every family is tried; more, if its rivals gained much.
_LIKELY_GAIN = 0.02
# In a fit made edge by edge, selection may leave the right family this far below the best, in ln L a galaxy.
_SELECTION_BIAS = 0.005
_MOST_SWEEPS = 4


def select_vine(sample: Sample, free: FreeMarginals, choices: Choices) -> CopulaFit:
    """Fit the best vine that the choices allow. Its `ranking` has the best of each structure that reached step 5."""
    gaussian = fit_gaussian(sample.without_errors(), free, rough=True)[0].model
    structures = promising_structures(sample, gaussian, choices)
    if not choices.is_open(structures[0]):
        return _ranked(sample, free, choices, [_like(gaussian, each, choices) for each in structures], [])

    log.info("%s: choosing the families of %s", sample.name, "; ".join(map(str, structures)))
    parts = [sample]
    while len(parts[0]) > 2 * _PILOT_SIZE:
        parts.insert(0, sample.thinned(max(len(parts[0]) // _GROWTH, _PILOT_SIZE)))
    if _is_exact(sample, free) and not any(True for _ in sample.selection.events(sample)):
        searches = [
            FamilySearch(sample, choices, replace(gaussian, vine=each.vine), each.shortlists, FIRST_NODES)
            for each in _proposals(parts, gaussian, choices, structures, NARROW_MARGIN)
        ]
    else:
        searches = _by_full_likelihood(parts, gaussian, choices, structures)
    for search in progress(_within(inf, searches)[:FEWEST_FINALISTS], "Vine structures"):
        for _ in range(_MOST_SWEEPS if search in _within(SHORTLIST_MARGIN, searches) else 0):
            if not search.sweep(NARROW_MARGIN):
                break
    to_beat = max(search.best.merit for search in searches) + NARROW_MARGIN
    unconverged = [vine for each in searches for vine, merit in each.unconverged.items() if merit > to_beat]
    return _ranked(sample, free, choices, [search.best.model for search in searches], unconverged)


def _is_exact(sample: Sample, free: FreeMarginals) -> bool:
    """Tell whether every galaxy's ranks are known: no upper limits, gaps, measurement errors or free marginals."""
    return not free.parameters and all(
        band.detected.all() and not band.has_errors for band in sample.bands.values()
    )


def _like(gaussian: CopulaModel, structure: Structure, choices: Choices) -> CopulaModel:
    """Put the Gaussian fit in this structure. An edge that may not be Gaussian takes another family of equal τ."""
    vine = gaussian_vine(structure, correlation_of(gaussian.vine, gaussian.bands), gaussian.bands)
    for index, copula in enumerate(vine.copulas):
        if family_of(copula) not in choices.options(structure, index, copula.tau):
            vine = vine.with_copula(index, choices.starts(structure, index, copula.tau)[0])
    return replace(gaussian, vine=vine)


def _proposals(
    parts: list[Sample], gaussian: CopulaModel, choices: Choices, structures: list[Structure], margin: float
) -> list[Proposal]:
    """Fit each structure edge by edge. Each part tries only the families that did well on the one before."""
    whole, proposals = parts[-1], dict[Structure, Proposal]()
    for part in parts:
        penalty = choices.penalty(len(whole)) * len(part) / len(whole)
        fits = SequentialFits(part, gaussian, choices, penalty, margin if part is whole else SHORTLIST_MARGIN)
        proposals = {
            each: fits.fit(each, among=proposals[each].shortlists if proposals else None)
            for each in structures
        }
    return list(proposals.values())


def _by_full_likelihood(
    parts: list[Sample], gaussian: CopulaModel, choices: Choices, structures: list[Structure]
) -> list[FamilySearch]:
    """Take steps 3 and 4, for a sample in which the families that are proposed edge by edge may be wrong."""
    pilot, searches = parts[0], []
    # Selection on one band is allowed for well enough that longer shortlists will do.
    shortlists_suffice = (
        len(parts) == 1 and _is_exact(pilot, gaussian.free) and len(pilot.selecting_bands) < 2
    )
    margin = NARROW_MARGIN + shortlists_suffice * _SELECTION_BIAS * len(pilot)
    for proposal in progress(_proposals([pilot], gaussian, choices, structures, margin), "Trial vines"):
        start = _like(gaussian, proposal.structure, choices)
        searches.append(FamilySearch(pilot, choices, start, proposal.shortlists, _PILOT_NODES))
        searches[-1].try_vine(proposal.vine)
    if shortlists_suffice:
        return searches
    _try_every_family(searches, _LIKELY_GAIN * len(pilot))
    for part in parts[1:] or parts:
        # A floor that was fitted to a smaller part may lie above a galaxy that it did not see.
        searches = [
            FamilySearch(part, choices, _possible_for(part, each.best.model), each.shortlists, FIRST_NODES)
            for each in _within(inf if part is pilot else 2 * SHORTLIST_MARGIN, searches)
        ]
        for search in () if part is parts[-1] else searches:
            search.sweep(SHORTLIST_MARGIN)
    return searches


def _possible_for(sample: Sample, model: CopulaModel) -> CopulaModel:
    return replace(model, free=above_floors(model.free, sample))


def _try_every_family(searches: list[FamilySearch], likely_gain: float) -> None:
    """Try every family on every edge of the structures that could yet win."""
    changed, largest_gain = [], 0.0
    for search in _within(inf, searches)[:FEWEST_FINALISTS]:
        proposed, margin = search.best.merit, SHORTLIST_MARGIN + likely_gain + 2 * largest_gain
        if search in _within(margin, searches) and search.sweep(SHORTLIST_MARGIN, every_family=True):
            changed.append(search)
            largest_gain = max(largest_gain, search.best.merit - proposed)
    # Their early edges were judged beside neighbours that have since been replaced.
    for search in _within(SHORTLIST_MARGIN, searches):
        if search in changed:
            search.sweep(SHORTLIST_MARGIN, every_family=True)


def _within(margin: float, searches: list[FamilySearch]) -> list[FamilySearch]:
    """Return the searches whose merit is this close to the best, with the best first."""
    ranked = sorted(searches, key=lambda search: -search.best.merit)
    return [search for search in ranked if search.best.merit >= ranked[0].best.merit - margin]


def _ranked(
    sample: Sample,
    free: FreeMarginals,
    choices: Choices,
    finalists: list[CopulaModel],
    unconverged: list[str],
) -> CopulaFit:
    """Fit the best finalist. `unconverged` describes vines that seemed better, but could not be fitted."""
    fits, failures = [], []
    for model in progress(finalists, "Final vines"):
        try:
            likelihood = Likelihood(sample, model, FIRST_NODES)
            fits.append(
                rough_fit(likelihood, model) if len(finalists) > 1 else fit_from(likelihood, model, free)
            )
        except ConvergenceError as error:
            failures.append({"description": str(model), "note": str(error)})
    if not fits:
        raise ConvergenceError(" ".join(failure["note"] for failure in failures))
    fits.sort(key=lambda fit: getattr(fit, choices.criterion))
    failures += [
        {"description": vine, "note": "Fitted better, but did not converge."} for vine in unconverged
    ]
    for failure in failures:
        log.warning("%s: %s is left out. %s", sample.name, *failure.values())
    if len(finalists) > 1:
        fits[0] = fit_from(Likelihood(sample, fits[0].model, FIRST_NODES), fits[0].model, free)
    return replace(fits[0], ranking=(*(fit.summary() for fit in fits), *failures))

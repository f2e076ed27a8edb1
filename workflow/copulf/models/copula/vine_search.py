"""Choosing a vine's structure and families, by steps that cost ever more and are spent on ever fewer vines.

1. A Gaussian vine, which is the same in every structure, gives the marginals to start from.
2. Fits made edge by edge pick a few structures (`structure_search`), and propose their families (`sequential_fits`).
3. The full likelihood tries other families in the best of those (`family_search`).
4. The best vine of each structure is fitted to the whole sample, and these are ranked.
"""

import logging
from dataclasses import replace
from math import inf

from copulf.copulas.structure import Structure
from copulf.copulas.vine import Vine, correlation_of, gaussian_vine
from copulf.core.errors import ConvergenceError
from copulf.core.progress import progress
from copulf.fitting.estimation import FIRST_NODES, rough_fit
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.models.copula.family_search import NARROW_MARGIN, SHORTLIST_MARGIN, FamilySearch
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit, CopulaModel
from copulf.models.copula.restarts import fit_from, fit_gaussian
from copulf.models.copula.sequential_fits import Proposal, SequentialFits
from copulf.models.copula.structure_search import FEWEST_FINALISTS, promising_structures
from copulf.models.copula.vine_candidates import Choices, family_of
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

# Every family is tried on at most so many galaxies, and only the shortlists on the rest.
_PILOT_SIZE = 2000
_PILOT_NODES, _SEARCH_NODES = Nodes(errors=2, limits=12), Nodes(limits=16)
# What a structure might still gain, in ln L a galaxy, when every family is tried; more, if its rivals gained much.
_LIKELY_GAIN = 0.02
# How far selection may leave the right family below an edge's best, in ln L a galaxy, in a fit made edge by edge.
_SELECTION_BIAS = 0.005


def select_vine(sample: Sample, free: FreeMarginals, choices: Choices) -> CopulaFit:
    """The best vine that the choices allow. Its `ranking` has the best of each structure that reached step 4."""
    gaussian = fit_gaussian(sample.without_errors(), free, rough=True)[0].model
    structures = promising_structures(sample, gaussian, choices)
    if not choices.is_open(structures[0]):
        finalists = [replace(gaussian, vine=_vine_like(gaussian, each, choices)) for each in structures]
        return _ranked(sample, free, choices, finalists, [])

    log.info("%s: choosing the families of %s", sample.name, "; ".join(map(str, structures)))
    if _is_exact(sample, free) and not any(True for _ in sample.selection.events(sample)):
        searches = [
            FamilySearch(sample, choices, replace(gaussian, vine=each.vine), each.shortlists, _SEARCH_NODES)
            for each in _proposals(sample, gaussian, choices, structures, NARROW_MARGIN)
        ]
    else:
        searches = _tried_on_pilot(sample, gaussian, choices, structures)
    for search in progress(_within(inf, searches)[:FEWEST_FINALISTS], "Vine structures"):
        if search in _within(SHORTLIST_MARGIN, searches):
            search.try_shortlists()
    to_beat = max(search.best.merit for search in searches) + NARROW_MARGIN
    unconverged = [vine for each in searches for vine, merit in each.unconverged.items() if merit > to_beat]
    return _ranked(sample, free, choices, [search.best.model for search in searches], unconverged)


def _is_exact(sample: Sample, free: FreeMarginals) -> bool:
    """Whether every galaxy's ranks are known: no upper limits, gaps, measurement errors or free marginals."""
    return not free.parameters and all(
        band.detected.all() and not band.has_errors for band in sample.bands.values()
    )


def _vine_like(gaussian: CopulaModel, structure: Structure, choices: Choices) -> Vine:
    """The Gaussian fit in this structure. An edge that may not be Gaussian takes an allowed family of the same τ."""
    vine = gaussian_vine(structure, correlation_of(gaussian.vine, gaussian.bands), gaussian.bands)
    for index, copula in enumerate(vine.copulas):
        if family_of(copula) not in choices.options(structure, index, copula.tau):
            vine = vine.with_copula(index, choices.starts(structure, index, copula.tau)[0])
    return vine


def _proposals(
    sample: Sample, gaussian: CopulaModel, choices: Choices, structures: list[Structure], margin: float
) -> list[Proposal]:
    """Each structure fitted edge by edge. A large sample tries only the families that did well on a part of it."""
    penalty, parts = choices.penalty(len(sample)), [sample]
    while len(parts[0]) >= _PILOT_SIZE:
        parts.insert(0, sample.thinned(max(len(parts[0]) // 8, _PILOT_SIZE // 2)))
    proposals: dict[Structure, Proposal] = {}
    for part in parts:
        kept = margin if part is sample else max(margin, SHORTLIST_MARGIN)
        fits = SequentialFits(part, gaussian, choices, penalty * len(part) / len(sample), kept)
        proposals = {
            each: fits.fit(each, among=proposals[each].shortlists if proposals else None)
            for each in structures
        }
    return list(proposals.values())


def _tried_on_pilot(
    sample: Sample, gaussian: CopulaModel, choices: Choices, structures: list[Structure]
) -> list[FamilySearch]:
    """Searches of the whole sample, for when the families that are proposed edge by edge may be wrong."""
    pilot, searches = sample.thinned(_PILOT_SIZE), []
    # Selection on one band is allowed for well enough that longer shortlists will do.
    shortlists_suffice = (
        pilot is sample and _is_exact(sample, gaussian.free) and len(sample.selecting_bands) < 2
    )
    margin = NARROW_MARGIN + shortlists_suffice * _SELECTION_BIAS * len(pilot)
    for proposal in progress(_proposals(pilot, gaussian, choices, structures, margin), "Trial vines"):
        start = replace(gaussian, vine=_vine_like(gaussian, proposal.structure, choices))
        searches.append(FamilySearch(pilot, choices, start, proposal.shortlists, _PILOT_NODES))
        searches[-1].try_vine(proposal.vine)
    if shortlists_suffice:
        return searches
    _try_every_family(searches, _LIKELY_GAIN * len(pilot))
    # The pilot's own marginals could put a floor above a galaxy that it did not see.
    starts = [
        each.best.model if pilot is sample else replace(each.best.model, free=gaussian.free)
        for each in searches
    ]
    return [
        FamilySearch(sample, choices, start, search.shortlists, _SEARCH_NODES)
        for start, search in zip(starts, searches, strict=True)
    ]


def _try_every_family(searches: list[FamilySearch], likely_gain: float) -> None:
    """In the structures that could yet win."""
    changed, largest_gain = [], 0.0
    for search in _within(inf, searches)[:FEWEST_FINALISTS]:
        proposed = search.best.merit
        if (
            search in _within(SHORTLIST_MARGIN + likely_gain + 2 * largest_gain, searches)
            and search.try_every_family()
        ):
            changed.append(search)
            largest_gain = max(largest_gain, search.best.merit - proposed)
    # Their early edges were judged beside neighbours that have since been replaced.
    for search in _within(SHORTLIST_MARGIN, searches):
        if search in changed:
            search.try_every_family()


def _within(margin: float, searches: list[FamilySearch]) -> list[FamilySearch]:
    """Those whose merit is this close to the best, with the best first."""
    ranked = sorted(searches, key=lambda search: -search.best.merit)
    return [search for search in ranked if search.best.merit >= ranked[0].best.merit - margin]


def _ranked(
    sample: Sample,
    free: FreeMarginals,
    choices: Choices,
    finalists: list[CopulaModel],
    unconverged: list[str],
) -> CopulaFit:
    """The fit of the best finalist. `unconverged` describes vines that seemed better, but could not be fitted."""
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

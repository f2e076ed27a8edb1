"""Simulated samples under a real sample's own selection."""

from dataclasses import replace

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.ranks import Ranks
from copulf.marginals.forms import LogNormal
from copulf.marginals.marginal import Marginal
from copulf.models.copula_model import BivariateModel
from copulf.predictions.mock import censor, require_depths
from copulf.samples.sample import Sample
from copulf.vines.model import VineModel, ranks_on
from copulf.vines.observations import Observations

# Under this marginal a value is its own normal score.
_SCORES = Marginal(LogNormal(log_l_star=0, log_phi_star=0, sigma=1), n0=1)


def draw_selected(
    model: VineModel, observations: Observations, rng: np.random.Generator
) -> dict[str, Floats]:
    """True values of one new galaxy for each of the sample's, with its cuts or its value of the given band."""
    sample, vine = observations.sample, model.copula
    if observations.given:
        return model.draw(len(sample), rng, {observations.given: sample.bands[observations.given].log_l})
    # The first edge to hold the selecting bands is in the first tree.
    edge, copula = next(pair for pair in vine.pairs.items() if pair[0].members >= set(observations.selecting))
    cuts = {
        name: np.where(band.selects, ranks_on(model.marginals[name], band.cut).score, np.nan)
        for name, band in sample.bands.items()
        if name in observations.selecting
    }
    pair = BivariateModel({edge.first: _SCORES, edge.second: _SCORES}, copula)
    scores = pair.draw(cuts, sample.z, rng, sample.selection)
    return model.values(vine.simulate(len(sample), rng, {name: Ranks(score=scores[name]) for name in scores}))


def draw_many_selected(
    model: VineModel, observations: Observations, count: int, rng: np.random.Generator
) -> tuple[Sample, dict[str, Floats]]:
    """`count` of the sample's galaxies, repeated as their weights ask, and true values drawn for them."""
    sample = observations.sample
    chances = None if sample.weight is None else sample.weight / sample.weight.sum()
    template = sample.take(rng.choice(len(sample), count, p=chances))
    return template, draw_selected(model, replace(observations, sample=template), rng)


def observe(model: VineModel, observations: Observations, rng: np.random.Generator) -> Sample:
    """New galaxies from the model, with the sample's selection, depths and missing values.

    Where one band alone selects, its values are kept: a follow-up's depths often depend on them.
    """
    require_depths(observations.sample, "A mock sample")
    if (
        len(observations.selecting) == 1
        and observations.sample.bands[observations.selecting[0]].detected.all()
    ):
        observations = replace(observations, given=observations.selecting[0])
    return censor(observations.sample, draw_selected(model, observations, rng))

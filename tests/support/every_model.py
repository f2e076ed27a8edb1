"""The models and selections that every suite tries. A new model or selection joins these tables."""

from dataclasses import replace

import numpy as np

import copulf
from copulf.fitting.mocks import observe
from copulf.models.copula.free_marginals import FreeMarginals, declared_by
from copulf.models.copula.model import CopulaModel
from copulf.models.line.line import Line
from copulf.models.line.model import RelationModel
from copulf.models.line.population import Population
from copulf.samples.selection import ByField, Cuts, Given
from copulf.samples.soft_limits import Completeness, FollowingCut
from support.vines import MASSES, mixed_model, sample_of

HI = MASSES["hi"]


def with_free(model, *labels):
    declared = declared_by(model.marginals)
    return CopulaModel(FreeMarginals(model.marginals, tuple(declared[label] for label in labels)), model.vine)


def evolving(model):
    return CopulaModel.of(
        {band: replace(each, z_ref=0.5, q=2.0) for band, each in model.marginals.items()}, model.vine
    )


GAUSSIAN = CopulaModel.of({"a": HI, "b": HI}, copulf.make_copula("gaussian", [0.6]))
BENT = Line(9.0, (0.9, 8.7, 0.4, 9.5, 0.3), bend_range=(8.0, 10.5))
MODELS = {
    "one band": with_free(CopulaModel.of({"a": HI}), "a.log_l_star", "a.alpha"),
    "gaussian pair": GAUSSIAN,
    "evolving gumbel pair": with_free(evolving(mixed_model(2)), "a.q", "b.log_l_star", "b.q"),
    "evolving vine": with_free(evolving(mixed_model(3)), "b.log_l_star", "c.q"),
    "bent relation": RelationModel(
        "a", "b", BENT, (7.0, 10.5), (6.0, 11.5), Population.normal((6.5, 10.5), 8.5, 0.8)
    ),
}
CURVE = ((0.0, 0.1), (0.3, 0.6), (0.8, 0.9))
FOLLOWING = FollowingCut("a", "b", ((-1.0, -0.4), (0.0, 0.0), (1.0, 0.8)), span=(-0.8, 1.8))
SELECTIONS = {
    "none": ({}, Cuts.EITHER),
    "one cut": ({"a": 9.0}, Cuts.EITHER),
    "either": ({"a": 9.3, "b": 9.0}, Cuts.EITHER),
    "both": ({"a": 8.8, "b": 8.5}, Cuts.BOTH),
    "given": ({}, Given("a")),
    "soft": ({"a": 8.7}, Completeness({"a": CURVE})),
    "soft or sharp": ({"a": 8.7, "b": 9.2}, Completeness({"a": CURVE})),
    "both soft": ({"a": 8.5, "b": 8.3}, Completeness({"a": CURVE, "b": CURVE}, Cuts.BOTH)),
    "following": ({"a": 9.0}, FOLLOWING),
    "two fields": ({"a": 9.0}, ByField((FOLLOWING, Cuts.EITHER))),
}


def surveyed(model, cuts, selection, size, error=None):
    """With upper limits in every band but the first, and gaps in the last if it does not select."""
    rng = np.random.default_rng(1)
    values = {band: rng.uniform(8.5, 10, size) for band in model.bands}
    if model.bands[-1] not in [*cuts, "a", *"b" * (selection in (FOLLOWING, SELECTIONS["two fields"][1]))]:
        values[model.bands[-1]][::7] = np.nan
    depths = dict.fromkeys(model.bands[1:] if isinstance(selection, Given) else model.bands, 8.0)
    template = replace(
        sample_of(values, None, cuts, depths), z=rng.uniform(0.2, 0.8, size), selection=selection
    )
    if "b" in model.bands and isinstance(selection, FollowingCut | ByField):
        template = template.with_band("a", pivot=np.full(size, 9.0)).with_band("b", pivot=np.full(size, 9.0))
        template = replace(template, field_index=np.arange(size) % 2)
    if error == "in redshift":
        return observe(model, replace(template, z_err=0.03 * (1 + template.z)), rng)
    for band in model.bands[:2] if error else ():
        template = template.with_band(band, err=np.full(size, error))
    return observe(model, template, rng)

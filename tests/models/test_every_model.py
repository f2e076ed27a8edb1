"""What every model must do, under every kind of selection. A new model or selection joins these tables."""

from dataclasses import replace

import numpy as np
import pytest

import copulf
from copulf.core.regions import Region
from copulf.fitting.estimation import fit_model
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.mocks import observe
from copulf.models.copula.free_marginals import FreeMarginals, declared_by
from copulf.models.copula.model import CopulaModel
from copulf.models.line.line import Line
from copulf.models.line.model import RelationModel
from copulf.models.line.population import Population
from copulf.samples.selection import ByField, Cuts, Given
from copulf.samples.soft_limits import Completeness, FollowingCut
from support.mocks import assert_gradient_matches_differences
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
COSTLY_CASES = {("evolving vine", "following"), ("evolving gumbel pair", "soft")}
CASES = [
    pytest.param(model, *selection, id=f"{name}, {label}")
    for name, model in MODELS.items()
    for label, selection in SELECTIONS.items()
    if len(model.bands) > 1 or label in ("one cut", "soft")
    # The selections that take many nodes are slow, so each meets the cheapest model and one other.
    if isinstance(selection[1], Cuts | Given)
    or name in ("one band", "gaussian pair", "bent relation")
    or (name, label) in COSTLY_CASES
]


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


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_parameters_describe_the_values(model):
    low, high = np.transpose([parameter.bounds for parameter in model.parameters])
    assert (np.isfinite(high - low) & (low <= model.values) & (model.values <= high)).all()
    assert len({parameter.label for parameter in model.parameters}) == len(model.values)
    moved = model.with_values(model.values + 0.01)
    assert moved.values == pytest.approx(model.values + 0.01)
    assert moved.layout == model.layout


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_draws_and_integrals_agree(model):
    z, last = np.full(40_000, 0.8), model.bands[-1]
    drawn = model.draw_from(Region(z), np.random.default_rng(0))
    edges = {band: np.full(1, 8.0) for band in ("a", last)}
    regions = {
        Region(z[:1], below=edges): np.all([drawn[band] < 8 for band in edges], axis=0),
        Region(z[:1], above=edges): np.all([drawn[band] > 8 for band in edges], axis=0),
        Region(z[:1], above=edges, either=True): np.any([drawn[band] > 8 for band in edges], axis=0),
        Region(z[:1], at={last: edges[last]}): (np.abs(drawn[last] - 8) < 0.25) / 0.5,
    }
    for region, counted in regions.items():
        whole = model.integral(Region(z[:1]), 32).value(model)
        assert np.exp(model.integral(region, 32).value(model) - whole) == pytest.approx(
            counted.mean(), abs=0.012
        )


@pytest.mark.parametrize("error", [None, 0.1, "in redshift"])
@pytest.mark.parametrize(("model", "cuts", "selection"), CASES)
def test_the_gradient_matches_differences(model, cuts, selection, error):
    assert_gradient_matches_differences(
        surveyed(model, cuts, selection, 30, error), model, rel=2e-4, abs=2e-3
    )


@pytest.mark.parametrize("error", [None, 0.2, "in redshift"])
@pytest.mark.parametrize(("model", "cuts", "selection"), CASES)
def test_mocks_and_the_likelihood_describe_one_survey(model, cuts, selection, error):
    """At the truth, the gradient of ln L over mock galaxies averages zero; a little way off, it does not."""
    sample = surveyed(model, cuts, selection, 1500, error)
    assert sample.passes_cuts.all()

    def worst_pull(trial):
        gradients = Likelihood(sample, trial).gradient_per_galaxy(trial)[1]
        return np.abs(gradients.sum(axis=1) / np.sqrt((gradients**2).sum(axis=1) + 1e-9)).max()

    assert worst_pull(model) < 4
    assert worst_pull(model.with_values(model.values - 0.55 * (np.arange(len(model.values)) == 0))) > 4


SMOOTH_CASES = [(label, None) for label in SELECTIONS]
SMOOTH_CASES += [("either", "in redshift"), ("following", 0.1)]


@pytest.mark.parametrize(("label", "error"), SMOOTH_CASES)
def test_the_smooth_model_predicts_new_galaxies_nearly_as_well_as_the_truth(label, error):
    cuts, selection = SELECTIONS[label]
    sample = surveyed(GAUSSIAN, cuts, selection, 1500, error)
    seen, new = sample.take(slice(1000)), sample.take(slice(1000, None))
    loss = Likelihood(new, GAUSSIAN).terms(GAUSSIAN) - copulf.fit_smooth(seen).log_probability(new)
    assert abs(loss.mean()) < 0.04


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_fit_recovers_the_truth_and_is_saved_whole(model, tmp_path):
    sample = surveyed(model, {"a": 9.0}, Cuts.EITHER, 800)
    fit = fit_model(Likelihood(sample, model), model)
    assert (np.abs(fit.model.values - model.values) < 4 * np.sqrt(np.diag(fit.covariance))).all()
    fit.save(tmp_path / "fit.json")
    loaded = copulf.load_fit(tmp_path / "fit.json")
    assert (loaded.model, repr(loaded)) == (fit.model, repr(fit))
    assert Likelihood(sample, loaded.model).total(loaded.model) == pytest.approx(fit.log_likelihood, abs=0.01)
    assert copulf.goodness_of_fit(sample, loaded, replicates=1).counts.observed.sum() == 800

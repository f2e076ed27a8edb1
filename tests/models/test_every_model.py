"""What every model must do, under every kind of selection."""

import numpy as np
import pytest

import copulf
from copulf.core.regions import Region
from copulf.fitting.estimation import fit_model
from copulf.fitting.likelihood import Likelihood
from copulf.samples.selection import Cuts, Given
from support.every_model import GAUSSIAN, MODELS, SELECTIONS, surveyed
from support.mocks import assert_gradient_matches_differences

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

import numpy as np
import pytest

from copulf.copulas.families import make_copula
from copulf.copulas.vine import Structure, Vine, make_vine
from copulf.fitting.estimation import rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.marginals.forms import LogNormal
from copulf.marginals.marginal import Marginal
from copulf.models.copula.fit import fit_vine
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.proposals import completed_ranks
from support.real import build_population
from support.vines import SHARP, forms_of, mixed_model, sample_of, survey

CUT, DEPTHS = {"mstar": 8.5}, {"hi": 8.3, "h2": 7.5}


def test_a_fitted_floor_that_meets_a_galaxy_does_not_stop_the_search():
    model = mixed_model(3)
    marginals = forms_of(model) | {"b": {"form": "schechter"}}
    fit = fit_vine(survey(model, 400, 1), marginals, order=list("abc"), families=["gaussian", "gumbel"])
    assert fit.vine.copulas[0].family == "gumbel"
    assert fit.model.marginals["b"].floor == pytest.approx(model.marginals["b"].floor, abs=0.05)
    assert all("aic" in entry for entry in fit.ranking)


def described(vine):
    return {edge.pair: (copula.family, copula.rotation % 180 == 90) for edge, copula in vine.pairs.items()}


def test_complete_data_select_the_true_vine():
    model = mixed_model(3)
    fit = fit_vine(survey(model, 3000, 3), forms_of(model), criterion="bic")
    assert fit.vine.structure == model.vine.structure
    assert described(fit.vine) == described(model.vine)
    assert [entry["bic"] for entry in fit.ranking] == sorted(entry["bic"] for entry in fit.ranking)


@pytest.mark.parametrize("size", [1000, pytest.param(6000, marks=pytest.mark.slow)])
def test_censored_and_cut_data_select_the_true_vine(size):
    sample = survey(SHARP, size, 4, CUT, DEPTHS)
    fit = fit_vine(sample, "masses", families=["gaussian", "gumbel", "frank"])
    assert fit.vine.structure.order[0] == "h2"
    assert described(fit.vine) == described(SHARP.vine)


@pytest.mark.parametrize("kind", "CD")
def test_a_planted_first_tree_is_found(kind):
    order = list("dbeac")
    firsts = [f"{order[0] if kind == 'C' else order[end - 1]},{order[end]}" for end in range(1, 5)]
    pairs = {f"{a},{b}": make_copula("gaussian", (0.1,)) for i, a in enumerate(order) for b in order[i + 1 :]}
    pairs |= dict.fromkeys(firsts, make_copula("clayton", (2.5,)))
    model = CopulaModel.of(mixed_model(5).marginals, make_vine(order, pairs, kind))
    fit = fit_vine(survey(model, 800, 5), forms_of(model), families=["gaussian", "clayton"])
    first_tree = {edge.pair for edge in fit.vine.structure.edges if not edge.given}
    assert first_tree == {frozenset(label.split(",")) for label in firsts}


def planted(dimension, kind, seed, copulas=None):
    """The bands in a random order, and these copulas, or ten of mixed families, on random edges."""
    rng, marginals = np.random.default_rng(seed), mixed_model(dimension).marginals
    structure = Structure(tuple(rng.permutation(list(marginals)).tolist()), kind)
    copulas = copulas or mixed_model(5).vine.copulas
    picks = rng.permutation(max(len(copulas), len(structure.edges)))[: len(structure.edges)]
    return CopulaModel.of(marginals, Vine(structure, tuple(copulas[pick % len(copulas)] for pick in picks)))


def aic_above_planted(model, sample, **options):
    return fit_vine(sample, forms_of(model), **options).aic - rough_fit(Likelihood(sample, model), model).aic


FEW_FAMILIES = ["gaussian", "clayton"]
FEW_COPULAS = [
    make_copula("clayton", (1.2,), 90),
    make_copula("clayton", (1.0,)),
    make_copula("gaussian", (0.5,)),
]


@pytest.mark.parametrize(("dimension", "kind", "cuts"), [(4, "D", {}), (4, "C", {"a": 8.5}), (6, "D", {})])
def test_the_search_reaches_a_planted_vine(dimension, kind, cuts):
    model = planted(dimension, kind, 1, FEW_COPULAS)
    sample = survey(model, 400, 1, cuts)
    assert aic_above_planted(model, sample, families=FEW_FAMILIES) < 5
    assert aic_above_planted(model, sample, families=["gaussian"], order=model.bands) > 50


@pytest.mark.parametrize("kind", "CD")
def test_the_first_tree_joins_two_selecting_bands(kind):
    model = planted(4, kind, 1, FEW_COPULAS)
    sample = survey(model, 200, 1, {"b": 8.0, "d": 8.0})
    fit = fit_vine(sample, forms_of(model), kind=kind, families=["gaussian"], outliers="keep")
    assert len(fit.ranking) > 1
    assert all("b,d " in entry["description"] or "d,b " in entry["description"] for entry in fit.ranking)


@pytest.mark.slow
def test_the_search_reaches_nine_in_ten_planted_vines_of_mixed_families():
    cut = {"a": 8.5}
    cases = [(4, kind, cuts) for kind in "CD" for cuts in ({}, {}, cut)] + [(4, "D", {})]
    cases += [(5, "C", {}), (5, "D", {}), (5, "D", cut)]
    misses = []
    for seed, (dimension, kind, cuts) in enumerate(cases, 100):
        model = planted(dimension, kind, seed)
        misses.append(aic_above_planted(model, survey(model, 1000, seed, cuts)))
    print(f"AIC above the planted vine's: {np.round(misses, 1)}")
    assert np.less(misses, 5).sum() >= 9


def test_limits_and_gaps_are_filled_from_the_gaussian_fit():
    pairs = {label: make_copula("gaussian", (0.6,)) for label in ("a,b", "a,c", "b,c")}
    model = CopulaModel.of(mixed_model(3).marginals, make_vine(list("abc"), pairs))
    sample = survey(model, 4000, 3, None, {"a": 7.5, "b": 8.0})
    sample = sample.with_band("c", log_l=np.where(np.arange(4000) % 3, sample.bands["c"].log_l, np.nan))
    scores = np.array([ranks.score for ranks in completed_ranks(sample, model).values()])
    assert np.cov(scores) == pytest.approx(
        np.array([[1, 0.6, 0.6], [0.6, 1, 0.744], [0.6, 0.744, 1]]), abs=0.06
    )
    limits = sample.bands["b"].is_limit
    assert scores[1, limits].max() <= model.ranks({"b": 8.0})["b"].score


@pytest.mark.slow
def test_families_are_chosen_with_the_measurement_errors_allowed_for():
    """Errors blur Clayton's sharp faint end, so that the measured values favour other families."""
    normal = Marginal(LogNormal(log_phi_star=-1.0, log_l_star=10.0, sigma=0.5), 0.1)
    pairs = {"a,b": ("clayton", (4.0,)), "a,c": ("gumbel", (2.5,)), "b,c": ("gaussian", (0.3,))}
    vine = make_vine(list("abc"), {label: make_copula(*pair) for label, pair in pairs.items()})
    model, rng = CopulaModel.of(dict.fromkeys("abc", normal), vine), np.random.default_rng(4)
    sample = sample_of({band: rng.normal(true, 0.12) for band, true in model.draw(600, rng).items()})
    for band in "abc":
        sample = sample.with_band(band, err=np.full(600, 0.12))
    fit, blind = (fit_vine(sample, forms_of(model), ignore_errors=ignore) for ignore in (False, True))
    likelihood = Likelihood(sample, model, fit.nodes)
    aic_planted, aic_blind = (rough_fit(likelihood, each).aic for each in (model, blind.model))
    print(fit.vine, fit.aic, aic_planted, blind.vine, aic_blind)
    assert fit.aic < min(aic_planted + 1, aic_blind - 1)


@pytest.mark.slow
def test_a_structure_that_trails_by_chance_on_a_part_of_alfalfa_wins_on_the_whole(shared):
    """No vine is right for these galaxies, so the difference between two of them scatters widely between parts."""
    forms = {"hi": "schechter", "w50": "modified_schechter", "mstar": "schechter"}
    fit = fit_vine(
        build_population(shared, "hi_galaxies"), {band: {"form": form} for band, form in forms.items()}
    )
    print(fit.ranking)
    assert fit.vine.structure.order[0] == "hi"
    assert fit.ranking[1]["aic"] > fit.aic + 50

import pytest

from copulf.copulas.families import make_copula
from copulf.copulas.vine import make_vine
from copulf.fitting.api import fit_vine
from copulf.models.copula_model import CopulaModel
from support.vines import SHARP, forms_of, mixed_model, survey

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
def test_the_greedy_search_finds_a_planted_structure(kind):
    order = list("dbeac")
    firsts = [f"{order[0] if kind == 'C' else order[end - 1]},{order[end]}" for end in range(1, 5)]
    pairs = {f"{a},{b}": make_copula("gaussian", (0.1,)) for i, a in enumerate(order) for b in order[i + 1 :]}
    pairs |= dict.fromkeys(firsts, make_copula("clayton", (2.5,)))
    model = CopulaModel.of(mixed_model(5).marginals, make_vine(order, pairs, kind))
    fit = fit_vine(survey(model, 800, 5), forms_of(model), families=["gaussian", "clayton"])
    first_tree = {edge.pair for edge in fit.vine.structure.edges if not edge.given}
    assert first_tree == {frozenset(label.split(",")) for label in firsts}

from itertools import product

import numpy as np
import pytest
from astropy import units as u

import copulf
from copulf.core.errors import InputError
from support.crowded_fields import crowded, miscalibration


def gaps(pairs, truth):
    return (
        miscalibration(pairs["probability"], truth[pairs["i"]] == pairs["j"]),
        miscalibration(pairs.meta["no_counterpart"], truth < 0),
    )


@pytest.mark.parametrize(
    ("sources", "side_deg", "options"),
    [(200_000, 0.9, {}), (200_000, 0.9, {"area_deg2": 0.81}), (25_000, 0.25, {})],
    ids=["crowded", "with its area", "crowded by the galaxies themselves"],
)
@pytest.mark.parametrize("with_brightness", [False, True])
def test_probabilities_are_calibrated(sources, side_deg, options, with_brightness):
    catalogues, magnitude, truth = crowded(np.random.default_rng(0), 20_000, sources, side_deg)
    pairs = copulf.match_probabilities(
        **catalogues, **options, brightness2=magnitude if with_brightness else None
    )
    assert max(gaps(pairs, truth)) < 0.05
    assert pairs.meta["counterpart_fraction"] == pytest.approx(0.7, abs=0.02)
    assert np.bincount(pairs["j"], pairs["probability"]).max() < 1.01


def test_the_local_density_is_needed_where_it_varies():
    catalogues, _, truth = crowded(np.random.default_rng(1), 20_000, 200_000, 0.9, gradient=4)
    is_dense = catalogues["ra1"] > 150.7

    def gap(**options):
        pairs = copulf.match_probabilities(**catalogues, **options)
        pairs = pairs[is_dense[pairs["i"]]]
        return miscalibration(pairs["probability"], truth[pairs["i"]] == pairs["j"])

    assert gap() < 0.05 < gap(density_per_deg2=186_000 / 0.81)


def test_brightness_settles_doubts():
    catalogues, magnitude, truth = crowded(np.random.default_rng(2), 2000, 20_000, 0.3)

    def right(brightness):
        pairs = copulf.match_probabilities(**catalogues, brightness2=brightness)
        return pairs["probability"][truth[pairs["i"]] == pairs["j"]].mean()

    assert right(magnitude) > right(None) + 0.15
    assert right(10 ** (-0.4 * magnitude)) == pytest.approx(right(magnitude), abs=0.005)


def test_a_catalogue_of_cut_outs_gives_the_same_probabilities():
    catalogues, _, _ = crowded(np.random.default_rng(3), 4000, 200_000, 2)
    whole = copulf.match_probabilities(**catalogues)
    kept = np.unique(whole["j"])
    catalogues |= {key: catalogues[key][kept] for key in ("ra2", "dec2", "err2")}
    cut_out = copulf.match_probabilities(**catalogues, density_within_arcsec=10)
    assert np.abs(cut_out.meta["no_counterpart"] - whole.meta["no_counterpart"]).max() < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_contested_sources_against_every_assignment(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.uniform(0, 4, (2, 4)), rng.uniform(0, 4, (2, 5))
    pairs = copulf.match_probabilities(
        *first / 3600,
        1.5,
        *second / 3600,
        0,
        radius_arcsec=30,
        density_per_deg2=1e4,
        counterpart_fraction=0.8,
    )
    squares = ((first[:, :, None] - second[:, None]) ** 2).sum(axis=0)
    weights = np.column_stack([0.8 * np.exp(-squares / 4.5) / (4.5 * np.pi) * 3600**2 / 1e4, np.full(4, 0.2)])
    exact = np.zeros((4, 6))
    for chosen in product(range(6), repeat=4):
        if len(taken := [j for j in chosen if j < 5]) == len(set(taken)):
            exact[range(4), chosen] += weights[range(4), chosen].prod()
    exact /= exact[0].sum()
    np.testing.assert_allclose(pairs["probability"], exact[pairs["i"], pairs["j"]], atol=1e-6)
    np.testing.assert_allclose(pairs.meta["no_counterpart"], exact[:, 5], atol=1e-6)


def test_a_radius_that_cuts_off_counterparts_is_allowed_for():
    catalogues, _, _ = crowded(np.random.default_rng(4), 5000, 10_000, 1, errors=(2, 2))
    pairs = copulf.match_probabilities(**catalogues, radius_arcsec=3)
    assert pairs["probability"].sum() < 0.5 * 5000
    assert pairs.meta["counterpart_fraction"] == pytest.approx(0.7, abs=0.03)


def test_positions_with_units_blanks_and_no_pairs():
    ra = np.ma.array([359.9999, 10, np.nan, 40], mask=[0, 1, 0, 0])
    pairs = copulf.match_probabilities(
        ra, [0] * 4, [1, 1, np.nan, 1], [0.0001, 10], [0, 0], 0.01 * u.arcmin, 100
    )
    assert (pairs["i"].tolist(), pairs["j"].tolist()) == ([0], [0])
    assert pairs["arcsec"][0] == pytest.approx(0.72)
    assert pairs.meta["no_counterpart"] == pytest.approx([0, 1, 1, 1], abs=1e-3)
    for first, second in (([], [1]), ([1], []), ([1], [2])):
        assert not len(copulf.match_probabilities(first, first, 1, second, second, 1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"err1": [1, np.nan]}, "err1 is missing or negative at index 1"),
        ({"err2": [1, 2, 3]}, "err2 must be one number, or one for each of 2"),
        ({"err1": 0, "err2": 0}, "errors of both catalogues are 0"),
        ({"area_deg2": -1}, "area_deg2 is -1"),
        ({"missed": 1}, "missed is 1"),
        ({"radius_arcsec": 0}, "match radius"),
        (dict.fromkeys(("ra1", "dec1", "ra2", "dec2"), np.linspace(1, 1.001, 5000)), "smaller radius"),
    ],
)
def test_bad_input(changes, message):
    arguments = dict.fromkeys(("ra1", "dec1", "ra2", "dec2"), (1, 2)) | {"err1": 1, "err2": 1}
    with pytest.raises(InputError, match=message):
        copulf.match_probabilities(**arguments | changes)


def test_probabilities_that_have_not_settled_are_no_result(monkeypatch):
    galaxies, sources = np.random.default_rng(0).uniform(0, 0.05, (2, 2, 300))
    assert len(copulf.match_probabilities(*galaxies, 3, *sources, 1))
    monkeypatch.setattr("copulf.catalogs.counterparts._MOST_ROUNDS", 3)
    with pytest.raises(copulf.ConvergenceError, match="too crowded"):
        copulf.match_probabilities(*galaxies, 3, *sources, 1)

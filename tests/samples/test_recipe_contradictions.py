"""A recipe that its data contradict stops, the user can say that it is meant, and sound data pass."""

import numpy as np
import pytest
from astropy.table import Table

from copulf.samples.recipe import build_sample
from support.recipes import RADIO, joined, one_band, refusal


def fluxes(n, seed=0):
    """Euclidean counts above 1."""
    return np.random.default_rng(seed).random(n) ** (-2 / 3)


@pytest.mark.parametrize("key", ["limit_if", "selects_if"])
def test_a_condition_that_no_row_meets(key):
    table, band = {"s": [1.0, 2, 3], "q": ["good", "good", "limit"]}, {key: "q == L", "cut": 1}
    message = refusal(one_band, table, band)
    assert f"no row meets `{key}: q == L`" in message and "'q' holds good, limit" in message
    assert len(one_band(table, {"limit_if": "q == L", "confirm": "limit_if"})) == 3


def test_limits_elsewhere_in_the_catalogue_are_enough():
    table = {"z": [0.1, 0.5], "s": [1.0, 2], "q": ["good", "limit"]}
    assert len(one_band(table, {"limit_if": "q == limit"}, z_range=[0, 0.2])) == 1
    second = table | {"id": [1, 2]}
    assert len(joined({"id": "id"}, {"id": [1]}, second, {"limit_if": "q == limit"})) == 1


def test_an_exclusion_by_a_word_that_no_row_has():
    table = {"s": [1.0, 2], "class": ["galaxy", "QSO"], "agn": ["no", "no"], "n": [0, 0]}
    assert "'class' holds QSO, galaxy" in refusal(one_band, table, exclude="class == AGN")
    assert len(one_band(table, exclude="class == AGN", confirm="exclude")) == 2
    assert len(one_band(table, exclude=["agn", "agn == yes", "n == 1", "n > 3"])) == 2


@pytest.mark.parametrize(
    ("code", "count", "digits"), [(99, 439, 9), (99.9, 6, 1), (0.2, 300, 9), (50, 30, 9)]
)
def test_a_pile_of_one_value(code, count, digits):
    table = {"s": np.append(fluxes(1000).round(digits), [code] * count)}
    message = refusal(one_band, table)
    assert f"exactly {code} in mJy" in message and "row 1001" in message
    assert one_band(table, {"confirm": code}).bands["x"].detected.all()
    assert one_band(table, {"sentinel": code, "depth": 0.1}).bands["x"].is_limit.sum() == count


@pytest.mark.parametrize("n", [30, 300, 30_000])
@pytest.mark.parametrize("seed", range(3))
def test_rounding_makes_no_pile(n, seed):
    flux = fluxes(n, seed)
    mixed = np.where(np.arange(n) % 3 == 0, flux.round(1), flux.round(4))
    for values in (flux.round(0), flux.round(1), (30 * flux).round(0), (3 * flux).round(2), mixed):
        assert len(one_band({"s": values}, {"cut": float(values.min())})) == n


def test_a_cut_far_below_every_galaxy():
    table = {"s": 600 * fluxes(200)}
    assert "2.9 dex above `cut: 0.7`" in refusal(one_band, table, {"cut": 0.7})
    assert len(one_band(table, {"cut": 0.7, "confirm": "cut"})) == 200


@pytest.mark.parametrize(
    ("wavelength", "z", "formula", "is_sound"),
    [
        ("60 um", 0.02, "mips_15", False),
        ("24 um", 0.02, "mips_15", False),
        ("100 um", 0.02, "iras_60", False),
        ("24 um", 0.7, "mips_12", True),
        ("22 um", 0.6, "mips_15", True),
        ("100 um", 0.7, "iras_60", True),
    ],
)
def test_a_formula_at_another_wavelength(wavelength, z, formula, is_sound):
    table, band = {"z": [z], "s": [1.0]}, {"wavelength": wavelength, "formula": formula}
    if not is_sound:
        assert "in the rest frame" in refusal(one_band, table, band)
    assert len(one_band(table, band if is_sound else band | {"confirm": "formula"})) == 1


def test_every_galaxy_above_both_cuts():
    table = {"z": [0.1] * 50, "s": fluxes(50), "t": fluxes(50, 1)}
    recipe = {"source": "t", "bands": {"a": RADIO | {"cut": 1}, "b": RADIO | {"column": "t", "cut": 1}}}
    assert "write `selection: both`" in refusal(build_sample, recipe, {"t": table})
    for selection in ("either", "both"):
        assert build_sample(recipe | {"selection": selection}, {"t": table}).selection == selection
    assert len(build_sample(recipe, {"t": table | {"t": table["t"] / 1.2}})) == 50


def test_so_in_a_standard_table(tmp_path):
    table = {"id": range(30), "z": [0.1] * 30}
    for band in ("fuv", "tir"):
        table |= {
            f"log_l_{band}": 9 + fluxes(30) / 9,
            f"{band}_is_limit": [0] * 30,
            f"log_l_{band}_cut": [9] * 30,
        }
    Table(table).write(path := tmp_path / "t.csv")
    assert "write `selection: both`" in refusal(build_sample, {"table": str(path)})


def test_a_join_by_id_that_matches_next_to_nothing():
    first, second = {"id": range(200), "z": [0.1] * 200}, {"id": range(198, 398), "s": [1.0] * 200}
    assert "only 2 of 200 galaxies match" in refusal(joined, {"id": "id"}, first, second)
    assert joined({"id": "id", "confirm": "few_matches"}, first, second).bands["x"].detected.sum() == 2


def test_an_offset_stops_a_join_but_a_small_overlap_does_not():
    rng = np.random.default_rng(7)
    field = {"ra": rng.uniform(10, 11, 1000), "dec": rng.uniform(0, 1, 1000)}
    first, flux = field | {"z": [0.1] * 1000}, {"s": [1.0] * 1000}
    shifted = field | flux | {"dec": field["dec"] + (np.arange(1000) >= 5) * 5 / 3600}
    assert "radius is large enough" in refusal(joined, {"within_arcsec": 1}, first, shifted)
    all_sky = field | flux | {"ra": np.append(field["ra"][:5], rng.uniform(20, 360, 995))}
    assert joined({"within_arcsec": 1}, first, all_sky).bands["x"].detected.sum() == 5


def test_a_magnitude_error_that_is_a_code_is_named_by_row():
    message = refusal(one_band, {"s": [18.0, 19], "e": [0.1, 9.99]}, {"unit": "ABmag", "error": "e"})
    assert "(5 mag) marks no detection (source 't', row 2)" in message

import shutil
import subprocess
import tracemalloc

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import angular_separation
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from copulf.catalogs import crossmatch
from copulf.catalogs.columns import Catalogue
from copulf.catalogs.crossmatch import chance_match_rate, cross_match, nearest
from copulf.catalogs.readers import read_catalogue
from copulf.core.errors import InputError
from support.recipes import positions


def patch(random, count, ra, dec, size):
    """Positions scattered over `size` degrees about a centre, which may be a pole."""
    a, d = np.radians([ra, dec])
    centre = [np.cos(d) * np.cos(a), np.cos(d) * np.sin(a), np.sin(d)]
    x, y, z = (centre + np.radians(size) * random.normal(size=(count, 3))).T
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


@pytest.mark.parametrize("crowded", [0, np.inf], ids=["trees", "zones"])
@pytest.mark.parametrize("centre", [(0, 0), (180, 45), (0, -89.9), (0, 90), (12, -90), (360, 70)])
@pytest.mark.parametrize("radius", [0.5, 36, 7200, 36_000])
def test_equals_a_search_of_all_pairs(monkeypatch, crowded, centre, radius):
    monkeypatch.setattr(crossmatch, "_CROWDED", crowded)
    random = np.random.default_rng([*np.abs(centre).astype(int), int(radius)])
    first, second = (patch(random, count, *centre, 7 * radius / 3600) for count in (300, 250))
    arcsec = 3600 * np.degrees(angular_separation(*np.radians(first)[..., None], *np.radians(second)))
    best, within = arcsec.argmin(axis=1), arcsec.min(axis=1) <= radius
    mutual = np.flatnonzero(within & (arcsec.argmin(axis=0)[best] == np.arange(300)))
    assert 20 < len(mutual) < within.sum() < 300

    i, j, separation = cross_match(*first, *second, radius_arcsec=radius)
    assert_array_equal([i, j], [mutual, best[mutual]])
    assert_allclose(separation, arcsec[i, j], rtol=1e-7, atol=1e-8)
    assert_array_equal(nearest(*first, *second, radius), np.where(within, best, -1))


def test_missing_positions_match_nothing_and_keep_their_rows():
    ra = np.ma.masked_array([10, 10, np.nan, 30, -20], mask=[1, 0, 0, 0, 0])
    i, j, _ = cross_match(ra, [0, 0.001, 0, np.inf, 5], [340, np.nan, 10, 30], [5, 0, 0, 0])
    assert (i.tolist(), j.tolist()) == ([1, 4], [2, 0])
    assert [len(part) for part in (*cross_match([], [], [1], [1]), *cross_match([1], [1], [], []))] == [0] * 6


def test_units_are_converted():
    _, _, arcsec = cross_match([1] * units.hourangle, [0] * units.rad, [15], [0.02], 2 * units.arcmin)
    assert_allclose(arcsec, [72])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1], [100], [1], [1]), "beyond"),
        (([1, 2], [1], [1], [1]), "one length"),
        (([1],) * 4 + (0,), "radius"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        cross_match(*arguments)


@pytest.mark.parametrize("size", [0, 0.001])
def test_a_pile_of_sources_needs_no_list_of_all_pairs(size):
    random = np.random.default_rng(2)
    first, second = patch(random, 30_000, 50, 20, size), patch(random, 30_000, 50, 20, size)
    tracemalloc.start()
    i, j, _ = cross_match(*first, *second)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert len(set(j)) == len(i) > 10_000 if size else (i.tolist(), j.tolist()) == ([0], [0])


def test_chance_rate_is_the_poisson_one_despite_true_counterparts():
    random = np.random.default_rng(3)
    ra, dec = random.uniform(0, 20, 40_000), random.uniform(-10, 10, 40_000)
    expected = 1 - np.exp(-100 * np.pi * 0.01**2)
    assert chance_match_rate(ra[:8000], dec[:8000], ra, dec) == pytest.approx(expected, rel=0.15)
    assert chance_match_rate([0], [89.99], [180], [89.96]) == 0.5


@pytest.fixture(scope="module")
def bai_and_iras(shared):
    places, photometry = (read_catalogue(shared / f"catalogs/bai2015/Table{n}.txt") for n in (1, 2))
    iras = read_catalogue(shared / "catalogs/iras-galaxies/table_irsa_catalog_search_results.csv")
    assert_array_equal(places["PGC"], photometry["PGC"])
    measured = np.isfinite(Catalogue(places)["Dis"].numbers() + Catalogue(photometry)["AsyFUV"].numbers())
    return (
        positions(places[measured], ["RAh", "RAm", "RAs"], ["DE-", "DEd", "DEm", "DEs"]),
        positions(iras[Catalogue(iras)["fqual_60"].texts != "L"], "ra", "dec"),
    )


def test_real_pairs(bai_and_iras):
    assert len(cross_match(*bai_and_iras[0], *bai_and_iras[1], 60)[0]) == 679


def assert_same_as_stilts(folder, first, second, radius):
    """Mutual nearest pairs are those that STILTS finds from both sides."""
    if not shutil.which("stilts"):
        pytest.skip("STILTS is not installed (Debian's package is stilts)")
    for name, (ra, dec) in (("i", first), ("j", second)):
        Table({name: np.arange(len(ra)), "ra": ra, "dec": dec}).write(folder / f"{name}.fits")

    def pairs(find):
        options = f"in1=i.fits in2=j.fits matcher=sky params={radius} find={find} out={find}.fits"
        command = ["stilts", "tmatch2", "values1=ra dec", "values2=ra dec", *options.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return {(i, j): apart for i, j, apart in Table.read(folder / f"{find}.fits")["i", "j", "Separation"]}

    forward, backward = pairs("best1"), pairs("best2")
    i, j, arcsec = cross_match(*first, *second, radius)
    assert set(zip(i, j, strict=True)) == forward.keys() & backward.keys()
    assert_allclose(arcsec, [forward[pair] for pair in zip(i, j, strict=True)], atol=1e-6)


@pytest.mark.slow
def test_same_as_stilts_on_real_tables(tmp_path, bai_and_iras):
    assert_same_as_stilts(tmp_path, *bai_and_iras, 60)


@pytest.mark.slow
@pytest.mark.parametrize(("dec", "size"), [(0, 0.1), (90, 0.6)])
def test_same_as_stilts_in_a_crowded_field(tmp_path, dec, size):
    random = np.random.default_rng(4)
    assert_same_as_stilts(
        tmp_path, patch(random, 10_000, 0, dec, size), patch(random, 10_000, 0, dec, size), 36
    )

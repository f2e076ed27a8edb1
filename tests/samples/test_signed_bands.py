"""Quantities that may be negative, and the positions that a sample keeps."""

import numpy as np
import pytest
from astropy import units as u
from astropy.table import Table

import copulf
from copulf.samples.storage import load_sample, save_sample
from support.recipes import joined, one_band, refusal

COLOUR = {"column": "u - v", "unit": "mag", "signed": True, "error": "e"}
TABLE = {"z": [0.1] * 3, "u": [20, 21, 22.0] * u.mag, "v": [20.5, 21, 20] * u.mag, "e": [0.1, 0.2, 3]}


def test_a_colour_is_kept_as_it_stands_in_every_file(tmp_path):
    table = TABLE | {"ra": [1, 2, 359.0], "dec": [0, -5, 9.0]}
    sample = copulf.build_sample({"source": "t", "bands": {"uv": COLOUR}}, {"t": table})
    save_sample(sample, tmp_path / "s.fits")
    copulf.write_sample(sample, tmp_path / "s.ecsv")
    for again in (sample, load_sample(tmp_path / "s.fits"), copulf.read_sample(tmp_path / "s.ecsv")):
        band = again.bands["uv"]
        assert (band.is_signed, band.log_l.tolist(), band.err.tolist()) == (True, [-0.5, 0, 2], [0.1, 0.2, 3])
        assert (again.ra.tolist(), again.dec.tolist()) == (table["ra"], table["dec"])


def test_a_signed_band_of_a_standard_table(tmp_path):
    table = Table({"id": [1, 2], "z": [0.1] * 2, "log_l_c": [-7.0, 0] * u.mag, "c_is_limit": [False] * 2})
    table.write(path := tmp_path / "t.ecsv")
    from_config = copulf.build_sample({"table": str(path), "bands": {"c": {"signed": True}}})
    for sample in (copulf.read_sample(table, signed=["c"]), from_config):
        assert (sample.bands["c"].is_signed, sample.bands["c"].log_l.tolist()) == (True, [-7, 0])
    assert "`wavelength` cannot go with `signed`" in refusal(one_band, TABLE, COLOUR)


def test_positions_are_those_of_the_match_unless_others_are_named():
    first = {"z": [0.1], "ra": [10.0], "dec": [1.0]}
    second = {"s": [1.0], "ra": [10.0001], "dec": [1.0], "a": ["01:00:00"], "d": [-3.0]}
    assert joined({"within_arcsec": 1}, first, second).ra.tolist() == [10]
    named = joined({"within_arcsec": 1}, first, second, position=["a", "d"])
    assert (*named.ra, *named.dec) == pytest.approx((15, -3))
    assert one_band({"s": [1.0]}).ra is None
    assert "no column 'x'" in refusal(one_band, {"s": np.ones(1)}, position=["x", "y"])

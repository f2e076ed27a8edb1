from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits

from copulf.core.errors import InputError
from copulf.samples.sample import Field
from copulf.samples.selection import ByField, Cuts
from copulf.samples.soft_limits import Completeness, FollowingCut
from copulf.samples.storage import load_sample, load_samples, save_sample, save_samples
from support.full_sample import assert_same, full_sample
from support.mocks import mock


def test_nothing_is_lost(tmp_path):
    save_sample(full_sample(), tmp_path / "s.fits")
    loaded = load_sample(tmp_path / "s.fits")
    assert_same(loaded, full_sample())
    assert list(loaded.bands) == ["Halpha", "dust"]


@pytest.mark.parametrize("parts", [{}, {"flux × 1.2": slice(None, None, 2), "none": slice(0)}])
def test_several_samples_or_none(tmp_path, parts):
    samples = {label: full_sample().take(rows) for label, rows in parts.items()}
    save_samples(samples, tmp_path / "s.fits")
    assert_same(load_samples(tmp_path / "s.fits"), samples)


def test_another_format_is_refused(tmp_path):
    save_sample(full_sample(), tmp_path / "s.fits")
    fits.setval(tmp_path / "s.fits", "COPULF", value=5)
    with pytest.raises(InputError, match="format 4 or earlier"):
        load_sample(tmp_path / "s.fits")


def test_fields_and_their_selections_are_kept(tmp_path):
    soft = Completeness({"tir": ((0.0, 0.0), (0.4, 0.9))}, Cuts.BOTH)
    selection = ByField(
        (soft, FollowingCut("tir", "fuv", ((0.0, 0.0), (1.0, 0.5)), (-2.0, 2.0)), Cuts.EITHER)
    )
    fields = (Field("a", 1.0, (0.0, 0.1)), Field("b", 2.0), Field("c"))
    sample = replace(mock(n=9), selection=selection, fields=fields, field_index=np.arange(9) % 3)
    save_sample(sample.with_band("tir", pivot=np.ones(9), distance_power=1.0), tmp_path / "sample.fits")
    loaded = load_sample(tmp_path / "sample.fits")
    assert (loaded.selection, loaded.fields, loaded.bands["tir"].distance_power) == (selection, fields, 1)
    assert [(len(part), part.area_deg2, part.selection) for part in loaded.by_field()][::2] == [
        (3, 1, soft),
        (3, None, "either"),
    ]

import pytest
from astropy.io import fits

from copulf.errors import InputError
from copulf.samples.storage import load_sample, load_samples, save_sample, save_samples
from support.full_sample import assert_same, full_sample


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
    fits.setval(tmp_path / "s.fits", "COPULF", value=2)
    with pytest.raises(InputError, match="format 1"):
        load_sample(tmp_path / "s.fits")

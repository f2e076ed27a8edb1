"""A sample that uses every field, for the round trips."""

from dataclasses import fields

import numpy as np
from numpy.testing import assert_array_equal

from copulf.core.cosmology import Cosmology
from copulf.samples.sample import Band, Sample

IDS = ["007", "Müller ☃ 𝛼", '=HYPERLINK("x"),1', "'quoted", "#5", "-1.10"]


def full_sample():
    random = np.random.default_rng(0)
    size, flag = len(IDS), np.arange(len(IDS)) % 2 == 0

    def near(value):
        return value + random.uniform(0, 0.1, size)

    return Sample(
        id=np.array(IDS),
        z=near(0.6),
        bands={
            "Halpha": Band(near(9), np.zeros(size, bool), near(8), near(0), near(7), near(1)),
            "dust": Band(near(10), flag, np.where(flag, np.nan, near(9)), quantity="mass"),
        },
        distance=near(3000),
        weight=near(1),
        extra={"agn": flag, "count": np.arange(size), "ra": near(50), "survey": np.array(IDS[::-1])},
        selection="both",
        area_deg2=0.05,
        z_range=(0.6, 0.8),
        cosmology=Cosmology(67.7, 0.31),
        name="champ é",
        simulated=True,
        notes=("A note: with 24 µm,\nover two lines.",),
        provenance={"seed": 3, "files": ["a"]},
    )


def assert_same(found, expected):
    if isinstance(expected, Sample | Band):
        for entry in fields(expected):
            assert_same(getattr(found, entry.name), getattr(expected, entry.name))
    elif isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same(found[key], expected[key])
    elif isinstance(expected, np.ndarray):
        assert found.dtype.kind == expected.dtype.kind and found.dtype.isnative
        assert_array_equal(found, expected)
    else:
        assert found == expected

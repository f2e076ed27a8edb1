"""Every key of a recipe changes the sample or is refused. A new key fails here until it is given an example."""

import json

import numpy as np
import pytest
from astropy.table import Table

from copulf.core.errors import InputError
from copulf.core.settings import merge, schema
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.recipe.build import build_with_variants
from copulf.samples.standard_columns import columns_of
from copulf.samples.storage import describe

FIRST = {"id": [1, 2, 3], "z": [0.1, 0.2, 0.3], "s": [1.0, 2, 4], "ra": [1.0, 2, 3], "dec": [0.0] * 3}
FIRST |= {"k": [0.1, 0.15, 0.4], "d": [400.0, 900, 1500], "cz": [3e4, 5e4, 9e4]}
SECOND = {"id": [1, 2], "ra": [1.0, 2], "dec": [0.0] * 2, "t": [1.0, 2]}
SOURCES = {"a": FIRST, "b": SECOND, "c": FIRST | {"z": [0.4] * 3, "t": [1.0] * 3}}
BASE = {
    "catalogues": {"a": {"source": "a"}, "b": {"source": "b", "join": {"within_arcsec": 5}}},
    "bands": {
        "x": {"column": "s", "unit": "mJy", "wavelength": "60 um", "cut": 0.5, "limit_if": "s == 1"},
        "y": {"column": "t", "unit": "mJy", "wavelength": "90 um", "if_missing": "keep", "cut": 0.5},
    },
}
ORIGIN = {"file": "other.csv", "source": "c", "format": "fits", "hdu": 2}
CURVE = {"source": "a", "columns": ["s", "k"]}
EXAMPLES = {
    (): ORIGIN
    | {"table": "t.csv", "catalogues": {"b": None}, "footprints": {"f": {"file": "none.fits"}}}
    | {
        "columns": {"s": "2"},
        "units": {"s": "Jy"},
        "blank": {"s": 2},
        "id": "k",
        "redshift": "k",
        "velocity": "cz",
    }
    | {"distance": "d", "redshift_error": 0.01, "distance_error": 1, "position": ["k", "k"], "weight": "k"}
    | {"error_correlations": {"x,y": 0.5}, "redshift_pdf": {"z": [0, 1], "density": "k"}}
    | {"redshift_failures": 0.1, "spectroscopic_if": "k > 0.1"}
    | {"where": "k > 0.1", "exclude": "k > 0.1", "flags": {"f": "k > 0.1"}, "carry": {"c": "k"}}
    | {"bands": {"y": None}, "selection": "both", "z_range": [0, 0.25], "redshift_bins": [0, 0.25, 1]}
    | {"area_deg2": 1, "cosmology": {"h0": 60}, "outliers": "keep", "notes": "A note.", "simulated": True}
    | {"paper_rho": [0.9, 0.1], "fields": {"f": {}}, "variants": {"v": {"z_range": [0, 0.25]}}},
    ("catalogues", "b"): ORIGIN
    | {
        "position": ["t", "t"],
        "position_error": 1,
        "diameter": 5,
        "where": "t > 1",
        "join": {"keep": "matched"},
    },
    ("catalogues", "b", "join"): {"id": "id", "within_arcsec": 9, "nearest_arcsec": 5, "to": "none"}
    | {"brightness": "t", "missed": 0.1, "density_within_arcsec": 60, "keep": "matched"},
    ("bands", "x"): {"column": "k", "unit": "Jy", "label": "X", "signed": True, "zero_point": "1 Jy"}
    | {"ab_offset": 1, "wavelength": "70 um", "spectral_index": 1, "rest_wavelength": "70 um", "error": "k"}
    | {"scale": 2, "divide_by": 2, "extinction": {"ebv": 0.1, "per_ebv": 1}, "cut": 1.5, "area_curve": CURVE}
    | {
        "completeness": [[1, 0.5], [2, 1]],
        "distance_power": 1,
        "selects_if": "k > 0.1",
        "selects_below_z": 0.25,
    }
    | {"depth": 0.2, "depth_follows": "y", "covered_if": "k > 0.1", "limit_if": "k > 0.1", "sentinel": 2}
    | {"min_snr": 3, "noise": "k", "limit": 0.1, "if_missing": "drop", "formula": "iras_60"}
    | {"akari": {"s140": "s", "s60": "s", "s100": "s"}},
}


def keys_at(place):
    definition = schema("recipe")
    catalogue = definition["properties"]["catalogues"]["additionalProperties"]
    by_name = {"b": catalogue, "join": catalogue["properties"]["join"], "x": definition["$defs"]["band"]}
    # A `confirm` only lifts a refusal, and is tried with each of them.
    return sorted((by_name[place[-1]] if place else definition)["properties"].keys() - {"confirm"})


def outcome(recipe):
    if "redshift_bins" in recipe:
        return list(load_analysis({"analysis": "mine", "samples": {"s": recipe}}).samples)
    sample, variants = build_with_variants(recipe, {name: Table(table) for name, table in SOURCES.items()})
    description = describe(sample)
    del description["provenance"]["settings"]
    labels = [(band.label, band.distance_power) for band in sample.bands.values()]
    everything = [description, columns_of(sample), labels, sample.is_outlier, list(variants)]
    return json.dumps(everything, default=np.ndarray.tolist)


@pytest.mark.parametrize(
    ("place", "key"), [(place, key) for place in EXAMPLES for key in keys_at(place)], ids=str
)
def test_a_key_changes_the_sample_or_is_refused(place, key):
    change = {key: EXAMPLES[place][key]}
    for part in reversed(place):
        change = {part: change}
    before = outcome(BASE)
    try:
        after = outcome(merge(BASE, change))
    except InputError as error:
        after = str(error)
    assert after != before

"""Samples as the FITS files that jobs exchange, with nothing lost."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray

from copulf.core.cosmology import Cosmology
from copulf.core.errors import InputError
from copulf.samples.sample import Band, Field, Sample
from copulf.samples.selection import ByField, Cuts, Given, Selection
from copulf.samples.soft_limits import Completeness, FollowingCut

FORMAT_VERSION = 4


def describe(sample: Sample) -> dict[str, Any]:
    """Return all but the arrays, in types that JSON and YAML hold."""
    description = {
        "name": sample.name,
        "simulated": sample.simulated,
        "selection": _saved_selection(sample.selection),
        "fields": [asdict(each) for each in sample.fields],
        "area_deg2": sample.area_deg2,
        "z_range": sample.z_range,
        "cosmology": asdict(sample.cosmology),
        "notes": sample.notes,
        "provenance": sample.provenance,
    }
    return json.loads(json.dumps(description, default=lambda value: value.tolist()))


def from_description(description: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `Sample` that `describe` saved."""
    return {
        **description,
        "z_range": description["z_range"] and tuple(description["z_range"]),
        "selection": _selection_from(description["selection"]),
        "fields": tuple(
            Field(each["name"], each["area_deg2"], each["z_range"] and tuple(each["z_range"]))
            for each in description.get("fields", ())
        ),
        "cosmology": Cosmology(**description["cosmology"]),
        "notes": tuple(description["notes"]),
    }


def labels_of(band: Band) -> dict[str, Any]:
    """Return what a band has beside its arrays and its `quantity`."""
    return {
        key: getattr(band, key) for key in ("unit", "label", "distance_power", "is_signed", "k_correction")
    }


def labelled(band: Band, labels: Mapping[str, Any]) -> Band:
    """Return the band with its saved labels. Format 3 has one more, for errors that are all sky noise."""
    labels = dict(labels)
    if labels.pop("is_sky_limited", False):
        labels["sky_share"] = np.ones(len(band.log_l))
    return replace(band, **labels)


def _saved_selection(selection: Selection) -> Any:
    match selection:
        case Cuts():
            return selection
        case ByField():
            return {"by_field": [_saved_selection(each) for each in selection.selections]}
        case Completeness() | FollowingCut() | Given():
            return asdict(selection)
    raise InputError(f"A sample with the selection {selection!r} cannot be saved.")


def _selection_from(saved: Any) -> Selection:
    match saved:
        case {"by_field": selections}:
            return ByField(tuple(map(_selection_from, selections)))
        case {"curves": curves, "rule": rule}:
            return Completeness(
                {band: tuple(map(tuple, points)) for band, points in curves.items()}, Cuts(rule)
            )
        case {"band": band, "follows": follows, "points": points, "span": span}:
            return FollowingCut(band, follows, tuple(map(tuple, points)), tuple(span))
        case {"band": band}:
            return Given(band)
    return Cuts(saved)


def save_sample(sample: Sample, path: str | Path) -> None:
    save_samples({sample.name: sample}, path)


def load_sample(path: str | Path) -> Sample:
    (sample,) = load_samples(path).values()
    return sample


def save_samples(samples: Mapping[str, Sample], path: str | Path) -> None:
    """Each array is an image extension, since astropy's FITS tables would import astropy.table."""
    extensions: list[fits.ImageHDU] = []

    def store(arrays: Mapping[str, Any]) -> dict[str, tuple[int, str]]:
        index = {}
        for name, array in arrays.items():
            if isinstance(array, np.ndarray):
                array = array.astype(str) if array.dtype.kind in "OT" else array
                extensions.append(fits.ImageHDU(_encode(array)))
                index[name] = (len(extensions), array.dtype.newbyteorder("=").str)
        return index

    contents = {
        label: {
            "description": describe(sample),
            "arrays": store(vars(sample)),
            "extra": store(sample.extra),
            "error_correlations": store(sample.error_correlations),
            "bands": {name: (band.quantity, store(vars(band))) for name, band in sample.bands.items()},
            "labels": {name: labels_of(band) for name, band in sample.bands.items()},
        }
        for label, sample in samples.items()
    }
    primary = fits.PrimaryHDU(np.frombuffer(json.dumps(contents).encode(), np.uint8))
    primary.header["COPULF"] = (FORMAT_VERSION, "format version; the data are a JSON index")
    fits.HDUList([primary, *extensions]).writeto(path, overwrite=True)


def load_samples(path: str | Path) -> dict[str, Sample]:
    with fits.open(path, memmap=False) as file:
        if file[0].header.get("COPULF") not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{path} is not a stored sample of format {FORMAT_VERSION} or earlier; delete it and rerun"
            )

        def fetch(index: Mapping[str, tuple[int, str]]) -> dict[str, Any]:
            return {name: _decode(file[at].data, np.dtype(dtype)) for name, (at, dtype) in index.items()}

        return {
            label: Sample(
                **from_description(entry["description"]),
                **fetch(entry["arrays"]),
                extra=fetch(entry["extra"]),
                error_correlations=fetch(entry.get("error_correlations", {})),
                bands={
                    name: labelled(Band(quantity=kind, **fetch(at)), entry.get("labels", {}).get(name, {}))
                    for name, (kind, at) in entry["bands"].items()
                },
            )
            for label, entry in json.loads(file[0].data.tobytes()).items()
        }


def _encode(array: NDArray[Any]) -> NDArray[Any]:
    """Text becomes its code points, in the narrowest type that holds them."""
    if array.dtype.kind == "U":
        points = np.ascontiguousarray(array).view(np.uint32)
        return points.astype(np.uint8 if points.max(initial=0) < 256 else np.int32)
    return np.ascontiguousarray(array).view(np.uint8) if array.dtype.kind in "bS" else array


def _decode(stored: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind == "U":
        return stored.astype(np.uint32).view(dtype)
    return stored.view(dtype) if dtype.kind in "bS" else stored.astype(dtype)

"""How a band's density differs from field to field: as expected, and as found."""

from dataclasses import replace
from typing import Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.marginals.binned import Selected, by_vmax
from copulf.marginals.volumes import Volumes, cosmic_variance, mean_v_over_vmax
from copulf.samples.sample import Field, Sample

WIDEST_FIELD_DEG2 = 3000
"""About a steradian. The fit for cosmic variance takes the field for a box, which a wider one is not."""


def field_results(sample: Sample, name: str, everyone: Selected, space: Volumes) -> dict[str, Any]:
    """`cosmic_variance`, and for several fields `fields` and `field_scatter`. `everyone` has every row."""
    own, counts = space.own[name], []
    fields: dict[str, dict[str, Any]] = {}
    for index, field in enumerate(sample.fields or [Field(sample.name, sample.area_deg2)]):
        rows = (own > 0) & (sample.field_index == index) if sample.fields else own > 0
        if not rows.any() or field.area_deg2 is None:
            continue
        area, typical = field.area_deg2, float(np.median(own[rows]))
        variance = cosmic_variance(area, space.near_edges[index], typical, sample.cosmology.h0)
        fields[field.name] = {
            "area_deg2": area,
            "cosmic_variance": variance if area <= WIDEST_FIELD_DEG2 else None,
        }
        counts.append(everyone.weights[rows].sum())
        if sample.fields:
            galaxies = replace(everyone.take(rows), volume=own[rows] * area)
            fields[field.name] |= {
                "v_over_vmax": mean_v_over_vmax(space.nearer[name][rows], own[rows], galaxies.weight),
                "vmax": by_vmax(galaxies),
            }
    # Fields are taken as independent, and each moves the density by its share of the galaxies.
    variances = np.array([each["cosmic_variance"] for each in fields.values()], float)
    combined = float(np.linalg.norm(variances * counts) / sum(counts))
    found: dict[str, Any] = {"cosmic_variance": None if np.isnan(combined) else combined}
    if sample.fields:
        edges = everyone.take(own > 0).edges
        found |= {
            "fields": fields,
            "field_scatter": _scatter([each["vmax"] for each in fields.values()], edges),
        }
    return found


def _scatter(estimates: list[dict[str, Any]], edges: Floats) -> dict[str, Any]:
    """The standard deviation of φ in each bin that two or more fields span, and what counting alone would give."""
    phi, err = np.full((2, len(estimates), len(edges) - 1), np.nan)
    for row, estimate in enumerate(estimates):
        bins, own = np.nonzero(np.abs(np.subtract.outer(edges[:-1], estimate["log_l_low"])) < 1e-9)
        phi[row, bins], err[row, bins] = estimate["phi"][own], estimate["phi_err"][own]
    count = np.isfinite(phi).sum(axis=0)
    shared = count > 1
    return {
        "log_l_low": edges[:-1][shared],
        "log_l_high": edges[1:][shared],
        "n_fields": count[shared],
        "phi_scatter": np.nanstd(phi[:, shared], axis=0, ddof=1),
        "phi_poisson": np.sqrt(np.nanmean(err[:, shared] ** 2, axis=0)),
    }

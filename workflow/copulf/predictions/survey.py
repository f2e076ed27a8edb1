"""What a planned survey would find, given a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from copulf.arrays import Floats
from copulf.cosmology import WHOLE_SKY_DEG2, Cosmology
from copulf.errors import InputError, suggestion
from copulf.fitting.likelihood import SELECTIONS
from copulf.marginals.marginal import check_values
from copulf.models.copula_model import BivariateModel
from copulf.predictions.mock import observe
from copulf.samples.sample import Band, Sample

Limit = float | Callable[[Floats], Floats]
"""log L, the same at every distance or as a function of redshift."""

MAX_MOCK_GALAXIES = 20_000_000
_SHELLS = 2000


@dataclass(frozen=True)
class Survey:
    area_deg2: float
    z_range: tuple[float, float]
    cuts: Mapping[str, Limit]
    """Of the bands that select."""
    depths: Mapping[str, Limit] = field(default_factory=dict)
    """Detection limits. A band that selects is otherwise as deep as its cut, and any other has no limit."""
    selection: Literal["either", "both"] = "either"
    cosmology: Cosmology = field(default_factory=Cosmology)

    def __post_init__(self) -> None:
        if self.selection not in SELECTIONS:
            raise InputError(
                f"selection: '{self.selection}' is not allowed; {suggestion(self.selection, SELECTIONS)}"
            )
        if not (self.area_deg2 > 0 and 0 <= self.z_range[0] < self.z_range[1]):
            raise InputError(
                "A survey needs a positive area_deg2, and a z_range that increases from 0 or more."
            )


def _at(limits: Mapping[str, Limit], z: Floats) -> dict[str, Floats]:
    return {
        band: limit(z) if callable(limit) else np.full(len(z), limit, float) for band, limit in limits.items()
    }


def counts_within(model: BivariateModel, survey: Survey) -> tuple[Floats, Floats]:
    """Redshifts, and the number of selected galaxies expected out to each."""
    low, high = survey.z_range
    edges = low + (high - low) * np.linspace(0, 1, _SHELLS + 1) ** 2
    z = (edges[1:] + edges[:-1]) / 2
    cuts = _at(survey.cuts, z)
    check_values(model.marginals, _at(survey.depths, z) | cuts)
    selected = np.exp(model.ln_selected(cuts, z, survey.selection))
    in_shells = model.n0 * selected * np.diff(survey.cosmology.volume(edges, survey.area_deg2))
    return edges, np.concatenate([[0], np.cumsum(in_shells)])


def predict_counts(model: BivariateModel, survey: Survey) -> dict[str, float]:
    """Expected numbers: `total`, above the cut of each band, and above `both` where there are two."""

    def total(cuts: Mapping[str, Limit], selection: Literal["either", "both"]) -> float:
        part = Survey(survey.area_deg2, survey.z_range, cuts, {}, selection, survey.cosmology)
        return float(counts_within(model, part)[1][-1])

    counts = {band: total({band: cut}, "either") for band, cut in survey.cuts.items()}
    both = {"both": total(survey.cuts, "both")} if len(counts) == 2 else {}
    return {"total": total(survey.cuts, survey.selection), **counts, **both}


def mock_catalogue(
    model: BivariateModel,
    survey: Survey,
    seed: int | np.random.Generator = 0,
    n: int | None = None,
    errors: Mapping[str, float] | None = None,
) -> Sample:
    """A simulated, unclustered sample: as many galaxies as chance gives, or `n`. `errors` are in dex."""
    rng = np.random.default_rng(seed)
    edges, counts = counts_within(model, survey)
    check_values(model.marginals, dict.fromkeys(errors or {}, np.nan))
    if n is not None and not counts[-1]:
        raise InputError(
            "The model has no galaxies above these cuts; check that they are log L in solar units."
        )
    if (n or counts[-1]) > MAX_MOCK_GALAXIES:
        raise InputError(
            f"{n or counts[-1]:.3g} galaxies are past the limit of {MAX_MOCK_GALAXIES:,}; lower `n`."
        )
    size = int(rng.poisson(counts[-1])) if n is None else n
    z = np.interp(rng.random(size) * counts[-1], counts, edges)
    cuts, depths = _at(survey.cuts, z), _at({**survey.cuts, **survey.depths}, z)
    bands = {
        name: Band(
            log_l=np.zeros(size),
            is_limit=np.zeros(size, bool),
            cut=cuts.get(name, np.full(size, np.nan)),
            depth=depths.get(name),
            err=np.full(size, errors[name]) if errors and name in errors else None,
        )
        for name in model.bands
    }
    # A fixed size stands for the area that would hold so many, if the sky is that large.
    area = survey.area_deg2 * (1 if n is None else n / float(counts[-1]))
    template = Sample(
        id=np.arange(1, size + 1).astype(f"U{len(str(size))}"),
        z=z,
        bands=bands,
        selection=survey.selection,
        area_deg2=area if area <= WHOLE_SKY_DEG2 else None,
        z_range=survey.z_range,
        cosmology=survey.cosmology,
        name="mock",
    )
    return observe(model, template, rng)

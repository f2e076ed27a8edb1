"""What a planned survey would find, given a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from copulf.arrays import Floats
from copulf.cosmology import WHOLE_SKY_DEG2, Cosmology
from copulf.errors import InputError
from copulf.fitting.likelihood import chance_of_selection
from copulf.marginals.marginal import check_values
from copulf.models.copula_model import CopulaModel
from copulf.predictions.mock import observe
from copulf.samples.sample import Band, Sample
from copulf.samples.selection import Cuts

Limit = float | Callable[[Floats], Floats]
"""log L, the same at every distance or as a function of redshift."""

MAX_MOCK_GALAXIES = 20_000_000
_SHELLS = 2000


@dataclass(frozen=True)
class Survey:
    """A survey that is planned, for `predict_counts` and `mock_catalogue`.

    Parameters
    ----------
    area_deg2 : float
        The sky that it covers.
    z_range : (float, float)
        Its lowest and highest redshift.
    cuts : mapping of str to float or callable
        For each band that selects, a log L or a function of redshift that gives one, as `flux_limit` makes.
    depths : mapping of str to float or callable, optional
        Detection limits. A band that selects is otherwise as deep as its cut, and any other has no limit.
    selection : {"either", "both"}, default "either"
        Whether a galaxy has to pass one of two cuts, or both.
    cosmology : Cosmology, optional
        Flat, with H0 = 70 and Ωm = 0.3, by default.

    Examples
    --------
    >>> import copulf
    >>> cut = copulf.flux_limit(80, "uJy", "24 um", "mips_15")
    >>> copulf.Survey(area_deg2=0.5, z_range=(0.6, 0.8), cuts={"tir": cut}).selection
    'either'
    """

    area_deg2: float
    z_range: tuple[float, float]
    cuts: Mapping[str, Limit]
    depths: Mapping[str, Limit] = field(default_factory=dict)
    selection: Literal["either", "both"] = "either"
    cosmology: Cosmology = field(default_factory=Cosmology)

    def __post_init__(self) -> None:
        Cuts(self.selection)
        if not (self.area_deg2 > 0 and 0 <= self.z_range[0] < self.z_range[1]):
            raise InputError(
                "A survey needs a positive area_deg2, and a z_range that increases from 0 or more."
            )


def _at(limits: Mapping[str, Limit], z: Floats) -> dict[str, Floats]:
    return {
        band: limit(z) if callable(limit) else np.full(len(z), limit, float) for band, limit in limits.items()
    }


def template(
    model: CopulaModel, survey: Survey, z: Floats, errors: Mapping[str, float] | None = None
) -> Sample:
    """Galaxies at these redshifts, with the survey's cuts, depths and errors, but no values yet."""
    size, errors = len(z), errors or {}
    cuts, depths = _at(survey.cuts, z), _at({**survey.cuts, **survey.depths}, z)
    check_values(model.marginals, dict.fromkeys(errors, np.nan) | depths | cuts)
    bands = {
        name: Band(
            log_l=np.zeros(size),
            is_limit=np.zeros(size, bool),
            cut=cuts.get(name, np.full(size, np.nan)),
            depth=depths.get(name),
            err=np.full(size, errors[name]) if name in errors else None,
        )
        for name in model.bands
    }
    return Sample(
        id=np.arange(1, size + 1).astype(f"U{len(str(size))}"),
        z=z,
        bands=bands,
        selection=Cuts(survey.selection),
        z_range=survey.z_range,
        cosmology=survey.cosmology,
        name="mock",
    )


def counts_within(
    model: CopulaModel, survey: Survey, errors: Mapping[str, float] | None = None
) -> tuple[Floats, Floats]:
    """Redshifts, and the number of selected galaxies expected out to each."""
    low, high = survey.z_range
    edges = low + (high - low) * np.linspace(0, 1, _SHELLS + 1) ** 2
    shells = template(model, survey, (edges[1:] + edges[:-1]) / 2, errors)
    with np.errstate(all="ignore"):
        chances = np.exp(chance_of_selection(shells, model).value(model))
    in_shells = model.n0 * chances * np.diff(survey.cosmology.volume(edges, survey.area_deg2))
    return edges, np.concatenate([[0], np.cumsum(in_shells)])


def predict_counts(model: CopulaModel, survey: Survey) -> dict[str, float]:
    """How many galaxies a survey would find.

    Parameters
    ----------
    model : CopulaModel
        Of any number of bands, such as a fit's `model`.
    survey : Survey
        With cuts in one band, or in two that the first tree of the model's vine joins.

    Returns
    -------
    dict of str to float
        The `total`, the number above each band's cut, and the number above `both` where there are two.

    Examples
    --------
    >>> import copulf
    >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> counts = copulf.predict_counts(model, copulf.Survey(100, (0.01, 0.05), {"fuv": 9.5, "tir": 10.5}))
    >>> round(counts["fuv"] + counts["tir"] - counts["both"] - counts["total"])
    0
    """

    def total(**changes: Any) -> float:
        return float(counts_within(model, replace(survey, **changes))[1][-1])

    counts = {band: total(cuts={band: cut}) for band, cut in survey.cuts.items()}
    return {"total": total(), **counts, **({"both": total(selection="both")} if len(counts) == 2 else {})}


def mock_catalogue(
    model: CopulaModel,
    survey: Survey,
    seed: int | np.random.Generator = 0,
    n: int | None = None,
    errors: Mapping[str, float] | None = None,
) -> Sample:
    """Draw the sample that a survey would find: unclustered, and labelled as simulated.

    Parameters
    ----------
    model : CopulaModel
        Of any number of bands, such as a fit's `model`.
    survey : Survey
        Its cuts choose the galaxies, and values below its depths become upper limits.
    seed : int or numpy.random.Generator, default 0
        The source of chance.
    n : int, optional
        The number of galaxies, up to 20 million. By default, as many as chance gives.
    errors : mapping of str to float, optional
        Each band's measurement error in dex, added before the cuts are applied.

    Returns
    -------
    Sample

    Examples
    --------
    >>> import copulf
    >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> mock = copulf.mock_catalogue(model, copulf.Survey(100, (0.01, 0.05), {"tir": 10.0}), n=50)
    >>> len(mock), mock.simulated, bool(mock.bands["tir"].log_l.min() >= 10)
    (50, True, True)
    """
    rng = np.random.default_rng(seed)
    edges, counts = counts_within(model, survey, errors)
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
    # A fixed size stands for the area that would hold so many, if the sky is that large.
    area = survey.area_deg2 * (1 if n is None else n / float(counts[-1]))
    empty = replace(template(model, survey, z, errors), area_deg2=area if area <= WHOLE_SKY_DEG2 else None)
    return observe(model, empty, rng)

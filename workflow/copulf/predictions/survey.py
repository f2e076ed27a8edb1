"""What a planned survey would find, given a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.cosmology import WHOLE_SKY_DEG2
from copulf.core.errors import InputError, MissingInput
from copulf.fitting.counts import ExpectedCounts
from copulf.fitting.mocks import observe
from copulf.fitting.model import Model
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample
from copulf.samples.survey import Survey

MAX_MOCK_GALAXIES = 20_000_000


def model_of(source: Fit[Model] | Model) -> Model:
    """Return the model of a whole population that a fit has, or that is given."""
    model = source.model if isinstance(source, Fit) else source
    if model.given:
        raise MissingInput(
            f"The {model} is conditional on {model.given}, so it does not say how many galaxies have each "
            f"{model.given}. Fit a sample whose cuts are stated."
        )
    return model


def shell_counts(model: Model, survey: Survey, errors: Mapping[str, float] | None = None) -> Floats:
    """Return the selected galaxies that are expected in each of the survey's shells."""
    model.check_values(dict.fromkeys([*(errors or {}), *survey.depths, *survey.cuts], np.nan))
    shells = survey.shells(model.bands, errors)
    bands = shells.template.bands
    model.check_values({name: band.depth for name, band in bands.items() if band.depth is not None})
    model.check_values({name: band.cut for name, band in bands.items()})
    return ExpectedCounts(shells, model)(model)


def _require_absolute(model: Model, otherwise: str = "") -> None:
    if not model.is_absolute:
        raise MissingInput(
            f"The {model} has no density in Mpc⁻³. Fit a sample that has its area_deg2{otherwise}."
        )


def predict_counts(model: Fit[Model] | Model, survey: Survey) -> dict[str, float]:
    """How many galaxies a survey would find.

    Parameters
    ----------
    model : Fit or Model
        Any fit, or its model.
    survey : Survey
        A vine takes cuts in one band, or in two that its first tree joins.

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
    _require_absolute(population := model_of(model))

    def total(**changes: Any) -> float:
        return float(shell_counts(population, replace(survey, **changes)).sum())

    counts = {band: total(cuts={band: cut}) for band, cut in survey.cuts.items()}
    return {"total": total(), **counts, **({"both": total(selection="both")} if len(counts) == 2 else {})}


def mock_catalogue(
    model: Fit[Model] | Model,
    survey: Survey,
    seed: int | np.random.Generator = 0,
    n: int | None = None,
    errors: Mapping[str, float] | None = None,
) -> Sample:
    """Draw the sample that a survey would find: unclustered, and labelled as simulated.

    Parameters
    ----------
    model : Fit or Model
        Any fit, or its model.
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
    rng, model = np.random.default_rng(seed), model_of(model)
    if n is None:
        _require_absolute(model, ", or give `n`")
    counts = np.append(0, shell_counts(model, survey, errors).cumsum())
    if n is not None and not counts[-1]:
        raise InputError(
            "The model has no galaxies above these cuts; check that they are log L in solar units."
        )
    if (n or counts[-1]) > MAX_MOCK_GALAXIES:
        raise InputError(
            f"{n or counts[-1]:.3g} galaxies are past the limit of {MAX_MOCK_GALAXIES:,}; lower `n`."
        )
    size = int(rng.poisson(counts[-1])) if n is None else n
    z = np.interp(rng.random(size) * counts[-1], counts, survey.shell_edges)
    # A fixed size stands for the area that would hold so many, if the sky is that large.
    area = survey.area_deg2 * (1 if n is None else n / float(counts[-1]))
    is_known = model.is_absolute and area <= WHOLE_SKY_DEG2
    empty = replace(survey.template(model.bands, z, errors), area_deg2=area if is_known else None)
    return observe(model, empty, rng)

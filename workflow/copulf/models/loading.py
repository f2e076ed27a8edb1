"""Reading a saved fit, of any format version."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from copulf.core.errors import InputError, Skipped, suggestion
from copulf.core.files import read_json
from copulf.fitting.result import FORMAT_VERSION, Fit
from copulf.models.copula.model import CopulaModel
from copulf.models.function.model import FunctionModel
from copulf.models.line.model import RelationModel
from copulf.models.smooth.model import SmoothModel
from copulf.models.smooth.stored_spline import StoredSpline

_KINDS: dict[str, Any] = {
    "copula": CopulaModel,
    "mixtures": SmoothModel,
    "smooth": StoredSpline,
    "function": FunctionModel,
    "relation": RelationModel,
}


def fit_from_dict(saved: dict[str, Any]) -> Fit[Any]:
    kept: Any = saved.get("kept")
    # JSON has no infinity, so an open end is saved as null.
    intervals = {
        label: (-np.inf if ends[0] is None else ends[0], np.inf if ends[1] is None else ends[1])
        for label, ends in saved.get("intervals", {}).items()
        if label in saved["parameters"]
    }
    model = _KINDS[saved["model"].get("kind", "copula")].from_dict(saved)
    return Fit(
        model,
        model.covariance_from(saved),
        tuple(saved["undetermined"]),
        saved["log_likelihood"],
        saved["n_galaxies"],
        saved["simulated"],
        saved["floor_limited_by"],
        saved.get("given"),
        saved.get("error_nodes", 1),
        tuple(saved.get("ranking", ())),
        saved.get("effective_parameters"),
        tuple(saved.get("pinned", ())),
        outliers=tuple(saved.get("outliers", ())),
        kept=kept and (Skipped(kept["skipped"]) if "skipped" in kept else fit_from_dict(kept)),
        find_influential=partial(dict, saved.get("influential", {})),
        find_intervals=partial(dict, intervals),
        saved_relations=saved.get("relations"),
        structure_variances={label: error**2 for label, error in saved.get("structure_errors", {}).items()},
        cosmic_variance=saved.get("cosmic_variance"),
        misfit_dex=saved.get("misfit_dex", 0.0),
    )


def load_fit(path: str | Path, band: str | None = None) -> Fit[Any]:
    """Read a saved fit, of any number of bands and from any release.

    Parameters
    ----------
    path : str or Path
        A file from `Fit.save`, or one of the workflow's fits, such as `smooth.json`, `blf.json` or `vine.json`.
    band : str, optional
        Whose fit, in a file that has one for each band, such as `functions.json`. A smooth fit is the same for all
        its bands.

    Returns
    -------
    Fit

    Raises
    ------
    InputError
        If the file holds no fit. For one that the workflow left out, the message says why it did.

    Examples
    --------
    >>> import tempfile, copulf
    >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> sample = copulf.mock_catalogue(model, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=200)
    >>> fit = copulf.fit_blf(sample, "z0")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/fit.json")
    ...     copulf.load_fit(f"{folder}/fit.json").errors == fit.errors
    True
    """
    try:
        saved = read_json(Path(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a fit: {error}") from None
    if band is not None:
        shared = saved.get("model", {}).get("frame", {}).get("bands", ())
        if band not in (each := saved.get("bands") or dict.fromkeys(shared, saved)):
            hint = suggestion(band, each) if each else "leave `band` out"
            raise InputError(f"{path} has no separate fit for '{band}'; {hint}")
        saved = each[band]
    if isinstance(saved.get("skipped"), str):
        raise InputError(f"{path} holds no fit: {saved['skipped']}")
    if saved.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer copulf (format {saved['format_version']}); upgrade.")
    if "covariance" not in saved:
        raise InputError(f"{path} is not a fit, such as blf.json, joint.json or vine.json.")
    return fit_from_dict(saved)

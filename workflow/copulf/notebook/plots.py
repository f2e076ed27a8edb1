"""Any fit, drawn on one panel."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, suggestion
from copulf.core.uncertainty import standard_error
from copulf.figures.galaxies import draw_galaxies
from copulf.figures.marginals import draw_binned, draw_own_function, on_one_footing
from copulf.figures.relations import draw_line, draw_median, draw_smooth
from copulf.figures.style import BLACK, PER_VOLUME, RELATIVE, VERMILION, axis_label, draw_curve, plain
from copulf.fitting.preparation import as_fitted_sample
from copulf.fitting.result import Fit
from copulf.marginals.forms import Form
from copulf.marginals.nonparametric import estimate_marginals
from copulf.models.copula.model import CopulaFit
from copulf.models.function.model import FunctionModel
from copulf.models.line.model import RelationModel
from copulf.notebook.tables import relations_of
from copulf.predictions.ratios import ONE_SIGMA
from copulf.reporting.record import Curve, relation_curve
from copulf.samples.sample import Sample

# With no sample to set the range, a function is drawn this far from its knee.
_ABOUT_KNEE_DEX = np.array([-1.5, 0.5])


def plot(fit: Fit[Any], axes: Axes | None, sample: Sample | None, band: str | None) -> Axes:
    if axes is None:
        from matplotlib import pyplot  # Deferred: it chooses a backend.

        axes = pyplot.subplots(layout="constrained")[1]
    if sample is not None:
        sample = replace(sample, is_outlier=np.isin(sample.id, fit.outliers))
    if isinstance(fit.model, FunctionModel):
        _chosen(band, [fit.model.band])
        names = [_draw_function(axes, sample, fit)]
    elif isinstance(fit.model, RelationModel):
        names = [fit.model.x, _chosen(band, [fit.model.y])]
        if sample is not None:
            draw_galaxies(axes, sample, (names[0], names[1]))
        draw_line(axes, fit)
    elif fit.effective_parameters:
        relations = relations_of(fit, sample)
        band = _chosen(band, list(relations))
        names = [relations[band]["given"], band]
        draw_smooth(axes, sample, fit, relation_curve(band, relations[band]))
    else:
        names = _draw_copula(axes, sample, fit, band)
    for name, key in zip(names, ("xlabel", "ylabel"), strict=False):
        axes.update({key: f"log {plain(name)}" if sample is None else axis_label(name, sample.bands[name])})
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize="small")
    if fit.simulated:
        axes.text(0.98, 0.02, "SIMULATED DATA", color=VERMILION, ha="right", transform=axes.transAxes)
    return axes


def _chosen(band: str | None, bands: list[str]) -> str:
    if band is not None and band not in bands:
        raise InputError(f"This fit cannot draw '{band}' upright; {suggestion(band, bands)}")
    return band or bands[0]


def _across(sample: Sample | None, fit: Fit[Any], band: str, form: Form) -> Floats:
    if sample is None:
        low, high = form.log_l_star + _ABOUT_KNEE_DEX
    else:
        low, high = as_fitted_sample(sample, fit).bands[band].detected_range
    return np.linspace(low, high, 60)


def _draw_function(axes: Axes, sample: Sample | None, fit: Fit[FunctionModel]) -> str:
    if sample is not None:
        fitted = as_fitted_sample(sample, fit)
        binned = estimate_marginals(fitted, {})["bands"][fit.model.band]
        binned, average = on_one_footing(fitted, fit.model, binned)
        if binned["estimators"]:
            draw_binned(axes, fit.model.band, sample.bands[fit.model.band], binned)
            draw_own_function(axes, fit, binned, average)
            axes.set_title("")
            return fit.model.band
    x = _across(sample, fit, fit.model.band, fit.model.marginal.form)
    error = standard_error(lambda model: np.log10(model.density(x)), fit.model, fit.nudged_models)
    draw_curve(axes, x, np.log10(fit.model.density(x)), error, BLACK, label="fitted function ± 1 σ")
    axes.set_ylabel(PER_VOLUME if fit.model.is_absolute else RELATIVE)
    return fit.model.band


def _draw_copula(axes: Axes, sample: Sample | None, fit: CopulaFit, band: str | None) -> list[str]:
    """Draw a band against the one that is given, or the first; or draw that one against the next."""
    bands = sorted(fit.model.bands, key=lambda name: name != fit.given)
    upright = _chosen(band, [*bands[1:], *bands[: not fit.given]])
    given = next(name for name in bands if name != upright)
    x = _across(sample, fit, given, fit.model.marginals[given].form)

    def quantiles(model: Any) -> Floats:
        found = model.conditional_quantile(upright, ONE_SIGMA[:, None], {given: x})
        return np.where(np.isfinite(found), found, np.nan)

    errors = standard_error(quantiles, fit.model, fit.nudged_models)
    curves: dict[str, Floats] = {}
    for key, values, error in zip(("p16", "median", "p84"), quantiles(fit.model), errors, strict=True):
        curves |= {key: values, f"{key}_err": error + np.zeros(len(x))}
    if sample is not None:
        draw_galaxies(axes, sample, (given, upright))
    draw_median(axes, Curve(upright, given, x, curves), "copula's")
    return [given, upright]

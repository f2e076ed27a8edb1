"""Any fit, drawn on one panel."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, suggestion
from copulf.figures import style
from copulf.figures.galaxies import draw_galaxies
from copulf.figures.marginals import Panel
from copulf.figures.relations import draw_line, draw_median, draw_smooth
from copulf.fitting.preparation import as_fitted_sample
from copulf.fitting.result import Fit
from copulf.marginals.forms import Form
from copulf.marginals.nonparametric import estimate_marginals
from copulf.models.function.model import FunctionModel
from copulf.models.line.model import RelationModel
from copulf.notebook.tables import relations_of
from copulf.predictions.ratios import ONE_SIGMA
from copulf.reporting.numbers import SIMULATED_LABEL
from copulf.reporting.record import Curve
from copulf.samples.sample import Sample


def plot(fit: Fit[Any], axes: Axes | None, sample: Sample | None, band: str | None) -> Axes:
    if axes is None:
        from matplotlib import pyplot  # Deferred: it chooses a backend.

        axes = pyplot.subplots(layout="constrained")[1]
    if sample is not None:
        sample = replace(sample, is_outlier=np.isin(sample.id, fit.outliers))
    if isinstance(fit.model, FunctionModel):
        names = [_chosen(band, [fit.model.band])]
        _draw_function(axes, sample and as_fitted_sample(sample, fit), fit)
    elif isinstance(fit.model, RelationModel):
        names = [fit.model.x, _chosen(band, [fit.model.y])]
        draw_line(axes, fit)
    elif fit.effective_parameters:
        relations = relations_of(fit, sample)
        names = [relations[band := _chosen(band, list(relations))]["given"], band]
        draw_smooth(axes, sample, fit, Curve(relations[band] | {"band": band}))
    else:
        # A copula draws a band against the one that is given, or the first; or that one against the next.
        bands = sorted(fit.model.bands, key=lambda name: name != fit.given)
        band = _chosen(band, [*bands[1:], *bands[: not fit.given]])
        names = [next(name for name in bands if name != band), band]
        draw_median(axes, _percentiles(fit, sample, *names), "copula's")
    if sample is not None and len(names) == 2 and not fit.effective_parameters:
        draw_galaxies(axes, sample, names)
    for name, axis in zip(names, (axes.xaxis, axes.yaxis), strict=False):
        axis.set_label_text(f"log {style.plain(name)}" if sample is None else style.axis_label(name, sample))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize="small")
    if fit.simulated:
        axes.text(0.98, 0.02, SIMULATED_LABEL, color=style.VERMILION, ha="right", transform=axes.transAxes)
    return axes


def _chosen(band: str | None, bands: list[str]) -> str:
    if band is not None and band not in bands:
        raise InputError(f"This fit cannot draw '{band}' upright; {suggestion(band, bands)}")
    return band or bands[0]


def _across(sample: Sample | None, band: str, form: Form) -> Floats:
    """Span the detections or, with no sample, the neighbourhood of the knee."""
    if sample is None:
        return form.log_l_star + np.linspace(-1.5, 0.5, 60)
    return np.linspace(*sample.bands[band].detected_range, 60)


def _draw_function(axes: Axes, sample: Sample | None, fit: Fit[Any]) -> None:
    band = fit.model.band
    if sample is not None and (binned := estimate_marginals(sample, {})["bands"][band])["estimators"]:
        Panel(axes, sample, band, binned, fit).add_function(fit)
        return
    x = _across(sample, band, fit.model.marginal.form)
    curve = Curve.of(fit, x, None, log_phi=lambda model: np.log10(model.density(x)))
    style.draw_curve(axes, curve, "log_phi", style.BLACK, "fitted function ± 1 σ")
    axes.set_ylabel(style.PER_VOLUME if fit.model.is_absolute else style.RELATIVE)


def _percentiles(fit: Fit[Any], sample: Sample | None, given: str, band: str) -> Curve:
    x = _across(sample and as_fitted_sample(sample, fit), given, fit.model.marginals[given].form)

    def quantile(level: float, model: Any) -> Floats:
        return np.ma.masked_invalid(model.conditional_quantile(band, level, {given: x})).filled(np.nan)

    levels = zip(("p16", "median", "p84"), ONE_SIGMA, strict=True)
    return Curve.of(fit, x, None, **{key: partial(quantile, level) for key, level in levels})

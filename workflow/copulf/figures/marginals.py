"""The nonparametric functions of each band, over the analytic ones."""

import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.core.arrays import LN10, Floats
from copulf.core.uncertainty import standard_error
from copulf.figures import style
from copulf.figures.style import legend_above
from copulf.fitting.model import Model
from copulf.marginals.forms import form_from_dict
from copulf.marginals.selection_probability import chance
from copulf.models.function.model import FunctionModel
from copulf.models.function.shape import FunctionFit
from copulf.reporting.methods import short
from copulf.reporting.names import proper_name
from copulf.reporting.numbers import Verdict, flagged
from copulf.reporting.record import Curve, Record
from copulf.samples.sample import Band, Sample
from copulf.samples.survey import shells_of

# Each has a label, a marker, a colour, and the sideways shift in bin widths that keeps the three apart.
_ESTIMATORS = {
    "vmax": (r"$1/V_\mathrm{max}$", "o", style.BLUE, -0.12),
    "swml": ("SWML", "s", style.VERMILION, 0.0),
    "c_minus": (r"$C^-$", "^", style.GREEN, 0.12),
    "bivariate_swml": ("bivariate SWML", "s", style.VERMILION, 0.0),
}
_MOST_COLUMNS = 3
_FIELD_MARKERS = "x+1234"
_EPOCHS, _VALUES = 40, 60


@dataclass(frozen=True, eq=False)
class VolumeAverage:
    """What 1/Vmax measures of a function that evolves: ∫ φ(L, z) P(selected | L, z) dV / ∫ P(selected | L, z) dV."""

    band: str
    log_l: Floats
    z: Floats
    shares: Floats
    """The share of each value's volume (rows) that is nearest to each redshift."""

    def log_phi(self, model: Model) -> Floats:
        return np.log10((self.shares * model.density({self.band: self.log_l[:, None]}, z=self.z)).sum(axis=1))


def on_one_footing(
    sample: Sample, model: FunctionModel, band: dict[str, Any]
) -> tuple[dict[str, Any], VolumeAverage | None]:
    """Return the points that a function can be compared with, and the average to take of it if it evolves.

    Only the whole sample's 1/Vmax is then kept. SWML and C⁻ assume one shape, and each field sees other redshifts.
    """
    vmax, is_coupled = band["estimators"].get("vmax"), sample.selection.couples_bands(sample)
    if is_coupled or not (vmax and model.evolves and model.is_absolute):
        return band, None
    shells, log_l = shells_of(sample), np.linspace(vmax["log_l_low"][0], vmax["log_l_high"][-1], _VALUES)
    areas = (shells.counts / np.bincount(shells.zone, shells.counts)[shells.zone])[shells.depth]
    seen = chance(shells.template, model.band, {model.band: log_l[:, None]}) * areas * shells.volume
    times = np.log1p(shells.template.z)
    epochs = np.linspace(times.min(), times.max(), _EPOCHS)
    volume = seen @ np.eye(_EPOCHS)[np.abs(times[:, None] - epochs).argmin(axis=1)]
    rows = volume.any(axis=1)
    shares = volume[rows] / volume[rows].sum(axis=1, keepdims=True)
    points = band | {"estimators": {"vmax": vmax}, "fields": {}}
    return points, VolumeAverage(model.band, log_l[rows], np.expm1(epochs), shares)


def draw_marginals(record: Record) -> Figure:
    """Draw each band's binned function with its fits. A band that has none is shown by its plain counts."""
    sample, joint = record.sample, record.fits.get("joint")
    figure, panels = style.new_panels(
        sample.name, sample.simulated, len(record.binned), _MOST_COLUMNS, aspect=1.05
    )
    for axes, (name, binned) in zip(panels, record.binned.items(), strict=True):
        smooth = record.smooth_functions.get(name)
        smooth = smooth if smooth and np.isfinite(smooth["log_phi"]).sum() > 2 else None
        if not (binned["estimators"] or smooth):
            _draw_counts(axes, name, sample.bands[name])
            continue
        own = record.functions.get(name)
        points, average = on_one_footing(sample, own.fit.model, binned) if own else (binned, None)
        if smooth and average:
            columns = {"log_phi": average.log_phi(record.smooth.fit.model), "log_phi_err": np.nan}
            smooth = replace(smooth, x=average.log_l, columns=columns)
        draw_binned(axes, name, sample.bands[name], points, smooth, record.is_absolute)
        if own:
            draw_own_function(axes, own.fit, points, average, own.verdict)
        if not average and (smooth or (own and own.fit.model.evolves)):
            _note(axes, f"curves at z = {record.z:.2g}")
        # Where a band does not select, its joint fit rests on galaxies that the sample lacks.
        if joint and binned["estimators"]:
            form, grid = joint.fit.model.marginals[name].form, np.linspace(*axes.get_xlim(), 200)
            start = min(estimate["log_l_low"][0] for estimate in binned["estimators"].values())
            ln_scale = form.ln_cumulative(np.array([start])) if binned["normalisation"] == "unit" else 0
            label = flagged("joint fit", joint.verdict)
            axes.plot(grid, (form.ln_phi(grid) - ln_scale) / LN10, "--", color=style.PURPLE, label=label)
    legend_above(figure)
    return figure


def _note(axes: Axes, text: str) -> None:
    axes.text(0.96, 0.96, text, transform=axes.transAxes, size=8, ha="right", va="top")


def _draw_counts(axes: Axes, name: str, band: Band) -> None:
    edges = np.histogram_bin_edges(band.log_l[np.isfinite(band.log_l)], 20)
    for rows, dashes, label in ((band.detected, "-", "detections"), (band.is_limit, ":", "upper limits")):
        if rows.any():
            counts = np.histogram(band.log_l[rows], edges)[0]
            axes.stairs(counts, edges, color=style.BLUE, linestyle=dashes, label=label)
    axes.set(xlabel=style.axis_label(name, band), ylabel="galaxies", ylim=(0, 1.2 * axes.get_ylim()[1]))
    axes.set_title("Counts in the sample, not corrected for selection", size=8)


def draw_binned(
    axes: Axes,
    name: str,
    named: Band,
    band: dict[str, Any],
    smooth: Curve | None = None,
    is_absolute: bool = False,
) -> None:
    """Draw a `band`'s entry in marginals.json. `is_absolute` says whether the `smooth` function is per Mpc³."""
    analytic = band["analytic"] and form_from_dict(band["analytic"])
    axes.set_xlabel(style.axis_label(name, named))
    axes.set_ylabel(
        r"$\log\,(\mathrm{fraction\,/\,dex})$" if band["normalisation"] == "unit" else style.PER_VOLUME
    )
    points = [_draw_estimate(axes, key, estimate) for key, estimate in band["estimators"].items()]
    _draw_fields(axes, band.get("fields", {}))
    if smooth and (points or is_absolute or not analytic):
        log_phi = smooth["log_phi"]
        if points and not (is_absolute and band["normalisation"] == "density"):
            log_phi = log_phi + _offset(_steadiest(band), smooth.x, log_phi)
        elif not is_absolute:
            axes.set_ylabel(style.RELATIVE)
        label = flagged("smooth fit", smooth.verdict)
        style.draw_curve(axes, smooth.x, log_phi, smooth["log_phi_err"], style.SKY, label=label, zorder=1.6)
        points = points or [np.array([smooth.x, log_phi])[:, np.isfinite(log_phi)]]
    if points:
        log_l, log_phi = np.concatenate(points, axis=1)
        axes.set(xlim=(log_l.min() - 0.3, log_l.max() + 0.4), ylim=(log_phi.min() - 0.7, log_phi.max() + 0.7))
    elif analytic:
        axes.set_xlim(analytic.log_l_star - 2, analytic.log_l_star + 2)
        axes.set_ylim(analytic.log_phi_star - 5, analytic.log_phi_star + 2.5)
    axes.set_title(_heading(band), size=8)
    axes.text(0.04, 0.04, "\n".join(_facts(band)), transform=axes.transAxes, size=8)
    if analytic:
        curve = analytic.ln_phi(grid := np.linspace(*axes.get_xlim(), 200)) / LN10
        axes.plot(grid, curve, color=style.BLACK, label="given function")
        if over := band["overdensity"]:
            label = "the same, times the overdensity"
            axes.plot(grid, curve + np.log10(over["factor"]), ":", color=style.BLACK, label=label)
    if published := band.get("published"):
        log_l, phi, err = (np.array(published[key], float) for key in ("log_l", "phi", "phi_err"))
        label = style.plain(textwrap.fill(short(published["label"]), 26))
        _draw_points(axes, log_l, phi, err, marker=".", color=style.GREY, alpha=0.6, zorder=1, label=label)


def _steadiest(band: dict[str, Any]) -> dict[str, Any]:
    """Return the estimate that clustering biases least, which is the last."""
    return next(reversed(band["estimators"].values()))


def _offset(estimate: dict[str, Any], log_l: Floats, curve: Floats) -> float:
    """Return the shift that lays a curve over the points."""
    low, high, phi, n = (style.floats(estimate[column]) for column in ("log_l_low", "log_l_high", "phi", "n"))
    at_points = np.interp((low + high) / 2, log_l, curve, left=np.nan, right=np.nan)
    shown = (phi > 0) & np.isfinite(at_points)
    return (
        float(np.average(np.log10(phi[shown]) - at_points[shown], weights=n[shown]))
        if shown.any()
        else np.nan
    )


def draw_own_function(
    axes: Axes,
    fit: FunctionFit,
    band: dict[str, Any],
    average: VolumeAverage | None,
    verdict: Verdict | None = None,
) -> None:
    """Draw a fitted function over a `band`'s binned points. With no density of its own it is scaled to them."""
    if not band["estimators"]:
        return
    estimate, form = _steadiest(band), fit.model.marginal.form.name
    grid = np.linspace(estimate["log_l_low"][0], estimate["log_l_high"][-1], 100)
    if average:
        grid = average.log_l
        _note(axes, "curves averaged over z,\nas the points are")

    def log_phi(model: FunctionModel) -> Floats:
        curve = average.log_phi(model) if average else model.marginal.form.ln_phi(grid) / LN10
        is_absolute = model.is_absolute and band["normalisation"] == "density"
        return curve if is_absolute else curve + _offset(estimate, grid, curve)

    # The curvature of an undetermined parameter says nothing of how far it could move.
    error = standard_error(log_phi, fit.model, fit.nudged_models) * (np.nan if fit.undetermined else 1)
    look: Any = {"linestyle": style.dashes_of(verdict), "zorder": 1.5}
    label = flagged(f"fitted {proper_name(form)} function", verdict)
    style.draw_curve(axes, grid, log_phi(fit.model), error, style.ORANGE, label=label, **look)


def _draw_estimate(axes: Axes, key: str, estimate: dict[str, Any]) -> Floats:
    """Draw one estimator, and return its points. A bin of fewer than five galaxies gets an open symbol."""
    label, marker, colour, shift = _ESTIMATORS[key]
    low, high, phi, err, n = (
        np.array(estimate[column], float) for column in ("log_l_low", "log_l_high", "phi", "phi_err", "n")
    )
    log_l = (low + high) / 2 + shift * (high - low)
    look = {"marker": marker, "color": colour, "markersize": 3.2, "markeredgewidth": 0.7}
    for rows, own in ((n >= 5, {"label": label}), ((n > 0) & (n < 5), {"markerfacecolor": "white"})):
        _draw_points(axes, log_l[rows], phi[rows], err[rows], **look, **own)
    return np.array([log_l[phi > 0], np.log10(phi[phi > 0])])


def _draw_fields(axes: Axes, fields: dict[str, Any]) -> None:
    """Draw each field's own 1/Vmax, named if there are few enough to tell apart."""
    named = len(fields) <= len(_FIELD_MARKERS)
    for index, (name, field) in enumerate(fields.items()):
        low, high, phi = (style.floats(field["vmax"][key]) for key in ("log_l_low", "log_l_high", "phi"))
        label = f"field {style.plain(name)}" if named else None if index else f"each of {len(fields)} fields"
        log_l, marker = (low + high)[phi > 0] / 2, _FIELD_MARKERS[index if named else 0]
        look: dict[str, Any] = {"color": style.GREY, "markeredgewidth": 0.6, "zorder": 1}
        axes.plot(log_l, np.log10(phi[phi > 0]), marker, label=label, **look)


def _draw_points(axes: Axes, log_l: Floats, phi: Floats, err: Floats, **look: Any) -> None:
    """Errors are those of log φ, which stay finite in a bin of one galaxy."""
    rows = phi > 0
    bars = err[rows] / phi[rows] / LN10
    axes.errorbar(log_l[rows], np.log10(phi[rows]), bars, linestyle="none", elinewidth=0.6, **look)


def _heading(band: dict[str, Any]) -> str:
    if not band["estimators"]:
        return "no binned estimate" + ": this band does not select" * (not band["n_selected"])
    scale = {
        "density": "number density",
        "analytic": "scaled to the given function",
        "unit": "shape only",
    }[band["normalisation"]]
    return f"{band['n_selected']:,} galaxies; {scale}"


def _facts(band: dict[str, Any]) -> list[str]:
    facts = []
    if test := band["v_over_vmax"]:
        facts.append(rf"$\langle V/V_\mathrm{{max}}\rangle$ = {test['mean']:.3f} ± {test['err']:.3f}")
    if over := band["overdensity"]:
        facts.append(f"overdensity {over['factor']:.2f}")
    if band["cosmic_variance"]:
        facts.append(f"cosmic variance {band['cosmic_variance']:.0%}")
    if any(0 < n < 5 for estimate in band["estimators"].values() for n in estimate["n"]):
        facts.append("open: under 5 galaxies")
    return facts

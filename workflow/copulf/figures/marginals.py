"""The nonparametric functions of each band, over the analytic ones."""

import textwrap
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.arrays import LN10, Floats
from copulf.figures import style
from copulf.fitting.functions import FunctionFit
from copulf.marginals.forms import Form, form_from_dict
from copulf.models.function_model import FunctionModel
from copulf.predictions.uncertainty import with_band
from copulf.samples.sample import Band, Sample

# Label, marker, colour, and the sideways shift in bin widths that keeps the three apart.
_ESTIMATORS = {
    "vmax": (r"$1/V_\mathrm{max}$", "o", style.BLUE, -0.12),
    "swml": ("SWML", "s", style.VERMILION, 0.0),
    "c_minus": (r"$C^-$", "^", style.GREEN, 0.12),
    "bivariate_swml": ("bivariate SWML", "s", style.VERMILION, 0.0),
}
_MOST_COLUMNS = 3
_FIELD_MARKERS = "x+1234"


def draw_marginals(
    result: dict[str, Any],
    fitted: dict[str, Form] | None = None,
    own: dict[str, FunctionFit] | None = None,
    sample: Sample | None = None,
) -> Figure:
    """`result` is the content of marginals.json; `fitted` adds each band's joint fit, and `own` its own.

    A band with no function of any kind is shown by the `sample`'s plain counts.
    """
    bands = result["bands"]
    columns = min(len(bands), _MOST_COLUMNS)
    figure, panels = style.new_figure(
        result["name"], result["simulated"], columns, -(-len(bands) // columns), aspect=1.05
    )
    for axes, (name, band) in zip(panels, bands.items(), strict=False):
        if sample is not None and not (band["estimators"] or band["analytic"] or name in (fitted or {})):
            _draw_counts(axes, name, sample.bands[name])
        else:
            _draw_band(axes, name, band, (fitted or {}).get(name), (own or {}).get(name))
    for axes in panels[len(bands) :]:
        axes.set_axis_off()
    return figure


def _draw_counts(axes: Axes, name: str, band: Band) -> None:
    edges = np.histogram_bin_edges(band.log_l[np.isfinite(band.log_l)], 20)
    for rows, dashes, label in ((band.detected, "-", "detections"), (band.is_limit, ":", "upper limits")):
        if rows.any():
            counts = np.histogram(band.log_l[rows], edges)[0]
            axes.stairs(counts, edges, color=style.BLUE, linestyle=dashes, label=label)
    axes.set(xlabel=style.axis_label(name, band), ylabel="galaxies", ylim=(0, 1.2 * axes.get_ylim()[1]))
    axes.set_title("Counts in the sample, not corrected for selection", size=8)
    axes.legend(loc="upper center", ncols=2)


def _draw_band(
    axes: Axes, name: str, band: dict[str, Any], fitted: Form | None, own: FunctionFit | None
) -> None:
    analytic = band["analytic"] and form_from_dict(band["analytic"])
    is_unit = band["normalisation"] == "unit"
    axes.set_xlabel(style.axis_label(name, SimpleNamespace(**{"unit": None, "label": None} | band)))
    axes.set_ylabel(r"$\log\,(\mathrm{fraction\,/\,dex})$" if is_unit else style.PER_VOLUME)
    axes.minorticks_on()
    points = [_draw_estimate(axes, key, estimate) for key, estimate in band["estimators"].items()]
    _draw_fields(axes, band.get("fields", {}))
    if points:
        log_l, log_phi = np.concatenate(points, axis=1)
        axes.set(xlim=(log_l.min() - 0.3, log_l.max() + 0.4), ylim=(log_phi.min() - 1.2, log_phi.max() + 1))
        axes.set_title(_heading(band), size=8)
        axes.text(0.96, 0.96, "\n".join(_facts(band)), transform=axes.transAxes, ha="right", va="top", size=8)
    else:
        reasons = list(band["skipped"].values()) if band["n_selected"] else ["selects no galaxies"]
        reason = " ".join(f"No estimate: this band {reason}." for reason in reasons[:1])
        axes.text(
            0.05, 0.96, style.plain(textwrap.fill(reason, 48)), transform=axes.transAxes, va="top", size=8
        )
        if not (form := analytic or fitted):
            axes.set(xticks=[], yticks=[])
            return
        axes.set_xlim(form.log_l_star - 2, form.log_l_star + 2)
        axes.set_ylim(form.log_phi_star - 5, form.log_phi_star + 2.5)

    grid = np.linspace(*axes.get_xlim(), 200)
    if analytic:
        curve = analytic.ln_phi(grid) / LN10
        axes.plot(grid, curve, color=style.BLACK, label="analytic, not fitted")
        if over := band["overdensity"]:
            label = rf"analytic $\times$ {over['factor']:.2f}"
            axes.plot(grid, curve + np.log10(over["factor"]), ":", color=style.BLACK, label=label)
    if fitted:
        start = min((estimate["log_l_low"][0] for estimate in band["estimators"].values()), default=0.0)
        ln_scale = fitted.ln_cumulative(np.array([start])) if is_unit else 0
        axes.plot(grid, (fitted.ln_phi(grid) - ln_scale) / LN10, "--", color=style.PURPLE, label="joint fit")
    if own and points:
        _draw_own_function(axes, own, next(iter(band["estimators"].values())), band["normalisation"])
    if published := band.get("published"):
        log_l, phi, err = (np.array(published[key], float) for key in ("log_l", "phi", "phi_err"))
        label = style.plain(textwrap.fill(published["label"], 26))
        _draw_points(axes, log_l, phi, err, marker=".", color=style.GREY, alpha=0.6, zorder=1, label=label)
    axes.legend(loc="lower left")


def _draw_own_function(axes: Axes, fit: FunctionFit, estimate: dict[str, Any], normalisation: str) -> None:
    """Over the range of the data, with its 68% band. With no density of its own it is scaled to the points."""
    low, high, phi, n = (
        np.array(estimate[column], float) for column in ("log_l_low", "log_l_high", "phi", "n")
    )
    grid, middles, shown = np.linspace(low[0], high[-1], 100), (low + high) / 2, phi > 0

    def log_phi(model: FunctionModel) -> Floats:
        curve = model.marginal.form.ln_phi(grid) / LN10
        if model.is_absolute and normalisation == "density":
            return curve
        return curve + np.average(
            np.log10(phi[shown]) - np.interp(middles[shown], grid, curve), weights=n[shown]
        )

    band = with_band(log_phi, fit.model, fit.nudged_models)
    label = f"fitted {fit.model.marginal.form.name.replace('_', ' ').title()} function"
    axes.plot(grid, band["best"], color=style.ORANGE, label=label, zorder=1.5)
    axes.fill_between(grid, band["low"], band["high"], color=style.ORANGE, alpha=0.3, linewidth=0)


def _draw_estimate(axes: Axes, key: str, estimate: dict[str, Any]) -> Floats:
    """Returns the points drawn. A bin of fewer than five galaxies gets an open symbol."""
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
    """Each field's own 1/Vmax, named if there are few enough to tell apart."""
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
    scale = {
        "density": "number density",
        "analytic": "scaled to the analytic function",
        "unit": "shape only",
    }[band["normalisation"]]
    return f"{band['n_selected']:,} galaxies; {scale}"


def _facts(band: dict[str, Any]) -> list[str]:
    facts = []
    if test := band["v_over_vmax"]:
        facts.append(rf"$\langle V/V_\mathrm{{max}}\rangle$ = {test['mean']:.3f} ± {test['err']:.3f}")
    if band["cosmic_variance"]:
        facts.append(f"cosmic variance {band['cosmic_variance']:.0%}")
    if any(0 < n < 5 for estimate in band["estimators"].values() for n in estimate["n"]):
        facts.append("open: under 5 galaxies")
    return facts

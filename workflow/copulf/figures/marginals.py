"""The binned functions of each band, under the fitted and the published ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.core.arrays import LN10, Floats
from copulf.figures import style
from copulf.fitting.model import Model
from copulf.marginals.forms import form_from_dict
from copulf.marginals.selection_probability import chance
from copulf.models.function.shape import FunctionFit
from copulf.reporting.methods import short
from copulf.reporting.names import proper_name
from copulf.reporting.numbers import Row, Verdict, floats
from copulf.reporting.record import Curve, Record
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

# Each has a label, a marker, a colour, and the sideways shift in bin widths that keeps the three apart.
_ESTIMATORS = {
    "vmax": (r"$1/V_\mathrm{max}$", "o", style.BLUE, -0.12),
    "swml": ("SWML", "s", style.VERMILION, 0.0),
    "c_minus": (r"$C^-$", "^", style.GREEN, 0.12),
    "bivariate_swml": ("bivariate SWML", "s", style.VERMILION, 0.0),
}
_SCALES = {"density": "number density", "analytic": "scaled to the given function", "unit": "shape only"}
_FRACTION = r"$\log\,(\mathrm{fraction\,/\,dex})$"
_FIELD_MARKERS, _EPOCHS = "x+1234", 40


def volume_average(sample: Sample, band: str, log_l: Floats) -> Callable[[Model], Floats]:
    """Return what 1/Vmax measures of a model that evolves: log ∫ φ(L, z) P(selected | L, z) dV / ∫ P dV."""
    shells = shells_of(sample)
    areas = (shells.counts / np.bincount(shells.zone, shells.counts)[shells.zone])[shells.depth]
    seen = chance(shells.template, band, {band: log_l[:, None]}) * areas * shells.volume
    times = np.log1p(shells.template.z)
    epochs = np.linspace(times.min(), times.max(), _EPOCHS)
    volume = seen @ np.eye(_EPOCHS)[np.abs(times[:, None] - epochs).argmin(axis=1)]
    shares = volume / np.where(volume.any(axis=1), volume.sum(axis=1), np.nan)[:, None]
    values, z = {band: log_l[:, None]}, np.expm1(epochs)
    return lambda model: np.log10((shares * model.density(values, z=z)).sum(axis=1))


class Panel:
    """One band's binned points from marginals.json, over which curves are laid on the same footing.

    If the band's `own` function evolves, curves are averaged over redshift as the whole sample's 1/Vmax is, and no
    other points are drawn. SWML and C⁻ assume one shape, and each field sees other redshifts.
    """

    def __init__(self, axes: Axes, sample: Sample, band: str, binned: Any, own: FunctionFit | None):
        self.axes, self.is_density = axes, binned["normalisation"] == "density"
        estimates, fields = binned["estimators"], binned.get("fields", {})
        evolves = own and own.model.evolves and own.model.is_absolute and "vmax" in estimates
        if is_averaged := evolves and not sample.selection.couples_bands(sample):
            estimates, fields = {"vmax": estimates["vmax"]}, {}
        for key, saved in estimates.items():
            label, marker, colour, shift = _ESTIMATORS[key]
            # Curves are scaled to the last estimate, which clustering biases least.
            self.points = x, y, _, n = _points(saved, shift)
            look: Any = {"fmt": marker, "color": colour, "ms": 3.2, "mew": 0.7, "linewidth": 0.6}
            axes.errorbar(*self.points[:3, n >= 5], label=label, **look)
            axes.errorbar(*self.points[:3, n < 5], markerfacecolor="white", **look)
        for at, (name, field) in enumerate(fields.items()):
            is_named = len(fields) <= len(_FIELD_MARKERS)
            label = f"field {style.plain(name)}" if is_named else f"each of {len(fields)} fields"
            marker = _FIELD_MARKERS[at * is_named]
            axes.plot(*_points(field["vmax"])[:2], marker, color=style.GREY, mew=0.6, zorder=1, label=label)
        self.log_l = np.linspace(saved["log_l_low"][0], saved["log_l_high"][-1], 80)
        self.average = volume_average(sample, band, self.log_l) if is_averaged else None
        axes.set(xlim=(x.min() - 0.3, x.max() + 0.4), ylim=(y.min() - 0.7, y.max() + 0.7))
        unit = _FRACTION if binned["normalisation"] == "unit" else style.PER_VOLUME
        axes.set(xlabel=style.axis_label(band, sample), ylabel=unit)

    def _scaled(self, log_l: Floats, log_phi: Floats, is_absolute: bool) -> Floats:
        """Lay a curve over the points, unless both are densities."""
        if is_absolute and self.is_density:
            return log_phi
        x, y, _, n = self.points
        offsets = np.ma.masked_invalid(y - np.interp(x, log_l, log_phi, left=np.nan, right=np.nan))
        return log_phi + np.ma.filled(np.ma.average(offsets, weights=n), np.nan)

    def add(self, curve: Curve, colour: str, label: str, is_absolute: bool = True) -> None:
        curve.cells["log_phi"] = self._scaled(curve.column("log_l"), curve.column("log_phi"), is_absolute)
        style.draw_curve(self.axes, curve, "log_phi", colour, label)

    def add_function(self, fit: FunctionFit, verdict: Verdict | None = None) -> None:
        def log_phi(model: Any) -> Floats:
            curve = self.average(model) if self.average else model.marginal.form.ln_phi(self.log_l) / LN10
            return self._scaled(self.log_l, curve, model.is_absolute)

        curve = Curve.of(fit, self.log_l, verdict, log_phi=log_phi)
        # The curvature of an undetermined parameter says nothing of how far it could move.
        curve["log_phi_err"][:] *= np.nan if fit.undetermined else 1
        label = f"{proper_name(fit.model.marginal.form.name)} fit"
        style.draw_curve(self.axes, curve, "log_phi", style.ORANGE, label)


def _points(saved: dict[str, Any], shift: float = 0) -> Floats:
    """Return log L, log φ, its error and the count of each filled bin. That error stays finite for one galaxy."""
    low, high, phi, error = (floats(saved[key]) for key in ("log_l_low", "log_l_high", "phi", "phi_err"))
    with np.errstate(all="ignore"):
        log_l = low + (0.5 + shift) * (high - low)
        return floats([log_l, np.log10(phi), error / phi / LN10, saved["n"]])[:, phi > 0]


def draw_marginals(record: Record) -> Figure:
    """Draw each band's binned function with its fits. A band that does not select has only the smooth fit's."""
    sample, bands = record.sample, record.result("marginals", "bands")
    figure, panels = style.new_figure(sample.name, sample.simulated, len(bands), aspect=1.05, titled=True)
    curves = {curve["band"]: curve for curve in record.curves("functions") if len(curve.rows("log_phi")) > 2}
    for axes, (band, binned) in zip(panels, bands.items(), strict=True):
        axes.set_xlabel(style.axis_label(band, sample))
        if binned["estimators"]:
            _draw_fits(axes, record, band, curves.get(band))
        elif band in curves:
            style.draw_curve(axes, curves[band], "log_phi", style.SKY, "smooth fit")
            axes.set_ylabel(style.PER_VOLUME if record.is_absolute else style.RELATIVE)
            axes.set_title(f"no binned estimate; at z = {record.z:.2g}")
        else:
            _draw_counts(axes, sample, band)
        if binned["estimators"] or (band in curves and record.is_absolute):
            _draw_published(axes, binned)
    return style.with_legend(figure)


def _draw_fits(axes: Axes, record: Record, band: str, smooth: Curve | None) -> None:
    own, binned = record.functions.get(band), record.result("marginals", "bands", band)
    panel = Panel(axes, record.sample, band, binned, own.fit if own else None)
    if smooth and panel.average:
        smooth = Curve({}, smooth.verdict, log_l=panel.log_l, log_phi=panel.average(record.smooth.fit.model))
    if smooth:
        panel.add(smooth, style.SKY, "smooth fit", record.is_absolute)
    if own:
        panel.add_function(own.fit, own.verdict)
    if joint := record.fits.get("joint"):
        log_phi = joint.fit.model.marginals[band].form.ln_phi(panel.log_l) / LN10
        panel.add(Curve({}, joint.verdict, log_l=panel.log_l, log_phi=log_phi), style.PURPLE, "joint fit")
    facts = ["curves averaged over z" if panel.average else f"curves at z = {record.z:.2g}"]
    if test := binned["v_over_vmax"]:
        facts.append(rf"$\langle V/V_\mathrm{{max}}\rangle$ = {Row(test).estimate('mean', 'err')}")
    if binned["overdensity"]:
        facts.append(f"overdensity {binned['overdensity']['factor']:.2f}")
    if binned["cosmic_variance"]:
        facts.append(f"cosmic variance {binned['cosmic_variance']:.0%}")
    axes.text(0.04, 0.04, "\n".join(facts[::-1]), transform=axes.transAxes, size=8)
    axes.set_title(f"{binned['n_selected']:,} galaxies; {_SCALES[binned['normalisation']]}")


def _draw_published(axes: Axes, binned: dict[str, Any]) -> None:
    """Draw the function that the config gives, and any published points, without moving the axes."""
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    if binned["analytic"]:
        curve = form_from_dict(binned["analytic"]).ln_phi(grid := np.linspace(*axes.get_xlim(), 200)) / LN10
        axes.plot(grid, curve, color=style.BLACK, label="given function")
        if over := binned["overdensity"]:
            axes.plot(grid, curve + np.log10(over["factor"]), "k:", label="the same, times the overdensity")
    if own := binned.get("published"):
        x, y, error, _ = _points(own | dict.fromkeys(("log_l_low", "log_l_high", "n"), own["log_l"]))
        label = style.plain(short(own["label"]))
        axes.errorbar(x, y, error, fmt=".", color=style.GREY, alpha=0.6, lw=0.6, zorder=1, label=label)


def _draw_counts(axes: Axes, sample: Sample, name: str) -> None:
    band = sample.bands[name]
    edges = np.histogram_bin_edges(band.log_l[np.isfinite(band.log_l)], 20)
    for rows, dashes, label in ((band.detected, "-", "detections"), (band.is_limit, ":", "upper limits")):
        if rows.any():
            axes.stairs(*np.histogram(band.log_l[rows], edges), color=style.BLUE, ls=dashes, label=label)
    axes.set(ylabel="galaxies", ylim=(0, 1.2 * axes.get_ylim()[1]))
    axes.set_title("Counts in the sample, not corrected for selection")

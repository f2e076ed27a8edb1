"""Where a sample says something about a smooth model, and tables that keep to there."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError, MissingInput
from copulf.core.uncertainty import standard_error
from copulf.fitting.likelihood import chance_of_selection
from copulf.fitting.preparation import SampleSource, as_fitted_sample
from copulf.fitting.result import Fit
from copulf.models.smooth.model import SmoothModel

FEW = 5
"""The fewest galaxies that count as having seen something."""
MOST_UNSEEN = 0.1
"""The share of a result that may come from where the sample could have held no galaxy."""

_MESH = 240
_LEVEL_CELLS = 16
_PROBES = 80
_ROWS = 25


class Coverage:
    """Of a fit's own sample, with every galaxy carried to one redshift by the fitted evolution."""

    def __init__(self, source: SampleSource, fit: Fit[SmoothModel], z: float | None):
        if not isinstance(fit.model, SmoothModel):
            raise InputError(f"This table is made from the result of fit_smooth, not from a {fit.model}.")
        self.fit, self.model = fit, fit.model
        self.sample = sample = as_fitted_sample(source, fit)
        self.z = self.model.z_ref if z is None else z
        low, high = sample.z_range or (sample.z.min(), sample.z.max())
        if z is not None and not low <= z <= high:
            raise InputError(f"{sample.name} covers z = {low:g} to {high:g}, and says nothing of z = {z:g}.")
        epoch, grid = self.model.grid.epoch(np.array(self.z)), self.model.grid
        rates = dict(zip(self.model.bands, self.model.evolution, strict=True))
        self._shifts = {band: q * (epoch - grid.epoch(sample.z)) for band, q in rates.items()}
        self.log_l = {name: band.log_l + self._shifts[name] for name, band in sample.bands.items()}
        self.mesh = {
            band: np.linspace(x[0], x[-1], _MESH) + rates[band] * epoch for band, x in grid.inner.items()
        }
        self.steps = {band: x[1] - x[0] for band, x in self.mesh.items()}
        detections = {name: np.flatnonzero(band.detected) for name, band in sample.bands.items()}
        self.in_order = {name: rows[np.argsort(self.log_l[name][rows])] for name, rows in detections.items()}
        """The rows of each band's detections, from the faintest up."""
        self.ranges = {name: self.log_l[name][rows[[FEW - 1, -FEW]]] for name, rows in self.in_order.items()}
        """Of each band's detections, but for the outermost few."""

    def require_population(self) -> None:
        if given := self.sample.given:
            raise MissingInput(
                f"{self.sample.name} is conditioned on {given}, so it tells only how {self.model.other_band(given)} "
                f"goes at given {given}. For more, state the cuts that chose it."
            )

    def rows(self, band: str, asked: ArrayLike | None) -> Floats:
        self.model.other_band(band)
        return self._across(band, _ROWS) if asked is None else np.ravel(np.asarray(asked, float))

    def _across(self, band: str, count: int) -> Floats:
        low, high = self.ranges[band]
        return np.linspace(low, high, count)

    def counts(self, model: SmoothModel) -> Floats:
        """The galaxies in each cell of the mesh."""
        return model.density_on_mesh([*self.mesh.values()], self.z) * np.prod([*self.steps.values()])

    def band_counts(self, model: SmoothModel, band: str) -> Floats:
        """The same, summed over the other band."""
        return model.function(band, self.mesh[band], self.z) * self.steps[band]

    @cached_property
    def visible(self) -> Bools:
        """The cells of the mesh that could have been selected in place of at least a few of the galaxies."""
        sample = self.sample.without_errors()
        # The few galaxies with the most generous limits decide it, so the probes crowd there.
        order = np.argsort(-chance_of_selection(sample, self.model).value(self.model))
        ranks = np.unique(np.geomspace(1, len(order), _PROBES).round().astype(int))
        rows = order[ranks - 1]
        probes = sample.take(rows)
        first, second = (x[:, None] - self._shifts[band][rows] for band, x in self.mesh.items())
        values = dict(zip(self.mesh, np.broadcast_arrays(first[:, None], second), strict=True))
        return probes.selection.probability(probes, values) @ np.diff(ranks, prepend=0) >= FEW

    def is_seen(self, band: str, log_l: Floats) -> Bools:
        """Whether these values lie among the detections, and nearly all galaxies that have them were selectable."""
        (low, high), unseen = self.ranges[band], np.interp(log_l, self.mesh[band], self._unseen[band])
        return (low <= log_l) & (log_l <= high) & (unseen < MOST_UNSEEN)

    @cached_property
    def _unseen(self) -> dict[str, Floats]:
        counts, shares = self.counts(self.model), {}
        for band, across in zip(self.mesh, (1, 0), strict=True):
            # The model may fall too fast past a cut, so it is also taken to stay level there for a while.
            at_cut = self.visible & np.diff(self.visible, axis=across, prepend=True)
            hidden = np.maximum(
                (counts * ~self.visible).sum(axis=across), _LEVEL_CELLS * (counts * at_cut).sum(axis=across)
            )
            shares[band] = hidden / (counts.sum(axis=across) + 1e-300)
        return shares

    def lowest_seen(self, band: str) -> float:
        """Where the brightest unbroken stretch that `is_seen` begins; NaN if there is none."""
        log_l = self._across(band, _MESH)
        unbroken = np.logical_and.accumulate(self.is_seen(band, log_l)[::-1])[::-1]
        return float(log_l[unbroken.argmax()]) if unbroken.any() else np.nan

    def is_seen_above(self, band: str, log_l: Floats) -> Bools:
        return (self.lowest_seen(band) <= log_l) & (log_l <= self.ranges[band][1])

    def shares_above(self, band: str, log_l: Floats) -> Floats:
        """How much of each of a band's cells lies above each value. The cells are the last axis."""
        return np.clip((self.mesh[band] - np.expand_dims(log_l, -1)) / self.steps[band] + 0.5, 0, 1)

    def measured(
        self, quantity: Callable[[SmoothModel], Floats], counting: ArrayLike = 0
    ) -> tuple[Floats, Floats]:
        """Values and standard errors. `counting` is each value's derivative by the logarithm of the number."""
        scale = self.model.normalisation
        relative = scale.counting_error if scale and scale.is_absolute else 0
        with np.errstate(all="ignore"):
            errors = standard_error(quantity, self.model, self.fit.nudged_models)
            return quantity(self.model), np.hypot(errors, relative * np.asarray(counting))

    def table(self, keys: Mapping[str, Any], results: Mapping[str, tuple[Floats, Floats, Bools]]) -> Table:
        """Each result is values, errors, and where the data support them. Elsewhere it is NaN."""
        columns = dict(keys)
        for name, (values, errors, is_known) in results.items():
            is_known = is_known & np.isfinite(values) & np.isfinite(errors)
            columns[name], columns[f"{name}_err"] = np.where(is_known, [values, errors], np.nan)
        meta = {"z": self.z, "is_absolute": self.model.is_absolute, "simulated": self.fit.simulated}
        return Table(columns, meta={"sample": self.sample.name, **meta})

"""A user's own function of log L and z, as a form that can be fitted and saved."""

import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, MissingInput
from copulf.core.parameter import Parameter, Role
from copulf.marginals.forms import Form

Phi = Callable[..., Floats]
"""phi(log_l, z, **parameters) is the density per Mpc³ and dex."""

# A parameter may move so many times its scale, and its derivative is a difference over so small a part of that.
_REACH, _DIFFERENCE_STEP = 10.0, 1e-7
# A saved table has these steps, and reaches so far beyond the galaxies, in dex of L and of 1 + z.
_STEPS_DEX, _MARGINS_DEX = (0.1, 0.03), (1.5, 0.15)
_LN_LEAST = -600.0


@dataclass(frozen=True, kw_only=True)
class UserForm(Form):
    """Its `log_l_star` only marks the middle of the galaxies, and its `log_phi_star` is not used."""

    phi: Phi
    start: Mapping[str, float]
    own: Mapping[str, float]
    """The values of its parameters."""
    z: Any
    x_range: tuple[float, float]
    highest_z: float

    name = "user"

    @classmethod
    def started(cls, phi: Phi, start: Mapping[str, float] | None, log_l: Floats, z: Floats) -> Self:
        """Refuse a function that gives no density to these galaxies."""
        if not start:
            raise InputError(
                "A form of your own needs `start`, with a first guess at each of its parameters."
            )
        form = cls(
            log_l_star=float(np.median(log_l)),
            log_phi_star=0.0,
            phi=phi,
            start=dict(start),
            own=dict(start),
            z=float(np.median(z)),
            x_range=(float(log_l.min()), float(log_l.max())),
            highest_z=float(z.max()),
        )
        try:
            ln_phi = replace(form, z=z).ln_phi(log_l)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The form must take two arrays, log_l and z, and then {', '.join(start)}: {error}"
            ) from error
        if not (is_possible := np.isfinite(ln_phi) & (ln_phi > _LN_LEAST)).all():
            raise InputError(
                f"At its `start`, the form gives no positive density at log L = {log_l[~is_possible][0]:.4g}, where "
                "there is a galaxy. It must return φ itself, and take log L in solar units."
            )
        return form

    @cached_property
    def _scales(self) -> dict[str, float]:
        """A logarithm or a slope changes on a scale of 1, and a very large or small number on its own."""
        return {
            name: 1.0 if not value or 0.01 < abs(value) < 100 else abs(value)
            for name, value in self.start.items()
        }

    @property
    def declared(self) -> tuple[Parameter, ...]:  # type: ignore[override]
        return tuple(
            Parameter(
                name, Role.SHAPE, (self.start[name] - _REACH * scale, self.start[name] + _REACH * scale)
            )
            for name, scale in self._scales.items()
        )

    @property
    def values(self) -> dict[str, float]:
        return dict(self.own)

    def with_values(self, values: Mapping[str, Any], z: Floats | None = None) -> Self:
        return replace(self, own={**self.own, **values}, z=self.z if z is None else z)

    def ln_phi(self, log_l: Floats) -> Floats:
        x, z = np.broadcast_arrays(log_l, self.z)
        with np.errstate(all="ignore"):
            ln_phi = np.log(self.phi(x.flatten(), z.flatten(), **self.own)).reshape(x.shape)
        # Where φ has underflowed, it must go on falling for its integral to converge.
        return np.maximum(ln_phi, _LN_LEAST - np.maximum(x - self.log_l_star, 0))

    def ln_phi_gradient(self, log_l: Floats) -> Floats:
        here, steps = (
            self.ln_phi(log_l),
            {name: _DIFFERENCE_STEP * scale for name, scale in self._scales.items()},
        )
        return np.array(
            [
                (self.with_values({name: self.own[name] + step}).ln_phi(log_l) - here) / step
                for name, step in steps.items()
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        """Save ln φ and its derivatives as a table. The code is never saved, so opening a fit never runs any."""
        (low, high), (x_margin, z_margin) = self.x_range, _MARGINS_DEX
        x = np.arange(low - x_margin, high + x_margin, _STEPS_DEX[0])
        dex = np.arange(0, np.log10(1 + self.highest_z) + z_margin, _STEPS_DEX[1])
        on_grid = replace(self, z=10**dex - 1)
        rows = np.array([on_grid.ln_phi(x[:, None]), *on_grid.ln_phi_gradient(x[:, None])])
        fields = {
            key: getattr(self, key) for key in ("log_l_star", "start", "own", "z", "x_range", "highest_z")
        }
        return {"form": self.name, **fields, "table": {"log_l": x, "dex": dex, "rows": np.nan_to_num(rows)}}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        fields = {key: value for key, value in saved.items() if key not in ("form", "table")}
        table = _Table(saved["own"], *(np.array(saved["table"][key]) for key in ("log_l", "dex", "rows")))
        return cls(log_phi_star=0.0, phi=table, **fields)


@dataclass(frozen=True, eq=False)
class _Table:
    """It stands in for a user's function, to first order in the parameters: ln φ = ln φ₀ + (θ − θ₀) · ∇ln φ."""

    best: Mapping[str, float]
    log_l: Floats
    dex: Floats
    rows: Floats

    def __call__(self, log_l: Floats, z: Floats, /, **values: float) -> Floats:
        from scipy.interpolate import RectBivariateSpline  # Deferred: it is slow to import.

        if (dex := np.log10(1 + z)).max(initial=0) > self.dex[-1]:
            raise MissingInput(
                f"A form of your own is saved only up to z = {10 ** self.dex[-1] - 1:.2f}. Beyond that, call your "
                "function with the fit's `parameters`."
            )
        weights = [1, *(values[name] - best for name, best in self.best.items())]
        spline = RectBivariateSpline(self.log_l, self.dex, np.tensordot(weights, self.rows, 1))
        # Beyond the table it goes on as a power law, which never rises at the bright end.
        inside = np.clip(log_l, self.log_l[0], self.log_l[-1])
        beyond = spline.ev(inside, dex, dx=1) * (log_l - inside)
        return np.exp(spline.ev(inside, dex) + np.where(log_l > inside, np.minimum(beyond, 0), beyond))


def load_form(reference: str, folder: Path = Path()) -> Phi:
    """Run a Python file that a user has named, as `forms.py:my_phi`, and return that function of it."""
    file, _, name = reference.rpartition(":")
    if not (path := folder / file).is_file():
        raise InputError(f"form: there is no file {path}. Name a function of your own as FILE.py:NAME.")
    try:
        found = runpy.run_path(str(path)).get(name)
    except Exception as error:
        raise InputError(f"form: running {path} failed with {error!r}.") from error
    if not callable(found):
        raise InputError(f"form: {path} defines no function '{name}'.")
    return found

"""The sample: what every estimator reads. Nothing after it knows a survey's name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from copulf.core.arrays import Bools, Floats, Ints, Rows
from copulf.core.cosmology import Cosmology
from copulf.samples.selection import ByField, Cuts, Given, Selection

ERROR_ARRAYS = ("err", "sky_share", "photon_share", "forced", "err_skew")
FAILURE_ARRAYS = ("z_failures", "z_failures_low", "z_failures_high")
RIVAL_ARRAYS = ("rival_log_l", "rival_is_limit", "rival_err", "rival_ln_prior")
DOUBTFUL_BELOW = 0.95
"""A match or limit that is less probable than this is counted as doubtful."""


def _take_arrays(record: Any, rows: Rows) -> dict[str, Any]:
    values = {entry.name: getattr(record, entry.name) for entry in fields(record)}
    return {name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)}


@dataclass(frozen=True, eq=False)
class Band:
    """One luminosity, mass or other quantity for every galaxy, as base-10 logarithms unless it `is_signed`."""

    log_l: Floats
    """Measured, or an upper limit. NaN where missing."""
    is_limit: Bools
    cut: Floats
    """The lowest value at which this band would have selected the galaxy; NaN where it does not select."""
    err: Floats | None = None
    """Standard deviation of `log_l`."""
    depth: Floats | None = None
    """The detection limit, for detected galaxies too."""
    z_max: Floats | None = None
    """The redshift at which the galaxy would fall to its cut."""
    pivot: Floats | None = None
    """For a `FollowingCut`: the log L that one fixed catalogue value would have at each galaxy's distance."""
    distance_power: float | None = None
    """The power of the distance in the quantity. By default 2, but none is assumed for an `other` quantity."""
    quantity: Literal["luminosity", "mass", "other"] = "luminosity"
    unit: str | None = None
    """The linear unit of an `other` quantity, such as km/s. Luminosities and masses are in solar units."""
    label: str | None = None
    """The user's name for the quantity on figures, which may hold maths between dollar signs."""
    sky_share: Floats | None = None
    """The share of the variance of `err` that is sky noise, which is normal in the flux and the same at any flux."""
    photon_share: Floats | None = None
    """The share that grows in proportion to the flux. The rest is a fixed fraction of the flux."""
    forced: Floats | None = None
    """For an upper limit, the flux that was measured there over the limit. It may be negative, or NaN for none."""
    err_skew: Floats | None = None
    """The mean of the true value's 16th and 84th percentiles, less `log_l`. Then `err` is half their difference."""
    rival_log_l: Floats | None = None
    """As (galaxies, rivals), like the next three: the band under each of `Sample.rival_odds`, if they change it."""
    rival_is_limit: Bools | None = None
    rival_err: Floats | None = None
    rival_ln_prior: Floats | None = None
    """ln of how much likelier the match took this value to be than the adopted one, before it saw any position."""
    is_signed: bool = False
    """Whether the arrays hold an `other` quantity itself, such as a colour, and not its logarithm."""
    k_correction: Sequence[float] | None = None
    """How a value follows the redshift beyond its power of the distance, in dex at each of `K_CORRECTION_Z`."""

    @property
    def detected(self) -> Bools:
        return ~self.is_limit & ~np.isnan(self.log_l)

    @property
    def selects(self) -> Bools:
        return ~np.isnan(self.cut)

    @property
    def selected(self) -> Bools:
        """The galaxies that pass this band's own cut."""
        return self.detected & (self.log_l >= self.cut)

    @property
    def has_errors(self) -> bool:
        return self.err is not None and bool((self.err > 0).any())

    @property
    def sigma(self) -> Floats:
        """An upper limit is a measurement that fell short, so one with no error of its own takes the median."""
        assert self.err is not None
        blank = np.isnan(self.err)
        return np.where(blank, np.median(self.err[~blank]), self.err) if blank.any() else self.err

    @property
    def is_forced(self) -> Bools:
        return np.zeros_like(self.is_limit) if self.forced is None else self.is_limit & ~np.isnan(self.forced)

    def at_value(self, log_l: Floats) -> "Band":
        """Return the band with other values, and the errors that those would have under each galaxy's own sky."""
        if self.sky_share is None or self.err is None:
            return replace(self, log_l=log_l)
        fading = 10 ** np.nan_to_num(self.log_l - log_l)
        sky, photons, fixed = self.noise_shares() * [fading**2, fading, np.ones_like(fading)]
        variance = sky + photons + fixed
        shares = {"sky_share": sky / variance, "photon_share": photons / variance}
        return replace(self, log_l=log_l, err=self.sigma * np.sqrt(variance), **shares)

    def noise_shares(self, rows: Rows = slice(None)) -> Floats:
        """Return the shares of the sky, the photons and the fixed fraction in the variance, as (3, galaxies)."""
        assert self.sky_share is not None
        sky = self.sky_share[rows]
        photons = 0 * sky if self.photon_share is None else self.photon_share[rows]
        return np.array([sky, photons, np.maximum(1 - sky - photons, 0)])

    @property
    def level(self) -> Floats:
        """What the band's limit scales with, whatever the galaxy's own values: its pivot, or else its cut."""
        return self.cut if self.pivot is None else np.where(np.isnan(self.pivot), self.cut, self.pivot)

    def at_level(self, level: Floats) -> "Band":
        """Return the band with its limit moved. The sky's noise is held relative to `log_l`, which so moves too."""
        shift = level - self.level
        log_l = self.log_l if self.sky_share is None else self.log_l + np.nan_to_num(shift)
        pivot = None if self.pivot is None else self.pivot + shift
        return replace(self, log_l=log_l, cut=self.cut + shift, pivot=pivot)

    def shifted(self, dex: Floats | float) -> "Band":
        """With every value and limit brighter by `dex`, which may differ by galaxy."""
        moved = {key: getattr(self, key) for key in ("log_l", "cut", "depth", "pivot", "rival_log_l")}
        return replace(self, **{key: (old.T + dex).T for key, old in moved.items() if old is not None})

    @property
    def detected_range(self) -> tuple[float, float]:
        detections = self.log_l[self.detected]
        return float(detections.min()), float(detections.max())

    def take(self, rows: Rows) -> "Band":
        return replace(self, **_take_arrays(self, rows))


@dataclass(frozen=True)
class Field:
    """One patch of sky of a sample that has several."""

    name: str
    area_deg2: float | None = None
    z_range: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """Galaxies with their luminosities or masses, and how they were chosen. `read_sample` and `build_sample` make one.

    Attributes
    ----------
    id : ndarray of str
    z : ndarray
    bands : dict of str to Band
        Each has `log_l`, `is_limit` and `cut`, and may have `err` and `depth`: arrays, in dex.
    weight : ndarray or None
    ra, dec : ndarray or None
        Positions in degrees, which are NaN for a galaxy that has none.
    selection : Selection
    area_deg2 : float or None
    z_range : (float, float) or None
    cosmology : Cosmology
    simulated : bool

    Examples
    --------
    >>> import copulf
    >>> model = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> sample = copulf.mock_catalogue(model, copulf.Survey(100, (0.01, 0.05), {"tir": 10.0}), n=50)
    >>> list(sample.bands), len(sample.take(slice(10)))
    (['fuv', 'tir'], 10)
    """

    id: NDArray[np.str_]
    z: Floats
    bands: dict[str, Band]
    distance: Floats | None = None
    """Luminosity distance in Mpc, where it is not the redshift's."""
    weight: Floats | None = None
    z_err: Floats | None = None
    """The standard deviation of the redshift, which moves all of a galaxy's luminosities together."""
    distance_err: Floats | None = None
    """The same for `distance`, in Mpc."""
    error_correlations: dict[str, Floats] = field(default_factory=dict)
    """The correlation between the errors of two bands, under a key such as "mstar,sfr"."""
    ra: Floats | None = None
    dec: Floats | None = None
    fields: tuple[Field, ...] = ()
    """Empty for a sample of one field. Otherwise `area_deg2` is the sum of theirs, and `z_range` spans theirs."""
    field_index: Ints | None = None
    """Each galaxy's place in `fields`."""
    rival_odds: Floats | None = None
    """As (galaxies, rivals): each other way to match a galaxy, by its odds against the adopted one. 0 for none."""
    is_outlier: Bools | None = None
    """Those that every fit sets aside. None until they have been looked for."""
    extra: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Further columns, such as flags, carried to the exported table."""
    selection: Selection = Cuts.EITHER
    """How the galaxies were chosen. The words `either` and `both` stand for those two kinds of `Cuts`."""
    area_deg2: float | None = None
    z_range: tuple[float, float] | None = None
    cosmology: Cosmology = field(default_factory=Cosmology)
    name: str = "sample"
    simulated: bool = False
    notes: tuple[str, ...] = ()
    """Caveats and substitutions, repeated in every summary."""
    provenance: dict[str, Any] = field(default_factory=dict)
    z_offsets: Floats | None = None
    """As (galaxies, nodes), like `z_shares`: the redshift's likelihood, if it is not normal. See `redshifts`."""
    z_shares: Floats | None = None
    z_failures: Floats | None = None
    """The chance that a galaxy like this one is catalogued at random, anywhere between the next two redshifts."""
    z_failures_low: Floats | None = None
    z_failures_high: Floats | None = None

    def __post_init__(self) -> None:
        if isinstance(self.selection, str):
            object.__setattr__(self, "selection", Cuts(self.selection))

    def __len__(self) -> int:
        return len(self.z)

    @property
    def luminosity_distance(self) -> Floats:
        return self.cosmology.luminosity_distance(self.z) if self.distance is None else self.distance

    @property
    def passes_cuts(self) -> Bools:
        return self.chance_of_inclusion > 0

    @property
    def chance_of_inclusion(self) -> Floats:
        """Of each galaxy, as it was measured."""
        detections = {
            name: np.where(band.is_limit, -np.inf, band.log_l) if band.is_limit.any() else band.log_l
            for name, band in self.bands.items()
        }
        return self.selection.probability(self, detections)

    @property
    def why_no_area(self) -> str:
        """For whatever refuses a density because `area_deg2` is None."""
        return self.provenance.get("no_area", f"A density needs the sky area of {self.name} (area_deg2).")

    @property
    def given(self) -> str | None:
        """The band that everything is conditional on, if one is."""
        return self.selection.band if isinstance(self.selection, Given) else None

    @property
    def selecting_bands(self) -> list[str]:
        return self.selection.bands(self)

    @property
    def has_distance_errors(self) -> bool:
        return any(errors is not None and (errors > 0).any() for errors in (self.z_err, self.distance_err))

    @property
    def has_errors(self) -> bool:
        return self.has_distance_errors or any(band.has_errors for band in self.bands.values())

    @property
    def reference_band(self) -> str:
        """The one that others are compared with."""
        return self.given or next(iter(self.bands))

    def symbol(self, name: str) -> str:
        """A band in running text: its label without any LaTeX, or such as L_FUV."""
        if label := self.bands[name].label:
            return re.sub(r"[${}]|\\(?:mathrm|rm|text)\b|\\", "", label)
        if (quantity := self.bands[name].quantity) == "other":
            return name
        subscript = re.sub(r"^l(?=[0-9])", "", name).upper()
        return "M*" if name == "mstar" else f"{quantity[0].upper()}_{subscript}"

    def take(self, rows: Rows) -> "Sample":
        """A part of the sample, chosen by a mask, by row numbers or by a slice."""
        return replace(
            self,
            **_take_arrays(self, rows),
            bands={name: band.take(rows) for name, band in self.bands.items()},
            extra={name: column[rows] for name, column in self.extra.items()},
            error_correlations={pair: values[rows] for pair, values in self.error_correlations.items()},
        )

    def thinned(self, most: int) -> "Sample":
        """At most so many galaxies, spread through the table, since its order is seldom neutral."""
        return self if len(self) <= most else self.take(slice(None, None, -(-len(self) // most)))

    @property
    def outliers(self) -> tuple[str, ...]:
        """The ids of those that it is marked with."""
        return () if self.is_outlier is None else tuple(self.id[self.is_outlier].tolist())

    def without_outliers(self) -> "Sample":
        return self.take(~self.is_outlier) if self.is_outlier is not None and self.is_outlier.any() else self

    def without_errors(self) -> "Sample":
        bands = {name: replace(band, **dict.fromkeys(ERROR_ARRAYS)) for name, band in self.bands.items()}  # type: ignore[arg-type]
        return replace(self.without_distance_errors(), bands=bands, error_correlations={})

    def without_distance_errors(self) -> "Sample":
        arrays = ("distance_err", "z_err", "z_offsets", "z_shares", *FAILURE_ARRAYS)
        return replace(self, **dict.fromkeys(arrays))  # type: ignore[arg-type]

    def without_rivals(self) -> "Sample":
        """As if every adopted match were sure."""
        bands = {name: replace(band, **dict.fromkeys(RIVAL_ARRAYS)) for name, band in self.bands.items()}  # type: ignore[arg-type]
        return replace(self, bands=bands, rival_odds=None)

    def by_field(self) -> list["Sample"]:
        """Each field as a sample of its own, with its area, redshift range and selection."""
        return [
            replace(
                self.take(np.flatnonzero(self.field_index == index)),
                selection=self.selection.selections[index]
                if isinstance(self.selection, ByField)
                else self.selection,
                area_deg2=own.area_deg2,
                z_range=own.z_range,
                fields=(),
                field_index=None,
                name=f"{self.name}, {own.name}",
            )
            for index, own in enumerate(self.fields)
        ] or [self]

    def with_band(self, name: str, **changes: Any) -> "Sample":
        return replace(self, bands={**self.bands, name: replace(self.bands[name], **changes)})

    def selected_in(self, name: str) -> "Sample":
        """The part that one band selects, as if the other cuts had never been."""
        part = self.take(self.bands[name].selected)
        if not self.selection.couples_bands(self):
            for other in self.bands.keys() - {name}:
                part = part.with_band(other, cut=np.full(len(part), np.nan))
        return part

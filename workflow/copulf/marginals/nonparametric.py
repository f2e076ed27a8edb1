"""Every nonparametric result that a sample allows, and what each of the others would need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from copulf.errors import ConvergenceError
from copulf.marginals.binned import Selected, by_c_minus, by_swml, by_vmax
from copulf.marginals.density import NEEDS_DEPTH, why_no_density
from copulf.marginals.forms import Form
from copulf.marginals.volumes import Volumes, cosmic_variance, mean_v_over_vmax, poisson_fraction, volumes
from copulf.samples.sample import Sample

FORMAT_VERSION = 1
ESTIMATORS = {"vmax": "1/Vmax", "swml": "SWML", "c_minus": "C⁻"}
# About a steradian. The fit for cosmic variance takes the field for a box, which a wider one is not.
_WIDEST_FIELD_DEG2 = 3000


def estimate_marginals(
    sample: Sample,
    analytic: Mapping[str, Form],
    bin_width: float = 0.25,
    replicates: int = 200,
    seed: Sequence[int] = (0,),
) -> dict[str, Any]:
    """The content of marginals.json. `analytic` holds the bands that have a function to compare with."""
    space = volumes(sample)
    overall = space and mean_v_over_vmax(space.nearer, space.any_cut, sample.weight)
    return {
        "format": FORMAT_VERSION,
        "name": sample.name,
        "simulated": sample.simulated,
        "n_galaxies": len(sample),
        "area_deg2": sample.area_deg2,
        "z_range": sample.z_range,
        "h0": sample.cosmology.h0,
        "v_over_vmax": overall,
        "skipped": {} if overall else {"v_over_vmax": "needs a selection cut" if space else NEEDS_DEPTH},
        "bands": {
            name: _estimate_band(sample, name, space, analytic.get(name), bin_width, replicates, seed)
            for name in sample.bands
        },
    }


def _estimate_band(
    sample: Sample,
    name: str,
    space: Volumes | None,
    form: Form | None,
    bin_width: float,
    replicates: int,
    seed: Sequence[int],
) -> dict[str, Any]:
    band = sample.bands[name]
    result: dict[str, Any] = {
        "quantity": band.quantity,
        "n_selected": int(band.selected.sum()),
        "analytic": form and form.to_dict(),
        **dict.fromkeys(("normalisation", "v_over_vmax", "overdensity", "cosmic_variance")),
        "estimators": {},
        "skipped": {},
        "notes": [],
    }
    skipped = result["skipped"]
    no_density = why_no_density(sample, name) or (None if space else NEEDS_DEPTH)
    volume = space.accessible[name] if space else band.selected.astype(float)
    galaxies = Selected(band.log_l, band.cut, volume, sample.weight, bin_width).take(volume > 0)
    if not len(galaxies.log_l):
        skipped["all"] = NEEDS_DEPTH if result["n_selected"] else no_density
        return result
    if at_edge := result["n_selected"] - len(galaxies.log_l):
        result["notes"].append(f"{at_edge} galaxies could be seen nowhere inside z_range and are left out.")

    result["normalisation"], area = _normalisation(galaxies, form, None if no_density else sample.area_deg2)
    if space:
        result["v_over_vmax"] = mean_v_over_vmax(space.nearer, volume, sample.weight)
    if no_density or not space:
        skipped["density"] = no_density
    elif area > _WIDEST_FIELD_DEG2:
        skipped["cosmic_variance"] = f"needs a field of at most {_WIDEST_FIELD_DEG2:,} deg²"
    else:
        typical = float(np.median(galaxies.volume))
        result["cosmic_variance"] = cosmic_variance(area, space.near_edge, typical, sample.cosmology.h0)
    galaxies = replace(galaxies, volume=galaxies.volume * area)

    estimators = {
        "vmax": lambda: by_vmax(galaxies),
        "swml": lambda: by_swml(galaxies),
        "c_minus": lambda: by_c_minus(galaxies, replicates, seed),
    }
    if not space:
        skipped["vmax"] = NEEDS_DEPTH
    if sample.selection.couples_bands(sample):
        reason = "needs galaxies selected in this band alone; with both cuts, who is seen depends on colour"
        skipped |= dict.fromkeys(("swml", "c_minus", "overdensity"), reason)
        result["notes"].append("1/Vmax misses galaxies that fail the other band's cut even at the near edge.")
    elif no_density or not form:
        skipped["overdensity"] = no_density or "needs an analytic function with all of its parameters"
    else:
        factor = galaxies.weights.sum() / galaxies.expected_count(form)
        result["overdensity"] = {"factor": factor, "err": factor * poisson_fraction(galaxies.weights)}
    for key in [key for key in estimators if key not in skipped]:
        try:
            result["estimators"][key] = estimators[key]()
        except ConvergenceError as error:
            skipped[key] = f"needs a better constrained sample ({error})"
    result["notes"] += _caveats(result, len(galaxies.log_l))
    return result


def _normalisation(galaxies: Selected, form: Form | None, area_deg2: float | None) -> tuple[str, float]:
    """Its name, and the area that gives it: failing the true one, that which makes the counts agree."""
    if area_deg2:
        return "density", area_deg2
    if form and (expected := galaxies.expected_count(form)) > 1e-100:
        return "analytic", galaxies.weights.sum() / expected
    return "unit", float(np.sum(galaxies.weights / galaxies.volume))


def _caveats(result: dict[str, Any], count: int) -> list[str]:
    caveats = []
    if (test := result["v_over_vmax"]) and abs(test["mean"] - 0.5) > 3 * test["err"]:
        caveats.append(
            f"⟨V/Vmax⟩ is {test['mean']:.3f} ± {test['err']:.3f}, not 0.5: the sample is clustered, evolving "
            "or incomplete. That biases 1/Vmax; SWML and C⁻ withstand a changing density only."
        )
    for key, estimate in result["estimators"].items():
        if unused := count - estimate["n_used"]:
            caveats.append(
                f"{ESTIMATORS[key]} leaves out {unused} of {count} galaxies beyond an empty risk set, and "
                f"covers log L = {estimate['log_l_low'][0]:.2f} to {estimate['log_l_high'][-1]:.2f}."
            )
    return caveats

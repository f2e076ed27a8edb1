"""Every nonparametric result that a sample allows, and what each of the others would need."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from copulf.core.errors import ConvergenceError, MissingInput
from copulf.core.uncertainty import poisson_fraction
from copulf.marginals.binned import Selected, by_c_minus, by_swml, by_vmax
from copulf.marginals.density import NEEDS_DEPTH, NEEDS_ONE_BAND, field_results, why_no_density
from copulf.marginals.forms import Form
from copulf.marginals.selection_probability import lost_to_another_cut, members
from copulf.marginals.volumes import Volumes, mean_v_over_vmax, volumes
from copulf.samples.sample import Sample

FORMAT_VERSION = 1
ESTIMATORS = {"vmax": "1/Vmax", "swml": "SWML", "c_minus": "C⁻", "bivariate_swml": "Bivariate SWML"}


def estimate_marginals(
    sample: Sample,
    analytic: Mapping[str, Form],
    bin_width: float = 0.25,
    replicates: int = 200,
    seed: Sequence[int] = (0,),
) -> dict[str, Any]:
    """Return the content of marginals.json. `analytic` holds the bands that have a function to compare with."""
    space = volumes(sample)
    overall = space and mean_v_over_vmax(space.any_nearer, space.any_cut, sample.weight)
    bands, counted, is_coupled = {}, {}, sample.selection.couples_bands(sample)
    for name in sample.bands:
        bands[name], galaxies = _describe_band(sample, name, space, analytic.get(name), bin_width)
        if galaxies is None:
            continue
        result, counted[name] = bands[name], galaxies
        if "vmax" not in result["skipped"]:
            result["estimators"]["vmax"] = by_vmax(galaxies)
        if is_coupled:
            reason = (
                "needs galaxies selected in this band alone; here, who is seen depends on another band too"
            )
            result["skipped"] |= dict.fromkeys(("swml", "c_minus"), reason)
        else:
            _attempt([result], "swml", by_swml, galaxies)
            _attempt([result], "c_minus", lambda each: [by_c_minus(each, replicates, seed)], galaxies)
    if is_coupled:
        _attempt([bands[name] for name in counted], "bivariate_swml", _bivariate, sample, *counted.values())
    for name, galaxies in counted.items():
        bands[name]["notes"] += _caveats(bands[name], len(galaxies.log_l))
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
        "bands": bands,
    }


def _describe_band(
    sample: Sample, name: str, space: Volumes | None, form: Form | None, bin_width: float
) -> tuple[dict[str, Any], Selected | None]:
    """Return all of a band's results but the estimates, and the galaxies that they are to use."""
    band, counted = sample.bands[name], members(sample, name)
    result: dict[str, Any] = {
        "quantity": band.quantity,
        "unit": band.unit,
        "label": band.label,
        "n_selected": int(counted.sum()),
        "analytic": form and form.to_dict(),
        **dict.fromkeys(("normalisation", "v_over_vmax", "overdensity", "cosmic_variance")),
        "estimators": {},
        "skipped": {},
        "notes": [],
    }
    skipped = result["skipped"]
    no_density = why_no_density(sample, name) or (None if space else NEEDS_DEPTH)
    volume = space.accessible[name] if space else counted.astype(float)
    rows = volume > 0
    if not rows.any():
        skipped["all"] = NEEDS_DEPTH if result["n_selected"] else no_density
        return result, None
    # A band that is only followed has no cut, and is seen down to its lowest value.
    cut = np.where(band.selected, band.cut, band.log_l[rows].min())
    everyone = Selected(sample, name, cut, volume, bin_width)
    galaxies = everyone.take(rows)
    if at_edge := result["n_selected"] - len(galaxies.log_l):
        result["notes"].append(f"{at_edge} galaxies could be seen nowhere inside z_range and are left out.")

    result["normalisation"], area = _normalisation(galaxies, form, None if no_density else sample.area_deg2)
    galaxies = replace(galaxies, volume=galaxies.volume * area)
    result["v_over_vmax"] = space and mean_v_over_vmax(space.nearer[name], space.own[name], sample.weight)
    if not space:
        skipped["vmax"] = NEEDS_DEPTH
    elif len(sample.fields) > 1 and sample.area_deg2 is None:
        skipped["vmax"] = "needs the sky area of every field (area_deg2)"
    if no_density or not space:
        skipped["density"] = no_density
    else:
        result |= field_results(everyone, space)

    if lost_to_another_cut(sample, name):
        skipped["overdensity"] = NEEDS_ONE_BAND
        result["notes"].append(
            "Galaxies that would fail the other band's cut even at the near edge are missing from every estimate."
        )
    elif no_density or not form:
        skipped["overdensity"] = no_density or "needs an analytic function with all of its parameters"
    else:
        factor = galaxies.weights.sum() / galaxies.expected_count(form)
        result["overdensity"] = {"factor": factor, "err": factor * poisson_fraction(galaxies.weights)}
    return result, galaxies


def _attempt(results: list[dict[str, Any]], key: str, estimate: Callable[..., list[Any]], *of: Any) -> None:
    """Give each of these bands its estimate, or the reason why there is none."""
    try:
        for result, found in zip(results, estimate(*of), strict=True):
            result["estimators"][key] = found
    except (ConvergenceError, MissingInput) as error:
        unsure = isinstance(error, ConvergenceError)
        for result in results:
            result["skipped"][key] = f"needs a better constrained sample ({error})" if unsure else str(error)


def _bivariate(sample: Sample, *bands: Selected) -> list[dict[str, Any]]:
    if len(sample.selecting_bands) != 2:
        raise MissingInput("needs a selection that depends on exactly two bands")
    if len(bands) != 2 or not np.array_equal(bands[0].sample.id, bands[1].sample.id):
        raise MissingInput(f"needs every galaxy detected in {' and '.join(sample.selecting_bands)}")
    return by_swml(*bands)


def _normalisation(galaxies: Selected, form: Form | None, area_deg2: float | None) -> tuple[str, float]:
    """Return the normalisation's name and its area. If the true area is unknown, take one that gives the counts."""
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
            "or incomplete. That biases 1/Vmax; the other estimators withstand a changing density only."
        )
    for key, estimate in result["estimators"].items():
        if unused := count - estimate["n_used"]:
            caveats.append(
                f"{ESTIMATORS[key]} leaves out {unused} of {count} galaxies beyond an empty risk set, and "
                f"covers log L = {estimate['log_l_low'][0]:.2f} to {estimate['log_l_high'][-1]:.2f}."
            )
    return caveats

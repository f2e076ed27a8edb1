"""Fitting the shape of one band's function in a stated form or in the one that the data choose."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, InputError, MissingInput, suggestion
from copulf.core.parameter import Role
from copulf.fitting.estimation import best_fit, fit_model, rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.result import Fit
from copulf.marginals.forms import DoubleSchechter, typical_form
from copulf.marginals.literature import UnfittedForm, resolve_marginals
from copulf.models.factored.evolution import Evolve, with_evolution
from copulf.models.factored.factors import KNEE, LEVEL, Term
from copulf.models.function.companion import Companion
from copulf.models.function.function import SECOND_KNEE, SLOPE_OF, Function
from copulf.models.function.model import FunctionModel, selected_part
from copulf.samples.sample import Sample

FunctionFit = Fit[FunctionModel]

# Further starts move the knee by so many dex, and any second knee the other way.
_KNEE_SHIFTS = (0.5, -0.5)
_N0 = 0.1
_RIVALS = ("saunders", "double_schechter", "modified_schechter", "double_power_law")


def companion_of(sample: Sample, band: str) -> Companion | None:
    """Start the other band that decides which galaxies this one selects, if there is one."""
    if band not in sample.bands:
        raise InputError(f"{sample.name} has no band '{band}'; {suggestion(band, sample.bands)}")
    if sample.given:
        raise MissingInput(
            f"{sample.name} was chosen on {sample.given} by an unknown rule, which can imitate any function of {band}. "
            f"State the cut (log_l_{band}_cut) in place of `given`, or fit a relation."
        )
    if not sample.bands[band].selected.any():
        raise MissingInput(
            f"The function of {band} needs galaxies that it selects: give its cut (log_l_{band}_cut). In a complete "
            "sample, that is the value down to which it is complete."
        )
    others = [name for name in sample.selecting_bands if name != band]
    if not (others and sample.selection.couples_bands(sample)):
        return None
    if len(others) > 1:
        raise MissingInput(
            f"The function of {band} can allow for a cut in one other band, not in {' and '.join(others)}."
        )
    x, y = (each.log_l for each in selected_part(sample, [band, *others]).bands.values())
    return Companion.guessed(others[0], x[~np.isnan(y)], y[~np.isnan(y)])


def starting_function(sample: Sample, band: str, form: str | Mapping[str, Any] | None) -> FunctionModel:
    """Start a form, by default Schechter's. Whatever would stop the fit before it starts is raised here."""
    companion = companion_of(sample, band)
    setting = dict(form) if isinstance(form, Mapping) else {"form": form or "schechter"}
    if (knees := setting.pop("knees", 2 if SECOND_KNEE in setting else 1)) not in (1, 2):
        raise InputError(f"The function of {band} may have 1 or 2 `knees`, not {knees}.")
    resolved = resolve_marginals({band: setting}, [band])[band]
    if not isinstance(resolved, UnfittedForm) or any(name.startswith(LEVEL) for name in resolved.given):
        raise MissingInput(f"The density of {band} is to be fitted, so leave log_phi_star out of its form.")
    x = sample.bands[band].log_l[sample.bands[band].selected]
    function = Function(typical_form(resolved.name, resolved.given, x, _N0))
    if isinstance(own := function.form, DoubleSchechter):
        # Stellar mass functions have a flat first term, and a steep second one that is four times rarer.
        usual = {"alpha": 0.5, "alpha2": 1.5, "log_phi_star2": own.log_phi_star - 0.6}
        usual |= {SECOND_KNEE: own.log_l_star} if knees == 1 else {}
        function = Function(
            own.with_values(usual | resolved.given), knees == 1 and SECOND_KNEE not in setting
        )
    held = (LEVEL, *(SLOPE_OF.get(name, name) for name in resolved.given))
    if len(held) == len(function.values) or np.ptp(x) == 0:
        raise MissingInput(
            f"The function of {band} has no shape to fit: leave a parameter free, and check its values."
        )
    return FunctionModel(band, function, held, companion)


def fit_shape(likelihood: Likelihood, start: FunctionModel, evolve: Evolve) -> FunctionFit:
    """Fit the form, and then any evolution that the data demand of it."""
    knees = [each.label for each in start.parameters if each.role is Role.KNEE]
    moved = [
        start.with_terms(
            {
                Term(knee, 0): start.constants[knee] + sign * shift
                for knee, sign in zip(knees, (1, -1), strict=False)
            }
        )
        for shift in _KNEE_SHIFTS
    ]
    # A form with two knees has lesser maxima that look like good fits.
    fit = best_fit(likelihood, [start, *moved]) if len(knees) > 1 else best_fit(likelihood, [start], moved)
    if ordered := _in_order(fit.model):
        fit = fit_model(likelihood, ordered)
    free = [term.of for term in fit.model.terms if not term.power and not fit.model.declared[term.of].owner]
    labels = [label for label in free if label == KNEE or label not in fit.undetermined]
    centre = [f"{start.companion.band}.centre0"] if start.companion else []
    return with_evolution(likelihood, fit, evolve, labels, centre)


def _in_order(model: FunctionModel) -> FunctionModel | None:
    """Swap the terms of a double Schechter function if the first is the steeper, unless the user told them apart."""
    form = model.function.form
    if not isinstance(form, DoubleSchechter) or form.alpha <= form.alpha2 or model.held != (LEVEL,):
        return None
    values = form.values
    swapped = {name: values[name[:-1] if name.endswith("2") else f"{name}2"] for name in values}
    return replace(model, function=replace(model.function, form=form.with_values(swapped)))


def with_rivals(likelihood: Likelihood, schechter: FunctionFit) -> list[FunctionFit]:
    """Return Schechter's fit and rough fits of other forms with the same evolution, from the lowest BIC.

    The BIC (Schwarz 1978) keeps the simplest form, whose numbers everyone can compare, until the data reject it.
    """
    fits, model = [schechter], schechter.model
    for name in _RIVALS:
        with suppress(ConvergenceError, MissingInput):
            start = starting_function(likelihood.sample, model.band, name)
            start = replace(start, companion=model.companion, evolution=model.evolution)
            fits.append(rough_fit(likelihood, start))
    return sorted(fits, key=lambda fit: fit.bic)


def widened(fit: FunctionFit, rivals: list[FunctionFit]) -> FunctionFit:
    """Raise the slope's variance to Σₖ wₖ (σₖ² + (slopeₖ − slope)²) over the forms (Burnham & Anderson 2004).

    The weights w are the shares of exp(−AIC / 2). The other parameters mean different things in different forms, so
    they take only the share that follows from their covariance with the slope. A double Schechter function has no
    one slope, and is left out.
    """
    rivals = [each for each in rivals if "slope2" not in each.parameters]
    if "slope2" in fit.parameters or not fit.slope_err > 0:
        return fit
    variances = [each.errors_of(_is_slope(each)) ** 2 + (each.slope - fit.slope) ** 2 for each in rivals]
    added = max(softmax([-each.aic / 2 for each in rivals]) @ variances - fit.slope_err**2, 0)
    along = fit.search_covariance @ _is_slope(fit) / fit.slope_err**2
    return replace(fit, search_covariance=fit.search_covariance + added * np.outer(along, along))


def _is_slope(fit: FunctionFit) -> Floats:
    return np.array([label == "slope" for label in fit.parameters], float)

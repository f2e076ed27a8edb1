"""A first guess at a function, from which to fit it."""

from collections.abc import Mapping

import numpy as np

from copulf.core.arrays import Floats
from copulf.marginals.forms import FORMS, Form


def typical_form(name: str, given: Mapping[str, float], log_l: Floats, n0: float) -> Form:
    """Start a form with its knee among these values, and a density that suits `n0` galaxies per Mpc³."""
    values = log_l[~np.isnan(log_l)]
    common, rare = np.percentile(values, [85, 99.5])
    knee = float(values.mean() if name == "log_normal" else max(common, rare - 0.8))
    typical = {
        "log_l_star": knee - 1.0 * (name == "saunders"),
        "log_phi_star": np.log10(n0) - 1.5 * (name != "log_normal"),
        "alpha": 1.1,
        "beta": 1.0 if name == "modified_schechter" else 3.5,
        "sigma": max(float(values.std()), 0.1) if name == "log_normal" else 0.7,
        "log_l_star2": knee + 0.3,
        "log_phi_star2": np.log10(n0) - 2.5,
        "alpha2": 0.5,
    }
    form = FORMS[name]
    return form(**{entry.name: float(typical[entry.name]) for entry in form.declared} | dict(given))

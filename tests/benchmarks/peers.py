"""The peers' side of each benchmark. This file runs in their environments, which have no copulf."""

from functools import partial

import numpy as np
from scipy import optimize, special

from benchmarks.matching import nway_match_probabilities  # noqa: F401


def surpyval_joint_fit(data):
    import surpyval
    from surpyval.multivariate import Gaussian

    bounds = np.broadcast_to([-np.inf, np.inf], (len(data["x"]), 2, 2)).copy()
    bounds[:, 0, 0] = data["cut"]

    def work():
        censoring = -data["is_limit"].astype(int)
        model = Gaussian.fit(data["x"], censoring, t=bounds, margins=[surpyval.Normal] * 2, how="MLE")
        return [*model.params, *model.margins[0].params, *model.margins[1].params]

    return work


def leopy_joint_fit(data):
    """LEO-Py gives the likelihood and leaves the search to SciPy."""
    import leopy
    import pandas as pd

    x, limit = data["x"], data["is_limit"][:, 1]
    columns = {"v0": x[:, 0], "v1": np.where(limit, np.nan, x[:, 1]), "c_v1": limit}
    columns |= {"l_v1": np.where(limit, x[:, 1], -np.inf), "u_v1": np.inf}
    columns |= {"e_v0": data["errors"][:, 0], "e_v1": data["errors"][:, 1]}

    def work():
        observation = leopy.Observation(pd.DataFrame(columns), "simulated", verbosity=0)
        likelihood = leopy.Likelihood(
            observation, "norm", "norm" if data["errors"].any() else None, verbosity=-1
        )

        def cost(p):
            correlation = np.array([[1, p[0]], [p[0], 1]])
            return -np.log(likelihood.p([p[1], p[3]], [p[2], p[4]], R_true=correlation)).mean()

        start = [np.corrcoef(x.T)[0, 1], x[:, 0].mean(), x[:, 0].std(), x[:, 1].mean(), x[:, 1].std()]
        bounds = [(-0.99, 0.99), (5, 15), (0.1, 3), (5, 15), (0.1, 3)]
        return optimize.minimize(cost, start, method="SLSQP", bounds=bounds, tol=1e-8).x

    return work


def _uniforms(data):
    return np.asfortranarray(special.ndtr((data["x"] - data["means"]) / data["sigmas"]))


def _controls():
    """Every family is fitted on both sides, so the peer's shortlist by symmetry is off."""
    import pyvinecopulib as pv

    names = ["gaussian", "student", "clayton", "gumbel", "frank", "joe", "bb1", "bb7", "bb8"]
    families = [getattr(pv.BicopFamily, name) for name in names]
    return {
        "family_set": families,
        "selection_criterion": "aic",
        "preselect_families": False,
        "num_threads": 1,
    }


def pyvinecopulib_gaussian_fit(data):
    import pyvinecopulib as pv

    def work():
        copula = pv.Bicop(pv.BicopFamily.gaussian)
        copula.fit(_uniforms(data))
        return copula.parameters

    return work


pyvinecopulib_survey_fit = pyvinecopulib_gaussian_fit


def pyvinecopulib_select_family(data):
    import pyvinecopulib as pv

    controls = pv.FitControlsBicop(**_controls())
    return lambda: pv.Bicop.from_data(_uniforms(data), controls=controls).tau


def pyvinecopulib_select_vine(data):
    import pyvinecopulib as pv

    controls = pv.FitControlsVinecop(**_controls())
    return lambda: pv.Vinecop.from_data(_uniforms(data), controls=controls).loglik() / len(data["x"])


def hyperfit_line(data):
    from hyperfit.linfit import LinFit

    covariances = np.eye(2)[:, :, None] * data["errors"].T ** 2

    def work():
        fit = LinFit((data["x"] - [10, 0]).T, covariances)
        (slope, height), *_ = fit.optimize(((-5, 5), (5, 15), (1e-5, 2)))
        return [slope, height, fit.norm_scat]

    return work


def _held_out(data, weights, means, covariances):
    """The mean ln p of the held-out galaxies under a Gaussian mixture, with their errors and cuts."""
    from scipy.stats import multivariate_normal

    sizes, which = np.unique(data["held_out_errors"], axis=0, return_inverse=True)
    total = 0.0
    for index, sigma in enumerate(sizes):
        parts = [
            multivariate_normal(*part) for part in zip(means, covariances + np.diag(sigma**2), strict=True)
        ]
        x = data["held_out"][which == index]
        missed = weights @ [part.cdf(data["cuts"]) for part in parts] if "cuts" in data else 0
        total += np.log(weights @ np.array([part.pdf(x) for part in parts]) / (1 - missed)).sum()
    return total / len(which)


def _covariances(errors):
    return np.eye(errors.shape[1]) * errors[:, None] ** 2


def pygmmis_smooth_fit(data):
    """Three components, and otherwise its defaults."""
    import pygmmis

    noise = {}
    if data["errors"].any():
        covariances = _covariances(data["errors"])
        typical = partial(pygmmis.covar_callback_default, default=covariances.mean(axis=0))
        noise = {"covar": covariances, "covar_callback": typical}

    def is_selected(points):
        return (points > data["cuts"]).any(axis=1)

    def work():
        mixture, rng = pygmmis.GMM(K=3, D=2), np.random.RandomState(0)
        pygmmis.fit(mixture, data["x"], sel_callback=is_selected, rng=rng, **noise)
        return lambda: _held_out(data, mixture.amp, mixture.mean, mixture.covar)

    return work


def astroml_smooth_fit(data):
    """`XDGMM` with five components, and otherwise its defaults."""
    from astroML.density_estimation import XDGMM

    def work():
        mixture = XDGMM(5, random_state=0).fit(data["x"], _covariances(data["errors"]))
        return lambda: _held_out(data, mixture.alpha, mixture.mu, mixture.V)

    return work


def lifelines_c_minus(data):
    from lifelines import KaplanMeierFitter

    return lambda: KaplanMeierFitter().fit(data["log_l"], entry=data["cut"]).predict(data["probes"] - 1e-12)


def astroml_c_minus(data):
    from astroML.lumfunc import Cminus

    log_l, cut = data["log_l"], data["cut"]
    places = np.searchsorted(np.sort(-log_l), -data["probes"])
    return lambda: Cminus(-log_l, cut, -cut, log_l)[2][places] / len(log_l)


def astropy_cross_match(data):
    """`search_around_sky` gives every pair; keeping the mutual nearest adds a few per cent."""
    from astropy import units
    from astropy.coordinates import SkyCoord, search_around_sky

    def work():
        first, second = (SkyCoord(data[f"ra{k}"], data[f"dec{k}"], unit="deg") for k in "12")
        i, j, separation, _ = search_around_sky(first, second, 36 * units.arcsec)
        order = np.argsort(separation.value)
        i, j = i[order], j[order]
        mutual = np.intersect1d(np.unique(i, return_index=True)[1], np.unique(j, return_index=True)[1])
        return [len(mutual), int((i[mutual].astype(np.int64) * j[mutual] % 1009).sum())]

    return work

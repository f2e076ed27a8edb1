"""The families from their textbook formulas, in arithmetic long enough to survive every cancellation."""

import mpmath as mp
import numpy as np
import pyvinecopulib as pv
from scipy import stats

TEXTBOOK = {
    "fgm": lambda u, v, t: u * v * (1 + t * (1 - u) * (1 - v)),
    "clayton": lambda u, v, t: (u**-t + v**-t - 1) ** (-1 / t),
    "gumbel": lambda u, v, t: mp.exp(-(((-mp.log(u)) ** t + (-mp.log(v)) ** t) ** (1 / t))),
    "frank": lambda u, v, t: -mp.log(1 + (mp.exp(-t * u) - 1) * (mp.exp(-t * v) - 1) / (mp.exp(-t) - 1)) / t,
    "joe": lambda u, v, t: 1 - ((1 - u) ** t + (1 - v) ** t - ((1 - u) * (1 - v)) ** t) ** (1 / t),
    "bb1": lambda u, v, t, d: (1 + ((u**-t - 1) ** d + (v**-t - 1) ** d) ** (1 / d)) ** (-1 / t),
    "bb7": lambda u, v, t, d: (
        1 - (1 - ((1 - (1 - u) ** t) ** -d + (1 - (1 - v) ** t) ** -d - 1) ** (-1 / d)) ** (1 / t)
    ),
    "bb8": lambda u, v, t, d: (
        (1 - (1 - (1 - (1 - d * u) ** t) * (1 - (1 - d * v) ** t) / (1 - (1 - d) ** t)) ** (1 / t)) / d
    ),
}


def peer_copula(copula):
    family = getattr(pv.BicopFamily, copula.family)
    return pv.Bicop(family=family, rotation=copula.rotation, parameters=np.array(copula.parameters)[:, None])


def exact_terms(copula, x, y):
    """ln of the density, of both tails of hfunc1, and of the three probabilities, at two normal scores."""
    if copula.family in TEXTBOOK:
        return _from_cdf(copula, x, y)
    return _elliptical(copula, x, y)


def steepness(copula):
    """An h-function can come within about this power of a tail probability of 0 or 1."""
    sizes = np.maximum(np.abs(copula.parameters), 1)
    return {"frank": 1, "bb1": sizes.prod() + sizes[-1]}.get(copula.family, sizes.sum())


def _from_cdf(copula, x, y):
    def cdf(u, v):
        def unrotated(a, b):
            return TEXTBOOK[copula.family](a, b, *map(mp.mpf, copula.parameters))

        if copula.rotation == 90:
            return v - unrotated(1 - u, v)
        if copula.rotation == 180:
            return u + v - 1 + unrotated(1 - u, 1 - v)
        return u - unrotated(u, 1 - v) if copula.rotation == 270 else unrotated(u, v)

    depth = -np.log10(stats.norm.sf(np.abs([x, y]))).sum()
    with mp.workdps(60 + int(depth)):
        u, v = mp.ncdf(x), mp.ncdf(y)
    with mp.workdps(int(400 + (2 + steepness(copula)) * (depth + 1))):
        step = mp.mpf(10) ** -int(50 + depth)
        both = cdf(u, v)
        h = (cdf(u + step, v) - both) / step
        pdf = ((cdf(u + step, v + step) - cdf(u, v + step)) / step - h) / step
        return [float(mp.log(value)) for value in (pdf, h, 1 - h, both, 1 - u - v + both, 1 - both)]


def _elliptical(copula, x, y):
    rho, *shape = copula.parameters
    spread = np.sqrt(1 - rho**2)
    margin, inner = (stats.t(shape[0]), stats.t(shape[0] + 1)) if shape else (stats.norm(), stats.norm())

    def variate(score):
        return np.sign(score) * margin.isf(stats.norm.sf(np.abs(score)))

    def scale(a):
        return spread * np.sqrt((shape[0] + a**2) / (shape[0] + 1)) if shape else spread

    def ln_above(start, other):
        """Integrates the conditional probability along the rarer variable, in pieces that widen outwards."""
        start, other = max(start, other), variate(min(start, other))
        edges = start + np.concatenate([[0], np.geomspace(1e-5, 0.3, 12), np.arange(0.35, 22 - start, 0.05)])
        nodes, weights = np.polynomial.legendre.leggauss(10)
        scores = edges[:-1, None] + np.outer(np.diff(edges), (nodes + 1) / 2)
        a = variate(scores)
        ln_terms = stats.norm.logpdf(scores) + inner.logsf((other - rho * a) / scale(a))
        peak = ln_terms.max()
        return peak + np.log(np.diff(edges) @ np.exp(ln_terms - peak) @ weights / 2)

    a, b = variate(x), variate(y)
    residual = (b - rho * a) / scale(a)
    ln_pdf = inner.logpdf(residual) - np.log(scale(a)) - margin.logpdf(b)
    survival = ln_above(x, y)
    either = np.log(stats.norm.sf(x) + stats.norm.sf(y) - np.exp(survival))
    return [ln_pdf, inner.logcdf(residual), inner.logsf(residual), ln_above(-x, -y), survival, either]

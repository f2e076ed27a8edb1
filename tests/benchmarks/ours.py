"""copulf's side of each benchmark, through its public functions."""

import numpy as np

import copulf
from benchmarks.matching import match_probabilities  # noqa: F401
from copulf.samples.sample import Band, Sample

# All that pyvinecopulib has too.
FAMILIES = ["gaussian", "student", "clayton", "gumbel", "frank", "joe", "bb1", "bb7", "bb8"]


def _sample(data):
    x = data["x"]
    size, names = len(x), "abc"[: x.shape[1]]
    is_limit, errors = data.get("is_limit", np.zeros(x.shape, bool)), data.get("errors", np.zeros(x.shape))
    cuts = [data.get("cut", np.full(size, np.nan)), *np.full((2, size), np.nan)]
    bands = {
        name: Band(
            x[:, i].copy(), is_limit[:, i].copy(), cuts[i], errors[:, i].copy() if errors.any() else None
        )
        for i, name in enumerate(names)
    }
    return Sample(np.arange(size).astype(str), np.full(size, 0.1), bands)


def _known(data):
    return {
        name: {"form": "log_normal", "log_l_star": mean, "sigma": sigma, "log_phi_star": -1}
        for name, mean, sigma in zip("abc", data["means"], data["sigmas"], strict=False)
    }


def joint_fit(data):
    sample = _sample(data)

    def work():
        found = copulf.fit_blf(sample, {"a": {"form": "log_normal"}, "b": {"form": "log_normal"}}).parameters
        return list(found.values())

    return work


def gaussian_fit(data):
    sample = _sample(data)
    return lambda: copulf.fit_blf(sample, _known(data)).rho


def survey_fit(data):
    import pandas as pd

    columns = {name: values for name, values in data.items() if values.shape == data["z"].shape}
    sample = copulf.read_sample(pd.DataFrame(columns))
    return lambda: copulf.fit_blf(sample, "z0").rho


def smooth_fit(data):
    """The answer is the mean ln p of the held-out galaxies."""
    sample = _sample({"x": data["x"], "errors": data["errors"]})
    held_out = _sample({"x": data["held_out"], "errors": data["held_out_errors"]})
    for band, cut in zip("ab", data.get("cuts", []), strict=False):
        sample, held_out = (each.with_band(band, cut=np.full(len(each), cut)) for each in (sample, held_out))

    def work():
        fit = copulf.fit_smooth(sample)
        return lambda: fit.log_probability(held_out).mean()

    return work


def select_family(data):
    sample = _sample(data)
    return lambda: copulf.compare_families(sample, _known(data), FAMILIES).best.tau


def select_vine(data):
    sample = _sample(data)
    base = sum(
        np.mean(-0.5 * ((x - mean) / sigma) ** 2) - np.log(sigma * np.sqrt(2 * np.pi))
        for x, mean, sigma in zip(data["x"].T, data["means"], data["sigmas"], strict=True)
    )
    return lambda: (
        copulf.fit_vine(sample, _known(data), families=FAMILIES).log_likelihood / len(sample) - base
    )


def line(data):
    """As hyperfit states a line: the true values' major axis, its height at x = 10, and the scatter across it."""
    sample = _sample(data)

    def work():
        fit = copulf.fit_relation(sample, y="b", x="a")
        population, slope = fit.model.population, fit.slope
        x = population.grid
        weights = np.exp(population.ln_density(population.terms(x)))
        mean, variance = np.average(x, weights=weights), np.cov(x, aweights=weights, ddof=0)
        variances, axes = np.linalg.eigh(
            variance * np.outer([1, slope], [1, slope]) + np.diag([0, fit.scatter**2])
        )
        major = axes[1, 1] / axes[0, 1]
        return [major, float(fit.model.mean(mean)) + major * (10 - mean), np.sqrt(variances[0])]

    return work


def c_minus(data):
    return lambda: copulf.c_minus(data["log_l"], data["cut"]).fraction_above(data["probes"])


def cross_match(data):
    def work():
        i, j, _ = copulf.cross_match(data["ra1"], data["dec1"], data["ra2"], data["dec2"], radius_arcsec=36)
        return [len(i), int((i * j % 1009).sum())]

    return work


def _survey(data, selection):
    from support.mocks import mock

    return mock(selection=selection, n=int(data["n"]), seed=int(data["seed"]))


def one_band_fit(data):
    sample = _survey(data, "ir")
    return lambda: copulf.fit_blf(sample, "z0").rho


def either_band_fit(data):
    sample = _survey(data, "either")
    return lambda: copulf.fit_blf(sample, "z0").rho


def either_band_joint_fit(data):
    sample = _survey(data, "either")
    return lambda: copulf.fit_blf(sample, "z0", joint=True).rho


def two_band_smooth_fit(data, bands=("sfr",)):
    from support.populations import evolving_populations

    sample = evolving_populations(int(data["n"]), int(data["seed"]), bands)
    return lambda: copulf.fit_smooth(sample).log_likelihood


def four_band_smooth_fit(data):
    return two_band_smooth_fit(data, ("sfr", "gas", "dust"))


def swml(data):
    from copulf.marginals.stepwise import Cells, swml

    band = _survey(data, "ir").bands["tir"]
    edges = np.arange(7, 14.01, 0.1)

    def work():
        rows = Cells.above_cuts(band.log_l, band.cut, edges, np.ones(len(band.cut))).tied_together()
        ones = np.ones(rows.sum())
        return swml(Cells.above_cuts(band.log_l[rows], band.cut[rows], edges, ones), ones, ones)[0].sum()

    return work


def goodness(data):
    sample = _survey(data, "either")
    fit = copulf.fit_blf(sample, "z0")
    return lambda: copulf.goodness_of_fit(sample, fit).p_value


def censored_vine(data):
    from support.vines import GAS, PAPER, forms_of, survey

    sample = survey(GAS, int(data["n"]), int(data["seed"]), {"mstar": 8.5}, {"hi": 8.8, "h2": 8.0})
    return lambda: copulf.fit_vine(sample, forms_of(GAS), **PAPER).log_likelihood

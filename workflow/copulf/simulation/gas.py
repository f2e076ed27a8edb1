"""A volume-limited survey of stars, HI and H2, in the columns of xGASS and xCOLD GASS."""

import numpy as np
from astropy.table import Table

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import make_vine
from copulf.core.cosmology import Cosmology
from copulf.models.copula.model import CopulaModel
from copulf.simulation.observer import Observer, Sky

_LOWEST_LOG_MSTAR = 8.4
# Each gas is observed down to a mass, or to a fraction of the stellar mass if that is higher.
_LOG_DEPTHS = {"hi": (8.0, -2.0), "h2": (6.7, -2.5)}


def gas(observer: Observer) -> Sky:
    settings, rng, cosmology = observer.settings, observer.rng, Cosmology()
    model = CopulaModel.of(observer.marginals("mstar", "hi", "h2"), make_vine(**settings["vine"]))
    stars = model.marginals["mstar"]
    ln_above = float(stars.ln_survival([_LOWEST_LOG_MSTAR - 3 * settings["flux_noise"]])[0])
    volume = np.diff(cosmology.volume(settings["z_range"], settings["area_deg2"]))[0]
    count = observer.count(model.n0 * np.exp(ln_above) * volume)
    near, far = cosmology.comoving_distance(settings["z_range"])
    cubes = rng.uniform(near**3, far**3, count)
    ids, z = 1 + np.arange(count), cosmology.redshift_at_comoving_distance(np.cbrt(cubes))
    true = model.draw(
        count, rng, {"mstar": stars.quantile(Ranks(ln_s=ln_above - rng.exponential(size=count)))}
    )

    mstar, hi, h2 = (np.log10(observer.noisy(10 ** true[band])) for band in ("mstar", "hi", "h2"))
    hi_depth, h2_depth = (np.maximum(mass, mstar + fraction) for mass, fraction in _LOG_DEPTHS.values())
    ones, has_co = np.ones(count), h2 >= h2_depth
    xgass = {
        "GASS": ids,
        "zSDSS": z,
        "lgMstar": mstar,
        "HIsrc": np.where(hi >= hi_depth, 3, 4),
        "lgMHI": np.maximum(hi, hi_depth),
        "weight": ones,
    }
    xcold_gass = {
        "ID": ids,
        "Z_SDSS": z,
        "LOGMSTAR": mstar,
        "FLAG_CO": np.where(has_co, 1, 2),
        "LOGMH2": np.where(has_co, h2, 0),
        "LOGMH2_ERR": has_co * settings["flux_noise"] * ones,
        "LIM_LOGMH2": np.where(has_co, 0, h2_depth),
        "WEIGHT": ones,
    }
    catalogues = {"xgass": Table(xgass), "xcold_gass": Table(xcold_gass)[observer.not_lost(count)]}
    return Sky(catalogues, Table({"id": ids, "z": z} | {f"log_l_{band}": x for band, x in true.items()}))

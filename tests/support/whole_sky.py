"""Several simulated surveys as the archives would hold them."""

from astropy.table import vstack

from copulf.simulation.sky import simulate_sky


def whole_sky(simulations, seed):
    """Return one table for each source, which holds the rows of every survey that shares it."""
    skies = [simulate_sky(settings, [seed, index]).catalogues for index, settings in enumerate(simulations)]
    names = dict.fromkeys(name for sky in skies for name in sky)
    return {name: vstack([sky[name] for sky in skies if name in sky], join_type="exact") for name in names}

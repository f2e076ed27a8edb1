"""The X-ray luminosity function of the sample `agn`, as an example of a form of your own."""

import numpy as np

SOLAR_LUMINOSITY_ERG_S = 3.828e33


def ldde(log_l, z, log_l0, gamma1, gamma2, p1, p2, z_c, log_la, index, log_a):
    """Return the density per Mpc³ and dex under luminosity-dependent density evolution (Fotopoulou et al. 2016).

    The function is a double power law. Its density rises as (1 + z)^p1 and then falls as (1 + z)^p2, and the turn
    comes at a lower redshift for fainter nuclei. `log_l` is in solar units, but `log_l0` and `log_la` are in erg/s.
    """
    log_l = log_l + np.log10(SOLAR_LUMINOSITY_ERG_S)
    turn = 1 + z_c * 10 ** (index * np.minimum(log_l - log_la, 0))
    ratio, x = 10 ** (log_l - log_l0), (1 + z) / turn
    evolution = (turn**p1 + turn**p2) / (x**-p1 + x**-p2)
    return 10**log_a * evolution / (ratio**gamma1 + ratio**gamma2)

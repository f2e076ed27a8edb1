"""The one table of what is plausible for each quantity that a user reads or states."""

from math import inf
from typing import NamedTuple


class Plausible(NamedTuple):
    """Real surveys have every value in the range `each`, and their median in the range `median`."""

    each: tuple[float, float]
    median: tuple[float, float]
    cause: str


_ANY = (-inf, inf)
_LOGARITHMS = "a column of logarithms needs `log` in its unit, as in `log Msun`"
PLAUSIBLE = {
    "redshift": Plausible((-0.01, 20), (-0.01, 14), "the column may be a magnitude, or hold a code"),
    "highest redshift over the next": Plausible((0, 3), _ANY, "it may be a code, to be named under `blank`"),
    "distance in Mpc": Plausible((0.005, 4e5), _ANY, "check the unit of `distance` or `velocity`"),
    "distance over that of the redshift": Plausible(_ANY, (0.4, 2.5), "state the unit of each"),
    "error of the distance over the distance": Plausible(_ANY, (0, 1), "state its unit under `units`"),
    "log mass in M☉": Plausible((1.5, 16.5), (3, 16), _LOGARITHMS),
    "log luminosity in L☉": Plausible((-5, 16.5), (1.2, 15), _LOGARITHMS),
    "error in dex": Plausible(_ANY, (1e-4, 1), "if they are in dex or another unit, say so under `units`"),
    "magnitude or colour": Plausible((-40, 40), _ANY, "it may come from a code, to be named under `blank`"),
    "area in deg²": Plausible((1e-5, 41_253), _ANY, "check its unit"),
    "weight": Plausible((1e-4, 5e3), _ANY, "a weight is 1 / completeness, and this may be a code"),
    "E(B−V)": Plausible((-0.5, 20), _ANY, "give it in magnitudes, or leave these out with `covered_if`"),
    "Hubble constant": Plausible((10, 200), _ANY, "give it in km/s/Mpc, as 70 and not 0.7"),
    "matter density": Plausible((0.01, 1), _ANY, "give it as a share of the critical density, such as 0.3"),
}

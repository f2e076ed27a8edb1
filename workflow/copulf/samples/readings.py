"""The ways to read a galaxy whose counterpart is in doubt: the adopted one, and its rivals.

A reading's probability comes from the match, and holds the match's own guess at how bright counterparts are. In a
fit the model takes the place of that guess, so a reading's weight is its probability with the guess divided out.
"""

from dataclasses import dataclass, replace

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.samples.sample import Band, Sample


@dataclass(frozen=True, eq=False)
class Readings:
    """Every galaxy as it was adopted, and then each rival as a galaxy of its own."""

    sample: Sample
    owner: Ints
    """The galaxy that each is a reading of."""
    ln_weights: Floats


def readings_of(sample: Sample) -> Readings | None:
    """List the readings, or return None if no galaxy has a rival that could have been selected."""
    if (odds := sample.rival_odds) is None or not odds.any():
        return None
    size, (owner, place) = len(sample), np.nonzero(odds)
    plain = replace(sample.without_rivals(), extra={})
    own = plain.take(owner)
    rivals = {name: _rival(band, own.bands[name], owner, place) for name, band in sample.bands.items()}
    ln_weight = np.log(odds[owner, place])
    for band in sample.bands.values():
        ln_weight -= 0 if band.rival_ln_prior is None else band.rival_ln_prior[owner, place]
    with np.errstate(all="ignore"):
        ln_weight += np.log(replace(own, bands=rivals).chance_of_inclusion / own.chance_of_inclusion)
    kept = np.isfinite(ln_weight) & np.any([~np.isnan(band.log_l) for band in rivals.values()], axis=0)
    if sample.given:
        kept &= rivals[sample.given].detected & (rivals[sample.given].log_l == own.bands[sample.given].log_l)
    if not kept.any():
        return None

    owners = np.append(np.arange(size), owner[kept])
    totals = 1 + np.bincount(owner[kept], odds[owner, place][kept], size)
    ln_weights = np.append(np.zeros(size), ln_weight[kept]) - np.log(totals[owners])
    whole = plain.take(owners)
    for name, band in plain.bands.items():
        rival = rivals[name].take(kept)
        if (forced := whole.bands[name].forced) is not None and sample.bands[name].rival_log_l is not None:
            # The rivals have only limits, and a flux's likelihood cannot be weighed against a limit's.
            forced = np.where(np.isin(owners, owner[kept]), np.nan, forced)
        moved = whole.bands[name].at_value(np.append(band.log_l, rival.log_l))
        err = np.append(band.sigma, rival.sigma) if band.has_errors else None
        moved = replace(moved, is_limit=np.append(band.is_limit, rival.is_limit), err=err, forced=forced)
        whole = replace(whole, bands=whole.bands | {name: moved})
    return Readings(whole, owners, ln_weights)


def _rival(band: Band, adopted: Band, owner: Ints, place: Ints) -> Band:
    if band.rival_log_l is None or band.rival_is_limit is None:
        return replace(adopted, err=band.sigma[owner]) if band.has_errors else adopted
    err = None
    if band.err is not None and band.has_errors:
        err = band.err[owner] if band.rival_err is None else band.rival_err[owner, place]
        err = np.where(np.isnan(err), np.nanmedian(band.err), err)
    return replace(
        adopted, log_l=band.rival_log_l[owner, place], is_limit=band.rival_is_limit[owner, place], err=err
    )

"""What the samples say together about redshift: the history of star formation, and the tests of evolution."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import Result, Skipped
from copulf.diagnostics.goodness import REJECT_BELOW
from copulf.reporting.numbers import Row, column, number, span
from copulf.reporting.record import Record

# Madau & Dickinson take this many M☉/yr for one L☉ of the infrared. It is the value of Kennicutt 1998.
_THEIR_RATE = 1.73e-10


def madau_dickinson(z: Floats) -> Floats:
    """Return equation 15 of Madau & Dickinson 2014, in M☉/yr/Mpc³ and on their own calibration."""
    return 0.015 * (1 + z) ** 2.7 / (1 + ((1 + z) / 2.9) ** 5.6)


class History:
    """The points of all the samples, in order of redshift."""

    def __init__(self, records: Sequence[Record]):
        self.points = sorted((own for record in records for own in record.history), key=itemgetter("z"))
        self.totals = [point for point in self.points if point.estimate("sfr_density")]
        # This puts the published curve on our calibration and IMF. The infrared carries most of the total.
        rates = [own["calibration"]["tir"] for own in self.points if "tir" in (own["calibration"] or ())]
        self.factor = np.median(rates or [1.49e-10]) / _THEIR_RATE

    def sentences(self) -> Iterator[str]:
        """Sum up the totals in words."""
        if not self.totals:
            return
        totals = column(self.totals, "sfr_density")
        curve = self.factor * madau_dickinson(column(self.totals, "z"))
        yield f"The totals are {span(totals / curve, '.1f')} times the curve of Madau & Dickinson 2014."
        shares = column(self.totals, "measured_sfr_density") / totals
        yield f"Galaxies above the limits give {span(shares, '.0%')} of each total, and the rest is extrapolated."
        ratios = [column(self.totals, f"sfr_density_variants_{end}") / totals for end in ("min", "max")]
        if np.isfinite(ratios).any():
            yield f"Other calibrations or cuts multiply the totals by {span(ratios, '.2f')}. The errors omit that."
        tested = [(point.owner, point.verdict) for point in self.totals]
        for name, verdict in {own.name: v for own, v in tested if own and v and v.rejected}.items():
            yield f"The smooth fit behind the totals of {name} is {verdict}."


def across_bins_sentence(test: Result) -> str:
    """Say what evolves across the redshift bins of one sample."""
    if isinstance(test, Skipped):
        return f"{test.context.get('sample', 'A sample')} has no fit across its bins. {test.reason}"
    shape, dependence = (f"p = {number(test[key], '.2g')}" for key in ("p_value", "p_dependence"))
    opening = f"Across the bins of {test['sample']},"
    if test["p_value"] > REJECT_BELOW:
        return f"{opening} nothing needs to evolve but the density and the luminosities ({shape})."
    opening += f" more evolves than the density and the luminosities ({shape})."
    if test["p_dependence"] > REJECT_BELOW:
        return f"{opening} The dependence between the bands need not change ({dependence})."
    return (
        f"{opening} As measured, the dependence between the bands "
        f"{'grows' if test['dependence_sigma'] > 0 else 'weakens'} with redshift ({dependence}). That is a sign of "
        "evolution only if the sample declares every error and incompleteness that grows with redshift."
    )


def evolution_sentences(evolution: dict[str, Any]) -> Iterator[str]:
    """Say whether one copula serves all the samples that have the same bands."""
    for group in evolution["groups"]:
        labels = {"fixed": "With the given marginals" if len(group) > 1 else "With these marginals"}
        for kind, test in group.items():
            label = labels.get(kind, "In the joint fits")
            if not test:
                yield f"{label}: {test.reason}" if "rejected" in test.context else test.reason
                continue
            word = "is rejected" if test["p_value"] <= REJECT_BELOW else "is not rejected"
            rho = Row(rho=test["common"].get("rho"), rho_err=test["common_errors"].get("rho")).estimate("rho")
            rejected = ", ".join(test["rejected"])
            yield (
                f"{label}, one Gaussian {f'ρ of {rho}' if rho else 'vine'} for {', '.join(test['samples'])} {word} at "
                f"n0 = {test['n0']:g} Mpc⁻³: p = {number(test['p_value'], '.2g')} (2 Δln L = {test['statistic']:.1f} "
                f"on {test['degrees_of_freedom']} degrees of freedom)."
            ) + f" The test leaves out {rejected}, where the model is rejected." * bool(rejected)

"""What the samples say together about redshift: the history of star formation, and the tests of evolution."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import Result, Skipped
from copulf.diagnostics.goodness import REJECT_BELOW
from copulf.reporting.numbers import Estimate, number
from copulf.reporting.record import HistoryPoint, Record
from copulf.reporting.tables import Row, write_table

# These are in M☉/yr for one L☉ of the infrared: Madau & Dickinson's, at second hand, and our default.
_THEIR_RATE, _USUAL_RATE = 1.73e-10, 1.49e-10


def calibration_factor(points: Sequence[HistoryPoint]) -> float:
    """Return the factor that puts Madau & Dickinson's curve on the points' calibration of the infrared.

    The infrared carries most of the total. The factor includes the change from Salpeter's IMF.
    """
    rates = [point.saved.get("calibration", {}).get("tir", _USUAL_RATE) for point in points]
    return float(np.median(rates)) / _THEIR_RATE


def madau_dickinson(z: ArrayLike, factor: float = _USUAL_RATE / _THEIR_RATE) -> Floats:
    """Return equation 15 of Madau & Dickinson 2014 times a `calibration_factor`, in M☉ yr⁻¹ Mpc⁻³."""
    x = 1 + np.asarray(z, float)
    return factor * 0.015 * x**2.7 / (1 + (x / 2.9) ** 5.6)


def history_points(records: Sequence[Record]) -> list[HistoryPoint]:
    return sorted((point for record in records for point in record.history), key=lambda point: point.z)


def with_totals(records: Sequence[Record]) -> list[HistoryPoint]:
    return [point for point in history_points(records) if point.total["sfr_density"]]


def write_history(paths: Sequence[Path], records: Sequence[Record]) -> None:
    samples, rows = {point.sample: record.sample for record in records for point in record.history}, []
    for point in history_points(records):
        cells = point.saved | {"p_value": point.verdict and point.verdict.p_value}
        printed = {
            "z_low": f"{point.z_low:.2g}–{point.z_high:.2g}",
            "log_l_visible_limit": f"{cells['log_l_visible_limit']:.1f}, {cells['log_l_hidden_limit']:.1f}",
        }
        if np.isfinite(ends := point.variants["sfr_density"]).all():
            printed["sfr_density_variants_min"] = _span(ends, ".2g").replace(" to ", "–")
        rows.append(Row(cells, samples[point.sample], point.verdict, printed))
    attempted = {name: own for record in records for name, own in record.attempted_history.items()}
    reasons = {name: own.reason for name, own in attempted.items() if isinstance(own, Skipped)}
    simulated = any(record.sample.simulated for record in records)
    write_table(paths, "history_table", rows, simulated, meta={"left_out": reasons})


def history_sentences(records: Sequence[Record], across_bins: Sequence[Result] = ()) -> list[str]:
    """Sum up the history in words. `across_bins` holds the contents of those files."""
    points = with_totals(records)
    return [*(_about_totals(points) if points else ()), *map(_about_bins, across_bins)]


def _span(values: ArrayLike, spec: str) -> str:
    return " to ".join(dict.fromkeys(number(end(values), spec) for end in (np.nanmin, np.nanmax)))


def _about_totals(points: Sequence[HistoryPoint]) -> Iterator[str]:
    totals, errors = np.array(
        [(p.total["sfr_density"].value, p.total["sfr_density"].error) for p in points]
    ).T
    low, high = min(point.z_low for point in points), max(point.z_high for point in points)
    curve = madau_dickinson([point.z for point in points], calibration_factor(points))
    yield (
        f"Between z = {low:.2g} and {high:.2g} the star-formation density is {_span(totals, '.2g')} M☉/yr/Mpc³, "
        f"with errors of {_span(errors / totals, '.0%')}. That is "
        f"{_span(totals / curve, '.1f')} times the curve of Madau & Dickinson 2014 on the same calibration. "
        f"Dust hides {_span([point.total['hidden_fraction'].value for point in points], '.0%')} of it."
    )
    shares = [point.measured["sfr_density"].value for point in points] / totals
    yield f"Galaxies above the limits give {_span(shares, '.0%')} of each total, and the rest is extrapolated."
    if np.isfinite(ratios := [point.variants["sfr_density"] for point in points] / totals[:, None]).any():
        yield f"The variants multiply the totals by {_span(ratios, '.2f')}, which the errors do not include."
    for word in "approximate", "wrong":
        if names := [point.sample for point in points if point.verdict and point.verdict.word == word]:
            yield f"The smooth fit behind the sums is {word} in {', '.join(names)}."


def _about_bins(test: Result) -> str:
    if isinstance(test, Skipped):
        return f"{test.context.get('sample', 'A sample')} has no fit across its bins. {test.reason}"
    shape, dependence = (f"p = {number(test[key], '.2g')}" for key in ("p_value", "p_dependence"))
    if test["p_value"] > REJECT_BELOW:
        found = f"nothing needs to evolve but the density and the luminosities ({shape})."
    else:
        change = "grows" if test["dependence_sigma"] > 0 else "weakens"
        word = f"{change} with redshift" if test["p_dependence"] <= REJECT_BELOW else "need not change"
        found = (
            f"more evolves than the density and the luminosities ({shape}). "
            f"As measured, the dependence between the bands {word} ({dependence}). Such a change is no sign of "
            "evolution unless the sample declares every error and incompleteness that grows with redshift."
        )
    return f"Across the bins of {test['sample']}, {found}"


def evolution_sentences(evolution: Result) -> Iterator[str]:
    """Say whether one copula serves all the samples that have the same bands."""
    if isinstance(evolution, Skipped):
        yield evolution.reason
        return
    for group in evolution["groups"]:
        labels = {"fixed": "With the given marginals" if len(group) > 1 else "With these marginals"}
        for kind, test in group.items():
            label = labels.get(kind, "In the joint fits")
            if test:
                yield _evolution_sentence(label, test)
            else:
                yield f"{label}: {test.reason}" if "rejected" in test.context else test.reason


def _evolution_sentence(label: str, test: dict[str, Any]) -> str:
    word = "is rejected" if test["p_value"] <= REJECT_BELOW else "is not rejected"
    common = [
        f"{'ρ' if name == 'rho' else name} = {Estimate(value, test['common_errors'][name] or np.nan)}"
        for name, value in test["common"].items()
    ]
    return (
        f"{label}, one Gaussian {'ρ' if len(common) == 1 else 'vine'} for {', '.join(test['samples'])} {word}: "
        f"p = {number(test['p_value'], '.2g')} (2 Δln L = {test['statistic']:.1f} on {test['degrees_of_freedom']} "
        f"degrees of freedom; common {'; '.join(common)} at n0 = {test['n0']:g} Mpc⁻³)."
    ) + f" It leaves out {', '.join(test['rejected'])}, where the model is rejected." * bool(test["rejected"])

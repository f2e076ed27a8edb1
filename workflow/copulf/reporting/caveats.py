"""What a reader must know before quoting a sample: its caveats, its outliers, and what was left out."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from copulf.core.errors import Skipped, some_of
from copulf.diagnostics.function_checks import worst_departure
from copulf.reporting import names
from copulf.reporting.numbers import Row, number
from copulf.reporting.record import Record, SavedFit, estimates_of
from copulf.samples.sample import Sample

_MOST_NAMED = 20
_SIGNIFICANT = 3.0
# These are the words for the keys of the result files.
_OUTPUTS = names.ESTIMATORS | {
    **dict.fromkeys(("physical", "fixed", "bands", "lines", "marginals", "all", "skipped", "bins"), ""),
    "joint": "joint fit",
    "smooth": "smooth model",
    "paper_likelihood": "the 2012 paper's likelihood",
    "limits_ignored": "the fit without limits",
    "sfr_density": "star-formation density",
    "sfr_function": "star-formation function",
    "v_over_vmax": "⟨V/Vmax⟩",
    "n0_scan": "other floors",
    "selected_in": "the part selected in",
    "mass_functions": "summed mass functions",
}


def caveats(record: Record) -> Iterator[str]:
    sample, fits = record.sample, record.distinct_fits
    yield from sample.notes
    for name, band in sample.bands.items():
        if missing := int(np.isnan(band.log_l).sum()):
            yield (
                f"{missing:,} galaxies have no value of {sample.symbol(name)}, and are fitted as never observed in "
                "it. If they were observed and not detected, give their upper limits, or the fit is biased."
            )
    if "selected_in" in record.result("fixed"):
        yield from _rho_caveats(record)
    for caveat in dict.fromkeys(caveat for each in fits for caveat in each.saved["caveats"]):
        labels = [each.label for each in fits if caveat in each.saved["caveats"]]
        yield caveat if len(labels) == len(fits) else f"{' and '.join(labels).capitalize()}: {caveat}"
    if fits and fits[0].fit.error_nodes == 1 and any(band.has_errors for band in sample.bands.values()):
        yield "The fits describe the measured values: their errors are not folded in."
    yield from (note for each in record.models if each.verdict for note in each.verdict.saved["notes"])
    yield from _function_caveats(record)
    for name, binned in record.result("marginals", "bands").items():
        yield from (f"{sample.symbol(name)}: {note}" for note in binned["notes"])
    if record.cosmic_variance:
        yield (
            f"Large-scale structure makes the number of galaxies uncertain by about {record.cosmic_variance:.0%}. "
            "The errors of the densities that the counts set include it."
        )
    if sample.weight is not None and fits:
        yield "The galaxies are weighted: errors are sandwich estimates, and AIC and p are approximate."


def _function_caveats(record: Record) -> Iterator[str]:
    for band, own in record.functions.items():
        symbol = record.sample.symbol(band)
        for each in (f for f in record.distinct_fits if own and band in f.fit.model.free.fitted_bands):
            worst = worst_departure(record.sample, own.fit, each.fit.model.marginals[band])
            if worst["disagrees"]:
                yield (
                    f"The {symbol} marginal of the {each.label} disagrees with that band's own function, "
                    f"by {Row(worst).estimate('dex')} dex at {worst['log_l']:.1f}. Quote the band's own."
                )
        if spread := own.saved.get("scatter_between_fields", {}).get("overdensity"):
            yield f"The density in {symbol} scatters by {spread:.0%} between the fields."


def _rho_caveats(record: Record) -> Iterator[str]:
    fixed, scan = record.result("fixed"), record.n0_scan
    if len(scan) > 1:
        ends = " and ".join(f"{row.estimate('rho')} at n0 = {row['n0']:g}" for row in (scan[0], scan[-1]))
        yield f"ρ depends on the floor: it is {ends}."
    parts = {band: Row(part).estimate("rho") for band, part in fixed["selected_in"].items() if part}
    if len(parts) == 2:
        one, other = parts.values()
        if abs(one.value - other.value) > _SIGNIFICANT * math.hypot(one.error, other.error):
            found = (f"{rho} for those selected in {band}" for band, rho in parts.items())
            yield f"The galaxies disagree under these marginals: ρ is {' and '.join(found)}."
    ends = fixed["intervals"]["bootstrap"]
    if ends and fixed["rho_err"] and (spread := np.ptp(ends) / 2) > 1.3 * fixed["rho_err"]:
        yield f"The bootstrap error on ρ, {spread:.2g}, is larger than the curvature's; quote it."


def left_out(record: Record) -> list[tuple[str, str, list[str]]]:
    """Give every reason for an absent output once: the first such output, the reason, and the keys that it names."""

    def reasons(content: Any, place: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
        if isinstance(content, Skipped):
            yield content.reason, place
        elif isinstance(content, str) and "skipped" in place:
            yield content, place
        elif isinstance(content, dict):
            for key, item in content.items():
                # Only two bands have an overlap, and only a function that the user states has an overdensity.
                if (key != "overlap" or record.is_pair) and (key != "overdensity" or record.fits):
                    yield from reasons(item, (*place, key))

    sample = record.sample
    found: dict[str, tuple[str, str, list[str]]] = {}
    words = _OUTPUTS | {band: sample.symbol(band) for band in sample.bands}
    for reason, place in reasons(record.saved, ()):
        name = " ".join(filter(None, (words.get(key, key) for key in " ".join(place).split())))
        keys = re.findall(r"\b(?:log_l_\w+|area_deg2|sfr_per_luminosity)\b", reason)
        found.setdefault(reason, (name, names.in_words(reason, sample), keys))
    return list(found.values())


def named_outliers(sample: Sample) -> Iterator[str]:
    def described(row: int) -> str:
        values = (
            f"{names.value_name(name, sample)} {'<' if band.is_limit[row] else '='} {band.log_l[row]:.2f}"
            for name, band in sample.bands.items()
            if not np.isnan(band.log_l[row])
        )
        return f"{sample.id[row]} ({', '.join(values)})"

    if sample.is_outlier is not None and (rows := np.flatnonzero(sample.is_outlier).tolist()):
        count = f"{len(rows):,} {'galaxy is' if len(rows) == 1 else 'galaxies are'}"
        yield f"{count} set aside as unlike the rest: {some_of(map(described, rows), _MOST_NAMED)}."


def single_galaxies(saved: SavedFit, sample: Sample) -> Iterator[str]:
    """Give a fit's result with the outliers kept, and name the galaxies that sway it."""
    label, kept = names.sentence_case(saved.label), saved.fit.kept
    if isinstance(kept, Skipped):
        yield f"{label}: there is no result with the outliers kept. {kept.reason}"
    elif kept is not None:
        # The first parameter is compared, and any other that the outliers move by more than its error.
        with_them = {parameter.label: estimate for parameter, estimate in estimates_of(kept).items()}
        shared = [(p, with_them[p.label], own) for p, own in saved.estimates.items() if p.label in with_them]
        changes = [
            f"{names.parameter_name(parameter, sample)} is {other} in place of {own}"
            for at, (parameter, other, own) in enumerate(shared)
            if at == 0 or abs(other.value - own.value) > own.error
        ]
        changes += [f"the model is {kept.model}"] * (str(kept.model) != str(saved.fit.model))
        yield f"{label}: with the outliers kept, {'; '.join(changes)}."

    def described(galaxy: str) -> str:
        moved = ((p, saved.fit.influential[galaxy].get(p.label)) for p in saved.estimates)
        shifts = {names.parameter_name(p, sample): names.printed_value(p, s) for p, s in moved if s}
        return f"{galaxy} moves " + " and ".join(
            f"{name} by {number(s, '+.1f')} σ" for name, s in shifts.items()
        )

    if saved.fit.influential:
        yield f"{label}: of the fitted galaxies, {some_of(map(described, saved.fit.influential), _MOST_NAMED)}."

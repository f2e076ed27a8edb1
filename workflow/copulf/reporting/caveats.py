"""What a reader must know before quoting a sample: its caveats, its outliers, and what was left out."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from copulf.core.errors import Skipped, some_of
from copulf.diagnostics.function_checks import worst_departure
from copulf.reporting.names import parameter_name, printed_value, sentence_case, value_name
from copulf.reporting.numbers import Estimate, number
from copulf.reporting.record import Record, SavedFit, estimates_of
from copulf.samples.sample import Sample

_MOST_NAMED = 20
_SIGNIFICANT = 3.0
# These are the words for the keys of the result files.
_OUTPUTS = {
    **dict.fromkeys(("physical", "fixed", "bands", "lines", "marginals", "all"), ""),
    "joint": "joint fit",
    "smooth": "smooth model",
    "paper_likelihood": "the 2012 paper's likelihood",
    "limits_ignored": "the fit without limits",
    "selected_in": "the part selected in",
    "sfr_density": "star-formation density",
    "sfr_function": "star-formation function",
    "v_over_vmax": "⟨V/Vmax⟩",
    "vmax": "1/Vmax",
    "swml": "SWML",
    "bivariate_swml": "bivariate SWML",
    "c_minus": "C⁻",
}


def caveats(record: Record) -> Iterator[str]:
    sample = record.sample
    yield from sample.notes
    for name, band in sample.bands.items():
        if missing := int(np.isnan(band.log_l).sum()):
            yield (
                f"{missing:,} galaxies have no value of {sample.symbol(name)}, and are fitted as never observed in "
                "it. If they were observed and not detected, give their upper limits, or the fit is biased."
            )
    if "selected_in" in record.result("fixed"):
        yield from _rho_caveats(record)
    yield from _fit_caveats(record)
    yield from (note for each in record.models if each.verdict for note in each.verdict.notes)
    yield from _function_caveats(record)
    for name, estimates in record.binned.items():
        yield from (f"{sample.symbol(name)}: {note}" for note in estimates["notes"])
    if record.cosmic_variance:
        yield (
            f"Large-scale structure makes the number of galaxies uncertain by about {record.cosmic_variance:.0%}. "
            "The errors of the densities that the counts set include it."
        )
    if sample.weight is not None and record.fits:
        yield "The galaxies are weighted: errors are sandwich estimates, and AIC and p-values are approximate."


def _fit_caveats(record: Record) -> Iterator[str]:
    """A caveat that holds for only some of the fits says which."""
    fits = record.distinct_fits
    for caveat in dict.fromkeys(caveat for each in fits for caveat in each.caveats):
        labels = [each.label for each in fits if caveat in each.caveats]
        yield caveat if len(labels) == len(fits) else f"{' and '.join(labels).capitalize()}: {caveat}"
    if fits and fits[0].fit.error_nodes == 1 and any(b.has_errors for b in record.sample.bands.values()):
        yield "The fits describe the measured values: their errors are not folded in."


def _function_caveats(record: Record) -> Iterator[str]:
    for band, own in record.functions.items():
        symbol = record.sample.symbol(band)
        for each in (
            each for each in record.distinct_fits if own and band in each.fit.model.free.fitted_bands
        ):
            if (worst := worst_departure(record.sample, own.fit, each.fit.model.marginals[band]))[
                "disagrees"
            ]:
                yield (
                    f"{sentence_case(each.label)}: its {symbol} marginal disagrees with that band's own function, "
                    f"by {Estimate.read(worst, 'dex')} dex at {worst['log_l']:.1f}. Quote the band's own."
                )
        if spread := own.saved.get("scatter_between_fields", {}).get("overdensity"):
            yield f"The density in {symbol} scatters by {spread:.0%} between the fields."


def _rho_caveats(record: Record) -> Iterator[str]:
    fixed, scan = record.result("fixed"), record.n0_scan
    if len(scan) > 1:
        ends = " and ".join(f"{row.rho.value:.3f} at n0 = {row.n0:g}" for row in (scan[0], scan[-1]))
        yield f"ρ depends on the floor: it is {ends}."
    parts = {band: part for band, part in fixed["selected_in"].items() if part and part["rho_err"]}
    if len(parts) == 2:
        one, other = parts.values()
        if abs(one["rho"] - other["rho"]) > _SIGNIFICANT * math.hypot(one["rho_err"], other["rho_err"]):
            found = " and ".join(
                f"{part['rho']:.2f} (selected in {record.sample.symbol(band)})"
                for band, part in parts.items()
            )
            yield f"The two selections disagree with these marginals: ρ = {found}."
    bootstrap = fixed["intervals"]["bootstrap"]
    if (
        bootstrap
        and fixed["rho_err"]
        and (spread := (bootstrap[1] - bootstrap[0]) / 2) > 1.3 * fixed["rho_err"]
    ):
        yield f"The bootstrap error on ρ, {spread:.2g}, is larger than the curvature's; quote it."


def _in_words(place: str, record: Record) -> str:
    names = _OUTPUTS | {band: record.sample.symbol(band) for band in record.sample.bands}
    return sentence_case(" ".join(filter(None, (names.get(key, key) for key in place.split()))))


def left_out(record: Record) -> Iterator[str]:
    """Yield every reason for an absent output once, with the first place that records it."""

    def reasons(content: Any, place: str) -> Iterator[tuple[str, str]]:
        if isinstance(content, Skipped):
            yield content.reason, place
        elif isinstance(content, dict):
            for key, item in content.items():
                yield from reasons(item, f"{place} {key}".strip())

    places: dict[str, str] = {}
    for reason, place in reasons(record.saved, ""):
        places.setdefault(reason, place)
    marginals = record.result("marginals")
    for name, part in {"marginals": marginals, **marginals.get("bands", {})}.items():
        yield from (
            f"{_in_words(f'{name} {output}', record)}: {reason}"
            for output, reason in part.get("skipped", {}).items()
            # Only a function that the user states has an overdensity.
            if output != "overdensity" or part["analytic"]
        )
    yield from (f"{_in_words(place, record)}: {reason}" for reason, place in places.items())


def named_outliers(sample: Sample) -> Iterator[str]:
    def described(row: int) -> str:
        values = (
            f"{value_name(name, sample)} {'<' if band.is_limit[row] else '='} {band.log_l[row]:.2f}"
            for name, band in sample.bands.items()
            if not np.isnan(band.log_l[row])
        )
        return f"{sample.id[row]} ({', '.join(values)})"

    if sample.is_outlier is not None and (rows := np.flatnonzero(sample.is_outlier).tolist()):
        yield (
            f"{len(rows):,} {'galaxy is' if len(rows) == 1 else 'galaxies are'} set aside as unlike the rest: "
            f"{some_of(map(described, rows), _MOST_NAMED)}. To keep every galaxy, write `outliers: keep`."
        )


def outlier_sentences(record: Record) -> Iterator[str]:
    """Name the galaxies that were set aside, give each result with them too, and name those that sway a fit."""
    yield from named_outliers(record.whole)
    for each in (each for each in record.models if each.estimates and each is not record.smooth):
        for sentence in (*_both_ways(each, record.sample), *_influence(each, record.sample)):
            yield f"{sentence_case(each.label)}: {sentence}"


def _both_ways(saved: SavedFit, sample: Sample) -> Iterator[str]:
    """Compare the first parameter, and any other that the outliers move by more than its error."""
    if isinstance(kept := saved.fit.kept, Skipped):
        yield f"there is no result with the outliers kept. {kept.reason}"
    elif kept is not None:
        with_them = {parameter.label: estimate for parameter, estimate in estimates_of(kept).items()}
        shared = [(p, with_them[p.label], own) for p, own in saved.estimates.items() if p.label in with_them]
        changes = [
            f"{parameter_name(parameter, sample)} is {other} in place of {own}"
            for at, (parameter, other, own) in enumerate(shared)
            if at == 0 or abs(other.value - own.value) > own.error
        ]
        changes += [f"the model is {kept.model}"] * (str(kept.model) != str(saved.fit.model))
        yield f"with the outliers kept, {'; '.join(changes)}."


def _influence(saved: SavedFit, sample: Sample) -> Iterator[str]:
    def described(galaxy: str) -> str:
        moved = [(each, saved.fit.influential[galaxy].get(each.label)) for each in saved.estimates]
        shifts = (
            f"{parameter_name(p, sample)} by {number(printed_value(p, s), '+.1f')} σ" for p, s in moved if s
        )
        return f"{galaxy} moves {' and '.join(shifts)}"

    if saved.fit.influential:
        yield f"of the galaxies that are fitted, {some_of(map(described, saved.fit.influential), _MOST_NAMED)}."

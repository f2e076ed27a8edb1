"""In plain words: each fit, whether it is acceptable, and the caveats that apply."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.vine import family_label
from copulf.core.errors import Result, Skipped
from copulf.core.parameter import Parameter
from copulf.diagnostics.function_checks import worst_departure
from copulf.diagnostics.goodness import REJECT_BELOW, verdict_text
from copulf.fitting.result import Fit
from copulf.models.copula.model import CopulaFit
from copulf.models.function.shape import FunctionFit
from copulf.models.loading import fit_from_dict
from copulf.reporting.conventions import (
    bands_in_words,
    family_name,
    in_symbols,
    is_plain_distribution,
    parameter_name,
    relation_name,
    sentence_case,
    with_error,
    with_knee_of,
)
from copulf.reporting.quoted import smooth_statements
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_SIGNIFICANT = 3.0
# The keys of the result files, for whoever has not opened those.
_OUTPUTS = {
    **dict.fromkeys(("physical", "fixed", "bands", "lines", "marginals", "all"), ""),
    "joint": "joint fit",
    "smooth": "smooth model",
    "paper_likelihood": "the 2012 paper's likelihood",
    "limits_ignored": "the fit without limits",
    "selected_in": "the part selected in",
    "sfr_density": "star-formation density",
    "sfr_function": "star-formation function",
    "cosmic_variance": "cosmic variance",
    "v_over_vmax": "⟨V/Vmax⟩",
    "vmax": "1/Vmax",
    "swml": "SWML",
    "bivariate_swml": "bivariate SWML",
    "c_minus": "C⁻",
}


class Verdict(NamedTuple):
    model: str
    answer: str
    judgement: str
    acceptable: bool


def _answer(fit: CopulaFit, sample: Sample) -> str:
    anchor = in_symbols(f"; anchor {fit.anchor}", sample) * bool(
        fit.anchor and not is_plain_distribution(fit)
    )
    if len(fit.model.bands) > 2:
        pairs = "; ".join(
            f"{_family(copula)} for {bands_in_words(str(edge), sample)}"
            for edge, copula in fit.vine.pairs.items()
        )
        vine = f"{fit.vine.structure.kind}-vine ({pairs})"
        return f"{vine}; n0 = {fit.n0:g} Mpc⁻³, ln L = {fit.log_likelihood:.2f}{anchor}"
    copula = fit.model.copula
    values = _values(fit, copula.declared(), sample)
    rotated = f" rotated by {copula.rotation}°" if copula.rotation else ""
    return f"{family_name(copula.family)} copula{rotated}: {values} at n0 = {fit.n0:g} Mpc⁻³{anchor}"


def _family(copula: Copula) -> str:
    return family_label(copula).replace(copula.family, family_name(copula.family))


def _judge(fit: dict[str, Any]) -> tuple[str, bool]:
    return verdict_text(fit["goodness"]), not fit["goodness"]["rejected"]


def _values(fit: Fit[Any], parameters: Iterable[Parameter], sample: Sample) -> str:
    return ", ".join(
        f"{parameter_name(each, sample)} = {with_error(fit.parameters[each.label], fit.errors[each.label])}"
        for each in parameters
    )


def _function_answer(fit: FunctionFit, sample: Sample) -> str:
    values = _values(fit, (each for each in fit.model.parameters if not each.owner), sample)
    form = fit.model.marginal.form.name.replace("_", " ").title()
    return "; ".join([f"{form}: {with_knee_of(sample.bands[fit.model.band], values)}", *fit.model.context])


def _relation_verdict(label: str, saved: Result, sample: Sample) -> Verdict:
    if isinstance(saved, Skipped):
        return Verdict(label, "no result", saved.reason, False)
    fit = fit_from_dict(saved)
    answer = "; ".join([_values(fit, fit.model.line.parameters, sample), *fit.model.context])
    return Verdict(label, in_symbols(answer, sample), *_judge(saved))


def verdicts(record: Record) -> Iterator[Verdict]:
    """Of the models that need no floor."""
    for band, saved in record.attempted_smooth.items():
        label = "Smooth model" + f" of {record.sample.symbol(band)}" * (not record.is_pair)
        if isinstance(saved, Skipped):
            yield Verdict(label, "no result", saved.reason, False)
        else:
            yield Verdict(
                label,
                " ".join(map(str, smooth_statements(record, band))) or "The data constrain no median.",
                *_judge(saved),
            )
    for band, saved in record.result("functions").get("bands", {}).items():
        label = f"Function of {record.sample.symbol(band)}"
        if isinstance(saved, Skipped):
            yield Verdict(label, "no result", saved.reason, False)
        else:
            yield Verdict(label, _function_answer(record.functions[band], record.sample), *_judge(saved))
    for name, saved in record.result("relations").get("lines", {}).items():
        yield _relation_verdict(sentence_case(relation_name(name, record.sample)), saved, record.sample)


def copula_verdicts(record: Record) -> Iterator[Verdict]:
    for kind, label, saved in record.attempted_fits():
        if isinstance(saved, Skipped):
            yield Verdict(label.capitalize(), "no result", saved.reason, False)
        elif (shown := record.fits[kind]).kind == kind:
            yield Verdict(label.capitalize(), _answer(shown.fit, record.sample), *_judge(saved))


def comparisons(record: Record) -> Iterator[str]:
    fixed = record.result("fixed")
    if fixed.get("rho_err") and (truth := record.true_rho) is not None:
        pull = (fixed["rho"] - truth) / fixed["rho_err"]
        yield f"The simulation's true ρ is {truth:g}; the fit is {pull:+.1f} σ from it."
    value, error = record.paper_rho
    if value is not None:
        yield f"Takeuchi et al. 2012 give ρ = {value:g} ± {error:g}, on other galaxies and with an unstated floor."
    if (best := record.fits.get("best")) and best.kind != "best":
        yield f"The search among families finds nothing better than the row “{best.label.capitalize()}”."


def caveats(record: Record) -> Iterator[str]:
    sample = record.sample
    yield from sample.notes
    for name, band in sample.bands.items():
        if missing := int(np.isnan(band.log_l).sum()):
            yield (
                f"{missing:,} galaxies have no value of {sample.symbol(name)}, and are fitted as never observed in "
                "it. If they were observed and not detected, give their upper limits, or the fit is biased."
            )
    if "intervals" in record.result("fixed"):
        yield from _rho_caveats(record)
    yield from _fit_caveats(record)
    yield from (note for test in record.tests for note in test.goodness["notes"])
    yield from _function_caveats(record)
    for name, estimates in record.result("marginals").get("bands", {}).items():
        yield from (f"{sample.symbol(name)}: {note}" for note in estimates["notes"])
    if record.cosmic_variance:
        yield (
            f"Cosmic variance makes every density uncertain by about {record.cosmic_variance:.0%}. "
            "The errors of φ* leave it out."
        )
    if sample.weight is not None and record.fits:
        yield "The galaxies are weighted: errors are sandwich estimates, and AIC and p-values are approximate."


def _fit_caveats(record: Record) -> Iterator[str]:
    """One that holds for only some of the fits says which."""
    described = [each for each in record.distinct_fits if "caveats" in each.saved]
    for caveat in dict.fromkeys(caveat for each in described for caveat in each.saved["caveats"]):
        labels = [each.label for each in described if caveat in each.saved["caveats"]]
        yield caveat if len(labels) == len(described) else f"{' and '.join(labels).capitalize()}: {caveat}"
    if (
        described
        and described[0].fit.error_nodes == 1
        and any(b.has_errors for b in record.sample.bands.values())
    ):
        yield "The fits describe the measured values: their errors are not folded in."


def _function_caveats(record: Record) -> Iterator[str]:
    for band, own in record.functions.items():
        for each in record.distinct_fits:
            if band in each.fit.model.free.fitted_bands:
                worst = worst_departure(record.sample, own, each.fit.model.marginals[band])
                if worst["disagrees"]:
                    yield (
                        f"{each.label.capitalize()}: its {record.sample.symbol(band)} marginal disagrees with "
                        f"that band's own function, by {worst['dex']:+.2f} ± {worst['dex_err']:.2f} dex "
                        f"at {worst['log_l']:.1f}. Quote the band's own."
                    )
        if (
            spread := record.result("functions")["bands"][band]
            .get("scatter_between_fields", {})
            .get("overdensity")
        ):
            yield f"The density in {record.sample.symbol(band)} scatters by {spread:.0%} between the fields."


def _rho_caveats(record: Record) -> Iterator[str]:
    fixed, scan = record.result("fixed"), record.n0_scan
    if len(scan) > 1:
        ends = " and ".join(f"{row['rho']:.3f} at n0 = {row['n0']:g}" for row in (scan[0], scan[-1]))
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
    """Every reason for an absent output, once, with the first place that records it."""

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


def evolution_sentences(evolution: Result) -> Iterator[str]:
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
        f"{'ρ' if name == 'rho' else name} = {with_error(value, test['common_errors'][name])}"
        for name, value in test["common"].items()
    ]
    return (
        f"{label}, one Gaussian {'ρ' if len(common) == 1 else 'vine'} for {', '.join(test['samples'])} {word}: "
        f"p = {test['p_value']:.2g} (2 Δln L = {test['statistic']:.1f} on {test['degrees_of_freedom']} degrees of "
        f"freedom; common {'; '.join(common)} at n0 = {test['n0']:g} Mpc⁻³)."
    ) + f" It leaves out {', '.join(test['rejected'])}, where the model is rejected." * bool(test["rejected"])

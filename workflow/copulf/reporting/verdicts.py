"""In plain words: each fit, whether it is acceptable, and the caveats that apply."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from copulf.diagnostics.goodness import REJECT_BELOW, p_value_text
from copulf.reporting.record import Record, has_floor, marginals_label

_SIGNIFICANT = 3.0


class Verdict(NamedTuple):
    model: str
    answer: str
    judgement: str
    acceptable: bool | None
    """None while no goodness-of-fit test has passed it and no check has failed it."""


def with_error(value: float, error: float | None) -> str:
    if not error:
        return f"{value:.3g} (undetermined)"
    decimals = max(3, math.ceil(-math.log10(error)))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def _answer(fit: dict[str, Any]) -> str:
    copula = fit["model"]["copula"]
    names = {"rho": "ρ", "nu": "ν", "theta": "θ", "delta": "δ"}
    values = [
        f"{names.get(k, k)} = {with_error(v, fit['errors'][k])}" for k, v in copula["parameters"].items()
    ]
    rotated = f" rotated by {copula['rotation']}°" if copula["rotation"] else ""
    return f"{copula['family']}{rotated}: {', '.join(values)} at n0 = {fit['n0']:g} Mpc⁻³"


def _is_plain_distribution(fit: dict[str, Any]) -> bool:
    functions = [marginal["function"] for marginal in fit["model"]["marginals"].values()]
    return not fit["free"]["anchor"] and all(
        function["form"] == "log_normal" and math.isclose(10 ** function["log_phi_star"], fit["n0"])
        for function in functions
    )


def _judge(fit: dict[str, Any], test: dict[str, Any] | None) -> tuple[str, bool | None]:
    bins = [
        row for rows in fit.get("median_ratios", {}).values() for row in rows if row["observed"] is not None
    ]
    missed = sum(row["disagrees"] for row in bins)
    medians = f" Misses {missed} of {len(bins)} observed medians." if missed else ""
    if test and "p_value" in test:
        word = "Rejected" if test["rejected"] else "Not rejected"
        return f"{word}: p {p_value_text(test)}.{medians}", not test["rejected"]
    untested = test["skipped"] if test else "For a p-value, build the target `goodness`."
    if missed:
        return f"Not acceptable as it is.{medians} {untested}", False
    return (f"Follows all {len(bins)} observed medians. " if bins else "Untested. ") + untested, None


def verdicts(record: Record) -> Iterator[Verdict]:
    tests = record.result("goodness").get("models", {})
    if blf := record.result("blf"):
        yield Verdict(marginals_label(blf).capitalize(), _answer(blf), *_judge(blf, tests.get("fixed")))
    if joint := record.result("joint"):
        answer = _answer(joint)
        if not _is_plain_distribution(joint):
            answer += f"; anchor {record.result('physical')['anchor']}"
        yield Verdict("Joint fit", answer, *_judge(joint, tests.get("joint")))
    elif "joint" in record.saved:
        yield Verdict("Joint fit", "no result", record.saved["joint"]["skipped"], False)
    if best := record.result("families").get("joint", {}).get("best"):
        same = joint and joint["model"]["copula"]["family"] == best["model"]["copula"]["family"]
        test = tests.get("best") or (tests.get("joint") if same else None)
        yield Verdict("Best family, joint fit", _answer(best), *_judge(best, test))
    test = record.saved.get("vine_goodness", {})
    for stem, label, own_test in (
        ("vine", "Vine", test),
        ("vine_joint", "Vine, free marginals", test.get("joint")),
    ):
        if vine := record.result(stem):
            answer = f"{vine['description']}; n0 = {vine['n0']:g} Mpc⁻³, ln L = {vine['log_likelihood']:.2f}"
            yield Verdict(label, answer, *_judge(vine, own_test))


def comparisons(record: Record) -> Iterator[str]:
    blf = record.result("blf")
    if blf and (truth := record.true_rho) is not None:
        pull = (blf["rho"] - truth) / blf["rho_err"]
        yield f"The simulation's true ρ is {truth:g}; the fit is {pull:+.1f} σ from it."
    value, error = record.paper_rho
    if value is not None:
        yield f"Takeuchi et al. 2012 give ρ = {value:g} ± {error:g}, on other galaxies and with an unstated floor."


def caveats(record: Record) -> Iterator[str]:
    yield from record.sample.notes
    for stem in ("vine", "vine_joint"):
        yield from record.result(stem).get("caveats", [])
    if blf := record.result("blf"):
        yield from _fit_caveats(blf)
        if _is_plain_distribution(blf):
            yield "The marginals are plain distributions scaled to n0, so their densities per Mpc³ are not measured."
    for stem in ("blf", "joint", "vine", "vine_joint"):
        if galaxy := record.result(stem).get("floor_limited_by"):
            yield (
                f"A fitted floor is set by one galaxy, {galaxy}, and with it that band's faint end. The sample may "
                "be incomplete there: see whether leaving out its faintest or nearest galaxies changes the fit."
            )
    if joint := record.result("joint"):
        if undetermined := dict.fromkeys([*blf["undetermined"], *joint["undetermined"]]):
            yield f"The data do not determine {', '.join(undetermined)}."
        for band, marginal in joint["model"]["marginals"].items():
            if marginal["undetectable_fraction"] > 0.005 and f"{band}.alpha" not in undetermined:
                share = marginal["undetectable_fraction"]
                yield f"In the joint fit {band} has no floor: {share:.0%} of the n0 galaxies are too faint to detect."
    for band, estimates in record.saved["marginals"]["bands"].items():
        yield from (f"{band}: {note}" for note in estimates["notes"])
    if record.cosmic_variance:
        yield f"Cosmic variance makes every density uncertain by about {record.cosmic_variance:.0%}."
    if record.sample.weight is not None and len(record.sample.bands) > 1:
        yield "The galaxies are weighted: errors are sandwich estimates, and AIC and p-values are approximate."


def _fit_caveats(blf: dict[str, Any]) -> Iterator[str]:
    scan = [row for row in blf["n0_scan"] if "rho" in row]
    if len(scan) > 1 and has_floor(blf):
        ends = " and ".join(f"{row['rho']:.3f} at n0 = {row['n0']:g}" for row in (scan[0], scan[-1]))
        yield f"ρ depends on the floor: it is {ends}."
    parts = {band: part for band, part in blf["selected_in"].items() if part.get("rho_err")}
    if len(parts) == 2:
        one, other = parts.values()
        if abs(one["rho"] - other["rho"]) > _SIGNIFICANT * math.hypot(one["rho_err"], other["rho_err"]):
            found = " and ".join(f"{part['rho']:.2f} ({band}-selected)" for band, part in parts.items())
            yield f"The two selections disagree with these marginals: ρ = {found}."
    bootstrap = blf["intervals"]["bootstrap"]
    if bootstrap and (spread := (bootstrap[1] - bootstrap[0]) / 2) > 1.3 * blf["rho_err"]:
        yield f"The bootstrap error on ρ, {spread:.2g}, is larger than the curvature's; quote it."


def left_out(record: Record) -> Iterator[str]:
    """Every reason for an absent output, wherever it is recorded."""

    def reasons(content: Any, place: str) -> Iterator[str]:
        if isinstance(content, dict):
            skipped = content.get("skipped", {})
            for key, reason in skipped.items() if isinstance(skipped, dict) else [("", skipped)]:
                yield f"{place} {key}".strip() + f": {reason}"
            for key, item in content.items():
                yield from reasons(item, f"{place} {key}")

    for stem, content in record.saved.items():
        yield from reasons(content, stem)


def evolution_sentences(evolution: dict[str, Any]) -> Iterator[str]:
    for kind, label in (("fixed", "With the given marginals"), ("joint", "In the joint fits")):
        test = evolution[kind]
        if "skipped" in test:
            yield test["skipped"]
            continue
        word = "is rejected" if test["p_value"] <= REJECT_BELOW else "is not rejected"
        common = with_error(test["common"]["rho"], test["common_errors"]["rho"])
        yield (
            f"{label}, one Gaussian ρ for {', '.join(test['samples'])} {word}: p = {test['p_value']:.2g} "
            f"(2 Δln L = {test['statistic']:.1f} on {test['degrees_of_freedom']} degrees of freedom; "
            f"common ρ = {common} at n0 = {test['n0']:g} Mpc⁻³)."
        )

"""The one way to write a number, so that pages, tables, macros and figures cannot disagree.

An estimate carries its error and the verdict on its model. Printing it therefore never loses a warning.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from copulf.diagnostics.cells import Counts, bounded
from copulf.diagnostics.goodness import APPROXIMATE_DEX, p_value_text, verdict_text

SIMULATED_LABEL = "SIMULATED DATA"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
MARKS = {"†": "comes from a model that the data reject", "‡": "comes from a model that is only approximate"}
"""The signs that may follow an estimate, and what each says of it."""
# An interval is printed by its two sides if one is so many times the other.
_LOPSIDED = 1.3


@dataclass(frozen=True, eq=False)
class Verdict:
    """The outcome of a model's goodness-of-fit test."""

    rejected: bool
    p_value: float
    p_text: str
    """The p-value with its sign, which is `≤` if no mock sample fitted as badly as the real one."""
    explanation: str
    notes: tuple[str, ...]
    counts: Counts
    worst_cells: dict[str, tuple[int, int]]
    worst_redshifts: str
    word: str = "wrong"
    """It is `holds`, `approximate` or `wrong`. The last two are `rejected`."""
    misfit_dex: float = math.nan

    @classmethod
    def read(cls, saved: dict[str, Any]) -> Self:
        counts, worst = saved["counts"], saved["worst"]
        return cls(
            saved["rejected"],
            saved["p_value"],
            p_value_text(saved),
            verdict_text(saved),
            tuple(saved["notes"]),
            Counts(counts["edges"], np.array(counts["observed"]), np.array(counts["predicted"])),
            worst["cells"],
            bounded("z", worst["z_range"]) if any(worst["z_range"]) else "",
            saved["verdict"],
            saved["misfit_dex"],
        )

    @property
    def mark(self) -> str:
        return {"wrong": "†", "approximate": "‡"}.get(self.word, "")

    @property
    def reasons(self) -> str:
        """The `explanation` without its first sentence, which only repeats the verdict."""
        return self.explanation.partition(". ")[2]

    @property
    def p(self) -> str:
        """The p-value as a table shows it."""
        return self.p_text.removeprefix("= ") + self.mark

    def __str__(self) -> str:
        # A fit that is wrong for its hidden selection is off by an unknown amount.
        is_sized = self.word == "approximate" or (self.rejected and self.misfit_dex >= APPROXIMATE_DEX)
        size = f", with curves off by up to {max(self.misfit_dex, 0.01):.2f} dex"
        return f"{self.word}{size * is_sized}, p {self.p_text}"


def flagged(label: str, verdict: Verdict | None) -> str:
    """Return a model's name for a figure, with a warning if the model is rejected."""
    return f"{label} ({verdict.word})" if verdict and verdict.rejected else label


@dataclass(frozen=True)
class Estimate:
    """A measured value. Its error is NaN if the data do not determine it."""

    value: float
    error: float
    verdict: Verdict | None = None
    interval: Sequence[float] = ()
    """The ends of its 68% interval, if they are known. An end that the data do not set is not finite."""

    @classmethod
    def read(
        cls, saved: Mapping[str, Any], key: str, verdict: Verdict | None = None, error: str = ""
    ) -> Self:
        """Take a saved value with its error, which by default is under `KEY_err`. An absent one is NaN."""
        value, sigma = np.array([saved.get(key), saved.get(error or f"{key}_err")], float).tolist()
        return cls(value, sigma, verdict, np.array(saved.get("intervals", {}).get(key, ()), float).tolist())

    def __bool__(self) -> bool:
        return math.isfinite(self.value)

    @property
    def is_determined(self) -> bool:
        return bool(self) and 0 < self.error < math.inf

    def __str__(self) -> str:
        """Round both numbers at the error's second figure, and factor out a power of ten if they need one."""
        low, high = self.interval or (self.value - self.error, self.value + self.error)
        mark = self.verdict.mark if self.verdict else ""
        if not (self.is_determined and math.isfinite(low + high)):
            ends = {"above": low, "below": high} if self.interval else {}
            known = [f"{side} {number(end, '.2f')}" for side, end in ends.items() if math.isfinite(end)]
            return " and ".join(known) + mark if known else "undetermined"
        size = math.floor(math.log10(max(abs(self.value), self.error)))
        power = 0 if -4 <= size <= 3 else size
        spec = f"z.{max(0, 1 + power - math.floor(math.log10(self.error)))}f"
        sides = high - self.value, self.value - low
        value, error, up, down = (number(x / 10.0**power, spec) for x in (self.value, self.error, *sides))
        text = f"{value} +{up}/−{down}" if max(sides) > _LOPSIDED * min(sides) else f"{value} ± {error}"
        return (f"({text}){_times_ten_to(power)}" if power else text) + mark


def number(value: float, spec: str = ".3g") -> str:
    """Write a number that has no error, with a true minus sign and a true power of ten."""
    mantissa, _, power = format(value, spec).replace("inf", "∞").partition("e")
    return mantissa.replace("-", "−") + (_times_ten_to(int(power)) if power else "")


def _times_ten_to(power: int) -> str:
    return " × 10" + str(power).translate(str.maketrans("0123456789-", SUPERSCRIPTS))


def legend_of(text: str) -> str:
    """Explain the marks that a text holds."""
    return " ".join(f"A value with {mark} {meaning}." for mark, meaning in MARKS.items() if mark in text)

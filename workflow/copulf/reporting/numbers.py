"""The one way to write a number, so that pages, tables, macros and figures cannot disagree.

An estimate carries its error and the verdict on its model. Printing it therefore never loses a warning.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import Skipped
from copulf.diagnostics.goodness import APPROXIMATE_DEX, p_value_text, verdict_text
from copulf.samples.sample import Sample

SIMULATED_LABEL = "SIMULATED DATA"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_MARKS = {"wrong": "†", "approximate": "‡"}
# An interval is printed by its two sides if one is so many times the other.
_LOPSIDED = 1.3


class Verdict:
    """The outcome of a model's goodness-of-fit test, read from what `Goodness.to_dict` gives."""

    def __init__(self, saved: dict[str, Any]):
        self.saved, self.word = saved, saved["verdict"]
        self.mark = _MARKS.get(self.word, "")
        self.rejected = self.word != "holds"
        # This has the p-value's sign, which is ≤ if no mock survey fitted as badly as the real one.
        self.p_text = p_value_text(saved)
        self.p = self.p_text.removeprefix("= ") + self.mark

    @property
    def reasons(self) -> str:
        """The test's own explanation, without the first sentence, which only repeats the verdict."""
        return verdict_text(self.saved).partition(". ")[2]

    def __str__(self) -> str:
        # A fit that is wrong for its hidden selection is off by an unknown amount.
        dex = self.saved["misfit_dex"]
        is_sized = self.word == "approximate" or (self.rejected and dex >= APPROXIMATE_DEX)
        size = f", with curves off by up to {max(math.floor(100 * dex) / 100, 0.01):.2f} dex"
        return f"{self.word}{size * is_sized}, p {self.p_text}"


def flagged(label: str, verdict: Verdict | None) -> str:
    """Return a model's name for a figure, with a warning if the model is rejected."""
    return f"{label} ({verdict.word})" if verdict and verdict.rejected else label


def legend_of(text: str) -> str:
    """Explain the marks that a text holds."""
    used = [(mark, word) for word, mark in _MARKS.items() if mark in text]
    return " ".join(f"A value with {mark} is from a model that its test finds {word}." for mark, word in used)


@dataclass(frozen=True)
class Estimate:
    """A measured value. Its error is NaN if the data do not determine it."""

    value: float
    error: float
    verdict: Verdict | None = None
    interval: Sequence[float] = ()
    """The ends of its 68% interval, if they are known. An end that the data do not set is not finite."""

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


class Row:
    """Some saved values with the verdict on their model. Tables, pages, macros and figures all read these."""

    def __init__(self, result: Any = None, verdict: Verdict | None = None, /, **cells: Any):
        """Take a result's values and any further cells. A result that could not be made gives its reason as a note."""
        own = {**result.context, "note": result.reason} if isinstance(result, Skipped) else result or {}
        self.cells: dict[str, Any] = {"n": own.get("n_galaxies"), **own, **cells}
        self.verdict = verdict
        self.printed: dict[str, str] = {}
        self.owner: Sample | None = None

    def shown(self, **texts: str) -> Self:
        """Have a table print these in place of some cells."""
        self.printed |= texts
        return self

    def of_sample(self, sample: Sample) -> Self:
        self.owner, self.cells = sample, {"sample": sample.name} | self.cells
        return self

    def __getitem__(self, key: str) -> Any:
        return self.cells.get(key)

    def estimate(self, key: str, error: str = "") -> Estimate:
        """Return a value with its error, which by default is under `KEY_err`. An absent one is NaN."""
        value, sigma = floats([self[key], self[error or f"{key}_err"]]).tolist()
        return Estimate(value, sigma, self.verdict, floats((self["intervals"] or {}).get(key, ())).tolist())


def floats(values: Any) -> Floats:
    """Return saved numbers as an array, in which JSON's nulls are NaN."""
    return np.array(values, float)


def column(rows: Sequence[Row], key: str) -> Floats:
    return floats([row[key] for row in rows])


def number(value: float, spec: str = ".3g") -> str:
    """Write a number that has no error, with a true minus sign and a true power of ten."""
    mantissa, _, power = format(value, spec).replace("inf", "∞").partition("e")
    return mantissa.replace("-", "−") + (_times_ten_to(int(power)) if power else "")


def span(values: Any, spec: str = ".2g") -> str:
    """Write the range of some numbers, or one number if its ends print alike."""
    return " to ".join(dict.fromkeys(number(end(floats(values)), spec) for end in (np.nanmin, np.nanmax)))


def _times_ten_to(power: int) -> str:
    return " × 10" + str(power).translate(str.maketrans("0123456789-", SUPERSCRIPTS))

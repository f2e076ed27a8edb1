"""Conditions such as `class == Galaxy`, and expressions such as `(z_high - z_low) / 2`.

Columns' names and the phrases about them are no Python, so each gives way to a placeholder for the evaluator.
"""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from astropy.table import MaskedColumn
from simpleeval import InvalidExpression

from copulf.catalogs import columns
from copulf.core.arrays import Bools
from copulf.core.errors import some_of
from copulf.samples.inputs import listed
from copulf.samples.recipe import phrases
from copulf.samples.recipe.arithmetic import FUNCTIONS, Evaluator, Operand
from copulf.samples.recipe.galaxies import Galaxies

_GRAMMAR = (
    f"write columns, numbers, + - * / **, {', '.join(FUNCTIONS)}, comparisons, and, or, not, "
    "or a phrase such as `COLUMN in A, B` or `COLUMN is missing`"
)
_NUMBER = r"(?:0[xb][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?![\w.])"
_KEYWORD = r"(?:and|or|not|AND|OR|NOT|if|else|in|is)\b"
# Text needs no quotes, and runs to the end of its clause.
_TEXT = r"""(?:'[^']*'|"[^"]*"|\([^()]*\)|(?!\s+(?:and|or|AND|OR|if|else|&+|\|+)\s)[^()=])++"""


def all_hold(galaxies: Galaxies, conditions: str | list[str] | None) -> Bools:
    return np.all([np.ones(len(galaxies), bool), *(holds(galaxies, c) for c in listed(conditions))], axis=0)


def any_holds(galaxies: Galaxies, conditions: str | list[str] | None) -> Bools:
    return np.any([np.zeros(len(galaxies), bool), *(holds(galaxies, c) for c in listed(conditions))], axis=0)


def holds(galaxies: Galaxies, condition: str) -> Bools:
    """A blank cell meets only `!=`, `not in` and `is missing`."""
    return np.zeros(len(galaxies), bool) | _evaluate(galaxies, condition, Evaluator.truth, False)


def compute(galaxies: Galaxies, expression: str) -> MaskedColumn:
    result = _evaluate(galaxies, expression, Evaluator.value, Operand(np.array(np.nan), True))
    values, blank = (np.broadcast_to(each, len(galaxies)) for each in (result.values, result.blank))
    return MaskedColumn(values.copy(), mask=blank.copy(), unit=result.unit)


def texts_compared(galaxies: Galaxies, condition: str) -> str:
    """What the columns of text hold that a condition looks for words in; empty if it looks in none."""
    rewriter = _Rewriter(replace(galaxies, problems=[]), condition)
    rewriter.rewrite(condition)
    found = {column: phrases.spellings(rewriter.galaxies, column) for column in rewriter.searched}
    return "; ".join(f"'{column}' holds {some_of(words, 8)}" for column, words in found.items() if words)


def _evaluate(
    galaxies: Galaxies, text: str, method: Callable[[Evaluator, ast.expr], Any], failed: Any
) -> Any:
    rewriter = _Rewriter(galaxies, text)
    try:
        # Python would take the rest of the line for a comment.
        tree = ast.parse(rewriter.rewrite(text).strip().replace("#", "?"), mode="eval")
        if method is Evaluator.truth and not any(isinstance(node, ast.Name) for node in ast.walk(tree)):
            raise InvalidExpression("it names no column; put backticks around a name that is a number")
        return method(Evaluator(rewriter.operand, rewriter.flags), tree.body)
    except (InvalidExpression, SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        reason = str(error) if type(error) is InvalidExpression else _GRAMMAR
        for near in get_close_matches(text[:200], _column_names(galaxies), 1, 0.8):
            reason += f"; the nearest column is '{near}'"
        galaxies.problems.append(
            f"'{text[:200]}' is no column, and is not understood as an expression: {reason}"
        )
        return failed


class _Rewriter:
    def __init__(self, galaxies: Galaxies, text: str):
        self.galaxies = galaxies
        self.searched: list[str] = []
        self._meanings: dict[str, str | Bools] = {}
        odd = "".join(f"{pattern}(?![\\w.])|" for pattern in _odd_names(galaxies, text))
        name = rf"(?:`[^`]+`|(?:\w+\.)?(?i:{odd}(?!))|(?!{_NUMBER}|{_KEYWORD})\w[\w.]*+)(?:\[\d+\])?"
        self._pattern = re.compile(
            rf"""(?P<lead>^|\(|\b(?:and|or|not|AND|OR|NOT|if|else)\b)\s*(?:
                (?P<side>inside|outside)\s+(?!{_KEYWORD})(?P<footprint>\w+)
              | within\s+(?P<radius>\d+\.?\d*)\s+deg\s+of\s+(?P<ra>{name}),\s*(?P<dec>{name})
              | (?P<catalogue>\w+)\s+is\s+(?P<un>un)?matched\b
              | (?P<column>{name})(?:
                    \s+is\s+(?P<state>missing|present)\b
                  | (?P<verb>\s*(?:==?|!=)|\s+(?:starts\ with|not\ in|in)\b)\s*(?P<text>{_TEXT})))
            | (?!(?i:{odd}(?!)))(?:{_NUMBER}|{_KEYWORD}|\w+(?=\())
            | (?P<name>{name})""",
            re.VERBOSE,
        )

    def rewrite(self, text: str) -> str:
        return self._pattern.sub(self._replace, " ".join(text.split()))

    def operand(self, placeholder: str) -> Operand:
        meaning = self._meaning(placeholder)
        return phrases.operand(self.galaxies, meaning) if isinstance(meaning, str) else Operand(meaning)

    def flags(self, placeholder: str) -> Bools:
        meaning = self._meaning(placeholder)
        return self.galaxies.read(meaning, False, columns.booleans) if isinstance(meaning, str) else meaning

    def _meaning(self, placeholder: str) -> str | Bools:
        if placeholder not in self._meanings:
            raise InvalidExpression(f"`{placeholder}` is out of place")
        return self._meanings[placeholder]

    def _placeholder(self, meaning: str | Bools) -> str:
        self._meanings[name := f"_{len(self._meanings)}"] = meaning
        return f" {name} "

    def _replace(self, found: re.Match[str]) -> str:
        galaxies, part = (
            self.galaxies,
            {key: text.replace("`", "") for key, text in found.groupdict("").items()},
        )
        column, verb = part["column"], part["verb"].strip()
        if part["name"]:
            return self._placeholder(part["name"])
        if part["side"]:
            met = phrases.in_footprint(galaxies, part["side"], part["footprint"])
        elif part["radius"]:
            met = phrases.near_centre(galaxies, float(part["radius"]), part["ra"], part["dec"])
        elif part["catalogue"]:
            met = galaxies.matched(part["catalogue"]) ^ bool(part["un"])
        elif part["state"]:
            met = galaxies.blank(column) ^ (part["state"] == "present")
        elif not verb:
            return found[0].lower()
        elif "=" in verb and phrases.is_calculation(galaxies, column, part["text"]):
            sign = "!=" if verb == "!=" else "=="
            return part["lead"].lower() + self._placeholder(column) + sign + self.rewrite(found["text"])
        else:
            self.searched.append(column)
            met = phrases.has_text(galaxies, column, verb, part["text"])
        return part["lead"].lower() + self._placeholder(met)


def _column_names(galaxies: Galaxies) -> list[str]:
    return [name for own in galaxies.rows for name in galaxies.catalogues[own].table.colnames]


def _odd_names(galaxies: Galaxies, text: str) -> list[str]:
    """Patterns for the names in `text` that are more than a word, such as E(B-V). The longest come first."""
    keys, within = {columns.column_key(name) for name in _column_names(galaxies)}, columns.column_key(text)
    odd = [key for key in keys if key in within and not key.isalnum() and phrases.number_in(key) is None]
    return [
        r"[\s_]+".join(map(re.escape, key.split("_")))
        for key in sorted(odd, key=len, reverse=True)
        if key.strip("_")
    ]

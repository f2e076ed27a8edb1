"""Conditions such as `class == Galaxy`, and expressions such as `(z_high - z_low) / 2`.

Columns' names and the phrases about them are no Python, so each gives way to a placeholder for the evaluator.
"""

import ast
import re
from collections.abc import Callable
from difflib import get_close_matches

import numpy as np
from simpleeval import InvalidExpression

from copulf.catalogs import columns
from copulf.core.arrays import Bools
from copulf.core.errors import InputError
from copulf.samples.inputs import listed
from copulf.samples.ledger import Test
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
    """A blank cell meets only `!=`, `not in`, `is missing`, and a comparison that asks for its code."""
    return np.full(len(galaxies), _evaluate(galaxies, condition, Evaluator.truth).floats == 1)


def where_tests(galaxies: Galaxies, step: str, conditions: str | list[str] | None) -> list[Test]:
    """Return the ledger's tests, in which rows that fail for want of a value are counted apart."""
    tests = []
    for condition in listed(conditions):
        result = _evaluate(galaxies, condition, Evaluator.truth)
        met = np.broadcast_to(result.floats == 1, len(galaxies))
        if (lacking := ~met & result.is_undecided).any():
            tests.append((f"{step}, no value", ~lacking, f"lacks a value for `{condition}`"))
        tests.append((step, met, f"fails `{condition}`"))
    return tests


def compute(galaxies: Galaxies, expression: str) -> Operand:
    return _evaluate(galaxies, expression, Evaluator.value)


def _evaluate(galaxies: Galaxies, text: str, method: Callable[[Evaluator, ast.expr], Operand]) -> Operand:
    rewriter = _Rewriter(galaxies, text)
    try:
        # Python would take the rest of the line for a comment.
        tree = ast.parse(rewriter.rewrite(text).strip().replace("#", "?"), mode="eval")
        if method is Evaluator.truth and not any(isinstance(node, ast.Name) for node in ast.walk(tree)):
            raise InvalidExpression("it names no column; put backticks around a name that is a number")
        return method(Evaluator(rewriter.operand, rewriter.flags, galaxies.rules.curves), tree.body)
    except (InvalidExpression, SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        reason = str(error) if type(error) in (InvalidExpression, InputError) else _GRAMMAR
        for near in get_close_matches(text[:200], _column_names(galaxies), 1, 0.8):
            reason += f"; the nearest column is '{near}'"
        galaxies.problems.append(
            f"'{text[:200]}' is no column, and is not understood as an expression: {reason}"
        )
        return Operand(np.array(np.nan), True)


class _Rewriter:
    def __init__(self, galaxies: Galaxies, text: str):
        self.galaxies = galaxies
        self._meanings: dict[str, str | Operand] = {}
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
        return phrases.operand(self.galaxies, meaning) if isinstance(meaning, str) else meaning

    def flags(self, placeholder: str) -> Bools | Operand:
        meaning = self._meaning(placeholder)
        return self.galaxies.read(meaning, False, columns.booleans) if isinstance(meaning, str) else meaning

    def _meaning(self, placeholder: str) -> str | Operand:
        if placeholder not in self._meanings:
            raise InvalidExpression(f"`{placeholder}` is out of place")
        return self._meanings[placeholder]

    def _placeholder(self, meaning: str | Operand) -> str:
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
            met = phrases.has_text(galaxies, column, verb, part["text"])
        is_undecided = bool(verb) and galaxies.blank(column)
        return part["lead"].lower() + self._placeholder(Operand(met, is_undecided=is_undecided))


def _column_names(galaxies: Galaxies) -> list[str]:
    return [name for own in galaxies.rows for name in galaxies.catalogues[own].table.colnames]


def _odd_names(galaxies: Galaxies, text: str) -> list[str]:
    """Return patterns for the names in `text` that are more than a word, such as E(B-V). The longest come first."""
    keys, within = {columns.column_key(name) for name in _column_names(galaxies)}, columns.column_key(text)
    odd = [key for key in keys if key in within and not key.isalnum() and phrases.number_in(key) is None]
    return [
        r"[\s_]+".join(map(re.escape, key.split("_")))
        for key in sorted(odd, key=len, reverse=True)
        if key.strip("_")
    ]

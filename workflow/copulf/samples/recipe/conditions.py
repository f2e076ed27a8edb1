"""Conditions such as `class == Galaxy`, and expressions such as `(z_high - z_low) / 2`.

Columns' names and the phrases about them are no Python, so each gives way to a placeholder for the evaluator.
A blank cell meets only `!=`, `not in`, `is missing`, and a comparison that asks for its code.
"""

import ast
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from typing import TYPE_CHECKING

import numpy as np
from astropy import units
from simpleeval import InvalidExpression

from copulf.catalogs.columns import FLAGS, Column, column_key, number_or_none
from copulf.core.arrays import Bools
from copulf.core.errors import InputError, some_of, suggestion
from copulf.samples.recipe.arithmetic import FUNCTIONS, LARGEST_EXACT_FLOAT, Evaluator, Operand

if TYPE_CHECKING:
    from copulf.samples.recipe.galaxies import Galaxies

_GRAMMAR = (
    f"write columns, numbers, + - * / **, {', '.join(FUNCTIONS)}, comparisons, and, or, not, "
    "or a phrase such as `COLUMN in A, B` or `COLUMN is missing`"
)
_NUMBER = r"(?:0[xb][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?![\w.])"
_KEYWORD = r"(?:and|or|not|AND|OR|NOT|if|else|in|is)\b"
# Text needs no quotes, and runs to the end of its clause.
_TEXT = r"""(?:'[^']*'|"[^"]*"|\([^()]*\)|(?!\s+(?:and|or|AND|OR|if|else|&+|\|+)\s)[^()=])++"""


def evaluate(galaxies: "Galaxies", text: str, is_condition: bool = False) -> Operand:
    known = galaxies.column_names
    rewriter = _Rewriter(galaxies, _odd_names(known, text))
    evaluator = Evaluator(rewriter.operand, rewriter.flags, galaxies.names.curves)
    try:
        # Python would take the rest of the line for a comment.
        tree = ast.parse(rewriter.rewrite(text).strip().replace("#", "?"), mode="eval").body
        if is_condition and not rewriter.meanings:
            raise InvalidExpression("it names no column; put backticks around a name that is a number")
        return evaluator.truth(tree) if is_condition else evaluator.value(tree)
    except InputError:
        raise
    except (InvalidExpression, SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        reason = str(error) if type(error) is InvalidExpression else _GRAMMAR
        if type(error) is RecursionError:
            reason = "it is too long, or is defined by way of itself"
        for name in get_close_matches(text[:200], known, 1, 0.8):
            reason += f"; the nearest column is '{name}'"
        raise InputError(f"'{text[:200]}' is no column, and is not understood: {reason}") from None


def _odd_names(known: list[str], text: str) -> str:
    """Return a pattern for the names in `text` that are more than a word, such as E(B-V). The longest come first."""
    keys = {key for key in map(column_key, known) if key in column_key(text) and key.strip("_")}
    odd = sorted([key for key in keys if not key.isalnum() and number_or_none(key) is None], key=len)[::-1]
    return "".join(r"[\s_]+".join(map(re.escape, key.split("_"))) + r"(?![\w.])|" for key in odd) + "(?!)"


class _Rewriter:
    def __init__(self, galaxies: "Galaxies", odd: str):
        self.galaxies = galaxies
        self.meanings: dict[str, str | Operand] = {}
        name = rf"(?:`[^`]+`|(?:\w+\.)?(?i:{odd})|(?!{_NUMBER}|{_KEYWORD})\w[\w.]*+)(?:\[\d+\])?"
        self._pattern = re.compile(
            rf"""(?P<lead>^|\(|\b(?:and|or|not|AND|OR|NOT|if|else)\b)\s*(?:
                (?P<side>inside|outside)\s+(?!{_KEYWORD})(?P<footprint>\w+)
              | within\s+(?P<radius>\d+\.?\d*)\s+deg\s+of\s+(?P<ra>{name}),\s*(?P<dec>{name})
              | (?P<catalogue>\w+)\s+is\s+(?P<un>un)?matched\b
              | (?P<column>{name})(?:
                    \s+is\s+(?P<state>missing|present)\b
                  | (?P<verb>\s*(?:==?|!=)|\s+(?:starts\ with|not\ in|in)\b)\s*(?P<text>{_TEXT})))
            | (?!(?i:{odd}))(?:{_NUMBER}|{_KEYWORD}|\w+(?=\())
            | (?P<name>{name})""",
            re.VERBOSE,
        )

    def rewrite(self, text: str) -> str:
        return self._pattern.sub(self._replace, " ".join(text.split()))

    def operand(self, placeholder: str) -> Operand:
        if (meaning := self.meanings.get(placeholder)) is None:
            raise InvalidExpression(f"`{placeholder}` is out of place")
        return self.galaxies.operand(meaning) if isinstance(meaning, str) else meaning

    def flags(self, placeholder: str) -> Operand:
        if not isinstance(meaning := self.meanings.get(placeholder), str):
            return self.operand(placeholder)
        source = self.galaxies[meaning]
        return Operand(source.gathered(source.column.flags(), False))

    def _placeholder(self, meaning: str | Operand) -> str:
        self.meanings[name := f"_{len(self.meanings)}"] = meaning
        return f" {name} "

    def _replace(self, found: re.Match[str]) -> str:
        galaxies = self.galaxies
        part = {key: text.replace("`", "") for key, text in found.groupdict("").items()}
        column, verb, text = part["column"], part["verb"].strip(), part["text"]
        if part["name"]:
            return self._placeholder(part["name"])
        if part["side"]:
            met = _in_footprint(galaxies, part["side"], part["footprint"])
        elif part["radius"]:
            centre = galaxies.degrees([part["ra"], part["dec"]])
            ra, dec, ra0, dec0 = np.radians([*galaxies.positions()[0], *centre])
            cosine = np.sin(dec) * np.sin(dec0) + np.cos(dec) * np.cos(dec0) * np.cos(ra - ra0)
            met = cosine >= np.cos(np.radians(float(part["radius"])))
        elif part["catalogue"]:
            met = galaxies.matched(part["catalogue"]) ^ bool(part["un"])
        elif part["state"]:
            met = galaxies.blank(column) ^ (part["state"] == "present")
        elif found[0] == "is":
            raise InvalidExpression("write `is missing` or `is present`, or compare with == or !=")
        elif not verb:
            return found[0].lower()
        elif "=" in verb and _is_calculation(galaxies, column, text):
            sign = "!=" if verb == "!=" else "=="
            return part["lead"].lower() + self._placeholder(column) + sign + self.rewrite(found["text"])
        else:
            met = _has_text(galaxies, column, verb, text) ^ (verb in ("!=", "not in"))
        is_undecided = bool(verb) and galaxies.blank(column)
        return part["lead"].lower() + self._placeholder(Operand(met, is_undecided=is_undecided))


def _in_footprint(galaxies: "Galaxies", side: str, name: str) -> Bools:
    if name not in (footprints := galaxies.names.footprints):
        fix = suggestion(name, footprints) if footprints else "add it under `footprints:`"
        raise InputError(f"there is no footprint '{name}'; {fix}")
    positions = galaxies.positions()[0]
    if (met := ~np.isnan(positions[0])).any():
        met[met] = footprints[name].contains_lonlat(*positions[:, met] * units.deg) == (side == "inside")
    return met


def _is_calculation(galaxies: "Galaxies", reference: str, text: str) -> bool:
    """Tell whether `reference == text` compares numbers with another column or an expression."""
    column, word = galaxies[reference].column, _plain(text)
    is_value = number_or_none(word) is not None or (word in FLAGS and not galaxies.has(text))
    return column.is_numeric and not column.blank.all() and not is_value


def _has_text(galaxies: "Galaxies", reference: str, verb: str, text: str) -> Bools:
    """Return the galaxies whose cell is one of the words, and record the words that the column never holds."""
    column, absent = (source := galaxies[reference]).column, galaxies.names.absent_words
    words = (
        [word.strip() for word in text.strip("[]() ").split(",")] if verb.endswith("in") else [text.strip()]
    )
    if column.is_numeric and verb != "starts with" and not np.isnan(column.written).all():
        return source.gathered(_among_numbers(column, list(map(_plain, words))), False)
    spellings, index, counts = np.unique(column.texts, return_inverse=True, return_counts=True)
    cells = np.array(list(map(_plain, spellings.tolist())), str)
    is_flags = all(cell in FLAGS for cell in cells if cell)

    def meaning(word: str) -> object:
        """Return what is compared. Flags and numbers may be spelt in many ways, but the ids 12.1 and 12.10 differ."""
        if is_flags and word in FLAGS:
            return FLAGS[word]
        number = _exact(word)
        return word if number is None or ("id" in column.roles and number != int(number)) else number

    meanings = np.array(list(map(meaning, cells.tolist())), object)
    if verb == "starts with":
        hits = {word: np.strings.startswith(cells, _plain(word)) for word in words}
    else:
        hits = {word: meanings == meaning(_plain(word)) for word in words}
    met = np.any(list(hits.values()), axis=0)
    if "=" in verb and not met.any() and galaxies.has(text):
        own, other = (
            source.gathered(cells[index], ""),
            galaxies[text].gathered(galaxies[text].column.texts, ""),
        )
        if (is_same := (own == np.array(list(map(_plain, other)), str)) & ~galaxies.blank(reference)).any():
            return is_same
    held = some_of(filter(None, spellings[np.argsort(-counts, kind="stable")].tolist()), 8)
    for word, hit in hits.items():
        # A column of flags need not have both, and one that is wholly blank could be of numbers.
        if hit.any() or not _plain(word) or type(meaning(_plain(word))) in (bool, None if held else Decimal):
            absent[reference, word] = None
        absent.setdefault((reference, word), held or "only blanks")
    return source.gathered(met[index], False)


def _among_numbers(column: Column, words: list[str]) -> Bools:
    """Compare a column of numbers with some words exactly, null codes too."""
    if any(word.isdigit() and int(word) >= LARGEST_EXACT_FLOAT for word in words):
        return np.isin(column.ids, [word.lstrip("0") or "0" for word in words])
    if not (texts := [word for word in words if word and number_or_none(word) is None]):
        return np.isin(column.written, np.array([number_or_none(word) for word in words], float))
    if len(words) > 1 or texts[0] not in FLAGS:
        raise InputError(f"{column} holds numbers, so none is '{texts[0]}'")
    return (column.flags() == FLAGS[texts[0]]) & ~column.blank


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).strip().strip("'\"").split()).casefold()


def _exact(word: str) -> Decimal | None:
    with suppress(InvalidOperation):
        return number if (number := Decimal(word)).is_finite() and abs(number.adjusted()) < 400 else None
    return None

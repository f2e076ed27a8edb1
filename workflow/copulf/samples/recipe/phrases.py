"""What the phrases of a condition mean: `in`, `starts with`, `inside` and the rest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation

import numpy as np
from astropy import units
from astropy.table import Table
from numpy.typing import NDArray

from copulf.catalogs import columns
from copulf.core.arrays import Bools
from copulf.core.errors import InputError, some_of, suggestion
from copulf.samples.recipe.arithmetic import LARGEST_EXACT_FLOAT, Operand
from copulf.samples.recipe.galaxies import Galaxies


def number_in(text: str | float) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def operand(galaxies: Galaxies, column: str) -> Operand:
    kind, computed = galaxies.kind(column), galaxies.computed(column)
    if kind == "b":
        return Operand(galaxies.read(column, False, columns.booleans), galaxies.blank(column))
    if computed and column not in galaxies.rules.units and (computed.factor or computed.span):
        return computed
    real, is_sentinel = galaxies.numbers(column), ~np.isnan(galaxies.sentinels(column))
    blank, span = ~np.isfinite(real) & ~is_sentinel, None
    values = real if np.isfinite(real).all() else np.where(np.isfinite(real), real, galaxies.written(column))
    if np.isfinite(values[blank]).any():
        # The whole catalogue decides, so that a condition means the same in every bin.
        real = real if computed else galaxies.whole(galaxies.find(column)[0]).numbers(column)
        real = real[np.isfinite(real)]
        is_positive = galaxies.is_among(column, galaxies.rules.positive)
        span = (0 if is_positive else real.min(initial=np.inf), real.max(initial=-np.inf))
    if (np.abs(values) >= LARGEST_EXACT_FLOAT).any() and kind != "f":
        with suppress(ValueError, OverflowError):
            digits = np.where(blank, "0", galaxies.read(column, "", columns.texts))
            values, span = digits.astype(np.int64 if (values < 0).any() else np.uint64), None
    own = Operand(values, blank, galaxies.declared_unit(column), is_sentinel=is_sentinel, span=span)
    if galaxies.is_among(column, galaxies.rules.places):
        return own
    return replace(own, measured=computed.measured if computed else own)


def is_calculation(galaxies: Galaxies, column: str, text: str) -> bool:
    """Tell whether `column == text` compares numbers with another column or an expression."""
    if number_in(_plain(text)) is not None or galaxies.kind(column) not in "fiu":
        return False
    return (galaxies.has(text) or _flag(text) is None) and not galaxies.blank(column).all()


def has_text(galaxies: Galaxies, column: str, verb: str, text: str) -> Bools:
    words = tuple(text.strip("[]() ").split(",")) if verb.endswith("in") else (text,)
    if verb == "starts with":
        _record_words(galaxies, column, words, is_start=True)
        return galaxies.read(column, False, _starts, text)
    met = galaxies.read(column, False, _is_among, words, galaxies.is_among(column, galaxies.rules.ids))
    if "=" in verb and not met.any() and galaxies.has(text):
        own, other = (galaxies.read(each, "", _plain_texts) for each in (column, text))
        met = (own == other) & ~galaxies.blank(column)
    if verb.endswith("in") or not (galaxies.has(text) and met.any()):
        _record_words(galaxies, column, words)
    return met ^ (verb in ("!=", "not in"))


def _record_words(galaxies: Galaxies, column: str, words: tuple[str, ...], is_start: bool = False) -> None:
    """Record which of these words a column of text holds. A mistyped condition names one that it does not."""
    if not (spellings := galaxies.ask(column, [], _spellings)):
        return
    cells = {"", *map(_plain, spellings)}
    numbers = set(map(_exact, cells)) - {None}
    is_flags = all(_flag(cell) is not None for cell in cells)
    for word in words:
        plain, key = _plain(word), (column, word.strip())
        is_flag = is_flags and _flag(word) is not None
        if (
            is_flag
            or plain in cells
            or _exact(plain) in numbers
            or (is_start and any(c.startswith(plain) for c in cells))
        ):
            galaxies.absent_words[key] = None
        else:
            galaxies.absent_words.setdefault(key, some_of(spellings, 8))


def _spellings(table: Table, column: str) -> list[str]:
    """Return a column's words, commonest first. A column of numbers has none."""
    if columns.kind(table, column) in "fiu":
        return []
    words, counts = np.unique(columns.texts(table, column), return_counts=True)
    return list(filter(None, words[np.argsort(-counts, kind="stable")].tolist()))


def in_footprint(galaxies: Galaxies, side: str, name: str) -> Bools:
    if name not in galaxies.footprints:
        known = suggestion(name, galaxies.footprints) if galaxies.footprints else "add it under `footprints:`"
        galaxies.problems.append(f"there is no footprint '{name}'; {known}")
        return np.zeros(len(galaxies), bool)
    ra, dec = galaxies.positions()
    result = np.isfinite(ra + dec)
    if result.any():
        inside = galaxies.footprints[name].contains_lonlat(ra[result] * units.deg, dec[result] * units.deg)
        result[result] = inside == (side == "inside")
    return result


def near_centre(galaxies: Galaxies, radius: float, ra_column: str, dec_column: str) -> Bools:
    centre = [galaxies.numbers(column, "deg") for column in (ra_column, dec_column)]
    ra, dec, ra0, dec0 = np.radians([*galaxies.positions(), *centre])
    cosine = np.sin(dec) * np.sin(dec0) + np.cos(dec) * np.cos(dec0) * np.cos(ra - ra0)
    return cosine >= np.cos(np.radians(radius))


def _plain(text: str) -> str:
    return " ".join(text.strip().strip("'\"").split()).casefold()


def _flag(word: str) -> bool | None:
    with suppress(InputError):
        return bool(columns.booleans(Table({"flag": [_plain(word)]}), "flag")[0])
    return None


def _exact(word: str) -> Decimal | None:
    with suppress(InvalidOperation):
        return number if (number := Decimal(word)).is_finite() and abs(number.adjusted()) < 400 else None
    return None


def _by_spelling(table: Table, column: str, test: Callable[[str], object]) -> NDArray:
    distinct, index = np.unique(columns.texts(table, column), return_inverse=True)
    return np.array([test(_plain(spelling)) for spelling in ["", *distinct.tolist()]])[index + 1]


def _plain_texts(table: Table, column: str) -> NDArray:
    return _by_spelling(table, column, str)


def _starts(table: Table, column: str, start: str) -> Bools:
    return _by_spelling(table, column, lambda cell: cell.startswith(_plain(start)))


def _is_among(table: Table, column: str, values: tuple[str, ...], is_id: bool) -> Bools:
    """Numbers compare exactly, null codes too; text compares without letter case or spacing."""
    words = set(map(_plain, values))
    numbers = {number for word in words if (number := _exact(word)) is not None}
    kind = columns.kind(table, column)
    if len(words) == 1 and not (kind in "fiu" and numbers) and (wanted := _flag(values[0])) is not None:
        # A flag may be spelt one way in the config and another in the file.
        with suppress(InputError):
            return (columns.booleans(table, column) == wanted) & (columns.texts(table, column) != "")
    whole = {number for number in numbers if number == int(number)}
    if kind not in "fiu":
        # The ids 12.1 and 12.10 differ, though 007 is 7.
        equal = whole if is_id else numbers
        return _by_spelling(table, column, lambda cell: cell in words or _exact(cell) in equal)
    if any(word.isdigit() and int(word) >= LARGEST_EXACT_FLOAT for word in words):
        return np.isin(columns.identifiers(table, column), [str(int(number)) for number in whole])
    written = columns.numbers_as_written(table, column)[0]
    if (text := [word for word in words if word and number_in(word) is None]) and not np.isnan(written).all():
        raise InputError(f"{columns.file_of(table)}: column '{column}' holds numbers, so none is '{text[0]}'")
    return np.isin(written, list(map(float, numbers)))

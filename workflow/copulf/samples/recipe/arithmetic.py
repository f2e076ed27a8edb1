"""Arithmetic and logic on whole columns. simpleeval walks the expression, which is never run as code."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from astropy import units as u
from numpy.typing import NDArray
from simpleeval import InvalidExpression, SimpleEval

from copulf.catalogs.declared_units import is_linear
from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError

LARGEST_EXACT_FLOAT = 2**53
_CODE_LIKE = -50
# A factor in this range, as in the mean of two columns, converts no unit.
_PLAIN_FACTORS = (0.45, 2.25)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "ln": np.log,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "radians": np.radians,
    "hypot": np.hypot,
    "min": np.minimum,
    "max": np.maximum,
}
_ARITHMETIC = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_BITWISE = {ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or, ast.LShift: np.left_shift}
_COMPARISONS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_COMPARISONS |= {ast.Eq: operator.eq, ast.NotEq: operator.ne}
_POWERS = {np.multiply: (1, 1), np.divide: (1, -1), np.sqrt: (0.5,)}
_KEEP_THE_UNIT = (np.add, np.subtract, np.hypot, np.minimum, np.maximum, np.abs, np.negative, np.positive)


@dataclass(frozen=True)
class Operand:
    """An operand has a value for each galaxy, or one for all. Integers stay exact, for the sake of long ids."""

    values: NDArray[Any]
    """Where a column is blank by a code such as −99, this holds the code."""
    blank: Bools | bool = False
    unit: Any = None
    factor: float | None = None
    """This is the numbers with no unit that it was multiplied by, if any. They may have been meant as a conversion."""
    is_sentinel: Bools | bool = False
    """Such a cell can be compared, but is no number to calculate with."""
    span: tuple[float, float] | None = None
    """A column's real values lie in this range, so a comparison that looks beyond it asks for the codes."""
    measured: "Operand | None" = None
    """This is the first column in it, other than a redshift or distance. The rest are taken for corrections."""
    is_undecided: Bools | bool = False
    """These galaxies lack a value that a condition needs."""
    is_bit_test: bool = False

    @property
    def floats(self) -> Floats:
        return np.where(self.blank | self.is_sentinel, np.nan, self.values.astype(float))

    def unit_beside(self, wanted: Any) -> Any:
        """Return its unit where `wanted` is expected: degrees halved are degrees, but times 3600 they are arcsec."""
        if self.factor is None:
            return self.unit
        if not (is_linear(wanted) and self.unit.is_equivalent(wanted)):
            return None
        ratio = self.unit.to(wanted)
        from_one, from_ratio = np.abs(np.log([self.factor, self.factor / ratio]))
        if np.isclose(ratio, 1) or 2 * from_one <= from_ratio:
            return self.unit
        if 2 * from_ratio <= from_one:
            return wanted
        raise InputError(
            f"{self.factor:.3g} times a column in {self.unit} may be in that unit or in {wanted}; "
            "name the expression under `columns`, and state its unit under `units`"
        )

    def in_unit(self, wanted: Any) -> "Operand":
        """Return it in a unit of its own kind. A ratio such as mJy over µJy becomes a pure number with `u.one`."""
        scale = self.unit_beside(wanted).to(wanted)
        values, span = (self.values, self.span) if scale == 1 else (self.values * scale, None)
        return replace(self, values=values, unit=None if wanted == u.one else wanted, factor=None, span=span)

    def floats_in(self, wanted: Any) -> Floats:
        """Return the values in this unit, if they have one of its kind."""
        unit = self.unit_beside(wanted)
        return self.floats * (unit.to(wanted) if _are_alike(unit, wanted) else 1)


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve joins its points by straight lines, and is blank beyond them."""

    x: Operand
    y: Operand

    def __call__(self, at: Operand) -> Operand:
        values = np.interp(at.floats_in(self.x.unit), self.x.values, self.y.values, np.nan, np.nan)
        return Operand(np.asarray(values), np.isnan(values), self.y.unit)


class Evaluator(SimpleEval):
    """`numbers` and `flags` give the column of a name, as numbers or as true and false."""

    def __init__(
        self,
        numbers: Callable[[str], Operand],
        flags: Callable[[str], Bools | Operand],
        curves: Mapping[str, Curve] | None = None,
    ):
        super().__init__(
            operators={node: partial(_calculate, function) for node, function in _ARITHMETIC.items()}
            | {node: partial(_combine_bits, function) for node, function in _BITWISE.items()},
            functions={name: partial(_calculate, function) for name, function in FUNCTIONS.items()}
            | dict(curves or {}),
        )
        self._flags = flags
        # Python's own `and`, `if` and `<` take one truth value, and these take a column of them.
        self.nodes: dict[type, Callable[[Any], Operand]] = {
            ast.BinOp: self._eval_binop,
            ast.Call: self._eval_call,
            ast.Name: lambda node: numbers(node.id),
            ast.Constant: _constant,
            ast.UnaryOp: self._unary,
            ast.BoolOp: self._and_or,
            ast.Compare: self._compare,
            ast.IfExp: self._choose,
        }

    def value(self, node: ast.expr) -> Operand:
        return self._eval(node)

    def truth(self, node: ast.expr) -> Operand:
        result = self._flags(node.id) if isinstance(node, ast.Name) else self.value(node)
        if not isinstance(result, Operand):
            return Operand(result)
        if result.values.dtype.kind != "b" and not result.is_bit_test:
            raise InvalidExpression("a number is neither true nor false, so compare it with something")
        met = (result.values != 0) & np.logical_not(result.blank)
        return Operand(met, is_undecided=result.is_undecided | result.blank)

    def _unary(self, node: ast.UnaryOp) -> Operand:
        if not isinstance(node.op, ast.Not):
            return self._eval_unaryop(node)
        condition = self.truth(node.operand)
        return replace(condition, values=~condition.values)

    def _and_or(self, node: ast.BoolOp) -> Operand:
        is_or, parts = isinstance(node.op, ast.Or), [self.truth(each) for each in node.values]
        met = reduce(operator.or_ if is_or else operator.and_, (part.values for part in parts))
        # One true part settles an `or`, and one false part an `and`.
        settled = reduce(operator.or_, ((p.values == is_or) & np.logical_not(p.is_undecided) for p in parts))
        return Operand(met, is_undecided=reduce(operator.or_, (p.is_undecided for p in parts)) & ~settled)

    def _choose(self, node: ast.IfExp) -> Operand:
        return _chosen(self.truth(node.test).values, self.value(node.body), self.value(node.orelse))

    def _compare(self, node: ast.Compare) -> Operand:
        operands = [self.value(each) for each in (node.left, *node.comparators)]
        if len(operands) > 2 and any(each.is_bit_test for each in operands):
            raise InvalidExpression("join comparisons with `and` or `or`")
        result: Any = np.True_
        undecided: Any = np.False_
        for sign, (left, right) in zip(node.ops, pairwise(operands), strict=True):
            if type(sign) not in _COMPARISONS:
                raise InvalidExpression("`in` and `is` need a column's name on their left")
            left, right = _alike(left, right)
            met, blank = _COMPARISONS[type(sign)](left.values, right.values), left.blank | right.blank
            if isinstance(sign, ast.Eq | ast.NotEq) and 0 in (left.values.ndim, right.values.ndim):
                blank = blank & ((left.values != right.values) | (left.span is right.span))
            elif _asks_for_codes(*((right, left) if isinstance(sign, ast.Gt | ast.GtE) else (left, right))):
                blank = blank & ~met
            result, undecided = result & np.where(blank, isinstance(sign, ast.NotEq), met), undecided | blank
        return Operand(result, is_undecided=undecided)


def _asks_for_codes(smaller: Operand, larger: Operand) -> bool:
    """Tell whether only a code could meet `smaller < larger`, as with `error < 0` or `90 < magnitude`."""
    if smaller.span and larger.values.ndim == 0:
        return bool(larger.values <= min(smaller.span[0], 0))
    if larger.span and smaller.values.ndim == 0:
        # `-90 < magnitude` parts one code from another.
        return bool(smaller.values >= larger.span[1] or smaller.values <= min(larger.span[0], _CODE_LIKE))
    return False


def _constant(node: ast.Constant) -> Operand:
    if not isinstance(node.value, int | float):
        raise InvalidExpression("text can only follow a column's name and `==`, `!=`, `in` or `starts with`")
    return Operand(np.array(node.value if node.value < 2**64 else float(node.value)))


def _chosen(is_first: Bools, first: Operand, second: Operand) -> Operand:
    def pick(one: Operand, other: Operand) -> Operand:
        if one.values.dtype == other.values.dtype:
            blanks = (each.blank | each.is_sentinel for each in (one, other))
            return Operand(np.where(is_first, one.values, other.values), np.where(is_first, *blanks))
        return pick(*(replace(each, values=each.values.astype(float)) for each in (one, other)))

    first, second = _alike(first, second)
    chosen, (unit, factor) = pick(first, second), _shared_unit(first, second)
    measured = pick(first.measured or first, second.measured or second)
    has_measured = first.measured or second.measured
    return replace(chosen, unit=unit, factor=factor, measured=measured if has_measured else None)


def _calculate(function: Any, *operands: Operand) -> Operand:
    """What has no finite result, such as the logarithm of 0, is blank."""
    if len(operands) != function.nin:
        raise InvalidExpression(f"{function.__name__} takes {function.nin} value{'s' * (function.nin > 1)}")
    if function not in (np.multiply, np.divide):
        operands = _alike(*operands)
    floats = [each.floats_in(u.rad) if function in (np.sin, np.cos) else each.floats for each in operands]
    varying, span = [each for each in operands if each.values.ndim], None
    measured = next((each.measured for each in operands if each.measured), None)
    if measured and function in (np.log, np.log10):
        # A flux that has no logarithm was not detected, which is no failure of a correction.
        measured = replace(measured, blank=measured.blank | ((floats[0] <= 0) & (measured.floats <= 0)))
    with np.errstate(all="ignore"):
        values = np.asarray(function(*floats))
        blank = ~np.isfinite(values) | reduce(operator.or_, map(np.isnan, floats))
        if len(varying) == 1 and varying[0].span:
            # A function of one column keeps its codes, for a comparison that asks for them.
            span = values[~blank].min(initial=np.inf), values[~blank].max(initial=-np.inf)
            values = np.where(blank, function(*(each.values.astype(float) for each in operands)), values)
    return Operand(values, blank, *_unit_of(function, *operands), span=span, measured=measured)


def _unit_of(function: Any, *operands: Operand) -> tuple[Any, float | None]:
    """Return the `unit` and `factor` of a result."""
    first, last = operands[0], operands[-1]
    if function is np.subtract and first.unit == last.unit and hasattr(first.unit, "function_unit"):
        return first.unit.function_unit, None
    if function in _KEEP_THE_UNIT:
        return _shared_unit(first, last)
    if function is np.log10 and is_linear(first.unit) and first.factor is None:
        return u.dex(first.unit), None
    powers = (float(last.values),) if function is np.power and not last.values.ndim else _POWERS.get(function)
    if not powers or not np.isfinite(powers).all() or all(each.unit is None for each in operands):
        return None, None
    factor, declared = 1.0, []
    for each, power in zip(operands, powers, strict=False):
        if each.unit is not None:
            declared.append((each.unit, power))
            factor *= (each.factor or 1) ** power
        elif len(sizes := np.abs(each.floats[np.abs(each.floats) > 0])):
            factor *= float(np.median(sizes)) ** power
    is_plain = _PLAIN_FACTORS[0] < factor < _PLAIN_FACTORS[1]
    if all(is_linear(unit) for unit, _ in declared):
        unit = reduce(operator.mul, (unit**power for unit, power in declared))
        return (None, None) if unit == u.one else (unit, None if is_plain else factor)
    # Magnitudes and logarithms can be averaged, but any other product of them has no unit that is known.
    is_alone = [power for _, power in declared] == [1] and not (first.values.ndim and last.values.ndim)
    return (declared[0][0] if is_plain and is_alone else None), None


def _shared_unit(first: Operand, second: Operand) -> tuple[Any, float | None]:
    """Return the `unit` and `factor` of two terms of a sum. A term with no unit is in that of the other."""
    if first.unit is None or second.unit is None:
        known = second if first.unit is None else first
        # A number that is added to a logarithm may change its unit.
        return (None, None) if isinstance(known.unit, u.DexUnit) else (known.unit, known.factor)
    return (first.unit, first.factor and second.factor) if first.unit == second.unit else (None, None)


def _alike(*operands: Operand) -> tuple[Operand, ...]:
    """Return the terms of a sum or a comparison in one unit, and ratios of like quantities as pure numbers."""
    ratios = [_are_alike(own.unit, u.one) and len(own.unit.bases) > 1 for own in operands]
    terms = [own.in_unit(u.one) if is_ratio else own for own, is_ratio in zip(operands, ratios, strict=True)]
    # The unit of a term with no factor is the surer.
    wanted = min(terms, key=lambda own: own.factor is not None).unit
    is_mixed = _are_alike(terms[0].unit, terms[-1].unit) and terms[0].unit != terms[-1].unit
    return tuple(own.in_unit(wanted) if is_mixed else own for own in terms)


def _are_alike(unit: Any, other: Any) -> bool:
    return is_linear(unit) and is_linear(other) and unit.is_equivalent(other)


def _combine_bits(function: Any, left: Operand, right: Operand) -> Operand:
    are_flags = [each.values.dtype.kind == "b" for each in (left, right)]
    if all(are_flags):
        return Operand(function(left.values, right.values), left.blank | right.blank)
    if any(are_flags):
        raise InvalidExpression("join comparisons with `and` or `or`")
    return Operand(function(_bits(left), _bits(right)), left.blank | right.blank, is_bit_test=True)


def _bits(operand: Operand) -> NDArray[np.uint64]:
    """A column of integers that has gaps is often stored as floats."""
    values = np.where(operand.blank, 0, operand.values)
    if values.dtype.kind == "f":
        is_exact = (np.abs(values) <= LARGEST_EXACT_FLOAT) | (values.ndim == 0 and abs(values) < 2**63)
        if not np.all(is_exact & (values == np.round(values))):
            raise InvalidExpression("a test of bits needs whole numbers; join comparisons with `and` or `or`")
        values = values.astype(np.int64)
    return values.astype(np.uint64)

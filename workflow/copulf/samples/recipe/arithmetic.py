"""Arithmetic and logic on whole columns. simpleeval walks the expression, which is never run as code."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from simpleeval import InvalidExpression, SimpleEval

from copulf.catalogs.declared_units import is_linear
from copulf.core.arrays import Bools

LARGEST_EXACT_FLOAT = 2**53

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
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


@dataclass(frozen=True)
class Operand:
    """A value for each galaxy, or one for all. Integers stay integers, so that long ids compare exactly."""

    values: NDArray[Any]
    blank: Bools | bool = False
    unit: Any = None
    is_sentinel: Bools | bool = False
    """Such a cell can be compared, but is no number to calculate with."""
    is_bit_test: bool = False

    @property
    def floats(self) -> NDArray[np.float64]:
        return np.where(self.blank | self.is_sentinel, np.nan, self.values.astype(float))


class Evaluator(SimpleEval):
    """`numbers` and `flags` give the column of a name, as an operand or as true and false."""

    def __init__(self, numbers: Callable[[str], Operand], flags: Callable[[str], Bools]):
        super().__init__(
            operators={node: partial(_calculate, function) for node, function in _ARITHMETIC.items()}
            | {node: partial(_combine_bits, function) for node, function in _BITWISE.items()},
            functions={name: partial(_calculate, function) for name, function in FUNCTIONS.items()},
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

    def truth(self, node: ast.expr) -> Bools:
        if isinstance(node, ast.Name):
            return self._flags(node.id)
        result = self.value(node)
        if result.values.dtype.kind != "b" and not result.is_bit_test:
            raise InvalidExpression("a number is neither true nor false, so compare it with something")
        return (result.values != 0) & np.logical_not(result.blank)

    def _unary(self, node: ast.UnaryOp) -> Operand:
        return (
            Operand(~self.truth(node.operand)) if isinstance(node.op, ast.Not) else self._eval_unaryop(node)
        )

    def _and_or(self, node: ast.BoolOp) -> Operand:
        join = operator.and_ if isinstance(node.op, ast.And) else operator.or_
        return Operand(reduce(join, map(self.truth, node.values)))

    def _choose(self, node: ast.IfExp) -> Operand:
        chosen, first, second = self.truth(node.test), self.value(node.body), self.value(node.orelse)
        unit = _shared_unit(first, second)
        if first.values.dtype != second.values.dtype or first.values.dtype.kind == "f":
            return Operand(values := np.where(chosen, first.floats, second.floats), np.isnan(values), unit)
        return Operand(
            np.where(chosen, first.values, second.values), np.where(chosen, first.blank, second.blank)
        )

    def _compare(self, node: ast.Compare) -> Operand:
        operands = [self.value(each) for each in (node.left, *node.comparators)]
        if len(operands) > 2 and any(each.is_bit_test for each in operands):
            raise InvalidExpression("join comparisons with `and` or `or`")
        result: Any = np.True_
        for sign, (left, right) in zip(node.ops, pairwise(operands), strict=True):
            if type(sign) not in _COMPARISONS:
                raise InvalidExpression("`in` and `is` need a column's name on their left")
            _shared_unit(left, right)
            met = _COMPARISONS[type(sign)](left.values, right.values)
            result = result & np.where(left.blank | right.blank, isinstance(sign, ast.NotEq), met)
        return Operand(result)


def _constant(node: ast.Constant) -> Operand:
    if not isinstance(node.value, int | float):
        raise InvalidExpression("text can only follow a column's name and `==`, `!=`, `in` or `starts with`")
    return Operand(np.array(node.value if node.value < 2**64 else float(node.value)))


def _calculate(function: Any, *operands: Operand) -> Operand:
    """What has no finite result, such as the logarithm of 0, is blank."""
    if len(operands) != function.nin:
        raise InvalidExpression(f"{function.__name__} takes {function.nin} value{'s' * (function.nin > 1)}")
    unit = (
        _shared_unit(*operands)
        if function in (np.add, np.subtract, np.hypot, np.minimum, np.maximum)
        else None
    )
    floats = [each.floats for each in operands]
    with np.errstate(all="ignore"):
        values = np.asarray(function(*floats))
    return Operand(values, ~np.isfinite(values) | reduce(operator.or_, map(np.isnan, floats)), unit)


def _shared_unit(first: Operand, second: Operand) -> Any:
    if first.unit is None or second.unit is None:
        return None
    if first.unit == second.unit:
        return first.unit
    if is_linear(first.unit) and is_linear(second.unit) and first.unit.is_equivalent(second.unit):
        raise InvalidExpression(
            f"it mixes columns in {first.unit} and {second.unit}; multiply one by their ratio"
        )
    return None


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

"""Interval arithmetic: the bounds of a call's integer result, from those of its operands.

These are pure functions. Whatever has no rule here, or might overflow, can be any value of its
dtype. Floats have no intervals, since a NaN may become any integer.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import DType
from .._core.expression import Expression, Step
from .._core.layout import Layout, repeats_elements
from .._plans.common.operands import Iota
from .._plans.reduce.recipes import Recipe
from .operations import Call
from .views import iota_layout


class Interval(NamedTuple):
    """Both ends belong to it."""

    low: int
    high: int
    is_distinct: bool = False  # No two elements have the same value.

    def fits(self, extent: int) -> bool:
        """Whether each of its values is a valid index into an axis of this length."""
        return -extent <= self.low and self.high < extent


@functools.cache
def interval_of_dtype(dtype: DType) -> Interval:
    """All values of an integer dtype. Other dtypes get those of bool, which no rule may use."""
    if dtype.kind not in "iu":
        return Interval(0, 1)
    return Interval(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def union(a: Interval, b: Interval) -> Interval:
    return Interval(min(a.low, b.low), max(a.high, b.high))


def _at_corners(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    """For a function that only rises or only falls when one of its operands does."""
    values = [function(x, y) for x in a[:2] for y in b[:2]]
    return Interval(min(values), max(values))


def _linear(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    low, high, _ = _at_corners(function, a, b)
    keeps_apart = (a.is_distinct and b.low == b.high) or (b.is_distinct and a.low == a.high)
    return Interval(low, high, keeps_apart and low < high)


def _remainder(a: Interval, b: Interval) -> Interval:
    if a.low >= 0 and a.high < b.low:
        return a
    return Interval(min(b.low + 1, 0), max(b.high - 1, 0))


def _bitwise_and(a: Interval, b: Interval) -> Interval | None:
    highs = [x.high for x in (a, b) if x.low >= 0]
    return Interval(0, min(highs)) if highs else None


def _bitwise_or(a: Interval, b: Interval) -> Interval | None:
    return Interval(0, 2 ** (a.high | b.high).bit_length() - 1) if min(a.low, b.low) >= 0 else None


def _shift(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval | None:
    return _at_corners(function, a, b) if b.low >= 0 and b.high < 64 else None


def _displacement(index: Interval, extent: Interval, stride: Interval) -> Interval:
    is_plain = index.low >= 0 and index.high < extent.low
    return _linear(operator.mul, index if is_plain else Interval(0, extent.high), stride)


def _gather(table: Interval, offset: Interval, mask: Interval) -> Interval:
    return Interval(
        table.low, table.high, table.is_distinct and offset.is_distinct and mask.low > 0
    )


_RULES: dict[str, Callable[..., Interval | None]] = {
    "cast": lambda a: a,
    "positive": lambda a: a,
    "negative": lambda a: Interval(-a.high, -a.low, a.is_distinct),
    "abs": lambda a: Interval(max(a.low, -a.high, 0), max(-a.low, a.high)),
    "sign": lambda a: Interval(-(a.low < 0), int(a.high > 0)),
    "add": functools.partial(_linear, operator.add),
    "subtract": functools.partial(_linear, operator.sub),
    "multiply": functools.partial(_linear, operator.mul),
    "floor_divide": lambda a, b: _at_corners(operator.floordiv, a, b) if b.low > 0 else None,
    "remainder": _remainder,
    "minimum": functools.partial(_at_corners, min),
    "maximum": functools.partial(_at_corners, max),
    "clip": lambda a, low, high: _at_corners(min, _at_corners(max, a, low), high),
    "where": lambda _, a, b: union(a, b),
    "bitwise_and": _bitwise_and,
    "bitwise_or": _bitwise_or,
    "bitwise_xor": _bitwise_or,
    "bitwise_left_shift": functools.partial(_shift, operator.lshift),
    "bitwise_right_shift": functools.partial(_shift, operator.rshift),
    "displacement": _displacement,
    "gather": _gather,
}


def _of_step(step: Step, values: Sequence[Interval], dtypes: Sequence[DType]) -> Interval:
    operation, operands, dtype = step
    whole = interval_of_dtype(dtype)
    if any(dtypes[each].kind not in "biu" for each in operands):
        return whole
    if operation == "equal" and operands[0] == operands[1]:  # This is how a gather says "true".
        return Interval(1, 1)
    if dtype.kind not in "iu" or operation not in _RULES:
        return whole
    found = _RULES[operation](*[values[each] for each in operands])
    return found if found and whole.low <= found.low and found.high <= whole.high else whole


def _evaluated(expression: Expression, arguments: Sequence[Interval]) -> list[Interval]:
    values, dtypes = list(arguments), expression.dtypes
    for step in expression.steps:
        values.append(_of_step(step, values, dtypes))
    return [values[result] for result in expression.results]


def _of_iota(iota: Iota, call: Call, dtype: DType) -> Interval:
    layout, whole = iota_layout(iota, call.domain), interval_of_dtype(dtype)
    low, end = layout.byte_range()
    is_held = whole.low <= low and end - 1 <= whole.high
    return Interval(low, end - 1, not repeats_elements(layout)) if is_held else whole


def _selects(recipe: Recipe) -> bool:
    """Whether a reduction's result follows from just one of its terms."""
    is_plain = len(recipe.finish.arguments) == len(recipe.state_dtypes)
    return is_plain and recipe.kind in ("argmin", "argmax", "min", "max")


def of_call(call: Call, tensors: Sequence[Interval], scalars: Sequence[Any]) -> Interval:
    """The interval of the result. Those of the tensors are of their whole storages."""
    operation, recipe, arguments = call.operation, call.operation.recipe, []
    if recipe and (0 in call.domain or not _selects(recipe)):
        return interval_of_dtype(call.out.dtype)
    next_tensor, next_scalar = iter(tensors).__next__, iter(scalars).__next__
    for place, (x, dtype) in enumerate(zip(call.sources, operation.expression.arguments)):
        if isinstance(x, Layout):
            found = next_tensor()
            is_table = place in operation.tables
            if found.is_distinct and not is_table and repeats_elements(x.broadcast(call.domain)):
                found = Interval(found.low, found.high)
        elif isinstance(x, Iota):
            found = _of_iota(x, call, dtype)
        else:
            value, found = next_scalar(), interval_of_dtype(dtype)
            found = Interval(int(value), int(value)) if dtype.kind in "biu" else found
        arguments.append(found)
    results = _evaluated(operation.expression, arguments)
    if recipe:
        results = _evaluated(recipe.finish, [Interval(x.low, x.high) for x in results])
    return results[0]

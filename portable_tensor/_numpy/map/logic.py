"""Element-wise comparisons, tests and bit operations."""

from typing import overload

from .._tensor import Tensor
from .applying import Operand, apply
from .finding import nonzero

__all__ = [
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "equal",
    "greater",
    "greater_equal",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "not_equal",
    "signbit",
    "where",
]


def equal(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 == x2`, element by element."""
    return apply("equal", (x1, x2), out)


def not_equal(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 != x2`, element by element."""
    return apply("not_equal", (x1, x2), out)


def less(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 < x2`, element by element."""
    return apply("less", (x1, x2), out)


def less_equal(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 <= x2`, element by element."""
    return apply("less_equal", (x1, x2), out)


def greater(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 > x2`, element by element."""
    return apply("greater", (x1, x2), out)


def greater_equal(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 >= x2`, element by element."""
    return apply("greater_equal", (x1, x2), out)


def bitwise_and(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 & x2`, element by element."""
    return apply("bitwise_and", (x1, x2), out)


def bitwise_or(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 | x2`, element by element."""
    return apply("bitwise_or", (x1, x2), out)


def bitwise_xor(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 ^ x2`, element by element."""
    return apply("bitwise_xor", (x1, x2), out)


def bitwise_invert(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `~x`, element by element."""
    return apply("bitwise_invert", (x,), out)


def bitwise_left_shift(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 << x2`. A count beyond the width gives 0."""
    return apply("bitwise_left_shift", (x1, x2), out)


def bitwise_right_shift(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 >> x2`. A count beyond the width gives 0, or -1 for a negative element."""
    return apply("bitwise_right_shift", (x1, x2), out)


def isnan(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return whether each element is NaN."""
    return apply("isnan", (x,), out)


def isinf(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return whether each element is infinite."""
    return apply("isinf", (x,), out)


def isfinite(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return whether each element is neither infinite nor NaN."""
    return apply("isfinite", (x,), out)


def signbit(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return whether each element's sign bit is set, as it is in -0.0."""
    return apply("signbit", (x,), out)


def logical_and(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return whether both elements of each pair are true."""
    return apply("logical_and", (x1, x2), out)


def logical_or(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return whether either element of each pair is true."""
    return apply("logical_or", (x1, x2), out)


def logical_xor(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return whether just one element of each pair is true."""
    return apply("logical_xor", (x1, x2), out)


def logical_not(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return whether each element is false."""
    return apply("logical_not", (x,), out)


@overload
def where(condition: Operand, /) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Operand, x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor: ...
def where(
    condition: Operand,
    x1: Operand | None = None,
    x2: Operand | None = None,
    /,
    out: Tensor | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """Return the element of `x1` where `condition` is true, and that of `x2` elsewhere.

    With the condition alone, this is `nonzero`.
    """
    if x1 is not None and x2 is not None:
        return apply("where", (condition, x1, x2), out)
    if any(each is not None for each in (x1, x2, out)):
        raise ValueError("where takes both `x1` and `x2`, or the condition alone")
    return nonzero(condition)

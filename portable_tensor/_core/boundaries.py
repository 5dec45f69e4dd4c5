"""Folds an index that lies beyond the ends of an axis back inside, in the modes of `numpy.pad`.

`pad` and `for_each` build their expressions from this. Image filters choose their mode at run time,
so that all modes share one kernel: `cl_kernels/lib/boundaries.cl.mako` renders each one as C.
"""

import enum
from collections.abc import Callable
from typing import Any, NamedTuple


class Boundary(enum.IntEnum):
    """What lies past the ends of an axis, under SciPy's names. A kernel takes the number."""

    CONSTANT = 0  # k k | a b c | k k
    NEAREST = 1  # a a | a b c | c c
    WRAP = 2  # b c | a b c | a b
    REFLECT = 3  # b a | a b c | c b
    MIRROR = 4  # c b | a b c | b a

    @property
    def pad_mode(self) -> str:
        return ("constant", "edge", "wrap", "symmetric", "reflect")[self]


class Fold(NamedTuple):
    """The numbers that a fold needs. In an expression they are arguments, so each is a field."""

    zero: Any
    period: Any
    # A mirror takes an index below the axis to `first - index`, and one above it to `last - index`.
    # In mode "edge", `last` is the last index.
    first: Any
    last: Any

    @classmethod
    def of(cls, mode: str, extent: Any) -> "Fold":
        if mode == "reflect":
            period = 2 * extent - 2 or 1
            return cls(0, period, 0, period)
        if mode == "symmetric":
            return cls(0, 2 * extent, -1, 2 * extent - 1)
        return cls(0, extent if mode == "wrap" else 1, 0, extent - 1)


def folded(apply: Callable[..., Any], index: Any, mode: str, fold: Fold, is_far: bool) -> Any:
    """`index` inside its axis. `apply(name, *operands)` computes NumPy's function of that name.

    Unless `is_far`, one reflection or one period must be enough, and no division is needed.
    """
    if mode == "edge":
        return apply("minimum", apply("maximum", index, fold.zero), fold.last)
    if is_far:
        index = apply("remainder", index, fold.period)
    elif mode == "wrap":
        index = apply(
            "where", apply("less", index, fold.zero), apply("add", index, fold.period), index
        )
        earlier = apply("subtract", index, fold.period)
        index = apply("where", apply("less", earlier, fold.zero), index, earlier)
    else:
        index = apply("maximum", index, apply("subtract", fold.first, index))
    return index if mode == "wrap" else apply("minimum", index, apply("subtract", fold.last, index))

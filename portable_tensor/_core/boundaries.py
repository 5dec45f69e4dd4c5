"""Folds an index that lies beyond the ends of an axis back inside, in the modes of `numpy.pad`.

`pad` and `for_each` both build their kernels from this. Image filters instead choose their mode
at run time, with `cl_kernels/lib/boundaries.cl.mako`, so that all modes share one kernel.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class Fold(NamedTuple):
    """The numbers that a fold needs. In an expression they are arguments, so each is a field."""

    zero: Any
    period: Any
    # A mirror takes an index below the axis to `first - index`, and one above it to `last - index`.
    # In mode "edge", `last` is the last index.
    first: Any
    last: Any

    @classmethod
    def of(cls, mode: str, extent: int) -> "Fold":
        if mode == "reflect":
            period = max(2 * extent - 2, 1)
            return cls(0, period, 0, period)
        if mode == "symmetric":
            return cls(0, 2 * extent, -1, 2 * extent - 1)
        return cls(0, extent, 0, extent - 1)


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

"""Reductions as data: how elements become states, how states combine, and what is written."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..._core import Builder, DType, Expression, Layout, Shape, dtypes
from ..common.operands import Source


class Recipe(NamedTuple):
    """`kind` is "argmin", "argmax", or a key of `_COMBINERS`."""

    kind: str
    element: Expression  # arguments -> state: a value, and for argmin and argmax its position
    finish: Expression  # state, the output's old value if `reads_output`, sides, scalars -> outputs
    reads_output: bool = False

    @property
    def state_dtypes(self) -> tuple[DType, ...]:
        return self.element.result_dtypes

    @property
    def counts_terms(self) -> bool:
        """Whether the element's last argument is the term's position, as in argmax."""
        return self.kind.startswith("arg")

    @property
    def depends_on_order(self) -> bool:
        """Floats round, and even the least of 0.0 and -0.0 is whichever came first."""
        return len(self.state_dtypes) == 1 and self.state_dtypes[0].kind in "fc"

    @property
    def combine(self) -> Expression:
        """Two states -> one."""
        return _combine(self.kind, self.state_dtypes)

    @property
    def advance(self) -> Expression | None:
        """A quicker `combine` for a state at a later position."""
        if len(self.state_dtypes) == 1 or self.state_dtypes[0].kind == "c":
            return None
        build = Builder(self.state_dtypes * 2)
        old, old_position, new, new_position = build.arguments
        at_most = "greater_equal" if self.kind == "argmin" else "less_equal"
        stays = build.test(at_most, new, old)
        if self.state_dtypes[0].kind == "f":
            stays = build.test("logical_or", stays, build.test("not_equal", old, old))
        # The neutral state lies beyond every position, so it yields even to an equal value.
        pairs = (old, new), (build.apply("minimum", old_position, new_position), new_position)
        return build.finish(*(build.apply("where", stays, *pair) for pair in pairs))

    @property
    def neutral(self) -> tuple[Any, ...]:
        """The state that `combine` ignores."""
        return _neutral(self.kind, self.state_dtypes)

    @property
    def is_compensated(self) -> bool:
        """Whether the rounding errors are carried along, as they are in sums of floats."""
        return self.kind == "sum" and self.state_dtypes[0].kind in "fc"

    @property
    def settle(self) -> Expression | None:
        """(total, lost) -> total. After an infinite term, `lost` is NaN and means nothing."""
        if not self.is_compensated:
            return None
        build = Builder(self.state_dtypes * 2)
        total, lost = build.arguments
        corrected = build.apply("add", total, lost)
        return build.finish(build.apply("where", build.test("isfinite", lost), corrected, total))


class Reduction(NamedTuple):
    """A recipe on layouts. It reduces `axes` of `shape`, which the aligned sources have.

    The outputs have that shape without those axes, and so do the sides, which the finish reads.
    """

    recipe: Recipe
    shape: Shape
    axes: Shape
    outputs: tuple[Layout, ...]
    sources: tuple[Source, ...]
    sides: tuple[Layout, ...] = ()


def accumulator_for(dtype: DType) -> DType:
    return dtypes.float32 if dtype == dtypes.float16 else dtype


def extremes(dtype: DType) -> tuple[Any, Any]:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    if dtype.kind == "c":
        return complex(-np.inf, -np.inf), complex(np.inf, np.inf)
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)


@functools.cache
def _neutral(kind: str, state: tuple[DType, ...]) -> tuple[Any, ...]:
    value, *position = state
    least, most = extremes(value)
    starts = {"sum": 0, "any": 0, "prod": 1, "all": 1, "nanmin": np.nan, "nanmax": np.nan}
    start = starts.get(kind, most if kind.endswith("min") else least)
    return value.type(start), *(dtype.type(extremes(dtype)[1]) for dtype in position)


_COMBINERS = {
    "sum": "add",
    "prod": "multiply",
    "min": "minimum",
    "max": "maximum",
    "nanmin": "fmin",
    "nanmax": "fmax",
    "any": "logical_or",
    "all": "logical_and",
}


@functools.cache
def _combine(kind: str, state: tuple[DType, ...]) -> Expression:
    build = Builder(state * 2)
    if kind in _COMBINERS:
        return build.finish(build.apply(_COMBINERS[kind], *build.arguments))

    # The better value wins, NaN beats every number, and between equals the earlier position.
    old, old_position, new, new_position = build.arguments
    earlier = build.test("less", new_position, old_position)
    at_most = "greater_equal" if kind == "argmin" else "less_equal"
    loses_or_ties, wins_or_ties = build.test(at_most, new, old), build.test(at_most, old, new)
    if state[0].kind in "fc":
        loses_or_ties = build.test("logical_or", loses_or_ties, build.test("isnan", old))
        wins_or_ties = build.test("logical_or", wins_or_ties, build.test("isnan", new))
    better = build.test("logical_not", loses_or_ties)
    wins = build.test("logical_or", better, build.test("logical_and", wins_or_ties, earlier))
    return build.finish(
        build.apply("where", wins, new, old), build.apply("where", wins, new_position, old_position)
    )

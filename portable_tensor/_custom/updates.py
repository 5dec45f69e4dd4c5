"""Recognises `h[k] += v` and its like, which accumulate where coordinates share an element.

Each stand-in carries the updates that it could be. `continued` takes those of an operation's
operands, and gives the result's. Only updates that give the same result in any order are accepted.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import DType

# Updates of one family give the same result in any order.
_FAMILIES = {"add": 0, "subtract": 0, "multiply": 1, "maximum": 2, "minimum": 3}
# Every element of a sum could be the one that it updates. Long sums must stay quick to trace.
_MOST_CANDIDATES = 32


class Update(NamedTuple):
    """A value that is one element of an array, and then each operation with its term in turn."""

    slot: int
    indices: Sequence[Any]
    steps: tuple[tuple[str, Any], ...] = ()


def continued(operation: str, operands: Sequence[Any], term: Callable[[int], Any]) -> list[Update]:
    """The updates that a result is, from those that its operands are. `term` gives an operand."""
    if operation not in _FAMILIES:
        return []
    return [
        update._replace(steps=(*update.steps, (operation, term(1 - side))))
        for side in ((0,) if operation == "subtract" else (0, 1))
        for update in getattr(operands[side], "updates", ())
    ][:_MOST_CANDIDATES]


def update_of(
    value: Any, slot: int, indices: Sequence[Any], is_same: Callable[[Any, Any], Any]
) -> Update | None:
    """The update that a write of `value` is, if that started from the element which it replaces."""
    candidates = (each for each in getattr(value, "updates", ()) if each.slot == slot)
    return next((each for each in candidates if all(map(is_same, each.indices, indices))), None)


def commute(updates: Sequence[Update | None], dtype: DType) -> bool:
    """Whether all writes to an array of `dtype` are updates that can be applied in any order."""
    if None in updates:
        return False
    steps = [step for update in updates if update for step in update.steps]
    return len({_FAMILIES[operation] for operation, _ in steps}) == 1 and all(
        np.can_cast(term.dtype, dtype, "same_kind")
        or (wraps(name, dtype) and term.dtype.kind == "i")
        for name, term in steps
    )


def wraps(operation: str, dtype: DType) -> bool:
    """Whether terms may be cast to `dtype` beforehand."""
    return dtype.kind in "iu" and operation not in ("maximum", "minimum")


def collision(name: str) -> ValueError:
    return ValueError(
        f"for_each: several coordinates of {name} write one element of an array that it also "
        "reads, so updates would be lost. Only `+=`, `-=`, `*=`, maximum or minimum accumulate, "
        "if nothing else reads that array: compute the terms first, and apply them with `add.at`"
    )

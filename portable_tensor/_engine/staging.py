"""Decides which neighbouring kernels become the stages of one launch.

A reduction gives each group of work items some rows. If the kernels around it touch each other's
results only within those rows, a group can run them all without waiting for any other group. The
schedule names the kernels that may be stages. Whether they can be depends on their layouts.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._core.layout import Shape
from .._plans.reduce.stages import Stage
from .._runtime.instructions import Place
from .lowering import FusedKernel
from .nodes import Overlap


class Touch(NamedTuple):
    """The memory of one tensor that a stage reads or writes."""

    node: int
    is_written: bool
    place: Place
    start: int | None  # This is its offset within its buffer, unless only a run knows that.
    strides: Shape | None  # They go along the rows' axes. A table has none.
    itemsize: int


class BoundStage(NamedTuple):
    """A kernel as a stage, with its arguments."""

    kernel: FusedKernel
    stage: Stage
    touches: list[Touch]  # These are in the order in which it takes its tensors.
    scalars: list[Any]


def _stays_in_rows(written: Touch, other: Touch, overlaps: Sequence[Overlap]) -> bool:
    """Whether each element that is written is touched only by the group that writes it."""
    if written.place.buffer != other.place.buffer:
        return True
    is_level = written.start is not None and written.start == other.start
    for store, same, apart in overlaps:
        if store == written.node:
            if other.node in apart:
                return True
            is_level = other.node in same and written.place.offset == other.place.offset
    return is_level and (written.strides, written.itemsize) == (other.strides, other.itemsize)


def _may_follow(earlier: BoundStage, later: BoundStage, overlaps: Sequence[Overlap]) -> bool:
    return earlier.stage.sharing == later.stage.sharing and all(
        _stays_in_rows(written, other, overlaps)
        for one, another in ((earlier, later), (later, earlier))
        for written in one.touches
        if written.is_written
        for other in another.touches
    )


def joined(stages: Sequence[BoundStage | None], overlaps: Sequence[Overlap]) -> Iterator[range]:
    """The runs of these that can share a launch. None stands for a kernel that is no stage."""
    run: list[BoundStage] = []
    for at, each in enumerate([*stages, None]):
        if each is None or not all(_may_follow(x, each, overlaps) for x in run):
            if len(run) > 1 and any(x.kernel.reduction is not None for x in run):
                yield range(at - len(run), at)
            run = []
        if each is not None:
            run.append(each)

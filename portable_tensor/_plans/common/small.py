"""What the quick plans for small operands share.

A full plan takes hundreds of microseconds, and may pick a kernel that has not been compiled. A
loop over slices would pay that at each length, for a launch of five. So small operands all take
the general kernel, whose constants follow from their strides at once.
"""

from collections.abc import Sequence

from ..._core import Layout, Options, Shape
from ..._core.dtypes import DType, int32, uint8
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import CompiledKernel, Launch
from .operands import Iota, Source

_ANY_LAYOUT, _ANY_IOTA = Layout((), (), uint8), Iota(())
# One group runs this many in about the time that a launch takes.
_MOST_GROUPS_IN_TURN = 12


def is_allowed(options: Options) -> bool:
    """Forcing either of these asks for the kernels that large operands get."""
    return options.index_dtype is None and options.max_groups is None


def small_launch(
    kernel: CompiledKernel,
    groups: int,
    group_size: int,
    constants: dict[str, int],
    work: Work,
    index_dtype: DType,
) -> Launch:
    """A quick plan's launch. It may join a megakernel, whose one group would run all of its own."""
    launch = Launch(kernel, groups, group_size, kernel.zeros | constants, work)
    launch.is_small = groups <= _MOST_GROUPS_IN_TURN and index_dtype == int32
    return launch


def kinds_of(sources: Sequence[Source]) -> tuple[Source, ...]:
    """`sources` without their extents and strides."""
    return tuple(
        [_ANY_LAYOUT if type(x) is Layout else _ANY_IOTA if type(x) is Iota else x for x in sources]
    )


def walked_strides(sources: Sequence[Source], shape: Shape) -> tuple[list[Sequence[int]], int, int]:
    """In elements, for all but the scalars. Also the bytes touched, and the largest offset."""
    walked: list[Sequence[int]] = []
    nbytes = most_reach = 0
    for x in sources:
        if type(x) is Layout or type(x) is Iota:
            size = count = x.dtype.itemsize if type(x) is Layout else 1
            steps, reach = [], 0
            for extent, stride in zip(shape, x.strides):
                step = stride // size if extent > 1 else 0
                steps.append(step)
                if step:
                    count *= extent
                    reach += abs(step) * extent
            walked.append(steps)
            nbytes += count * (type(x) is Layout)
            most_reach = max(most_reach, reach)
        elif x is not None:  # a table, whose offsets are the expression's own
            walked.append((0,) * len(shape))
    return walked, nbytes, most_reach

"""Plans the sliding sums of products of a signal and its taps."""

from ..._core import loops
from ..._core.dtypes import DType
from ..._core.layout import WIDEST_ACCESS
from ..._core.options import Options
from ..._runtime.device import Device
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import Launch
from ..common.operands import cached_plan

_PACKS = 4
# A launch can be cut only between groups, so each must end well before a display's watchdog acts.
_MOST_TAPS = 2**17


def most_taps(device: Device) -> int:
    """For one launch. At an edge, an item goes over them once for each pack."""
    return min(_MOST_TAPS, device.settings.quirks.most_loop_steps // (2 * _PACKS))


@cached_plan
def plan_correlate(
    device: Device,
    options: Options,
    operation: str,
    dtype: DType,
    outputs: int,
    length: int,
    taps: int,
    start: int,
    rows: int,
    pitch: int,
) -> Launch:
    """The first output's window begins at `start`, which may lie before the signal.

    Each of the `rows` of taps has its own signal of `length`, `pitch` after the last one's.
    """
    settings = device.settings.reduce
    if settings.form == "cpu":
        lanes, group_size = min(settings.lanes, 4 * WIDEST_ACCESS // dtype.itemsize), 1
    else:
        lanes, group_size = 1, settings.group_size
    kernel = device.compiler.kernel(
        "correlate/sums",
        dtype=dtype,
        group_size=group_size,
        packs=_PACKS,
        lanes=lanes,
        index_dtype=loops.index_dtype_for(
            abs(start) + length + outputs + rows * (taps + pitch), options.index_dtype
        ),
    )
    constants = {"outputs": outputs, "length": length, "tap_count": taps, "start": start}
    constants |= {"rows": rows, "pitch": pitch}
    work = Work(
        operation, "correlate/sums", (outputs + length) * dtype.itemsize, 2 * outputs * rows * taps
    )
    groups = loops.ceil_div(outputs, group_size * _PACKS * lanes)
    return Launch(kernel, groups, group_size, constants, work)

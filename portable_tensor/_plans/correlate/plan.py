"""Plans the sliding sums of products of a signal and its taps."""

from ..._core import loops
from ..._core.layout import WIDEST_ACCESS
from ..common import Device, DType, Launch, Options, Work, cached_plan, launch_of, small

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
    reach = abs(start) + length + outputs + rows * (taps + pitch)
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    # Few outputs need smaller tiles to fill a GPU.
    are_few = lanes == 1 and outputs < 4 * _PACKS * group_size * device.compute_units
    packs = 1 if are_few and small.is_allowed(options) else _PACKS
    variant = {"dtype": dtype, "packs": packs, "lanes": lanes}
    constants = {"outputs": outputs, "length": length, "tap_count": taps, "start": start}
    constants |= {"rows": rows, "pitch": pitch}
    nbytes = (outputs + length) * dtype.itemsize
    work = Work(operation, "correlate/sums", nbytes, 2 * outputs * rows * taps)
    groups = loops.ceil_div(outputs, group_size * packs * lanes)
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)

"""Plans the filter between a rise and a fall of the sampling rate."""

from typing import Literal, NamedTuple

from ..._core.errors import DeviceError
from ..._core.layout import WIDEST_ACCESS, Layout
from ..._core.loops import ceil_div, index_dtype_for, round_up
from ..common import Device, Launch, Options, Work, cached_plan, element_strides, launch_of

_PACKS = 4
_CPU_TURNS = 512
_GPU_LEAST_GAP = 32  # so that neighbouring items have neighbouring outputs


class Rates(NamedTuple):
    """Output m is the filtered signal at `shift + m * down`, counted at the raised rate."""

    up: int
    down: int
    shift: int
    outputs: int


def taps_order(device: Device) -> Literal["C", "F"]:
    """Of the table by phase and tap. A CPU's vector has a phase's taps; a GPU's items, phases."""
    return "C" if device.settings.signal.form == "cpu" else "F"


@cached_plan
def plan_polyphase(
    device: Device, options: Options, operation: str, rates: Rates, x: Layout, taps: Layout
) -> Launch:
    """`x` has lines of contiguous samples. The output is contiguous, and not empty."""
    settings, (up, down, shift, outputs) = device.settings, rates
    (lines, length), depth, itemsize = x.shape, taps.shape[1], x.dtype.itemsize
    if (most := settings.quirks.most_loop_steps // (2 * _PACKS)) < min(depth, length):
        raise DeviceError(
            f"{device.name} cuts long loops short, so {operation} takes at most {most} taps for "
            f"each output there, not {depth}: use another device"
        )
    if settings.signal.form == "cpu":
        lanes, group_size, turns, gap = 2 * WIDEST_ACCESS // itemsize, 1, _CPU_TURNS, up
    else:
        lanes, group_size, turns = 1, settings.signal.group_size, 1
        gap = round_up(_GPU_LEAST_GAP, up)
    blocks, x_gap, pitch = ceil_div(outputs, _PACKS * gap), gap // up * down, element_strides(x)[0]
    line_tasks = min(blocks * gap, outputs)
    reach = max(
        lines * max(abs(pitch), length, outputs),
        shift + gap * down + depth + blocks * _PACKS * max(gap, x_gap),
        taps.size,
    )
    index_dtype = index_dtype_for(reach, options.index_dtype)
    variant = {"dtype": x.dtype, "packs": _PACKS, "lanes": lanes, "turns": turns}
    constants = rates._asdict() | dict(zip(("phase_step", "tap_step"), element_strides(taps)))
    constants |= {"tasks": lines * line_tasks, "line_tasks": line_tasks, "depth": depth}
    constants |= {"length": length, "x_pitch": pitch, "gap": gap, "x_gap": x_gap}
    nbytes = lines * (length + outputs) * itemsize
    work = Work(operation, "signal/polyphase", nbytes, 2 * lines * outputs * depth)
    groups = ceil_div(lines * line_tasks, group_size * turns)
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)

"""How each form of the Fourier kernel shares lines among its work items."""

import collections
import math
from typing import Any, NamedTuple

from ..._core.loops import ceil_div, power_of_two_below
from ..common import Device, DType, Shape
from .radices import factors, is_smooth

_CPU_VECTOR_BYTES = 32
_CPU_LONGEST = 4096  # a pack of such lines takes 256 KiB, which second-level caches hold
_CPU_ELEMENTS_PER_ITEM = 2**15
_CPU_LARGEST_RADIX = 8

_GPU_LARGEST_RADIX = 16
_GPU_LEAST_RUN_BYTES, _GPU_GOOD_RUN_BYTES = 32, 64  # that neighbouring items should read
_BANKS = 32


class Spread(NamedTuple):
    """A kernel, but for its ends, and its grid."""

    template: str
    parameters: dict[str, Any]
    constants: dict[str, int]
    radices: Shape
    group_size: int
    lines_per_group: int


class Stage(NamedTuple):
    radix: int
    done: int  # the product of the earlier radices
    rest: int  # and of the later ones
    twiddles: int  # where its own start in the table
    # Its results get `padding` words after each `block`, which spreads them over the banks.
    block: int
    padding: int


class Team(NamedTuple):
    """The work of one group in cl_kernels/fft/staged.cl.mako."""

    length: int
    stages: tuple[Stage, ...]
    lines: int
    items: int  # for each line
    pitch: int  # words of local memory for each line
    # Whether neighbouring items take neighbouring lines, rather than neighbouring elements.
    reads_across: bool
    writes_across: bool


def has_butterflies(device: Device, dtype: DType, length: int) -> bool:
    """For all of its prime factors. A prime cannot be split, so it may take twice the budget."""
    settings = device.settings.fft
    largest = length if settings.form == "cpu" else 2 * settings.held_bytes // dtype.itemsize
    return is_smooth(length, largest)


def _group_capacity(device: Device, dtype: DType) -> int:
    """The elements that a group can hold. Local memory takes half of each, and a padding."""
    settings = device.settings
    in_registers = settings.fft.group_size * settings.fft.held_bytes // dtype.itemsize
    return min(in_registers, settings.limits.local_memory // (dtype.itemsize // 2) * 3 // 4)


def longest_line(device: Device, dtype: DType, is_across: bool) -> int:
    """For one pass. `is_across` says that a line's elements are far apart in memory."""
    if device.settings.fft.form == "cpu":
        return _CPU_LONGEST
    lines = _GPU_LEAST_RUN_BYTES // dtype.itemsize if is_across else 1
    return max(_group_capacity(device, dtype) // lines, _GPU_LARGEST_RADIX)


def spread_lines(
    device: Device, dtype: DType, length: int, reads_across: bool, writes_across: bool
) -> Spread:
    if device.settings.fft.form == "cpu":
        return _in_packs(dtype, length)
    team = _team(device, dtype, length, reads_across, writes_across)
    radices = tuple(stage.radix for stage in team.stages)
    return Spread("fft/staged", {"team": team}, {}, radices, team.items * team.lines, team.lines)


def _in_packs(dtype: DType, length: int) -> Spread:
    lanes, radices = 2 * _CPU_VECTOR_BYTES // dtype.itemsize, factors(length, _CPU_LARGEST_RADIX)
    counts = collections.Counter(radices)
    # All powers of two share one kernel.
    compiled = tuple(sorted({*counts, 8, 4, 2} - {1}, reverse=True))
    packs = ceil_div(_CPU_ELEMENTS_PER_ITEM, lanes * length)
    constants = {f"stages{radix}": counts[radix] for radix in compiled}
    constants |= {"length": length, "packs_per_item": packs}
    parameters = {"lanes": lanes, "longest": _CPU_LONGEST, "radices": compiled}
    return Spread("fft/packs", parameters, constants, radices, 1, packs * lanes)


def _stages(radices: Shape) -> tuple[Stage, ...]:
    stages, length = [], math.prod(radices)
    for number, radix in enumerate(radices):
        done = math.prod(radices[:number])
        block = done * radix * ceil_div(_BANKS, done * radix)
        padding = done if radix % 4 == 0 and done < _BANKS and block < length else 0
        rest = length // (done * radix)
        stages.append(Stage(radix, done, rest, length - rest * radix, block, padding))
    return tuple(stages)


def _team(
    device: Device, dtype: DType, length: int, reads_across: bool, writes_across: bool
) -> Team:
    settings = device.settings
    group_size, is_across = settings.fft.group_size, reads_across or writes_across
    # An item with a whole short line to itself would read far from its neighbours.
    is_short = 8 <= length <= _GPU_LARGEST_RADIX and not (reads_across and writes_across)
    radix = length // 2 if is_short else _GPU_LARGEST_RADIX
    stages = _stages(factors(length, min(radix, settings.fft.held_bytes // dtype.itemsize)))
    most_lines = power_of_two_below(max(_group_capacity(device, dtype) // length, 1))
    least_lines = min(_GPU_GOOD_RUN_BYTES // dtype.itemsize if is_across else 1, most_lines)
    butterflies = length // stages[0].radix
    turns = ceil_div(butterflies, max(group_size // least_lines, 1))
    items = ceil_div(butterflies, turns)
    lines = min(power_of_two_below(group_size // items), most_lines)

    words = length + max((length - 1) // stage.block * stage.padding for stage in stages)
    # The lines that neighbouring items work on start in different banks, if there is room.
    skew = ceil_div(_BANKS, lines) if is_across else items
    pitch = words + (skew - words) % _BANKS if items > 1 else words | 1
    if lines * pitch * dtype.itemsize // 2 > settings.limits.local_memory * 15 // 16:
        pitch = words
    return Team(length, stages, lines, items, pitch, reads_across, writes_across)

"""Plans recursive filters.

Where the lines are too few to fill the device, each is cut into chunks. A draft finds the state
that each chunk leaves when it starts from rest, a scan carries those states along the line, and
then every chunk is filtered from its true state. No step looks at a later sample.

A start from rest can ring far louder than the true output, and so round worse. If that has not died
away within a chunk, a second draft starts from the first one's states, and the scan is repeated.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._core import ceil_div, dtypes, loops
from ..._core.layout import WIDEST_ACCESS
from ..._runtime.memory.region import Constant, Region
from ..._runtime.programs.launches import CompiledKernel
from ..._runtime.recording import paused
from ..common import Device, DType, Launch, Options, Work, cached_plan, launch_of
from ..common.scratch import Scratch, uploaded_constant
from .cascade import Cascade, powers

# The state lives in registers, and carrying it costs the square of its size.
MOST_ORDER, MOST_SECTIONS = 32, 8

_GPU_GROUP_SIZE, _GPU_ROWS_PER_UNIT, _GPU_TILE_ROW_BYTES = 64, 1024, 128
_LEAST_CHUNKS = 4  # since each is filtered twice
_LEAST_CHUNK = 128
# The chunks decide how the result rounds, so a fixed bound keeps them short, and not the budget.
_MOST_GPU_CHUNK = 2**14
# A group that waits for one sample's result before the next leaves most of its unit idle. These are
# the operations that the unit could have done during one coefficient's turn, and during a barrier.
_COEFFICIENT_EFFORT, _BARRIER_EFFORT = 2**9, 2**15

# Takes the output, the place for each line's last state, the samples, and the first states.
Plan: TypeAlias = Callable[[Region, Region, Region, Region], None]


class Lines(NamedTuple):
    """Lines of contiguous samples, which start `pitch` elements apart."""

    number: int
    length: int
    pitch: int


class _KernelChoice(NamedTuple):
    template: str
    parameters: dict[str, Any]
    group_size: int
    rows_per_group: int
    enough_rows: int  # to fill the device


def _form(device: Device, dtype: DType) -> _KernelChoice:
    settings, units = device.settings, device.compute_units
    if settings.signal.form == "cpu":
        lanes = min(settings.reduce.lanes, 4 * WIDEST_ACCESS // dtype.itemsize)
        return _KernelChoice("signal/packs", {"lanes": lanes}, 1, lanes, 3 * units * lanes)
    size = min(settings.signal.group_size, _GPU_GROUP_SIZE)
    parameters = {"group_size": size, "steps": _GPU_TILE_ROW_BYTES // dtype.itemsize}
    parameters["held_bytes"] = settings.held_bytes(settings.signal, dtype)
    return _KernelChoice("signal/staged", parameters, size, size, units * _GPU_ROWS_PER_UNIT)


class _Powers(NamedTuple):
    """The state's transitions on the device."""

    doublings: list[Region]  # over 1, 2, 4, ... chunks
    negated: Region | None  # over one chunk; None if the filter has forgotten its state by then


@functools.lru_cache(maxsize=64)
@paused()
def _uploaded_powers(device: Device, cascade: Cascade, steps: int, count: int) -> _Powers | None:
    if (table := powers(cascade, steps, count)) is None:
        return None
    buffer = uploaded_constant(device, np.concatenate([table, -table[:1]])).buffer
    *doublings, negated = (Constant(buffer, n * table[0].nbytes) for n in range(count + 1))
    remembers = abs(table[0]).max() > np.finfo(table.dtype).eps
    return _Powers([*doublings], negated if remembers else None)


class _Planner(NamedTuple):
    device: Device
    operation: str
    cascade: Cascade
    lines: Lines
    index_dtype: DType

    def kernel(self) -> CompiledKernel:
        device, _, cascade, _, index_dtype = self
        form = _form(device, cascade.dtype)
        variant: dict[str, Any] = {"stages": cascade.stages, "order": cascade.order}
        variant |= {"dtype": cascade.dtype, **form.parameters}
        return device.compiler.kernel(form.template, index_dtype=index_dtype, **variant)

    def filtering(self, chunks: int, length: int, is_call: bool = False, **flags: bool) -> Launch:
        """`flags` are the kernel's."""
        device, operation, cascade, lines, _ = self
        kernel, form, rows = self.kernel(), _form(device, cascade.dtype), lines.number * chunks
        constants = {"rows": rows, "chunks": chunks, "length": length}
        constants |= {"x_pitch": lines.pitch, "out_pitch": lines.length}
        constants |= {"is_draft": False, "is_from_rest": False} | flags
        nbytes = rows * length * cascade.dtype.itemsize * (1 if constants["is_draft"] else 2)
        flops = rows * length * 2 * cascade.coefficients.size
        groups = ceil_div(rows, form.rows_per_group)
        effort = groups * length * cascade.coefficients.size * _COEFFICIENT_EFFORT
        work = Work(operation, form.template, nbytes, flops, is_call, effort)
        return Launch(kernel, groups, form.group_size, constants, work)

    def carrying(self, chunks: int, distance: int, has_low: bool) -> Launch:
        device, operation, cascade, lines, index_dtype = self
        group_size, real = device.settings.signal.group_size, dtypes.real_of(cascade.dtype)
        count = lines.number * chunks * cascade.words
        constants = {"count": count, "chunks": chunks, "size": cascade.words}
        constants |= {"distance": distance, "has_low": has_low}
        work = Work(operation, "signal/carry", 4 * count * real.itemsize, is_call=False)
        groups = ceil_div(count, group_size)
        return launch_of(device, work, index_dtype, groups, group_size, constants, dtype=real)

    def states(self, chunks: int = 1) -> Scratch:
        nbytes = self.cascade.stages * self.cascade.order * self.cascade.dtype.itemsize
        return Scratch(self.device, self.lines.number * chunks * nbytes)

    def in_turn(self, start: int, length: int, coefficients: Region) -> Plan:
        """For `length` samples from `start` on, one after the other."""
        launch = self.filtering(1, length, is_call=not start)
        skipped = start * self.cascade.dtype.itemsize

        def run(out: Region, last: Region, x: Region, first: Region) -> None:
            out, x = (Region(each.buffer, each.offset + skipped) for each in (out, x))
            launch((out, last, x, coefficients, first, first))

        return run

    def side_by_side(self, chunks: int, length: int, coefficients: Region, table: _Powers) -> Plan:
        """For the first `chunks` of `length` samples."""
        draft = self.filtering(chunks, length, is_draft=True, is_from_rest=True)
        second_draft = self.filtering(chunks, length, is_draft=True)
        final = self.filtering(chunks, length, is_call=True)
        step = self.carrying(chunks, 1, has_low=False)
        doublings = [self.carrying(chunks, 2**n, has_low=True) for n in range(len(table.doublings))]
        two_words = self.states(2 * chunks)

        def carried(launch: Launch, states: Region, earlier: Region, power: Region) -> Region:
            launch((result := two_words.allocate(), states, earlier, power))
            return result

        def scanned(states: Region, launches: list[Launch]) -> Region:
            for launch, power in zip(launches, table.doublings):
                states = carried(launch, states, states, power)
            return states

        def run(out: Region, last: Region, x: Region, first: Region) -> None:
            draft((out, ends := two_words.allocate(), x, coefficients, first, first))
            states = scanned(ends, [step, *doublings[1:]])
            if table.negated:
                second_draft((out, ends, x, coefficients, first, states))
                states = scanned(carried(step, ends, states, table.negated), doublings)
            final((out, last, x, coefficients, first, states))

        return run


@functools.lru_cache(maxsize=256)
@paused()
def plan_cascade(
    device: Device, options: Options, operation: str, cascade: Cascade, lines: Lines
) -> Plan:
    """The lines are not empty. The output and the states are contiguous."""
    reach = lines.number * max(abs(lines.pitch), lines.length, cascade.words)
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    planner = _Planner(device, operation, cascade, lines, index_dtype)
    coefficients = uploaded_constant(device, cascade.coefficients)

    longest = loops.power_of_two_below(device.settings.quirks.most_loop_steps // 8)
    share = ceil_div(lines.number * lines.length, _form(device, cascade.dtype).enough_rows)
    chunk = min(loops.power_of_two_above(max(share, _LEAST_CHUNK, 16 * cascade.words)), longest)
    if device.settings.signal.form == "gpu":
        chunk = min(chunk, _MOST_GPU_CHUNK)
    chunks, pieces, done = lines.length // chunk, [], 0
    doublings = (chunks - 1).bit_length()
    if chunks >= _LEAST_CHUNKS and (table := _uploaded_powers(device, cascade, chunk, doublings)):
        pieces, done = [planner.side_by_side(chunks, chunk, coefficients, table)], chunks * chunk
    effort = cascade.coefficients.size * _COEFFICIENT_EFFORT
    longest = min(longest, planner.kernel().budget.serial_steps(effort))
    for start in range(done, lines.length, longest):
        pieces.append(planner.in_turn(start, min(longest, lines.length - start), coefficients))

    def run(out: Region, last: Region, x: Region, state: Region) -> None:
        for piece in pieces[:-1]:
            piece(out, end := planner.states().allocate(), x, state)
            state = end
        pieces[-1](out, last, x, state)

    return run


@cached_plan
def plan_feedback(
    device: Device, options: Options, operation: str, dtype: DType, order: int, lines: Lines
) -> list[Launch]:
    """For an order beyond a cascade's. Each launch takes the lines and the negated taps."""
    settings = device.settings
    wanted = 1 if settings.signal.form == "cpu" else loops.power_of_two_above(order)
    group_size = min(wanted, settings.signal.group_size)
    index_dtype = loops.index_dtype_for(lines.number * lines.pitch, options.index_dtype)
    kernel = device.compiler.kernel(
        "signal/feedback", dtype=dtype, group_size=group_size, index_dtype=index_dtype
    )
    steps = max(settings.quirks.most_loop_steps // (2 * ceil_div(order, group_size) + 4), 1)
    effort = _BARRIER_EFFORT * ceil_div(order, group_size)
    steps, launches = min(steps, kernel.budget.serial_steps(effort)), []
    for first in range(0, lines.length, steps):
        end = min(first + steps, lines.length)
        constants = {"first": first, "end": end, "order": order, "pitch": lines.pitch}
        samples = lines.number * (end - first)
        nbytes, flops = 2 * samples * dtype.itemsize, 2 * samples * order
        work = Work(operation, "signal/feedback", nbytes, flops, effort=samples * effort)
        launches.append(Launch(kernel, lines.number, group_size, constants, work))
    return launches

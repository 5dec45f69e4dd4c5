"""A pass over a program that makes one launch of each run of small ones.

A launch costs several microseconds however little it does. So the kernels of small launches become
functions of one megakernel, which walks a table of their arguments: see cl_kernels/megakernel/.
The program that results takes the same inputs, and gives the same bits.
"""

import collections
import contextlib
import functools
import struct
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from ..._core.errors import KernelBuildError
from ..._core.loops import round_up
from ..._core.pickers import picker
from ..._runtime import debug, folders, recording
from ..._runtime.commands import Buffer
from ..._runtime.device import Device
from ..._runtime.instructions import Instruction, Kept, Parameter, Place, Supplied
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import CompiledKernel, Launch
from ..._runtime.programs.program import Program

_MOST_MEMBERS, _BUFFERS = 16, 16
# With no more rows, a launch takes a few milliseconds at most, far below any watchdog's limit.
_LEAST_ROWS, _MOST_ROWS = 4, 1024
LEAST_LOOP_STEPS = 2**31  # A driver that allows a work item fewer would cut the walk short.
_WORD, _WIDEST_SCALAR = 8, 16
_STATE_BYTES = 32  # A reduction's work item keeps at most this much in local memory.
_NO_BUFFER = Place(Kept(None))
_total_saving = functools.lru_cache(maxsize=1024)(lambda kernels: [0])
_at_once = ContextVar("megakernels at once", default=False)


@contextlib.contextmanager
def at_once() -> Iterator[None]:
    """For checks: inside the block, a program takes its megakernels without waiting to recur."""
    token = _at_once.set(True)
    try:
        yield
    finally:
        _at_once.reset(token)


class Member(NamedTuple):
    """A kernel as a megakernel needs to know it."""

    template: str
    parameters: tuple[tuple[str, Any], ...]
    tensors: int
    scalars: tuple[str, ...]  # These and `constants` are types in C.
    constants: tuple[str, ...]


def _member(instruction: Instruction) -> Member:
    launch, places, scalars = instruction
    kinds = [kind for kind, _ in launch.kernel.parameters[2 * len(places) :]]
    types = tuple(kinds[: len(scalars)]), tuple(kinds[len(scalars) :])
    template, parameters = launch.kernel.origin
    return Member(template, parameters, len(places), *types)


class _Values(Supplied):
    """The offsets and scalars of a run, in a buffer. The first word is 0, for fixed offsets."""

    def __init__(self, device: Device, rows: Sequence[Instruction], scalars: Sequence[Any]) -> None:
        self._device = device
        anchors = dict.fromkeys(
            x.anchor for row in rows for x in row.places if x.anchor is not None
        )
        self.word_of = {None: 0} | {anchor: word for word, anchor in enumerate(anchors, 1)}
        self._pick_offsets = picker([*anchors])
        position = round_up(len(self.word_of) * _WORD, _WIDEST_SCALAR)
        self._pack_offsets = struct.Struct(
            f"8x{len(anchors)}q{position - len(self.word_of) * 8}x"
        ).pack

        self._fixed = b""
        self.position_of: dict[Parameter | bytes, int] = {}
        given = [x for row in rows for x in row.scalars]
        for x in dict.fromkeys(x.tobytes() for x in given if type(x) is not Parameter):
            self.position_of[x] = position + len(self._fixed)
            self._fixed += x.ljust(_WIDEST_SCALAR, b"\0")
        position += len(self._fixed)
        # With the widest first, each scalar lies on a multiple of its size.
        numbers = dict.fromkeys(x.number for x in given if type(x) is Parameter)
        in_order = sorted(numbers, key=lambda number: -scalars[number].itemsize)
        for number in in_order:
            self.position_of[Parameter(number)] = position
            position += scalars[number].itemsize
        self._pick_scalars = picker(in_order)
        self._first: tuple[bytes, Buffer] | None = None

    def supply(self, offsets: Sequence[int], scalars: Sequence[Any]) -> Buffer:
        words = self._pack_offsets(*self._pick_offsets(offsets))
        content = b"".join((words, self._fixed, *self._pick_scalars(scalars)))
        # Many loops have the same values at every turn, and then need no upload.
        first = self._first = self._first or (content, self._device.memory.read_only(content))
        if content == first[0]:
            return first[1]
        buffer = self._device.memory.allocate(len(content))
        self._device.commands.write_bytes(buffer, 0, content)
        return buffer


def _runs(
    instructions: Sequence[Instruction], members: Sequence[CompiledKernel]
) -> Iterator[list[Instruction]]:
    """The instructions in runs that one launch could make. Any other has a run of its own."""
    run: list[Instruction] = []
    buffers: set[Any] = set()
    for each in instructions:
        joins = isinstance(each.work, Launch) and each.work.is_small and each.work.kernel in members
        own = {x.buffer for x in each.places}
        if run and (not joins or len(run) == _MOST_ROWS or len(buffers | own) > _BUFFERS):
            yield run
            run, buffers = [], set()
        if joins and len(own) <= _BUFFERS:
            run.append(each)
            buffers |= own
        else:
            yield [each]
    if run:
        yield run


class Recurring:
    """A program that may run many times. It takes megakernels once they would have paid.

    `threshold` counts the launches that they must have saved by then, in all programs with the same
    kernels: compiling a megakernel takes as long as tens of thousands of launches.
    """

    def __init__(self, device: Device, program: Program, threshold: int) -> None:
        self._device, self._plain, self._threshold = device, program, threshold
        self._merged: Program | None = None

    @functools.cached_property
    def _runs(self) -> list[list[Instruction]]:
        instructions, device = self._plain.with_shared_buffers(), self._device
        if device.settings.quirks.most_loop_steps < LEAST_LOOP_STEPS:
            return []
        launches = [x.work for x in instructions if isinstance(x.work, Launch) and x.work.is_small]
        launches = [x for x in launches if x.kernel.commands is device.commands]
        kernels = [x.kernel for x in launches if x.group_size == launches[0].group_size]
        commonest = collections.Counter(kernels).most_common(_MOST_MEMBERS)
        return list(_runs(instructions, [kernel for kernel, _ in commonest]))

    @functools.cached_property
    def _saving(self) -> tuple[int, list[int]]:
        """The launches that a run would save, and the total so far of all with these kernels."""
        long_runs = [run for run in self._runs if len(run) >= _LEAST_ROWS]
        kernels = frozenset(each.work.kernel for run in long_runs for each in run)
        return sum(len(run) - 1 for run in long_runs), _total_saving(kernels)

    def program_for(self, scalars: Sequence[Any]) -> Program:
        """The program for the next run, whose scalars have the dtypes of these."""
        if recording.active and recording.is_listening():
            return self._plain
        if self._merged is None:
            saving, total = self._saving
            total[0] += saving
            if saving and total[0] < self._threshold and not (folders.WARMS or _at_once.get()):
                return self._plain
            try:
                self._merged = self._merge(scalars) if saving else self._plain
            except KernelBuildError as error:
                debug.log.warning("fell back on separate launches: %s", str(error))
                self._merged = self._plain
        return self._merged

    def _merge(self, scalars: Sequence[Any]) -> Program:
        rows = [each for run in self._runs if len(run) >= _LEAST_ROWS for each in run]
        examples = {each.work.kernel: each for each in rows}
        # In a fixed order, programs with the same kernels share their megakernel.
        kernels = sorted(examples, key=lambda kernel: kernel.source)
        group_size = rows[0].work.group_size
        megakernel = self._device.compiler.kernel(
            "megakernel/walk",
            members=tuple(_member(examples[kernel]) for kernel in kernels),
            buffers=_BUFFERS,
            group_size=group_size,
            local_bytes=_STATE_BYTES * group_size * any(x.has_local_memory for x in kernels),
        )
        values = _Values(self._device, rows, scalars)
        words: list[int] = []
        starts = []
        for run in self._runs:
            buffers = [*dict.fromkeys(x.buffer for each in run for x in each.places)]
            starts.append((len(words) * _WORD, buffers))
            for each in run if len(run) >= _LEAST_ROWS else ():
                words += _row(each, kernels.index(each.work.kernel), buffers, values)
        table = Kept(self._device.memory.read_only(struct.pack(f"{len(words)}q", *words)))
        instructions = []
        for run, (start, buffers) in zip(self._runs, starts):
            if len(run) < _LEAST_ROWS:
                instructions += run
                continue
            places = [Place(table, start), Place(values), *map(Place, buffers)]
            places += [_NO_BUFFER] * (_BUFFERS - len(buffers))
            launch = Launch(megakernel, 1, group_size, {"rows": len(run)}, _work(run))
            launch.share = sum(each.work.share for each in run)
            instructions.append(Instruction(launch, tuple(places)))
        return Program(instructions)


def _row(instruction: Instruction, member: int, buffers: list[Any], values: _Values) -> list[int]:
    launch, places, scalars = instruction
    words = [member, launch.firsts.stop]
    for buffer, offset, anchor in places:
        words += buffers.index(buffer), offset, values.word_of[anchor]
    words += [values.position_of[x if type(x) is Parameter else x.tobytes()] for x in scalars]
    return words + _constant_words(launch.constants)


@functools.lru_cache(maxsize=256)
def _constant_words(constants: tuple[Any, ...]) -> list[int]:
    return [int.from_bytes(x, "little", signed=True) for x in constants[1::2]]


def _work(run: Sequence[Instruction]) -> Work:
    works = [each.work.work for each in run]
    names = dict.fromkeys(name for work in works for name in work.operation.split("+"))
    nbytes, flops = sum(x.nbytes for x in works), sum(x.flops for x in works)
    return Work(f"{'+'.join(names)} ({len(run)} in one)", "megakernel", nbytes, flops)

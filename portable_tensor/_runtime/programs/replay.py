"""Runs a recording's launches again, on other buffers, with as little Python as can be."""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import debug, profiler, recording
from ..commands import Buffer, Commands
from ..recording import Place, Recording
from .launches import Kernel, Launch

# Other threads can use the device between so many launches.
_LAUNCHES_PER_RUN = 256


class _Step(NamedTuple):
    run: Any
    group: int  # of buffers
    offsets: tuple[int, ...]
    scalars: tuple[Any, ...]


class _Run(NamedTuple):
    """Launches in a row. Each sets only the arguments that differ from its kernel's last."""

    commands: Commands
    kernels: list[Kernel]
    launches: list[tuple[Any, ...]]
    share: float


def _numbered(recorded: Recording, results: Sequence[Place]) -> dict[Place, int]:
    """Inputs come first. Temporaries whose lifetimes lie apart get one number, if sizes allow."""
    numbers = {place: number for number, place in enumerate(recorded.inputs)}
    last = {place: at for at, step in enumerate(recorded.steps) for place in step.places}
    last |= dict.fromkeys(results, len(recorded.steps) + 1)
    count = itertools.count(len(numbers))
    free: dict[Any, list[tuple[int, int]]] = {}  # sizes and numbers, in order, for each device
    sizes: dict[int, int] = {}
    for at, places in enumerate([*(step.places for step in recorded.steps), results]):
        for place in places:
            if place not in numbers:
                spare = free.setdefault(place.memory, [])
                fit = bisect.bisect_left(spare, (place.nbytes, 0))
                # A result would keep all of a larger buffer from the pool.
                if fit < len(spare) and (place not in results or spare[fit][0] == place.nbytes):
                    numbers[place] = spare.pop(fit)[1]
                else:
                    numbers[place] = next(count)
                    sizes[numbers[place]] = place.nbytes
        for place in dict.fromkeys(places):
            if place.memory and last[place] == at:
                bisect.insort(free[place.memory], (sizes[numbers[place]], numbers[place]))
    return numbers


def _run_of(steps: Sequence[_Step]) -> _Run:
    known: dict[Kernel, dict[int, Any]] = {}
    launches = []
    for launch, group, offsets, scalars in steps:
        kernel = launch._kernel
        held = known.setdefault(kernel, {})
        wanted = launch.values(offsets, scalars)
        changed = [
            x for slot, value in wanted.items() if held.get(slot) != value for x in (slot, value)
        ]
        set_buffers = kernel.set_buffers if held.get(-1) != group else None
        held |= wanted | {-1: group}
        launches.append(
            (kernel.set_values, tuple(changed), set_buffers, group, launch._start, launch)
        )
    return _Run(kernel.commands, list(known), launches, sum(step.run._share for step in steps))


class Replay:
    def __init__(self, recorded: Recording, results: Sequence[Place]) -> None:
        numbers = _numbered(recorded, results)
        self.results = [numbers[place] for place in results]
        firsts = {number: place for place, number in reversed(numbers.items())}
        self._inputs = len(recorded.inputs)
        self._others = [firsts[number] for number in range(self._inputs, len(firsts))]
        self.constant_bytes = sum(x.nbytes for x in self._others if not x.memory)
        groups: dict[tuple[int, ...], int] = {}
        self.steps = [
            _Step(run, groups.setdefault(tuple(numbers[x] for x in places), len(groups)), *rest)
            for run, places, *rest in recorded.steps
        ]
        self._groups = list(groups)
        self._parts: list[_Run | _Step] = []
        run: list[_Step] = []
        share = 0.0
        for step in self.steps:
            is_launch = isinstance(step.run, Launch)
            is_alike = (
                run and is_launch and step.run._kernel.commands is run[0].run._kernel.commands
            )
            if run and (not is_alike or len(run) == _LAUNCHES_PER_RUN or share >= 1):
                self._parts.append(_run_of(run))
                run, share = [], 0.0
            if is_launch:
                run.append(step)
                share += step.run._share
            else:
                self._parts.append(step)
        self._parts += [_run_of(run)] if run else []

    def __call__(self, inputs: list[Buffer], shifts: Sequence[int]) -> list[Buffer]:
        """The results' buffers. Each input lies `shifts` bytes further on than it did."""
        buffers = inputs + [
            x.memory.allocate(x.nbytes) if x.memory else x.buffer for x in self._others
        ]
        is_watched = profiler.active or profiler.logs or debug.SHOWS_LAUNCHES or recording.active
        if is_watched or any(shifts):
            for step in self.steps:
                self._run_one(step, buffers, shifts)
        else:
            bound: list[Any] = [None] * len(self._groups)
            for part in self._parts:
                if type(part) is _Run:
                    self._run_many(part, buffers, bound)
                else:
                    self._run_one(part, buffers, shifts)  # type: ignore[arg-type]
        return [buffers[number] for number in self.results]

    def _run_one(self, step: _Step, buffers: list[Buffer], shifts: Sequence[int]) -> None:
        group = self._groups[step.group]
        offsets = [
            at + (shifts[n] if n < self._inputs else 0) for at, n in zip(step.offsets, group)
        ]
        run = step.run.run if isinstance(step.run, Launch) else step.run
        run([buffers[number] for number in group], offsets, step.scalars)

    def _run_many(self, run: _Run, buffers: list[Buffer], bound: list[Any]) -> None:
        commands = run.commands
        with commands.guard.lock:
            for kernel in run.kernels:
                kernel.constants_set = kernel.offsets_set = None
            for set_values, values, set_buffers, group, start, launch in run.launches:
                if values:
                    set_values(values)
                if set_buffers:
                    if bound[group] is None:
                        filled = launch._kernel.buffers.copy()
                        filled[1::2] = map(buffers.__getitem__, self._groups[group])
                        bound[group] = tuple(filled)
                    set_buffers(bound[group])
                if start is None or start():  # a failure is pyopencl's to raise
                    launch._enqueue(commands.queue, None)
        commands.stretch_left -= run.share
        if commands.stretch_left <= 0:
            commands.end_stretch()

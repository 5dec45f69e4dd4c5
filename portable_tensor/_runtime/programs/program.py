"""A program: a fixed list of launches, which can be run on any buffers, offsets and scalars.

The engine's executables, the replays of `pt.jit`, and the plans of reductions, products and
factorisations are all programs. A run takes its temporaries from the pool before it launches
anything, so a lack of memory changes nothing. Temporaries that are not needed at the same time
share a buffer.
"""

import bisect
import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from ..._core.atomic import Action, Token
from ..._core.pickers import picker
from ..commands import Buffer
from ..instructions import Instruction, Kept, Parameter, Place, Temporary
from ..memory.region import Region
from .launches import (
    BoundLaunch,
    CompiledKernel,
    Launch,
    buffers_of,
    is_watched,
    pack_offset,
    submit,
    submit_bound,
)

# Ctrl-C and other threads get their turn after so many launches.
_LAUNCHES_PER_BATCH = 256


def share_buffers(instructions: Sequence[Instruction]) -> dict[Temporary, Temporary]:
    """For each temporary, the one that is allocated for it and for others that take turns with it.

    A free buffer that is too small grows, so temporaries of ever larger sizes need only a few.
    """
    uses = [[x for x, _ in places if type(x) is Temporary] for _, places, _ in instructions]
    last_use = {x: at for at, used in enumerate(uses) for x in used}
    sizes: list[int] = []
    numbers: dict[Temporary, int] = {}
    free: dict[Any, list[tuple[int, int]]] = {}  # Each pool has its sizes and numbers, in order.
    for at, used in enumerate(uses):
        for x in sorted(set(used) - numbers.keys(), key=used.index):
            spare = free.setdefault(x.memory, [])
            if spare:
                fit = min(bisect.bisect_left(spare, (x.nbytes, 0)), len(spare) - 1)
                numbers[x] = number = spare.pop(fit)[1]
                sizes[number] = max(sizes[number], x.nbytes)
            else:
                numbers[x] = len(sizes)
                sizes.append(x.nbytes)
        for x in dict.fromkeys(used):
            if last_use[x] == at:
                bisect.insort(free[x.memory], (sizes[numbers[x]], numbers[x]))
    shared = {number: Temporary(x.memory, sizes[number]) for x, number in numbers.items()}
    return {x: shared[number] for x, number in numbers.items()}


class _Batch:
    """Launches on one device that are submitted together.

    Every argument that can change from run to run is picked from one list of values. An argument
    is not set again if the same kernel had it at its last launch in the batch.
    """

    def __init__(self, instructions: Sequence[Instruction], numbers: dict[Any, int]) -> None:
        self.instructions, self._numbers = instructions, numbers
        self._runs = 0

    @functools.cached_property
    def _setters(self) -> list[tuple[Any, ...]]:
        instructions, numbers = self.instructions, self._numbers
        self._launches = [each.work for each in instructions]
        self._share = sum(launch.share for launch in self._launches)
        places = dict.fromkeys(place for each in instructions for place in each.places)
        buffers = dict.fromkeys(buffer for buffer, _ in places)
        moving = [place for place in places if type(place.buffer) is int]
        named = dict.fromkeys(
            x for each in instructions for x in each.scalars if type(x) is Parameter
        )
        self._pick_buffers = picker([x if type(x) is int else numbers[x] for x in buffers])
        self._pick_offsets = picker([place.buffer for place in moving])  # type: ignore[misc]
        self._shifts = [place.offset for place in moving]
        self._pick_scalars = picker([x.number for x in named])
        count = itertools.count()
        self._at_buffer, self._at_value = dict(zip(buffers, count)), dict(zip(moving, count))
        self._at_value.update(zip(named, count))  # type: ignore[arg-type]
        self._first_slot = len(buffers) + len(moving) + len(named)
        self._slots = range(max(len(each.places) * 2 + len(each.scalars) for each in instructions))
        held: dict[CompiledKernel, dict[int, Any]] = {}
        return [self._setters_of(x, held.setdefault(x.work.kernel, {})) for x in instructions]

    def _setters_of(self, instruction: Instruction, held: dict[int, Any]) -> tuple[Any, ...]:
        """Pairs of a kernel's setter and the picker of its arguments; and the fixed actions."""
        launch, places, scalars = instruction
        buffers: list[int] = []
        changing: list[int] = []
        fixed: list[Any] = []
        wanted: list[tuple[int, Any, list[Any]]] = []
        for number, place in enumerate(places):
            wanted.append((2 * number, self._at_buffer[place.buffer], buffers))
            if type(place.buffer) is int:
                wanted.append((2 * number + 1, self._at_value[place], changing))
            else:
                wanted.append((2 * number + 1, pack_offset(place.offset), fixed))
        for slot, x in enumerate(scalars, 2 * len(places)):
            is_named = type(x) is Parameter
            wanted.append(
                (slot, self._at_value[x], changing) if is_named else (slot, x.tobytes(), fixed)
            )
        wanted += [
            (slot, x, fixed) for slot, x in zip(launch.constants[::2], launch.constants[1::2])
        ]
        for slot, value, arguments in wanted:
            if held.get(slot) != value:
                held[slot] = value
                arguments += (slot if arguments is fixed else self._first_slot + slot, value)
        kernel = launch.kernel
        picked = [(kernel.set_buffers, buffers), (kernel.set_values, changing)]
        return (
            [(setter, picker(numbers)) for setter, numbers in picked if numbers],
            [(kernel.set_values, tuple(fixed))] * bool(fixed) + launch.enqueueing,
        )

    def submit(
        self,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        scalars: Sequence[Any],
        first: Sequence[Action] = (),
        token: Token | None = None,
    ) -> None:
        self._runs += 1
        if self._runs == 1 or is_watched():  # Many programs run only once.
            bound = [
                _resolved(each, self._numbers, buffers, offsets, scalars)
                for each in self.instructions
            ]
            submit_bound(bound, first, token)
            return
        setters = self._setters
        values = (
            *self._pick_buffers(buffers),
            *map(pack_offset, map(operator.add, self._pick_offsets(offsets), self._shifts)),
            *self._pick_scalars(scalars),
            *self._slots,
        )
        actions = [*first]
        for picked, fixed in setters:
            for setter, pick in picked:
                actions.append((setter, pick(values)))
            actions += fixed
        submit(self._launches, self._share, actions, token)


def _resolved(
    instruction: Instruction,
    numbers: dict[Any, int],
    buffers: Sequence[Buffer],
    offsets: Sequence[int],
    scalars: Sequence[Any],
) -> BoundLaunch:
    work, places, own = instruction
    return BoundLaunch(
        work,
        [buffers[x if type(x) is int else numbers[x]] for x, _ in places],
        [shift + (offsets[x] if type(x) is int else 0) for x, shift in places],
        [scalars[x.number] if type(x) is Parameter else x for x in own],
    )


def _batched(instructions: Sequence[Instruction]) -> Iterator[list[Instruction] | Instruction]:
    """Runs of launches on one device, and between them the steps that need Python."""
    batch: list[Instruction] = []
    share = 0.0
    for each in instructions:
        is_launch = isinstance(each.work, Launch)
        if batch and not (
            is_launch
            and each.work.kernel.commands is batch[0].work.kernel.commands
            and len(batch) < _LAUNCHES_PER_BATCH
            and share < 1
        ):
            yield batch
            batch, share = [], 0.0
        if is_launch:
            batch.append(each)
            share += each.work.share
        else:
            yield each
    if batch:
        yield batch


class Program:
    """Its inputs and scalars are those that the places and parameters of `instructions` name."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.instructions = instructions

    def applied_to(self, places: Sequence[Place], scalars: Sequence[Any] = ()) -> list[Instruction]:
        """The instructions, as part of a larger program in which these are the inputs."""
        fresh = functools.cache(lambda x: Temporary(x.memory, x.nbytes))

        def moved(place: Place) -> Place:
            buffer, offset = place
            if isinstance(buffer, int):
                return Place(places[buffer].buffer, places[buffer].offset + offset)
            return Place(fresh(buffer), offset) if type(buffer) is Temporary else place

        return [
            Instruction(
                work,
                tuple(map(moved, own_places)),
                tuple([scalars[x.number] if type(x) is Parameter else x for x in own_scalars]),
            )
            for work, own_places, own_scalars in self.instructions
        ]

    @functools.cached_property
    def _own_buffers(self) -> tuple[list[Temporary | Kept], dict[Any, int]]:
        """The buffers that a run appends to its inputs, and their numbers, counted from the end."""
        shared: dict[Any, Any] = share_buffers(self.instructions)
        for _, places, _ in self.instructions:
            shared |= {x: x for x, _ in places if type(x) is Kept}
        own = list(dict.fromkeys(shared.values()))
        numbers = dict(zip(own, range(-len(own), 0)))
        return own, {x: numbers[allocated] for x, allocated in shared.items()}

    @functools.cached_property
    def _parts(self) -> list[_Batch | Instruction]:
        numbers = self._own_buffers[1]
        return [
            _Batch(x, numbers) if isinstance(x, list) else x for x in _batched(self.instructions)
        ]

    @functools.cached_property
    def _whole(self) -> _Batch:
        return _Batch(self.instructions, self._own_buffers[1])

    @functools.cached_property
    def _written(self) -> set[Any]:
        """The buffers that a run may write."""
        return {
            buffer
            for work, places, _ in self.instructions
            for number, (buffer, _) in enumerate(places)
            if not isinstance(work, Launch) or work.kernel.written[number]
        }

    @property
    def kept_bytes(self) -> int:
        """The size of the buffers that the program holds between its runs."""
        return sum(x.buffer.size for x in self._own_buffers[0] if type(x) is Kept and x.buffer)

    def _with_own(self, buffers: Sequence[Buffer]) -> Sequence[Buffer]:
        if not (own := self._own_buffers[0]):
            return buffers
        allocated = [x.buffer if isinstance(x, Kept) else x.memory.allocate(x.nbytes) for x in own]
        return [*buffers, *allocated]

    def __call__(self, tensors: Sequence[Region], scalars: Sequence[Any] = ()) -> None:
        """Run the program on these inputs."""
        written = [number in self._written for number in range(len(tensors))]
        self.run(buffers_of(tensors, written), [x.offset for x in tensors], scalars)
        for x in itertools.compress(tensors, written):
            x.mark_written()

    def run(
        self, buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any] = ()
    ) -> None:
        """The same, with each input as a buffer and an offset."""
        buffers = self._with_own(buffers)
        for part in self._parts:
            if isinstance(part, _Batch):
                part.submit(buffers, offsets, scalars)
            else:
                work, *operands, _ = _resolved(part, self._own_buffers[1], buffers, offsets, ())
                work(*operands)

    def commit(
        self,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        scalars: Sequence[Any],
        first: Sequence[Action],
        token: Token,
    ) -> None:
        """Do `first` and make every launch as one atomic change, unless `token` is spent."""
        self._whole.submit(self._with_own(buffers), offsets, scalars, first, token)

"""A program: a fixed list of launches, which can be run on any buffers, offsets and scalars.

The engine's executables, the replays of `pt.jit`, and the plans of reductions, products and
factorisations are all programs. A run takes its temporaries from the pool before it launches
anything, so a lack of memory changes nothing. Temporaries that are not needed at the same time
share a buffer.
"""

import bisect
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ..._core.atomic import Action, Token, atomically
from ..commands import Buffer
from ..instructions import Instruction, Parameter, Place, Supplied, Temporary
from ..memory.region import Region
from .batches import Batch, batched, bound
from .launches import Launch, buffers_of


def _share_buffers(instructions: Sequence[Instruction]) -> dict[Temporary, Temporary]:
    """For each temporary, the one that is allocated for it and for others that take turns with it.

    A free buffer that is too small grows, so temporaries of ever larger sizes need only a few.
    """
    uses = [[x for x, _, _ in each.places if type(x) is Temporary] for each in instructions]
    last_use = {x: at for at, used in enumerate(uses) for x in used}
    sizes: list[int] = []
    numbers: dict[Temporary, int] = {}
    free: dict[Any, list[tuple[int, int]]] = {}  # Each pool has its sizes and numbers, in order.
    for at, used in enumerate(uses):
        for x in itertools.filterfalse(numbers.__contains__, used):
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


def _with_places(
    instructions: Sequence[Instruction], new: Callable[[Place], Place]
) -> list[Instruction]:
    """A loop repeats its places, so each is replaced only once."""
    distinct = dict.fromkeys([x.places for x in instructions])
    one = {x: new(x) for x in dict.fromkeys(itertools.chain.from_iterable(distinct))}.__getitem__
    several = {places: (*map(one, places),) for places in distinct}
    return [tuple.__new__(Instruction, (x, several[own], given)) for x, own, given in instructions]


def _renamed(instructions: Sequence[Instruction], names: dict[Any, Any]) -> list[Instruction]:
    if not names:
        return list(instructions)
    return _with_places(instructions, lambda x: Place(names.get(x.buffer, x.buffer), *x[1:]))


class Program:
    """Its inputs and scalars are those that the places and parameters of `instructions` name."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.instructions = instructions

    def applied_to(
        self, places: Sequence[Place], scalars: Sequence[Any] = (), first_anchor: int | None = None
    ) -> list[Instruction]:
        """The instructions, as part of a larger program in which `places` are their inputs.

        With `first_anchor`, they take the larger program's offsets from that number on.
        """
        fresh: dict[Supplied, Temporary] = {}

        def moved(place: Place) -> Place:
            buffer, offset, anchor = place
            if type(buffer) is Temporary:
                buffer = fresh.setdefault(buffer, Temporary(buffer.memory, buffer.nbytes))
            elif isinstance(buffer, int):
                outer = places[buffer]
                buffer, offset = outer.buffer, outer.offset + offset
            if anchor is not None:
                anchor = places[anchor].anchor if first_anchor is None else first_anchor + anchor
            return Place(buffer, offset, anchor)

        placed = _with_places(self.with_shared_buffers, moved)
        for at in self._taking_scalars:
            work, own, given = placed[at]
            named = [scalars[x.number] if type(x) is Parameter else x for x in given]
            placed[at] = Instruction(work, own, tuple(named))
        return placed

    @functools.cached_property
    def _taking_scalars(self) -> list[int]:
        return [at for at, x in enumerate(self.instructions) if Parameter in map(type, x.scalars)]

    @functools.cached_property
    def with_shared_buffers(self) -> list[Instruction]:
        """The instructions, with each temporary replaced by the one that is allocated for it."""
        return _renamed(self.instructions, _share_buffers(self.instructions))

    @functools.cached_property
    def _numbered(self) -> tuple[list[Supplied], list[Instruction]]:
        """The buffers that a run appends to its inputs, and instructions that number them."""
        instructions = self.with_shared_buffers
        buffers = dict.fromkeys([x.buffer for each in instructions for x in each.places])
        own = [x for x in buffers if isinstance(x, Supplied)]
        return own, _renamed(instructions, dict(zip(own, range(-len(own), 0))))

    @functools.cached_property
    def parts(self) -> list[Batch | Instruction]:
        return list(batched(self._numbered[1]))

    @functools.cached_property
    def _whole(self) -> Batch:
        return Batch(self._numbered[1])

    @functools.cached_property
    def written(self) -> set[Any]:
        """The buffers that a run may write."""
        return {
            place.buffer
            for work, places, _ in self.instructions
            for number, place in enumerate(places)
            if not isinstance(work, Launch) or work.kernel.written[number]
        }

    def __call__(self, tensors: Sequence[Region], scalars: Sequence[Any] = ()) -> None:
        """Run the program on these inputs."""
        written = [number in self.written for number in range(len(tensors))]
        self.run(buffers_of(tensors, written), [x.offset for x in tensors], scalars)
        for x in itertools.compress(tensors, written):
            x.mark_written()

    def run(
        self, buffers: list[Buffer], offsets: Sequence[int], scalars: Any = (), last: Any = ()
    ) -> None:
        """The same, on buffers and offsets. The actions in `last` are one with the final batch."""
        if own := self._numbered[0]:
            buffers = buffers + [x.supply(offsets, scalars) for x in own]
        for part in self.parts:
            if not isinstance(part, Batch):
                step = bound(part, buffers, offsets, ())
                part.work(step.buffers, step.offsets)
            elif part is self.parts[-1]:
                return part.submit(buffers, offsets, scalars, [], None, last)
            else:
                part.submit(buffers, offsets, scalars, [])
        atomically(last)

    def commit(
        self,
        buffers: list[Buffer],
        offsets: Sequence[int],
        scalars: Sequence[Any],
        first: list[Action],
        token: Token,
    ) -> None:
        """Do `first` and make every launch as one atomic change, unless `token` is spent."""
        if own := self._numbered[0]:
            buffers = buffers + [x.supply(offsets, scalars) for x in own]
        self._whole.submit(buffers, offsets, scalars, first, token)

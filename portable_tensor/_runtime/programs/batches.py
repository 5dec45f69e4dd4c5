"""Submits a run of a program's launches with as little Python as can be.

It takes instructions whose buffers are all numbers, and at each run the buffers, offsets and
scalars that they name. It makes the same launches, with the same arguments, as one by one.
"""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from ..._core.atomic import Action, Token
from ..._core.pickers import picker
from ..commands import Buffer
from ..instructions import Instruction, Parameter
from .launches import (
    BoundLaunch,
    CompiledKernel,
    Launch,
    is_watched,
    pack_offset,
    submit,
    submit_bound,
)

# Ctrl-C and other threads get their turn after so many launches.
_LAUNCHES_PER_BATCH = 256


def bound(
    instruction: Instruction, buffers: Sequence[Any], offsets: Sequence[int], scalars: Sequence[Any]
) -> BoundLaunch:
    """An instruction with the values that it names."""
    work, places, own = instruction
    return BoundLaunch(
        work,
        [buffers[x.buffer] for x in places],  # type: ignore[index]
        [offset if anchor is None else offset + offsets[anchor] for _, offset, anchor in places],
        [scalars[x.number] if type(x) is Parameter else x for x in own],
    )


class _Setters:
    """How a batch sets its kernels' arguments.

    Those that can change from run to run are picked from one tuple of values. None is set again if
    the same kernel had it at its last launch in the batch.
    """

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        places = [place for each in instructions for place in each.places]
        buffers: dict[Any, None] = dict.fromkeys(x.buffer for x in places)
        moving: dict[Any, None] = dict.fromkeys(x[1:] for x in places if x.anchor is not None)
        scalars = (x for each in instructions for x in each.scalars)
        named = dict.fromkeys(x for x in scalars if type(x) is Parameter)
        self._pick_buffers = picker([*buffers])
        self._pick_offsets = picker([anchor for _, anchor in moving])
        self._shifts = [shift for shift, _ in moving]
        self._pick_scalars = picker([x.number for x in named])
        # The tuple has the buffers, the offsets, the scalars, and the numbers of the slots.
        self._position = dict(zip([*buffers, *moving, *named], itertools.count()))
        self._slots = [*range(max(len(x.places) * 2 + len(x.scalars) for x in instructions))]
        held: dict[CompiledKernel, dict[int, Any]] = {}
        self._launches = [self._launch(x, held.setdefault(x.work.kernel, {})) for x in instructions]

    def _launch(self, instruction: Instruction, held: dict[int, Any]) -> tuple[Any, list[Action]]:
        """Pairs of a setter and the picker of its arguments; and the actions that never change."""
        launch, places, scalars = instruction
        buffers: list[int] = []
        changing: list[int] = []
        fixed: list[Any] = []

        def add(arguments: list[Any], slot: int, value: Any) -> None:
            if held.get(slot) != value:
                held[slot] = value
                arguments += (slot if arguments is fixed else len(self._position) + slot, value)

        for number, (buffer, offset, anchor) in enumerate(places):
            add(buffers, 2 * number, self._position[buffer])
            if anchor is None:
                add(fixed, 2 * number + 1, pack_offset(offset))
            else:
                add(changing, 2 * number + 1, self._position[offset, anchor])
        for slot, x in enumerate(scalars, 2 * len(places)):
            if type(x) is Parameter:
                add(changing, slot, self._position[x])
            else:
                add(fixed, slot, x.tobytes())
        for slot, value in zip(launch.constants[::2], launch.constants[1::2]):
            add(fixed, slot, value)
        kernel = launch.kernel
        picked = [(kernel.set_buffers, buffers), (kernel.set_values, changing)]
        return (
            [(setter, picker(numbers)) for setter, numbers in picked if numbers],
            [(kernel.set_values, tuple(fixed))] * bool(fixed) + launch.enqueueing,
        )

    def add_actions(
        self,
        actions: list[Action],
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        scalars: Sequence[Any],
    ) -> None:
        values = (
            *self._pick_buffers(buffers),
            *map(pack_offset, map(operator.add, self._pick_offsets(offsets), self._shifts)),
            *self._pick_scalars(scalars),
            *self._slots,
        )
        for picked, fixed in self._launches:
            for setter, pick in picked:
                actions.append((setter, pick(values)))
            actions += fixed


class Batch:
    """Launches on one device that are submitted as one atomic change."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._instructions = instructions
        self._launches = [each.work for each in instructions]
        self._share = sum(launch.share for launch in self._launches)
        self._has_run = False

    @functools.cached_property
    def _setters(self) -> _Setters:
        return _Setters(self._instructions)

    def submit(
        self,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        scalars: Sequence[Any],
        actions: list[Action],
        token: Token | None = None,
        last: Sequence[Action] = (),
    ) -> None:
        """Do `actions`, make the launches and then do `last`, unless `token` is spent."""
        if self._has_run and not is_watched():
            self._setters.add_actions(actions, buffers, offsets, scalars)
            actions += last
            submit(self._launches, self._share, actions, token)
        else:  # Many programs run only once, and the setters would not pay.
            self._has_run = True
            launches = [bound(each, buffers, offsets, scalars) for each in self._instructions]
            submit_bound(launches, actions, token, last)


def batched(instructions: Sequence[Instruction]) -> Iterator[Batch | Instruction]:
    """Batches of the launches, and between them the steps that need Python."""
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
            yield Batch(batch)
            batch, share = [], 0.0
        if is_launch:
            batch.append(each)
            share += each.work.share
        else:
            yield each
    if batch:
        yield Batch(batch)

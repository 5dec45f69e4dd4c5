"""Keeps the recordings of one piece of code, and judges whether replaying it pays.

Threads and signal handlers may call at any moment, so there is no lock. A lost update costs one
more recording.
"""

from collections.abc import Iterator
from typing import Any

from .._core.options import current_options
from .._tensor.taping import tapes
from .recorded_call import RecordedCall
from .snapshot import Snapshot

_MOST_RECORDINGS, _MOST_BYTES = 32, 2**29
# These are rough costs in microseconds, and the bytes that each kind of device stores in one.
_OPERATION, _REPLAY, _PART_OF_A_KEY, _WAIT, _RATES = 5, 25, 0.25, 40, {"gpu": 1e6, "cpu": 1e4}
# Misses add these debts, and each replay pays off 1. Past the patience, the code is given up.
LOOK, RECORDING, FAULTS, PATIENCE, _MOST_CREDIT = 3, 7, {False: 16, True: 128}, 40, 64
TOO_LITTLE_WORK = "it has too little work for a replay to be quicker"
UNSETTLED = "a shape, a number or an object that it uses keeps changing"


def may_replay() -> bool:
    """A gradient that is being taken must see each operation."""
    return current_options().fuse and not tapes


class Recordings:
    # For tests: replay even tiny functions, and warn of any that is not replayed whole.
    replays_all = warns_always = False

    def __init__(self) -> None:
        self.kept: list[tuple[Any, RecordedCall]] = []  # Each has its key. The newest comes first.
        self.replays = self.debt = 0
        self.doubted: set[int] = set()  # The bounds of the inputs with these numbers have changed.

    def matching(self, key: Any, snapshot: Snapshot) -> Iterator[RecordedCall]:
        for call in (call for own, call in self.kept if own == key):
            if exceeded := call.needs_bounds and call.exceeded(snapshot):
                self.doubted.update(exceeded)
            elif call.has_same_masks(snapshot):
                yield call
            else:
                self.kept = [each for each in self.kept if each[1] is not call]

    def keep(self, key: Any, call: RecordedCall) -> None:
        call.recurring.count_run()  # Its megakernel can be compiled before the first replay.
        kept = [(key, call), *self.kept][:_MOST_RECORDINGS]
        while sum(each.nbytes for _, each in kept) > _MOST_BYTES:
            kept.pop()
        self.kept = kept

    def accept(self, call: RecordedCall, snapshot: Snapshot, is_unit: bool) -> bool:
        """Count a replay, unless plain code should be quicker."""
        cost = _REPLAY + _PART_OF_A_KEY * len(snapshot.parts)
        if is_unit:  # Plain code might not store its results, and might need fewer checks.
            cost += call.fresh_bytes / _RATES[call.device.settings.map.form] + _WAIT * call.steps
        if pays := _OPERATION * call.operations > cost or self.replays_all:
            self.replays, self.debt = self.replays + 1, max(self.debt - 1, -_MOST_CREDIT)
        return pays

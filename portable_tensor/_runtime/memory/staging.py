"""Moves large transfers in pieces, on several threads.

A GPU's driver stages pageable memory itself, but on one thread, at a fraction of the bus's rate.
Here each thread copies a piece to pinned memory and has it transferred, so one's copy overlaps
another's transfer. A CPU's buffer is mapped, and the threads copy straight from it.
"""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..commands import Buffer, Commands
from ..devices.settings import TransferSettings
from ..side_by_side import CORES, side_by_side, taken
from .host_memory import allocate_pinned, is_pinned

Bytes: TypeAlias = NDArray[np.uint8]

_PIECE_BYTES = 4 * 2**20
# Below this the threads cost more than they gain.
_LEAST_STAGED_BYTES = 3 * _PIECE_BYTES


class Staging:
    def __init__(self, commands: Commands, settings: TransferSettings) -> None:
        self._commands = commands
        self._threads = min(settings.staging_threads, max(CORES, 2))
        self._maps = settings.maps_buffers
        self._idle_areas: deque[Bytes] = deque(maxlen=self._threads)

    def write(self, buffer: Buffer, offset: int, source: Bytes) -> None:
        if self._maps or not self._pays(source):
            return self._commands.write(buffer, offset, source)

        def move(start: int, piece: Bytes) -> None:
            with self._pinned(piece.size) as area:
                area[:] = piece
                self._commands.write(buffer, offset + start, area, is_call=not start)

        return self._in_pieces(move, source)

    def read(self, buffer: Buffer, offset: int, target: Bytes) -> None:
        if not self._pays(target):
            return self._commands.read(buffer, offset, target)
        if self._maps:
            with self._commands.mapped(buffer, offset, target.size) as source:
                return self._in_pieces(
                    lambda start, piece: np.copyto(piece, source[start:][: piece.size]), target
                )

        def move(start: int, piece: Bytes) -> None:
            with self._pinned(piece.size) as area:
                self._commands.read(buffer, offset + start, area, is_call=not start)
                piece[:] = area

        return self._in_pieces(move, target)

    def _pays(self, host: Bytes) -> bool:
        return host.size >= _LEAST_STAGED_BYTES and self._threads > 0 and not is_pinned(host)

    @contextlib.contextmanager
    def _pinned(self, nbytes: int) -> Iterator[Bytes]:
        area = taken(self._idle_areas)
        if area is None:
            area = allocate_pinned(self._commands, _PIECE_BYTES)
        try:
            yield area[:nbytes]
        finally:
            self._idle_areas.append(area)

    def _in_pieces(self, move: Callable[[int, Bytes], None], host: Bytes) -> None:
        def job(start: int) -> None:
            move(start, host[start : start + _PIECE_BYTES])

        side_by_side(job, range(0, host.size, _PIECE_BYTES), self._threads, self._commands.guard)

"""A seed's keys, the position in each of its streams, and the launches that draw from them."""

import functools
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.options import current_options
from .._numpy.base.copies import assign
from .._numpy.base.host_steps import on_every_call
from .._numpy.base.tensor import Tensor, new_tensor
from .._plans.random.plan import Distribution, plan_fill
from .._runtime import recording

# Each has a key of its own, by its place here: reordering them would change every seed's values.
_FURTHER_STREAMS = [
    (distribution, bits)
    for distribution in ("normal", "exponential", "integers", "below")
    for bits in (32, 64)
]


class Streams:
    """NumPy's Philox4x64 stream for uniform values, and a Philox4x32 stream for each other kind."""

    def __init__(self, seed: np.random.SeedSequence, is_seeded: bool = True) -> None:
        self._seed = seed
        self._keys = seed.generate_state(2 + 2 * len(_FURTHER_STREAMS), np.uint64).reshape(-1, 2)
        self._positions = dict.fromkeys(_FURTHER_STREAMS, 0)
        self._words = 0  # used of NumPy's stream
        self._spare_half: int | None = None  # the position of a half that float32 draws left over
        self._lock = threading.Lock()
        # Seeded inside a function under `pt.jit`, it would start afresh at each call.
        own = recording.current.get() if is_seeded else None
        self._restarted_by = weakref.ref(own) if own else None

    def stored(self) -> tuple[Any, ...]:
        """The seed and the positions, which `restored` takes."""
        with self._lock:
            return self._seed, dict(self._positions), self._words, self._spare_half

    @classmethod
    def restored(cls, seed: Any, positions: Any, words: int, spare_half: int | None) -> "Streams":
        streams = cls(seed)
        streams._positions.update(positions)
        streams._words, streams._spare_half = words, spare_half
        return streams

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of release 0.1.0 name this class and Generator by their files, and call this."""
        fields = (state[name] for name in ("_seed", "_positions", "_words", "_spare_half"))
        vars(self).update(vars(self.restored(*fields)))

    def child_seeds(self, count: int) -> list[np.random.SeedSequence]:
        recording.spoil("it spawns generators")
        with self._lock:
            return self._seed.spawn(count)

    def _claim_uniform(self, bits: int, count: int) -> list[tuple[int, int]]:
        if bits == 64:
            self._words += count
            return [(self._words - count, count)]
        spare, start = self._spare_half, 2 * self._words
        fresh = count - (spare is not None)
        self._words += (fresh + 1) // 2
        self._spare_half = start + fresh if fresh % 2 else None
        if spare is None:
            return [(start, count)]
        if spare + 1 == start or fresh == 0:
            return [(spare, count)]
        return [(spare, 1), (start, fresh)]  # float64 draws came in between

    def _claim(self, distribution: str, bits: int, count: int) -> list[tuple[int, int]]:
        """The position and length of each stretch that the next `count` values come from."""
        with self._lock:
            if distribution == "uniform":
                return self._claim_uniform(bits, count)
            self._positions[distribution, bits] += count
            return [(self._positions[distribution, bits] - count, count)]

    def fill(
        self, out: Tensor, distribution: Distribution, bits: int, scalars: Sequence[Any] = ()
    ) -> Tensor:
        """Lay the stream's next values down in `out`, in C order, whatever its layout."""
        draw = functools.partial(self._draw, distribution, bits, scalars)
        if self._restarted_by and self._restarted_by() is recording.current.get():
            draw(out)
        else:
            on_every_call(draw, out)
        return out

    def _draw(
        self, distribution: Distribution, bits: int, scalars: Sequence[Any], out: Tensor
    ) -> None:
        if out.size == 0:
            return
        device, options = out.device, current_options()
        is_dense = out._layout.is_contiguous() and out._layout.is_aligned
        target = out if is_dense else new_tensor(device, out.shape, out.dtype, dense=True)
        number = (
            0 if distribution == "uniform" else 1 + _FURTHER_STREAMS.index((distribution, bits))
        )
        rest = target
        for position, count in self._claim(distribution, bits, out.size):
            launch = plan_fill(device, options, distribution, out.dtype, bits, count)
            launch([rest], [*self._keys[number], np.uint64(position), *scalars])
            if count < out.size and rest is target:
                rest = target.reshape(-1)[count:]
        if not is_dense:
            assign(out, target)

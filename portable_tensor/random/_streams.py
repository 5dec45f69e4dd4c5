"""A seed's keys, the position in each of its streams, and the launches that draw from them."""

from __future__ import annotations

import copy
import functools
import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core import DType, current_options
from .._core.atomic import Versioned
from .._core.stored import require_format
from .._numpy.base import Tensor, assign, is_dense, new_tensor, on_every_call
from .._plans.random.plan import Distribution, plan_fill, plan_sample
from .._runtime import recording

Seed: TypeAlias = int | np.integer[Any] | Sequence[int] | np.random.SeedSequence | None

# Each has a key of its own, by its place here: reordering them would change every seed's values.
_FURTHER_STREAMS = [
    (distribution, bits)
    for distribution in ("normal", "exponential", "integers", "below", "sampled")
    for bits in (32, 64)
]


Stretches: TypeAlias = list[tuple[int, int]]  # Each is a position in a stream, and a length.


class _Used(NamedTuple):
    """How far a generator's streams have been used. Each method also gives what it has taken."""

    positions: dict[Any, int]  # These are of the further streams.
    words: int  # These are of NumPy's stream.
    spare_half: int | None  # This is the position of a half that float32 draws left over.

    def after(self, stream: Any, count: int) -> tuple[_Used, Stretches]:
        start = self.positions[stream]
        return self._replace(positions=self.positions | {stream: start + count}), [(start, count)]

    def after_uniform(self, bits: int, count: int) -> tuple[_Used, Stretches]:
        positions, words, spare = self
        if bits == 64:
            return _Used(positions, words + count, spare), [(words, count)]
        start, fresh = 2 * words, count - (spare is not None)
        used = _Used(positions, words + (fresh + 1) // 2, start + fresh if fresh % 2 else None)
        if spare is None:
            return used, [(start, count)]
        if spare + 1 == start or fresh == 0:
            return used, [(spare, count)]
        return used, [(spare, 1), (start, fresh)]  # float64 draws came in between.


class Philox:
    """The bit generator: a seed, and how far its streams have been used. It has no device.

    Uniform values come from NumPy's Philox4x64 stream, and all others from Philox4x32 streams.
    """

    __module__ = "portable_tensor.random"  # which pickles name

    def __init__(self, seed: Seed = None) -> None:
        # Seeded inside a function under `pt.jit`, it would start afresh at each call.
        own = None if seed is None else recording.current.get()
        self._restarted_by = weakref.ref(own) if own else None
        self._lock = threading.RLock()
        if not isinstance(seed, np.random.SeedSequence):
            seed = np.random.SeedSequence(seed)
        self._restore(seed, {}, 0, None)

    def _restore(self, seed: Any, positions: Any, words: int, spare_half: int | None) -> None:
        keys = seed.generate_state(2 + 2 * len(_FURTHER_STREAMS), np.uint64).reshape(-1, 2)
        used = _Used(dict.fromkeys(_FURTHER_STREAMS, 0) | positions, words, spare_half)
        self.seed_seq, self._keys, self._used = seed, keys, Versioned(used)

    def _stored(self) -> tuple[Any, ...]:
        """The seed and the positions, which `_restore` takes."""
        recording.invalidate("it reads a generator's state")
        positions, words, spare_half = self._used.value
        return self.seed_seq, dict(positions), words, spare_half

    @property
    def state(self) -> dict[str, Any]:
        """A snapshot. Assigning it, here or to another Philox, goes on from where it was taken."""
        return {"bit_generator": "Philox", "format": 1, "state": copy.deepcopy(self._stored())}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        if not isinstance(state, dict) or "format" not in state:
            raise ValueError("the state must come from a generator of pt.random")
        require_format("generator", state["format"], 1)
        recording.invalidate("it sets a generator's state")
        self._restore(*copy.deepcopy(state["state"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Philox, (0,), self.state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.state = state

    def spawn(self, n_children: int) -> list[Philox]:
        """Return independent bit generators, seeded as NumPy seeds its children."""
        if operator.index(n_children) < 0:
            raise ValueError(f"n_children must not be negative, not {n_children}")
        recording.invalidate("it spawns generators")
        with self._lock:
            return [Philox(seed) for seed in self.seed_seq.spawn(n_children)]

    def _is_restarted(self) -> bool:
        """Whether the function that `pt.jit` is recording has seeded this."""
        own = recording.current.get()
        return own is not None and self._restarted_by is not None and self._restarted_by() is own

    def _claim(self, distribution: str, bits: int, count: int) -> tuple[Any, Stretches]:
        """The keys of the next `count` values, and the position and length of each stretch."""
        if distribution == "uniform":
            return self._keys[0], self._used.update(lambda used: used.after_uniform(bits, count))
        stream = distribution, bits
        keys = self._keys[1 + _FURTHER_STREAMS.index(stream)]
        return keys, self._used.update(lambda used: used.after(stream, count))


def restored(*fields: Any) -> Philox:
    (philox := Philox(0))._restore(*fields)
    return philox


def as_philox(seed: Seed | Philox) -> Philox:
    if isinstance(seed, np.random.BitGenerator | np.random.Generator | np.random.RandomState):
        raise TypeError(
            f"NumPy's {type(seed).__name__} draws on the host: pass its seed or its SeedSequence"
        )
    return seed if isinstance(seed, Philox) else Philox(seed)


class Streams:
    """A draw looks `philox` up when it runs, so a replay by `pt.jit` follows a new seed."""

    def __init__(self, philox: Philox) -> None:
        self.philox = philox

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of release 0.1.0 name this class and Generator by their files, and call this."""
        fields = (state[name] for name in ("_seed", "_positions", "_words", "_spare_half"))
        self.philox = restored(*fields)

    def reseed(self, seed: Seed) -> None:
        def restart() -> None:
            self.philox = Philox(seed)

        on_every_call(restart, raises=False)

    def _advance(self, draw: Callable[..., None], out: Tensor, *tensors: Tensor) -> Tensor:
        if out.size and self.philox._is_restarted():
            draw(out, *tensors)
        elif out.size:
            on_every_call(draw, out, *tensors, raises=False)
        return out

    def fill(
        self, out: Tensor, distribution: Distribution, bits: int, scalars: Sequence[Any] = ()
    ) -> Tensor:
        """Lay the stream's next values down in `out`, in C order, whatever its layout."""
        return self._advance(functools.partial(self._fill, distribution, bits, scalars), out)

    def _fill(
        self, distribution: Distribution, bits: int, scalars: Sequence[Any], out: Tensor
    ) -> None:
        device, options = out.device, current_options()
        target = out if is_dense(out) else new_tensor(device, out.shape, out.dtype, dense=True)
        keys, stretches = self.philox._claim(distribution, bits, out.size)
        rest = target
        for position, count in stretches:
            launch = plan_fill(device, options, distribution, out.dtype, bits, count)
            launch([rest], [*keys, np.uint64(position), *scalars])
            if count < out.size and rest is target:
                rest = target.reshape(-1)[count:]
        if target is not out:
            assign(out, target)

    def sample(self, out: Tensor, law: str, dtype: DType, parameters: Sequence[Any]) -> Tensor:
        """Fill the dense `out`, computing in `dtype`.

        A parameter is a NumPy scalar, or a dense tensor with the last axes of `out`.
        """
        kinds = tuple([(x.dtype, x.size if isinstance(x, Tensor) else 0) for x in parameters])
        scalars = [x.dtype.type(0) if isinstance(x, Tensor) else x for x in parameters]

        def draw(out: Tensor, *tensors: Tensor) -> None:
            options, count = current_options(), out.size
            launch = plan_sample(out.device, options, law, dtype, out.dtype, count, kinds)
            keys, [(position, _)] = self.philox._claim("sampled", 8 * dtype.itemsize, count)
            launch([out, *tensors], [*keys, np.uint64(position), *scalars])

        # `out` stands in for the tensor of a scalar, which is never read.
        return self._advance(draw, out, *(x if isinstance(x, Tensor) else out for x in parameters))

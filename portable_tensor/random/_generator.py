"""The Generator class, and what it shares with RandomState."""

from __future__ import annotations

import math
import operator
from collections.abc import MutableSequence
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core import dtypes
from .._core.layout import as_shape
from .._core.stored import require_format, stable_name
from .._numpy.base.apply import Operand
from .._numpy.base.checks import require_output, require_writeable
from .._numpy.base.copies import as_tensor, copyto
from .._numpy.base.tensor import Tensor
from .._numpy.take.gather import gather, take_slices
from .._runtime import recording, selection
from .._runtime.device import Device
from .._runtime.selection import DeviceSpec
from ._continuous import Continuous
from ._discrete import Discrete
from ._draws import Kind, Size
from ._integers import draw_integers
from ._outputs import as_drawn, require_on
from ._philox import Philox, Seed, as_philox
from ._sampling import permuted_indices, sampled_indices
from ._streams import Streams
from ._vectors import Vectors


class Distributions(Continuous, Discrete, Vectors):
    def __init__(self, seed: Seed | Philox = None, device: DeviceSpec = None) -> None:
        self._device, self._streams = selection.device(device), Streams(as_philox(seed))

    @property
    def device(self) -> Device:
        """The device that the values are drawn on."""
        return self._device

    def __copy__(self) -> Self:
        """As in NumPy, a shallow copy draws from the same stream."""
        return type(self)(self._streams.philox, self._device)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} (Philox) on {self._device.name!r}>"

    def _integers(
        self,
        low: Operand,
        high: Operand | None,
        size: Size,
        dtype: Kind,
        endpoint: bool = False,
        out: Tensor | None = None,
    ) -> Tensor:
        low, high = (0, low) if high is None else (low, high)
        values = draw_integers(self._streams, self._device, low, high, size, dtype, endpoint, out)
        return as_drawn(values, size, out)

    def bytes(self, length: int) -> bytes:
        """Return random bytes, on the host."""
        return self._integers(0, 256, operator.index(length), dtypes.uint8).numpy().tobytes()

    def _population(self, x: Operand, axis: int) -> tuple[Tensor | None, int, int]:
        """The tensor to draw from, or None for `arange(x)`; the axis; and its length."""
        require_on(self._device, x)
        if (x.ndim if isinstance(x, Tensor) else np.ndim(x)) == 0:
            try:
                count = operator.index(x)  # type: ignore[arg-type]
            except TypeError:
                raise ValueError(
                    f"a population is an integer or has an axis, unlike {x!r}"
                ) from None
            if not 0 <= count <= 2**63:
                raise ValueError(f"a population has from 0 to 2**63 members, not {count}")
            return None, 0, count
        x = as_tensor(x, self._device)
        axis = normalize_axis_index(axis, x.ndim)
        return x, axis, x.shape[axis]

    def permutation(self, x: Operand, axis: int = 0) -> Tensor:
        """Return the slices of `x` along `axis`, or for an integer `arange(x)`, in random order."""
        members, axis, count = self._population(x, axis)
        order = permuted_indices(self._streams, self._device, (count,))
        return order if members is None else take_slices(members, order, axis)

    def shuffle(self, x: Tensor | MutableSequence[Any], axis: int = 0) -> None:
        """Put the slices of `x` along `axis`, or the items of a list, in random order, in place."""
        if isinstance(x, MutableSequence):
            normalize_axis_index(axis, 1)
            items = list(x)
            for place, source in enumerate(self.permutation(len(x)).tolist()):
                x[place] = items[source]
            return
        require_writeable(x)
        if x.ndim == 0:
            raise TypeError("a 0-d tensor has nothing to shuffle")
        x[...] = self.permutation(x, normalize_axis_index(axis, x.ndim))

    def choice(
        self,
        a: Operand,
        size: Size = None,
        replace: bool = True,
        p: Operand | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Tensor:
        """Return a sample of the slices of `a` along `axis`, or for an integer of `arange(a)`.

        `p` gives each one's probability, and sums to 1. With `replace=False`, none comes twice.
        The sample is in the order drawn, whatever `shuffle` says.
        """
        members, axis, count = self._population(a, axis)
        shape = () if size is None else as_shape(size)
        picks = sampled_indices(self._streams, self._device, count, math.prod(shape), replace, p)
        picks = picks.reshape(shape)
        return as_drawn(picks, size, None) if members is None else take_slices(members, picks, axis)


class Generator(Distributions):
    """Draws random tensors on one device, as `numpy.random.Generator` draws arrays.

    Values are laid down in C order, whatever the layout of `out`. Parameters may be tensors or
    arrays, which broadcast. Without `size`, the result has the shape of `out`, or else of the
    parameters. Without `dtype`, floats have the dtype of `out`, or else float64.
    Threads may share a generator: no two draws get the same values.
    """

    @property
    def bit_generator(self) -> Philox:
        """The seed and the position. Its `state` saves and restores them."""
        return self._streams.philox

    @bit_generator.setter
    def bit_generator(self, philox: Philox) -> None:
        recording.invalidate("it sets a generator's state")
        self._streams.philox = as_philox(philox)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_generator, (1, self._device, *self.bit_generator._stored())

    def spawn(self, n_children: int) -> list[Generator]:
        """Return independent generators on this device, seeded as NumPy seeds its children."""
        return [Generator(each, self._device) for each in self.bit_generator.spawn(n_children)]

    def integers(
        self,
        low: Operand,
        high: Operand | None = None,
        size: Size = None,
        dtype: Kind = None,
        endpoint: bool = False,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return equally likely integers in [low, high), or in [0, low) if `high` is None.

        With `endpoint`, the upper bound is included. The dtype defaults to int64.
        """
        return self._integers(low, high, size, dtype, bool(endpoint), out)

    def permuted(self, x: Operand, *, axis: int | None = None, out: Tensor | None = None) -> Tensor:
        """Return `x` with each line along `axis` in an order of its own, or with all shuffled."""
        require_on(self._device, x, out)
        x = as_tensor(x, self._device)
        if out is not None:
            require_output(out, x.shape, "permuted")
        lines = x.reshape(-1) if axis is None else x
        axis = normalize_axis_index(axis or 0, lines.ndim)
        order = permuted_indices(self._streams, self._device, lines.shape, axis)
        result = gather("permuted", lines, order, axis, lines.shape, None).reshape(x.shape)
        if out is None:
            return result
        copyto(out, result, casting="safe")
        return out


@stable_name
def _restore_generator(version: int, *fields: Any) -> Generator:
    """Format 1 is the device, and then what `Philox._stored` gives."""
    require_format("generator", version, 1)
    generator = object.__new__(Generator)
    generator._device, generator._streams = fields[0], Streams.restored(*fields[1:])
    return generator


def default_rng(seed: Seed | Philox | Generator = None, device: DeviceSpec = None) -> Generator:
    """Return a generator on `device`, or on the current one.

    `seed` is a non-negative integer, a sequence of them, a `SeedSequence` or a `Philox`. None
    takes fresh entropy from the system. A Generator is returned as it is.
    """
    if not isinstance(seed, Generator):
        return Generator(seed, device)
    if device is not None and selection.device(device) is not seed.device:
        raise ValueError(
            f"the generator is on {seed.device}: give a seed to draw on another device"
        )
    return seed

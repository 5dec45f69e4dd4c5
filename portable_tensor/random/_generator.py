"""The Generator class."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .._core.layout import ShapeLike, as_shape
from .._core.stored import require_format, stable_name
from .._numpy.base.apply import Operand
from .._numpy.base.checks import require_writeable
from .._numpy.base.copies import as_tensor
from .._numpy.base.tensor import Tensor, as_result
from .._numpy.take.gather import take_slices
from .._runtime import selection
from .._runtime.device import Device
from .._runtime.selection import DeviceSpec
from ._integers import draw_integers
from ._outputs import require_on
from ._reals import draw_unbounded, draw_uniform
from ._sampling import permuted_indices, sampled_indices
from ._streams import Streams

Seed: TypeAlias = int | np.integer[Any] | Sequence[int] | np.random.SeedSequence | None


def _drawn(values: Tensor, size: ShapeLike | None, out: Tensor | None) -> Tensor:
    return as_result(values) if size is None and out is None else values


class Generator:
    """Draws random tensors on one device, as `numpy.random.Generator` draws arrays.

    Values are laid down in C order, whatever the layout of `out`. Parameters may be tensors or
    arrays, which broadcast. Without `size`, the result has the shape of `out`, or else of the
    parameters. Without `dtype`, floats have the dtype of `out`, or else float64, or float32 on a
    device that lacks it. Threads may share a generator: no two draws get the same values.
    """

    def __init__(self, seed: Seed = None, device: DeviceSpec = None) -> None:
        is_seeded = seed is not None
        if not isinstance(seed, np.random.SeedSequence):
            seed = np.random.SeedSequence(seed)
        self._device, self._streams = selection.device(device), Streams(seed, is_seeded)

    @property
    def device(self) -> Device:
        """The device that the values are drawn on."""
        return self._device

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_generator, (1, self._device, *self._streams.stored())

    def __copy__(self) -> Generator:
        """As in NumPy, a shallow copy draws from the same stream."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __repr__(self) -> str:
        return f"<Generator (Philox) on {self._device.name!r}>"

    def spawn(self, n_children: int) -> list[Generator]:
        """Return independent generators on this device, seeded as NumPy seeds its children."""
        if operator.index(n_children) < 0:
            raise ValueError(f"n_children must not be negative, not {n_children}")
        return [Generator(seed, self._device) for seed in self._streams.child_seeds(n_children)]

    def random(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return floats in [0, 1): bit for bit those of NumPy's Philox generator for this seed."""
        return self.uniform(0, 1, size, dtype=dtype, out=out)

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return floats in [low, high), made from the next values of `random`."""
        values = draw_uniform(self._streams, self._device, low, high, size, dtype, out)
        return _drawn(values, size, out)

    def standard_normal(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return normal values of mean 0 and standard deviation 1."""
        return self.normal(0, 1, size, dtype=dtype, out=out)

    def normal(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return normal values of mean `loc` and standard deviation `scale`."""
        values = draw_unbounded(self._streams, self._device, "normal", loc, scale, size, dtype, out)
        return _drawn(values, size, out)

    def exponential(
        self,
        scale: Operand = 1.0,
        size: ShapeLike | None = None,
        *,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return exponential values of mean `scale`."""
        streams, device = self._streams, self._device
        values = draw_unbounded(streams, device, "exponential", 0, scale, size, dtype, out)
        return _drawn(values, size, out)

    def integers(
        self,
        low: Operand,
        high: Operand | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return equally likely integers in [low, high), or in [0, low) if `high` is None.

        With `endpoint`, the upper bound is included. The dtype defaults to int64.
        """
        if high is None:
            low, high = 0, low
        streams, device = self._streams, self._device
        values = draw_integers(streams, device, low, high, size, dtype, bool(endpoint), out)
        return _drawn(values, size, out)

    def _population(self, x: Operand, axis: int) -> tuple[Tensor | None, int, int]:
        """The tensor to draw from, or None for `arange(x)`; the axis; and its length."""
        require_on(self._device, x)
        if (x.ndim if isinstance(x, Tensor) else np.ndim(x)) == 0:
            count = operator.index(x)  # type: ignore[arg-type]
            if not 0 <= count <= 2**63:
                raise ValueError(f"a population has from 0 to 2**63 members, not {count}")
            return None, 0, count
        x = as_tensor(x, self._device)
        axis = normalize_axis_index(axis, x.ndim)
        return x, axis, x.shape[axis]

    def permutation(self, x: Operand, axis: int = 0) -> Tensor:
        """Return the slices of `x` along `axis`, or for an integer `arange(x)`, in random order."""
        members, axis, count = self._population(x, axis)
        order = permuted_indices(self._streams, self._device, count)
        return order if members is None else take_slices(members, order, axis)

    def shuffle(self, x: Tensor, axis: int = 0) -> None:
        """Put the slices of `x` along `axis` in random order, in place."""
        require_writeable(x)
        x[...] = self.permutation(x, normalize_axis_index(axis, x.ndim))

    def choice(
        self,
        a: Operand,
        size: ShapeLike | None = None,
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
        return _drawn(picks, size, None) if members is None else take_slices(members, picks, axis)


@stable_name
def _restore_generator(version: int, *fields: Any) -> Generator:
    """Format 1 is the device, and then what `Streams.stored` gives."""
    require_format("generator", version, 1)
    generator = object.__new__(Generator)
    generator._device, generator._streams = fields[0], Streams.restored(*fields[1:])
    return generator


def default_rng(seed: Seed | Generator = None, device: DeviceSpec = None) -> Generator:
    """Return a generator on `device`, or on the current one.

    `seed` is a non-negative integer, a sequence of them, or a `numpy.random.SeedSequence`. None
    takes fresh entropy from the system. A Generator is returned as it is.
    """
    if not isinstance(seed, Generator):
        return Generator(seed, device)
    if device is not None and selection.device(device) is not seed.device:
        raise ValueError(
            f"the generator is on {seed.device}: give a seed to draw on another device"
        )
    return seed

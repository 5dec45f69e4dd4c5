"""The Generator class, and what it shares with RandomState."""

from __future__ import annotations

from typing import Any, Self

from numpy.lib.array_utils import normalize_axis_index

from .._core.stored import require_format, stable_name
from .._numpy.base import Operand, Tensor, as_tensor, copyto, require_output
from .._numpy.take.gather import gather
from .._runtime import recording, selection
from .._runtime.device import Device
from .._runtime.selection import DeviceSpec
from ._draws import Kind, Size, require_on
from ._sampling import Sampling
from ._streams import Philox, Seed, Streams, as_philox, restored
from ._vectors import Vectors


class Distributions(Sampling, Vectors):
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
        order = self._order(lines.shape, axis)
        result = gather("permuted", lines, order, axis, lines.shape, None).reshape(x.shape)
        if out is None:
            return result
        copyto(out, result, casting="safe")
        return out


@stable_name
def _restore_generator(version: int, *fields: Any) -> Generator:
    """Format 1 is the device, and then what `Philox._stored` gives."""
    require_format("generator", version, 1)
    return Generator(restored(*fields[1:]), fields[0])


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

"""RandomState, and the default one of each device, which the functions of `pt.random` use."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core import dtypes
from .._numpy.arrays.creation import asarray
from .._numpy.base import Operand, Tensor
from .._runtime import recording, selection
from .._runtime.device import Device
from .._runtime.selection import DeviceSpec
from ._draws import Kind, Size, real_numbers, refuse
from ._generator import Distributions
from ._streams import Philox, Seed, Streams


class RandomState(Distributions):
    """The interface of `numpy.random.RandomState`, with the streams of a Generator of this seed."""

    __module__ = "portable_tensor.random"  # which pickles name

    def __reduce__(self) -> tuple[Any, ...]:
        return RandomState, (self._streams.philox, self._device)

    def seed(self, seed: Seed = None) -> None:
        """Start afresh from `seed`, or from the system's entropy."""
        self._streams.reseed(seed)

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        """Return a snapshot for `set_state`. It is a dict, whatever `legacy` says."""
        return self._streams.philox.state

    def set_state(self, state: dict[str, Any]) -> None:
        """Go on from where `get_state` took its snapshot."""
        self._streams.philox.state = state

    def rand(self, *size: int, dtype: Kind = None) -> Tensor:
        """Return floats in [0, 1). The arguments are the shape."""
        return self.random(size or None, dtype)

    def randn(self, *size: int, dtype: Kind = None) -> Tensor:
        """Return standard normal values. The arguments are the shape."""
        return self.standard_normal(size or None, dtype)

    def random_sample(self, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return floats in [0, 1)."""
        return self.random(size, dtype)

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: Size = None,
        dtype: Kind = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return floats from the lesser bound up to the greater, which is left out."""
        bounds = [real_numbers(self._device, x) for x in (low, high)]
        if any(isinstance(x, Tensor) for x in bounds):
            bounds = [asarray(x, self._floats(dtype, out), device=self._device) for x in bounds]
        return super().uniform(np.minimum(*bounds), np.maximum(*bounds), size, dtype, out=out)

    def hypergeometric(
        self, ngood: Operand, nbad: Operand, nsample: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return the good items among `nsample`, at least 1, that are taken from `ngood + nbad`."""
        refuse(real_numbers(self._device, nsample) < 1, "hypergeometric needs nsample >= 1")
        return super().hypergeometric(ngood, nbad, nsample, size, dtype)

    def choice(  # type: ignore[override]
        self, a: Operand, size: Size = None, replace: bool = True, p: Operand | None = None
    ) -> Tensor:
        """Return a sample of the vector `a`, or of `arange(a)`, with any probabilities `p`."""
        refuse(np.ndim(a) > 1, "choice takes a vector or an integer: a Generator can choose rows")
        return super().choice(a, size, replace, p)

    def randint(
        self, low: Operand, high: Operand | None = None, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return equally likely integers in [low, high), or in [0, low) if `high` is None."""
        return self._integers(low, high, size, dtype)

    def random_integers(
        self, low: Operand, high: Operand | None = None, size: Size = None
    ) -> Tensor:
        """Return equally likely integers in [low, high], or in [1, low] if `high` is None."""
        low, high = (1, low) if high is None else (low, high)
        return self._integers(low, high, size, None, endpoint=True)

    def tomaxint(self, size: Size = None) -> Tensor:
        """Return equally likely integers from 0 to the greatest int64."""
        return self._integers(0, 2**63, size, dtypes.int64)


_states: dict[Device, RandomState] = {}


def _state_of(device: Device) -> RandomState:
    return _states.get(device) or _states.setdefault(device, RandomState(None, device))


def get_random_state(device: DeviceSpec = None) -> RandomState:
    """Return the RandomState that the functions of `pt.random` use on `device`."""
    recording.invalidate("it asks for the default RandomState: call the functions of pt.random")
    return _state_of(selection.device(device))


def set_random_state(rs: RandomState) -> None:
    """Make `rs` the one that the functions of `pt.random` use on its device."""
    if not isinstance(rs, RandomState):
        raise TypeError(f"expected a RandomState of pt.random, not {type(rs).__name__}")
    recording.invalidate("it sets the default RandomState")
    _states[rs.device] = rs


class _DefaultStreams(Streams):
    """Those of whichever RandomState is a device's default when a draw runs, or is replayed."""

    def __init__(self, device: Device) -> None:
        self._device = device

    @property
    def philox(self) -> Philox:
        return _state_of(self._device)._streams.philox

    @philox.setter
    def philox(self, philox: Philox) -> None:
        _state_of(self._device)._streams.philox = philox


class DefaultState(RandomState):
    """Stands for the default RandomState of the current device."""

    def __init__(self) -> None:
        pass

    @property
    def _device(self) -> Device:  # type: ignore[override]
        return selection.device()

    @property
    def _streams(self) -> Streams:  # type: ignore[override]
        return _DefaultStreams(self._device)

    def __reduce__(self) -> tuple[Any, ...]:
        """So a function that is sent to another process uses the default there."""
        return DefaultState, ()

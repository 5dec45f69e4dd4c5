"""The stored form of a tensor. Format 1 is a NumPy array, and the key of its device or None."""

from __future__ import annotations

import sys
from typing import Any

from numpy.typing import NDArray

from .._core import dtypes
from .._core.layout import axis_order, dense_layout
from .._core.stored import require_format, stable_name
from .._numpy.base import Tensor, transfers
from .._numpy.routines import sets
from .._runtime import selection
from .._runtime.device import Device

_VERSION = 1
# Released pickles look in these modules for the results of `unique_all` and its like.
for _name in ("_ops", "_ops.sets", "_numpy.search.sets"):
    sys.modules[f"portable_tensor.{_name}"] = sets

# A Dask worker turns this off: what it receives belongs on its own device, wherever it came from,
# and what it sends belongs on the receiver's.
keeps_devices = True


class _Unplaced(Tensor):
    """A tensor that found no room on arrival. Its first use uploads it, or raises MemoryError."""

    __slots__ = ("_values",)
    _values: NDArray[Any] | None

    @classmethod
    def holding(cls, values: NDArray[Any], device: Device) -> Tensor:
        x = object.__new__(cls)
        axes = axis_order("CF"[values.flags.fnc], values.ndim)
        x.layout = dense_layout(values.shape, dtypes.normalise(values.dtype), axes)
        x._device, x.offset, x.access, x._values = device, 0, "write", values
        return x

    def __getattr__(self, name: str) -> Any:
        if name != "storage" or self._values is None:
            raise AttributeError(f"a tensor has no attribute {name!r}")
        self._adopt(transfers.upload(self._values, self._device))
        self._values = None
        return self.storage

    def with_layout(self, *arguments: Any, **keywords: Any) -> Any:
        plain = object.__new__(Tensor)
        plain._adopt(self)
        plain._device = self._device
        return plain.with_layout(*arguments, **keywords)


def reduce(x: Tensor) -> tuple[Any, ...]:
    values = x._values if isinstance(x, _Unplaced) and x._values is not None else x.numpy()
    return _restore_tensor, (_VERSION, values, x.device.found.key if keeps_devices else None)


@stable_name
def _restore_tensor(version: int, *fields: Any) -> Tensor:
    require_format("tensor", version, _VERSION)
    values, key = fields
    home = selection.device(key if keeps_devices else None)
    try:
        return transfers.upload(values, home)
    except MemoryError:
        # Dask unpickles in its network code, where an error hangs or ends the worker.
        if "distributed" not in sys.modules:
            raise
        return _Unplaced.holding(values, home)

"""The special methods through which other libraries use a tensor."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._numpy.base.tensor import Tensor, adds_to_tensor
from . import exchange, numpy_functions, numpy_ufuncs, pickles


@adds_to_tensor
class Protocols:
    __slots__: tuple[str, ...] = ()

    # Above NumPy's 0 and below Dask's 11. Dask picks the type of a mixed result by it.
    __array_priority__ = 10.0

    def __array_ufunc__(
        self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any
    ) -> Any:
        """Keeps `np.exp(x)`, `np.add.reduce(x)` and `array + x` on the device."""
        if not keywords:
            return numpy_ufuncs.call(ufunc, method, inputs, keywords)
        with self.device:  # this tensor may be only the output
            return numpy_ufuncs.call(ufunc, method, inputs, keywords)

    def __array_function__(
        self: Any,
        function: Callable[..., Any],
        types: Collection[type],
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any:
        """Keeps `np.sum(x)` and `np.linalg.solve(a, b)` on the device."""
        if not all(issubclass(kind, Tensor | np.ndarray) for kind in types):
            return NotImplemented
        with self.device:  # for `np.zeros(3, like=x)`
            return numpy_functions.call(function, arguments, keywords)

    def to_numpy(self: Any) -> NDArray[Any]:
        """Return `np.asarray(x)`. Matplotlib would otherwise take a matrix for a list of rows."""
        return np.asarray(self)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return pickles.reduce(self)

    def __dlpack__(
        self: Any,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Return a DLPack capsule of a copy on the host. `copy=False` raises BufferError."""
        return exchange.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        """Return DLPack's code for OpenCL, and the device's place in the drivers' list."""
        return exchange.dlpack_device(self)

    def to_pyopencl(self: Any, queue: Any = None) -> Any:
        """Return a `pyopencl.array.Array` that shares this tensor's memory.

        It runs on the device's queue, or on `queue` of the same context, which then waits for
        the device's work so far. `pt.asarray(array)` hands it back, with the opposite wait.
        """
        return exchange.to_pyopencl(self, queue)

"""The special methods through which other libraries use a tensor."""

from typing import Any

import numpy as np

from .._core.scalar_ops import SCALAR_OPS
from . import exchange
from .namespace import pt
from .operators import is_operand

_FUNCTION_OF_UFUNC = {row.twin: name for name, row in SCALAR_OPS.items()} | {np.matmul: "matmul"}


class Protocols:
    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        """Keeps `np.exp(x)` and `array + x` on the device."""
        if not all(map(is_operand, inputs)):
            return NotImplemented
        name = "divmod" if ufunc is np.divmod else _FUNCTION_OF_UFUNC.get(ufunc)
        out = keywords.pop("out", (None,))
        if name is None or method != "__call__" or keywords:
            called = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
            raise TypeError(
                f"numpy.{called}{f' with {sorted(keywords)}' if keywords else ''} has no device "
                "form: use `x.numpy()` to compute on the host"
            )
        return getattr(pt, name)(*inputs, out=out[0] if len(out) == 1 else out)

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

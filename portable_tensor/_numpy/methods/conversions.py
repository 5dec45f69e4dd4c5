"""The methods that take a tensor to the host, to another device or to new storage."""

import math
import pickle
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._core import Layout, ShapeLike, as_shape, current_options, dtypes
from ..._core.files import write_whole
from ..._runtime import selection
from ..._runtime.selection import DeviceSpec
from ..._tensor.view import SCALAR_ACCESS
from .. import namespace as pt
from ..base import require_writeable, transfers
from ..base.tensor import Tensor, adds_to_tensor, as_result
from . import printing


def _refuse_scipy_product() -> None:
    """SciPy's sparse products follow no protocol, so only the caller of `__array__` shows them."""
    caller = sys._getframe(1).f_back
    if caller is None or not caller.f_globals.get("__name__", "").startswith("scipy.sparse._"):
        return
    if any(word in caller.f_code.co_name for word in ("mul", "dot")):
        raise TypeError(
            "a product with a SciPy sparse matrix would copy the tensor to the host: put the "
            "matrix on the device with `pt.sparse.csr_array(matrix)`, or pass `x.numpy()`"
        )


@adds_to_tensor
class Conversions:
    __slots__: tuple[str, ...] = ()
    layout: Layout

    def __contains__(self: Any, value: Any) -> bool:
        return bool(pt.any(self == value))

    def reset(self: Any, shape: ShapeLike, zero: bool = True) -> None:
        """Take new storage of `shape`, zeroed or not. Older views keep the old storage."""
        create = pt.zeros if zero else pt.empty
        self._adopt(create(shape, self.dtype, device=self._device, order=self._order()))

    def copy_from(self: Any, source: Any) -> None:
        """Take the shape and values of a tensor or array, in new storage. The dtype stays."""
        shape = source.shape if isinstance(source, Tensor) else np.shape(source)
        fresh = pt.empty(shape, self.dtype, device=self._device, order=self._order())
        fresh[...] = source
        self._adopt(fresh)

    def resize(self: Any, *shape: Any, refcheck: bool = True) -> None:
        """Take another shape, and keep the elements in their order in memory. New ones are zero.

        Another size needs new storage, and older views then keep the old one.
        """
        extents, order = as_shape(shape[0] if len(shape) == 1 else shape), self._order()
        if not self.layout.is_contiguous(order):
            raise ValueError(f"only a contiguous tensor can be resized, not strides {self.strides}")
        require_writeable(self)
        if math.prod(extents) == self.size:
            self.layout = self.reshape(extents, order=order).layout
            return
        fresh = pt.zeros(extents, self.dtype, order, device=self._device)
        kept = min(fresh.size, self.size)
        (fresh.T if order == "F" else fresh).flat[:kept] = self.ravel(order)[:kept]
        self._adopt(fresh)

    def byteswap(self: Any, inplace: bool = False) -> Tensor:
        """Return the elements with their bytes reversed, each part of a complex one by itself."""
        dtypes.require_numeric(self.dtype, "byteswap")
        result, width = self if inplace else self.copy("A"), dtypes.real_of(self.dtype).itemsize
        swapped = words = result[..., None].view(dtypes.unsigned_of_size(width))
        for shift in (8, 16, 32)[: width.bit_length() - 1]:  # Bytes trade places, then pairs.
            lower = (256**width - 1) // (2**shift + 1)
            swapped = swapped >> shift & lower | (swapped & lower) << shift
        words[...] = swapped
        return result

    def get(
        self: Any,
        stream: None = None,
        order: str = "C",
        out: NDArray[Any] | None = None,
        blocking: bool = True,
    ) -> NDArray[Any]:
        """Copy the elements to the host, as in CuPy: in order "C", "F" or "A", or into `out`."""
        if stream is not None:
            raise ValueError("each device has one queue, so `stream` must be None")
        return pt.asarray(self, order=order).numpy() if out is None else self.numpy(out)

    def set(self: Any, arr: NDArray[Any]) -> None:
        """Copy a NumPy array of the same shape and dtype into the elements, as in CuPy."""
        if not isinstance(arr, np.ndarray) or arr.dtype != self.dtype:
            given = getattr(arr, "dtype", type(arr).__name__)
            raise TypeError(f"set needs a NumPy array of {self.dtype}, not {given}")
        if arr.shape != self.shape:
            raise ValueError(f"set needs shape {self.shape}, not {arr.shape}")
        self[...] = arr

    def tobytes(self: Any, order: str = "C") -> bytes:
        """Return the elements' bytes, in order "C", "F" or "A"."""
        return self.numpy().tobytes(order)

    def __bytes__(self: Any) -> bytes:
        return self.tobytes()

    def tofile(self: Any, fid: Any, sep: str = "", format: str = "%s") -> None:
        """Write the elements in C order, as bytes or as text with `sep`, to a path or a file."""
        write_whole(fid, lambda file: self.numpy().tofile(file, sep, format))

    def dumps(self) -> bytes:
        """Return the tensor's pickle."""
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        """Write the tensor's pickle to a path or a file."""
        write_whole(file, lambda opened: pickle.dump(self, opened))

    def numpy(self: Any, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Copy the elements to a new NumPy array, or into `out` of the same shape and dtype."""
        return transfers.download(self, out)

    def __array__(
        self: Any, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]:
        _refuse_scipy_product()
        if not current_options().implicit_download:
            raise TypeError(
                "this would copy a tensor to the host, which implicit_download=False forbids: "
                "call `x.numpy()` where that is meant"
            )
        if copy is False:
            raise ValueError("a tensor cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def to_device(self: Any, device: DeviceSpec, /, *, stream: None = None) -> Tensor:
        """Return the values on `device`: this tensor if it is there, else a copy."""
        if stream is not None:
            raise ValueError("each device has one queue, so `stream` must be None")
        target = selection.device(device)
        if target is self._device:
            return self
        moved = transfers.upload(self.numpy(), target)
        return as_result(moved) if self.access in SCALAR_ACCESS else moved

    def item(self: Any, *index: Any) -> Any:
        """Return the only element, or that at a flat position or an index, as a Python scalar."""
        if index:
            key = index[0] if len(index) == 1 else index
            return (self[key] if isinstance(key, tuple) else self.flat[key]).item()
        if self.size != 1:
            raise ValueError(f"only a tensor of one element has an item, not shape {self.shape}")
        return self.numpy().item()

    def tolist(self: Any) -> Any:
        """Return the elements as nested Python lists."""
        return self.numpy().tolist()

    def __bool__(self: Any) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of a tensor with {self.size} elements is ambiguous: "
                "use x.any() or x.all()"
            )
        return bool(self.numpy())

    def _scalar(self: Any) -> Any:
        if self.size != 1:
            raise TypeError(f"a tensor of shape {self.shape} is not one number")
        return self.item()

    def __int__(self: Any) -> int:
        return int(self._scalar())

    def __float__(self: Any) -> float:
        return float(self._scalar())

    def __complex__(self: Any) -> complex:
        return complex(self._scalar())

    def __index__(self: Any) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError("only a 0-d integer tensor can be an index")
        return self.item()

    def __repr__(self: Any) -> str:
        return printing.represent(self)

    def __str__(self: Any) -> str:
        return printing.values(self)

    def __format__(self: Any, specification: str) -> str:
        return format(self._scalar(), specification) if specification else str(self)

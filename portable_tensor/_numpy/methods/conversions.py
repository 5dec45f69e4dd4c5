"""The methods that take a tensor to the host, to another device or to new storage."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._core.layout import ShapeLike
from ..._core.options import current_options
from ..._runtime import selection
from ..._runtime.selection import DeviceSpec
from ..._tensor.view import SCALAR_ACCESS
from .. import namespace as pt
from ..base import transfers
from ..base.tensor import Tensor, adds_to_tensor, as_result
from . import printing


@adds_to_tensor
class Conversions:
    __slots__: tuple[str, ...] = ()

    def __iter__(self: Any) -> Iterator[Tensor]:
        if not self.shape:
            raise TypeError("iteration over a 0-d tensor")
        return (self[row] for row in range(self.shape[0]))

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

    def numpy(self: Any, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Copy the elements to a new NumPy array, or into `out` of the same shape and dtype."""
        return transfers.download(self, out)

    def __array__(
        self: Any, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]:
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
        return as_result(moved) if self._access in SCALAR_ACCESS else moved

    def item(self: Any) -> Any:
        """Return the only element as a Python scalar."""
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

"""The Tensor class."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._core.dtypes import DType
from .._core.expression import Expression
from .._core.layout import (
    Layout,
    Shape,
    ShapeLike,
    alignment_of,
    axis_order,
    dense_layout,
    reinterpreted,
    remembered,
)
from .._core.options import Options, current_options
from .._runtime import selection
from .._runtime.commands import Buffer
from .._runtime.device import Device
from .._runtime.selection import DeviceSpec
from . import printing, transfers
from .methods import Methods
from .namespace import pt
from .operators import SCALAR_ACCESS, Operators, as_result
from .protocols import Protocols
from .subscripts import Subscripts

# The last two stand for NumPy's scalars, so `+=` makes a new value. A "scalar" is a result without
# axes, and becomes an array once it is written to. An "element" is the read-only `x[i, j]`.
Access = Literal["write", "read", "scalar", "element"]


class Flags(NamedTuple):
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    def __getitem__(self, name: Any) -> Any:
        return getattr(self, name.lower())


class Tensor(Operators, Methods, Subscripts, Protocols):
    """An n-dimensional array on an OpenCL device, which behaves like NumPy's.

    Create one with `pt.asarray`, `pt.zeros` and the like. Operations are queued and return at
    once; `numpy()`, `item()` and printing wait for them.
    """

    __slots__ = ("__weakref__", "_access", "_buffer", "_device", "_layout", "_offset")
    _access: Access
    _buffer: Buffer
    _device: Device
    _layout: Layout
    _offset: int

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError("create a tensor with pt.asarray, pt.empty, pt.zeros or pt.from_buffer")

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._layout.shape

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next on each axis. They may be negative or zero."""
        return self._layout.strides

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of the elements."""
        return self._layout.dtype

    @property
    def device(self) -> Device:
        """The device that holds the elements."""
        return self._device

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._layout.shape)

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all elements."""
        return self.size * self.itemsize

    @property
    def flags(self) -> Flags:
        """`c_contiguous`, `f_contiguous` and `writeable`."""
        layout, is_writeable = self._layout, self._access in ("write", "scalar")
        return Flags(layout.is_contiguous("C"), layout.is_contiguous("F"), is_writeable)

    def _view(self, layout: Layout, shift: int = 0, access: Access | None = None) -> Tensor:
        """The same buffer under `layout`, starting `shift` bytes further on."""
        view = wrap(self._device, self._buffer, self._offset + shift, layout)
        view._access = access or self._access
        if layout.shape and view._access == "scalar":
            view._access = "write"
        return view

    def _as_array(self) -> Tensor:
        """Itself; or, since an array made from a scalar shares nothing with it, a copy."""
        return pt.copy(self) if self._access in SCALAR_ACCESS else self

    def _unevaluated(self) -> tuple[Expression, list[Any]] | None:
        """For a result inside a fused function: what would compute it, and from what."""
        return None

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d tensor")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        if not self.shape:
            raise TypeError("iteration over a 0-d tensor")
        return (self[row] for row in range(self.shape[0]))

    def __contains__(self, value: Any) -> bool:
        return bool(pt.any(self == value))

    def view(self, dtype: DTypeLike | None = None) -> Tensor:
        """Return a view of the same bytes as `dtype`. Another item size rescales the last axis."""
        if dtype is None:
            return self._view(self._layout)
        return self._view(reinterpreted(self._layout, self._device._required(dtype)))

    def reset(self, shape: ShapeLike, zero: bool = True) -> None:
        """Take new storage of `shape`, zeroed or not. Older views keep the old storage."""
        create = pt.zeros if zero else pt.empty
        self._adopt(create(shape, self.dtype, device=self._device, order=self._order()))

    def copy_from(self, source: Any) -> None:
        """Take the shape and values of a tensor or array, in new storage. The dtype stays."""
        shape = source.shape if isinstance(source, Tensor) else np.shape(source)
        fresh = pt.empty(shape, self.dtype, device=self._device, order=self._order())
        fresh[...] = source
        self._adopt(fresh)

    def _order(self) -> str:
        flags = self.flags
        return "F" if flags.f_contiguous and not flags.c_contiguous else "C"

    def _adopt(self, other: Tensor) -> None:
        self._buffer, self._offset, self._layout = other._buffer, other._offset, other._layout
        self._access = "write"

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Copy the elements to a new NumPy array, or into `out` of the same shape and dtype."""
        return transfers.download(self, out)

    def _stored_values(self) -> NDArray[Any]:
        return self.numpy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if not current_options().implicit_download:
            raise TypeError(
                "this would copy a tensor to the host, which implicit_download=False forbids: "
                "call `x.numpy()` where that is meant"
            )
        if copy is False:
            raise ValueError("a tensor cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def to_device(self, device: DeviceSpec, /, *, stream: None = None) -> Tensor:
        """Return the values on `device`: this tensor if it is there, else a copy."""
        if stream is not None:
            raise ValueError("each device has one queue, so `stream` must be None")
        target = selection.device(device)
        if target is self._device:
            return self
        moved = transfers.upload(self.numpy(), target)
        return as_result(moved) if self._access in SCALAR_ACCESS else moved

    def item(self) -> Any:
        """Return the only element as a Python scalar."""
        if self.size != 1:
            raise ValueError(f"only a tensor of one element has an item, not shape {self.shape}")
        return self.numpy().item()

    def tolist(self) -> Any:
        """Return the elements as nested Python lists."""
        return self.numpy().tolist()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of a tensor with {self.size} elements is ambiguous: "
                "use x.any() or x.all()"
            )
        return bool(self.numpy())

    def _scalar(self) -> Any:
        if self.size != 1:
            raise TypeError(f"a tensor of shape {self.shape} is not one number")
        return self.item()

    def __int__(self) -> int:
        return int(self._scalar())

    def __float__(self) -> float:
        return float(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError("only a 0-d integer tensor can be an index")
        return self.item()

    def __repr__(self) -> str:
        return printing.represent(self)

    def __str__(self) -> str:
        return printing.values(self)

    def __format__(self, specification: str) -> str:
        return format(self._scalar(), specification) if specification else str(self)


class Unplaced(Tensor):
    """A tensor that found no room on arrival. Its first use uploads it, or raises MemoryError."""

    __slots__ = ("_values",)
    _values: NDArray[Any] | None

    @classmethod
    def holding(cls, values: NDArray[Any], device: Device) -> Tensor:
        x = _new(cls)
        axes = axis_order("CF"[values.flags.fnc], values.ndim)
        x._layout = dense_layout(values.shape, device._required(values.dtype), axes)
        x._device, x._offset, x._access, x._values = device, 0, "write", values
        return x

    def __getattr__(self, name: str) -> Any:
        if name != "_buffer" or self._values is None:
            raise AttributeError(f"a tensor has no attribute {name!r}")
        self._adopt(transfers.upload(self._values, self._device))
        self._values = None
        return self._buffer

    def _stored_values(self) -> NDArray[Any]:
        return self.numpy() if self._values is None else self._values


_new = object.__new__
_DEFAULT_OPTIONS = Options()


def wrap(device: Device, buffer: Buffer, offset: int, layout: Layout) -> Tensor:
    tensor = _new(Tensor)
    tensor._device, tensor._buffer = device, buffer
    tensor._offset, tensor._access = offset, "write"
    alignment = alignment_of(offset)
    tensor._layout = layout if layout.alignment == alignment else Layout(*layout[:3], alignment)
    return tensor


def allocate(device: Device, layout: Layout, nbytes: int) -> Tensor:
    """A tensor of undefined values, from what `new_layout` gave."""
    tensor = _new(Tensor)
    tensor._device, tensor._layout = device, layout
    tensor._offset, tensor._access = 0, "write"
    tensor._buffer = device._memory.allocate(nbytes)
    return tensor


@remembered
def new_layout(
    options: Options, shape: Shape, dtype: DType, axes: Shape | None = None
) -> tuple[Layout, int]:
    """A new tensor's layout and size in bytes. `axes` run from slowest to fastest."""
    layout = dense_layout(shape, dtype, axes, options.debug_strides)
    return layout, layout.byte_range()[1]


def new_tensor(
    device: Device, shape: Shape, dtype: DType, axes: Shape | None = None, *, dense: bool = False
) -> Tensor:
    """A tensor of undefined values. If `dense`, it is contiguous even under `debug_strides`."""
    return allocate(
        device, *new_layout(_DEFAULT_OPTIONS if dense else current_options(), shape, dtype, axes)
    )

"""The Tensor class. Its methods call the functions above, so `methods/` adds them from there."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from numpy.typing import DTypeLike

from ..._core.dtypes import DType, float64
from ..._core.layout import (
    Shape,
    ShapeLike,
    as_shape,
    axis_order,
    reinterpreted,
    reshaped,
    resolve_reshape,
)
from ..._core.options import current_options
from ..._runtime import selection
from ..._runtime.device import Device
from ..._tensor.view import SCALAR_ACCESS, View, new_layout

if TYPE_CHECKING:  # so that editors see every method
    from ..._interop.protocols import Protocols
    from ..methods import Methods

    class _Added(Methods, Protocols):
        def __array_namespace__(self, /, *, api_version: str | None = None) -> Any: ...

else:
    _Added = object

Class = TypeVar("Class", bound=type)


class Flags(NamedTuple):
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    def __getitem__(self, name: Any) -> Any:
        return getattr(self, name.lower())


class Tensor(View, _Added):
    """An n-dimensional array on an OpenCL device, which behaves like NumPy's.

    Create one with `pt.asarray`, `pt.zeros` and the like. Operations are recorded and return
    at once; `numpy()`, `item()` and printing wait for them.
    """

    __slots__ = ()

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike | None = None, *, order: str = "C"
    ) -> None:
        """Undefined values on the current device, as from `pt.empty`."""
        self._device = device = selection.device()
        extents = as_shape(shape)
        chosen = device._implied(float64) if dtype is None else device._required(dtype)
        self._adopt(new_tensor(device, extents, chosen, axis_order(order, len(extents))))

    @property
    def shape(self) -> Shape:
        """The length of each axis. Assigning to it reshapes in place, if that needs no copy."""
        return self._layout.shape

    @shape.setter
    def shape(self, shape: ShapeLike) -> None:
        layout = reshaped(self._layout, resolve_reshape(self._layout.shape, shape))
        if layout is None or self._access in SCALAR_ACCESS:
            raise AttributeError("this tensor cannot take that shape without a copy: use `reshape`")
        self._layout = layout

    @property
    def flags(self) -> Flags:
        """`c_contiguous`, `f_contiguous` and `writeable`."""
        layout, is_writeable = self._layout, self._access in ("write", "scalar")
        return Flags(layout.is_contiguous("C"), layout.is_contiguous("F"), is_writeable)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d tensor")
        return self.shape[0]

    def view(self, dtype: DTypeLike | None = None) -> Tensor:
        """Return a view of the same bytes as `dtype`. Another item size rescales the last axis."""
        if dtype is None:
            return self._view(self._layout)
        return self._view(reinterpreted(self._layout, self._device._required(dtype)))

    def _order(self) -> str:
        flags = self.flags
        return "F" if flags.f_contiguous and not flags.c_contiguous else "C"

    def _adopt(self, other: Tensor) -> None:
        self._storage, self._offset, self._layout = other._storage, other._offset, other._layout
        self._access = "write"


def adds_to_tensor(methods: Class) -> Class:
    """Gives Tensor the methods of a class."""
    for name, method in vars(methods).items():
        if (
            callable(method)
            or isinstance(method, property)
            or name in ("__hash__", "__array_priority__")
        ):
            setattr(Tensor, name, method)
    return methods


def as_result(x: Tensor) -> Tensor:
    """A new tensor, marked as a scalar if it has no axes, as NumPy's results are."""
    if not x._layout.shape:
        x._access = "scalar"
    return x


wrap, allocate, promise, new_tensor = Tensor._wrap, Tensor._allocate, Tensor._promise, Tensor._new


def new_result(device: Device, shape: Shape, dtype: DType, axes: Shape | None = None) -> Tensor:
    """As `new_tensor`, for the output of work that the engine may fuse away."""
    return promise(device, *new_layout(current_options(), shape, dtype, axes))

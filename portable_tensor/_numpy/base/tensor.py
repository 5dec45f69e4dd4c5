"""The Tensor class. Its methods call the functions above, so `methods/` adds them from there."""

from __future__ import annotations

import operator
import weakref
from types import GenericAlias
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import DTypeLike

from ..._core import DType, Shape, ShapeLike, as_extents, as_shape, dense_layout, dtypes
from ..._core.layout import axis_order, reinterpreted, repeats_elements, reshaped, resolve_reshape
from ..._core.options import current_options
from ..._core.promotion import default_float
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


class Flags:
    """NumPy's flags, as attributes or by their names in capitals. `writeable` can be set."""

    __slots__ = ("_x",)

    def __init__(self, x: Tensor) -> None:
        self._x = x

    c_contiguous = contiguous = c = property(lambda self: self._x.layout.is_contiguous("C"))
    f_contiguous = fortran = f = property(lambda self: self._x.layout.is_contiguous("F"))
    fnc = property(lambda self: self.f and not self.c)
    forc = property(lambda self: self.f or self.c)
    aligned = a = property(lambda self: self._x.layout.is_aligned)
    owndata = o = property(lambda self: self._x.base is None and not self._x.storage.is_exported)
    writeable = w = property(
        lambda self: self._x.access in ("write", "scalar"),
        lambda self, value: self._x.setflags(write=value),
    )

    def __getitem__(self, name: str) -> bool:
        if name.startswith("_") or not hasattr(self, name.lower()):
            raise KeyError(f"there is no flag {name!r}")
        return getattr(self, name.lower())

    def __setitem__(self, name: str, value: bool) -> None:
        setattr(self, name.lower(), value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flags) and repr(self) == repr(other)

    def __repr__(self) -> str:
        names = "C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED"
        return "\n".join(f"  {name} : {self[name]}" for name in names)


class Tensor(View, _Added):
    """An n-dimensional array on an OpenCL device, which behaves like NumPy's.

    Create one with `pt.asarray`, `pt.zeros` and the like. Operations are recorded and return
    at once; `numpy()`, `item()` and printing wait for them.
    """

    __slots__ = ()

    __class_getitem__: Any = classmethod(GenericAlias)

    def __init_subclass__(cls) -> None:
        if not cls.__module__.startswith("portable_tensor."):
            raise TypeError("Tensor cannot be subclassed: keep a tensor in an attribute instead")

    def __init__(
        self,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        buffer: Tensor | None = None,
        offset: int = 0,
        strides: ShapeLike | None = None,
        order: str = "C",
    ) -> None:
        """Undefined values on the current device, or a view of the bytes of the tensor `buffer`."""
        if buffer is not None and not (isinstance(buffer, Tensor) and buffer.flags.forc):
            raise TypeError(
                "`buffer` must be a contiguous tensor: use `pt.frombuffer` for host data"
            )
        self._device = device = selection.device() if buffer is None else buffer.device
        extents = as_shape(shape)
        chosen = default_float() if dtype is None else dtypes.normalise(dtype)
        axes = axis_order(order, len(extents))
        if buffer is None and strides is None:
            self._adopt(new_tensor(device, extents, chosen, axes))
            return
        if buffer is None:
            buffer, offset = new_tensor(device, extents, chosen, dense=True), 0
        layout = dense_layout(extents, chosen, axes)
        layout = layout if strides is None else layout._replace(strides=as_extents(strides))
        first, end = (operator.index(offset) + reach for reach in layout.byte_range())
        if len(layout.strides) != len(extents) or first < 0 or end > buffer.nbytes:
            raise ValueError(
                f"ndarray() with strides {layout.strides} and shape {extents} does not fit "
                f"in {buffer.nbytes} bytes from offset {offset}"
            )
        self._adopt(buffer.with_layout(layout, operator.index(offset)))
        if repeats_elements(layout) or not buffer.flags.writeable:
            self.access = "read"

    @property
    def shape(self) -> Shape:
        """The length of each axis. Assigning to it reshapes in place, if that needs no copy."""
        return self.layout.shape

    @shape.setter
    def shape(self, shape: ShapeLike) -> None:
        layout = reshaped(self.layout, resolve_reshape(self.layout.shape, shape))
        if layout is None or self.access in SCALAR_ACCESS:
            raise AttributeError("this tensor cannot take that shape without a copy: use `reshape`")
        self.layout = layout

    @property
    def flags(self) -> Flags:
        """`c_contiguous`, `f_contiguous`, `writeable` and the like."""
        return Flags(self)

    def setflags(self, write: bool | None = None) -> None:
        """Make this view read-only, or writeable again. Other views stay as they are."""
        if write is None or bool(write) == self.flags.writeable:
            return
        base = self.base
        is_fixed = (
            self.access == "element" or self.storage.layout is None or repeats_elements(self.layout)
        )
        if write and (is_fixed or (base is not None and not base.flags.writeable)):
            raise ValueError("this tensor cannot become writeable: write to a copy")
        self.access = "write" if write else "read"

    @property
    def base(self) -> Tensor | None:
        """The tensor that this is a view of, or None if it has its own memory or other code's."""
        storage = self.storage
        if storage.owner is None or storage.layout is None or self.access == "element":
            return None
        if (owner := storage.owner()) is None or owner.storage is not storage:
            owner = self.with_layout(storage.layout, -self.offset, "write")
            storage.owner = weakref.ref(owner)
        return None if owner is self else owner

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d tensor")
        return self.shape[0]

    def view(self, dtype: DTypeLike | None = None) -> Tensor:
        """Return a view of the same bytes as `dtype`. Another item size rescales the last axis."""
        if dtype is None:
            return self.with_layout(self.layout)
        return self.with_layout(reinterpreted(self.layout, dtypes.normalise(dtype)))

    def getfield(self, dtype: DTypeLike, offset: int = 0) -> Tensor:
        """Return a view of the `dtype` that lies `offset` bytes into each element."""
        dtype, offset = dtypes.normalise(dtype), operator.index(offset)
        if not 0 <= offset <= self.itemsize - dtype.itemsize:
            raise ValueError(f"{dtype} at offset {offset} does not lie within {self.dtype}")
        return self.with_layout(self.layout._replace(dtype=dtype), offset)

    def setfield(self, val: Any, dtype: DTypeLike, offset: int = 0) -> None:
        """Write `val` into the view that `getfield` gives."""
        self.getfield(dtype, offset)[...] = val

    def _order(self) -> str:
        layout = self.layout
        return "F" if layout.is_contiguous("F") and not layout.is_contiguous("C") else "C"

    def _adopt(self, other: Tensor) -> None:
        self.storage, self.offset, self.layout = other.storage, other.offset, other.layout
        self.access = "write"


class Flattened:
    """What the functions below `x.flat` know of it, so that it never goes through the host."""

    base: Tensor

    def copy(self) -> Tensor:
        """Return a copy of the elements along one axis."""
        return self.base.flatten()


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
    if not x.layout.shape:
        x.access = "scalar"
    return x


wrap = Tensor.over_buffer
allocate = Tensor.allocated
promise = Tensor.unallocated
new_tensor = Tensor.empty


def new_result(device: Device, shape: Shape, dtype: DType, axes: Shape | None = None) -> Tensor:
    """As `new_tensor`, for the output of work that the engine may fuse away."""
    return promise(device, *new_layout(current_options(), shape, dtype, axes))

"""A view of a device's memory under a layout."""

import math
from typing import Any, Literal, Self, TypeVar
from weakref import WeakValueDictionary, ref

import numpy as np
from numpy.typing import NDArray

from .._core import dtypes
from .._core.dtypes import DType
from .._core.host_arrays import bytes_of, opaque
from .._core.layout import Layout, Shape, alignment_of, axis_order, dense_layout, memoize
from .._core.options import Options, current_options
from .._runtime import recording
from .._runtime.commands import Buffer
from .._runtime.device import Device
from .._runtime.memory.region import Region
from .storage import Storage

# The last two stand for NumPy's scalars, so `+=` makes a new value. A "scalar" is a result without
# axes, and becomes an array once it is written to. An "element" is the read-only `x[i, j]`.
Access = Literal["write", "read", "scalar", "element"]
SCALAR_ACCESS = ("scalar", "element")

_DEFAULT_OPTIONS = Options()
_blank = object.__new__
# By their buffers' addresses. Views of one buffer share a storage, so that overlaps can be seen.
_exported: WeakValueDictionary[int, Storage] = WeakValueDictionary()


@memoize
def new_layout(
    options: Options, shape: Shape, dtype: DType, axes: Shape | None = None
) -> tuple[Layout, int]:
    """A new tensor's layout and size in bytes. `axes` run from slowest to fastest."""
    layout = dense_layout(shape, dtype, axes, options.debug_strides)
    return layout, layout.byte_range()[1]


class View(Region):
    """A tensor without its operations."""

    __slots__ = ("__weakref__", "_device", "access", "layout", "storage")
    access: Access
    _device: Device
    layout: Layout
    storage: Storage

    @property
    def buffer(self) -> Buffer:
        """Ready for a launch to read or write: any deferred work on it has been launched."""
        storage = self.storage
        if (tape := storage.tape) is not None:
            tape.flush()
        storage.stamp = None
        if storage.buffer is None:
            storage.buffer = self._device.memory.allocate(storage.nbytes)
        return storage.buffer

    def export_buffer(self) -> Buffer:
        """The buffer, for code that will use it out of our sight."""
        recording.spoil("it shares a tensor's memory with other code")
        with self._device.commands.guard.lock:
            if (buffer := self.buffer) is not None:
                self.storage.is_exported = True
                _exported[buffer.int_ptr] = self.storage
        return buffer

    @classmethod
    def over_buffer(cls, device: Device, buffer: Buffer, offset: int, layout: Layout) -> Self:
        """A view of a buffer that other code can reach."""
        view = _blank(cls)
        view._device, view.offset, view.access = device, offset, "write"
        recording.spoil("it makes a tensor from other code's memory")
        view.storage = _exported.setdefault(buffer.int_ptr, Storage(buffer, None, buffer.size))
        view.layout = layout._replace(alignment=alignment_of(offset))
        return view

    @classmethod
    def unallocated(cls, device: Device, layout: Layout, nbytes: int) -> Self:
        """As `_allocate`, for a result that takes no memory unless somebody needs its values."""
        if nbytes > device.memory.most_bytes:
            raise device.memory.refusal(nbytes)
        view = _blank(cls)
        view._device, view.layout, view.offset, view.access = device, layout, 0, "write"
        view.storage = Storage(None, layout, nbytes)
        return view

    @classmethod
    def allocated(cls, device: Device, layout: Layout, nbytes: int) -> Self:
        """Undefined values, from what `new_layout` gave."""
        if 4 * nbytes >= device.memory.spare_bytes:
            device.deferred.release_memory(False)
        view = _blank(cls)
        view._device, view.layout, view.offset, view.access = device, layout, 0, "write"
        view.storage = Storage(device.memory.allocate(nbytes), layout, nbytes)
        return view

    @classmethod
    def empty(
        cls,
        device: Device,
        shape: Shape,
        dtype: DType,
        axes: Shape | None = None,
        *,
        dense: bool = False,
    ) -> Self:
        """Undefined values. If `dense`, they are contiguous even under `debug_strides`."""
        options = _DEFAULT_OPTIONS if dense else current_options()
        return cls.allocated(device, *new_layout(options, shape, dtype, axes))

    @classmethod
    def from_host(cls, array: NDArray[Any], device: Device, order: Any = "C") -> Self:
        """A contiguous copy of `array`."""
        dtype = dtypes.normalise(array.dtype)
        view = cls.empty(device, array.shape, dtype, axis_order(order, array.ndim), dense=True)
        if array.size:
            native = np.asarray(opaque(np.asarray(array, dtype)), order=order)
            device.memory.staging.write(view.buffer, 0, bytes_of(native))
        return view

    def to_host(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Both are contiguous in one order. Without `out`, that is C."""
        if recording.active:
            recording.refuse_reading()
        if out is None:
            out = np.empty(self.layout.shape, self.layout.dtype)
        if out.size:
            target, tape = bytes_of(out), self.storage.tape
            if tape is None or not tape.download_element(self, target):
                self._device.memory.staging.read(self.buffer, self.offset, target)
        return out

    def with_layout(self, layout: Layout, shift: int = 0, access: Access | None = None) -> Self:
        """The same storage under `layout`, starting `shift` bytes further on."""
        view = _blank(type(self))
        view._device = self._device
        view.storage = storage = self.storage
        if storage.owner is None:
            storage.owner = ref(self)
        view.offset = offset = self.offset + shift
        alignment = alignment_of(offset)
        view.layout = layout if layout.alignment == alignment else Layout(*layout[:3], alignment)
        view.access = access or self.access
        if layout.shape and view.access == "scalar":
            view.access = "write"
        return view

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self.layout.shape

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next on each axis. They may be negative or zero."""
        return self.layout.strides

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of the elements."""
        return self.layout.dtype

    @property
    def device(self) -> Device:
        """The device that holds the elements."""
        return self._device

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.layout.shape)

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all elements."""
        return self.size * self.itemsize


Kind = TypeVar("Kind", bound=View)

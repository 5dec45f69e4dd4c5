"""A view of a device's memory under a layout."""

import math
from typing import Any, Literal, Self, TypeVar
from weakref import WeakValueDictionary, ref

import numpy as np
from numpy.typing import NDArray

from .._core import DeviceError, DType, Options, current_options, dtypes
from .._core.host_arrays import bytes_of, opaque
from .._core.layout import Layout, Shape, alignment_of, axis_order, dense_layout, memoize
from .._runtime import recording
from .._runtime.commands import Buffer, PooledBuffer
from .._runtime.device import Device
from .._runtime.memory.region import Region
from .storage import Lost, Storage
from .taping import hooks, tapes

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
    """A tensor without its operations, and the interface that the other layers use.

    storage: the memory that it shares with its views.
    offset: the bytes from the start of that memory to its first element.
    layout: its shape, strides, dtype and alignment.
    access: whether it can be written, and whether it stands for a scalar.
    """

    __slots__ = ("__weakref__", "_device", "access", "layout", "storage")
    access: Access
    _device: Device
    layout: Layout
    storage: Storage

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in INTERNAL_NAMES]

    @classmethod
    def of_storage(
        cls, device: Device, storage: Storage, offset: int, layout: Layout, access: Access = "write"
    ) -> Self:
        """Every tensor is made here. The alignment in `layout` must be that of `offset`."""
        view = _blank(cls)
        view._device = device
        view.storage = storage
        view.offset = offset
        view.layout = layout
        view.access = access
        return view

    @property
    def buffer(self) -> Buffer:
        """The buffer, for a launch that may write it. Deferred work on it is launched first."""
        if tapes:
            hooks.on_buffer(self, True)
        storage = self.storage
        if storage.may_be_pending:
            self._device.deferred.prepare_to_write(storage)
        storage.stamp = None
        return storage.buffer if type(storage.buffer) is PooledBuffer else self._unusual_buffer()

    @property
    def buffer_to_read(self) -> Buffer:
        """The buffer, for a launch that only reads it. Deferred writes to it are launched first."""
        if tapes:
            hooks.on_buffer(self)
        storage = self.storage
        if storage.may_be_pending:
            self._device.deferred.prepare_to_read(storage)
        return storage.buffer if type(storage.buffer) is PooledBuffer else self._unusual_buffer()

    def mark_written(self) -> None:
        self.storage.stamp = None

    def _unusual_buffer(self) -> Buffer:
        storage = self.storage
        if storage.buffer is None:  # Nothing has written this result yet.
            storage.buffer = self._device.memory.allocate(storage.nbytes)
        if type(storage.buffer) is Lost:
            raise DeviceError(storage.buffer.reason)
        return storage.buffer

    def export_buffer(self) -> Buffer:
        """The buffer, for code that will use it out of our sight."""
        recording.invalidate("it shares a tensor's memory with other code")
        storage = self.storage
        if (buffer := self.buffer) is not None:
            storage.is_exported, storage.may_be_pending = True, False
            self._device.deferred.prepare_to_write(storage)  # Another thread may have added work.
            _exported[buffer.int_ptr] = storage
        return buffer

    @classmethod
    def over_buffer(cls, device: Device, buffer: Buffer, offset: int, layout: Layout) -> Self:
        """A view of a buffer that other code can reach."""
        recording.invalidate("it makes a tensor from other code's memory")
        storage = _exported.setdefault(buffer.int_ptr, Storage(buffer, None, buffer.size))
        layout = layout._replace(alignment=alignment_of(offset))
        return cls.of_storage(device, storage, offset, layout)

    @classmethod
    def unallocated(
        cls, device: Device, layout: Layout, nbytes: int, access: Access = "write"
    ) -> Self:
        """As `allocated`, for a result that takes no memory unless somebody needs its values."""
        if nbytes > device.memory.most_bytes:
            raise device.memory.refusal(nbytes)
        return cls.of_storage(device, Storage(None, layout, nbytes), 0, layout, access)

    @classmethod
    def allocated(cls, device: Device, layout: Layout, nbytes: int) -> Self:
        """Undefined values, from what `new_layout` gave."""
        memory = device.memory
        memory.unchecked_bytes += nbytes
        if memory.unchecked_bytes >= memory.spare_bytes:
            memory.unchecked_bytes = 0
            device.deferred.release_memory(False)
        storage = Storage(memory.allocate(nbytes), layout, nbytes)
        if tapes:
            hooks.on_allocation(storage)
        return cls.of_storage(device, storage, 0, layout)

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
            recording.note_reading()
        if out is None:
            out = np.empty(self.layout.shape, self.layout.dtype)
        if out.size:
            target, device = bytes_of(out), self._device
            is_direct = self.access == "element" and not tapes  # A tape must see the buffer's use.
            if not (is_direct and device.deferred.download_element(self, target)):
                device.memory.staging.read(self.buffer_to_read, self.offset, target)
        return out

    def with_layout(self, layout: Layout, shift: int = 0, access: Access | None = None) -> Self:
        """The same storage under `layout`, starting `shift` bytes further on."""
        storage, offset = self.storage, self.offset + shift
        if storage.owner is None:
            storage.owner = ref(self)
        if layout.alignment != (alignment := alignment_of(offset)):
            layout = Layout(*layout[:3], alignment)
        access = access or self.access
        if layout.shape and access == "scalar":
            access = "write"
        return self.of_storage(self._device, storage, offset, layout, access)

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


# The other layers use these, and users should not. So editors and the manual do not show them.
INTERNAL_NAMES = frozenset(
    """access allocated buffer buffer_to_read empty export_buffer from_host layout mark_written
    of_storage offset over_buffer storage to_host unallocated with_layout""".split()  # noqa: SIM905
)

Kind = TypeVar("Kind", bound=View)

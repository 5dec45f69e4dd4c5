"""An array with a copy on the host and one on a device."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._core import current_options, dtypes
from ..._core.layout import ShapeLike, as_shape, axis_order, dense_layout
from ..._runtime import selection
from ..._runtime.memory.host_memory import SharedBuffer, allocate_pinned
from ..._runtime.selection import DeviceSpec
from ..base.tensor import Tensor, wrap
from ..base.transfers import upload_into
from .creation import zeros


class Mirror:
    """Pairs a NumPy array, `.host`, with a `.tensor` of the same shape. Both start as zeros.

    After a write to one, call `sync_host` or `sync_device` before you use the other. For a
    discrete GPU they copy, and the host's memory is pinned, which makes that faster. Where the
    device shares the host's memory, the two are the same bytes and nothing is copied. There
    `.host` waits for the queued work, so write through it, not through an array kept from earlier.
    With `device_backed=False` no device is touched: `.tensor` is None, and syncing does nothing.
    """

    def __init__(
        self,
        shape: ShapeLike,
        dtype: DTypeLike,
        *,
        device: DeviceSpec = None,
        device_backed: bool = True,
        order: str = "C",
    ) -> None:
        shape, dtype = as_shape(shape), dtypes.normalise(dtype)
        layout = dense_layout(shape, dtype, axis_order(order, len(shape)))
        nbytes = layout.byte_range()[1]
        self._tensor: Tensor | None = None
        self._shared: SharedBuffer | None = None
        memory = None
        if device_backed:
            target = selection.device(device)
            shares_memory = target.found.handle.host_unified_memory
            if nbytes and shares_memory and not current_options().debug_strides:
                self._shared = target.memory.allocate_shared(nbytes)
                self._tensor, memory = wrap(target, self._shared, 0, layout), self._shared.host
            else:
                self._tensor = zeros(shape, dtype, device=target, order=order)
                if nbytes and not shares_memory:
                    memory = allocate_pinned(target.commands, nbytes)
                    memory.fill(0)
        memory = np.zeros(nbytes, np.uint8) if memory is None else memory
        self._host: NDArray[Any] = np.ndarray(shape, dtype, memory, strides=layout.strides)

    def _still_shared(self) -> SharedBuffer | None:
        """`tensor.reset` and `copy_from` give the tensor other storage."""
        is_shared = self._tensor is not None and self._tensor.storage.buffer is self._shared
        return self._shared if is_shared else None

    @property
    def host(self) -> NDArray[Any]:
        """The copy on the host. Assigning to it writes the values in place."""
        if self._shared is not None:
            self._shared.wait_for_device()
        return self._host

    @host.setter
    def host(self, values: Any) -> None:
        self.host[...] = values

    @property
    def tensor(self) -> Tensor | None:
        """The copy on the device. Assigning to it writes the values in place."""
        return self._tensor

    @tensor.setter
    def tensor(self, values: Any) -> None:
        if self._tensor is None:
            raise ValueError("this Mirror has no tensor: it was made with device_backed=False")
        self._tensor[...] = values

    def sync_host(self) -> None:
        """Give the host's array the tensor's values, once the work queued on it is done."""
        if (shared := self._still_shared()) is not None:
            shared.hand_to_host()
        elif self._tensor is not None:
            self._tensor.numpy(out=self.host)

    def sync_device(self) -> None:
        """Give the tensor the values of the host's array."""
        if (shared := self._still_shared()) is not None:
            shared.hand_to_device()
        elif self._tensor is not None:
            upload_into(self._tensor, self.host)

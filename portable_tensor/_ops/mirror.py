"""An array with a copy on the host and one on a device."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._core import dtypes
from .._core.layout import ShapeLike, as_shape, axis_order
from .._runtime.selection import DeviceSpec
from .._tensor import Tensor
from .._tensor.transfers import upload_into
from .creation import zeros


class Mirror:
    """Pairs a NumPy array, `.host`, with a `.tensor` of the same shape. Both start as zeros.

    The two change apart until `sync_host` or `sync_device` copies one over the other. For a
    discrete GPU the host's memory is pinned, which makes those copies faster. With
    `device_backed=False` no device is touched: `.tensor` is None, and syncing does nothing.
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
        axis_order(order, len(shape))  # checks the name
        self._tensor = zeros(shape, dtype, device=device, order=order) if device_backed else None
        numpy_order: Any = order
        if self._tensor is not None and self._tensor.size and self._tensor.device.kind == "gpu":
            pinned = self._tensor.device._memory.allocate_pinned(self._tensor.nbytes)
            pinned.fill(0)
            self._host = pinned.view(dtype).reshape(shape, order=numpy_order)
        else:
            self._host = np.zeros(shape, dtype, numpy_order)

    @property
    def host(self) -> NDArray[Any]:
        """The copy on the host. Assigning to it writes the values in place."""
        return self._host

    @host.setter
    def host(self, values: Any) -> None:
        self._host[...] = values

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
        """Copy the tensor over the host's array, once the work queued on it is done."""
        if self._tensor is not None:
            self._tensor.numpy(out=self._host)

    def sync_device(self) -> None:
        """Copy the host's array over the tensor."""
        if self._tensor is not None:
            upload_into(self._tensor, self._host)

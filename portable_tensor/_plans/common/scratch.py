"""Working memory that a plan takes from the pool at each call."""

from typing import NamedTuple

from .._core.dtypes import uint8
from .._core.layout import Layout
from .._runtime.device import Device
from .._tensor import Tensor, allocate

_OPAQUE = Layout((), (), uint8)  # only kernels look inside


class Scratch(NamedTuple):
    device: Device
    nbytes: int

    def allocate(self) -> Tensor:
        return allocate(self.device, _OPAQUE, self.nbytes)

"""A plan's own memory: what it takes from the pool at each call, and the tables that it keeps."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..._runtime.device import Device
from ..._runtime.instructions import Place, Temporary
from ..._runtime.memory.region import Constant, Region
from ..._tensor.view import View


class Scratch(NamedTuple):
    device: Device
    nbytes: int

    def allocate(self) -> Region:
        return Region(self.device.memory.allocate(self.nbytes))

    def temporary(self) -> Place:
        """The same memory, as part of a program."""
        return Place(Temporary(self.device.memory, self.nbytes))


def uploaded_constant(device: Device, table: NDArray[Any]) -> Constant:
    return Constant(View.from_host(table, device).buffer)

"""Working memory that a plan takes from the pool at each call."""

from typing import NamedTuple

from ..._runtime.device import Device
from ..._runtime.instructions import Place, Temporary
from ..._runtime.memory.region import Region


class Scratch(NamedTuple):
    device: Device
    nbytes: int

    def allocate(self) -> Region:
        return Region(self.device.memory.allocate(self.nbytes))

    def temporary(self) -> Place:
        """The same memory, as part of a program."""
        return Place(Temporary(self.device.memory, self.nbytes))

"""Working memory that a plan takes from the pool at each call."""

from typing import NamedTuple

from ..._runtime.device import Device
from ..._runtime.memory.region import Region


class Scratch(NamedTuple):
    device: Device
    nbytes: int

    def allocate(self) -> Region:
        return Region(self.device.memory.allocate(self.nbytes))

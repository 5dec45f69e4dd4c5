"""Estimates how long a launch takes, so that none runs until a display's watchdog resets the GPU.

A cost is a time, counted in the float32 operations that a matrix product does meanwhile. The
estimates are rough. That is enough, since a budget is about a hundredth of what a watchdog allows.
"""

import re

from ..devices.settings import Settings
from ..profiler import Work

_COST_PER_BYTE = 8
# Consumer GPUs are slow at float64 even where they have it in hardware.
_NATIVE_FLOAT64_COST, _EMULATED_FLOAT64_COST = 8, 64
_FLOAT64_NAMES = re.compile(r"double|f64|c128")


class Budget:
    """What one launch of the kernel in `source` may cost on a device."""

    def __init__(self, settings: Settings, compute_units: int, source: str) -> None:
        self.most = settings.quirks.launch_gflop * 1e9
        self._compute_units, self._operation_cost = compute_units, 1
        if _FLOAT64_NAMES.search(source):
            is_native = settings.limits.float64
            self._operation_cost = _NATIVE_FLOAT64_COST if is_native else _EMULATED_FLOAT64_COST

    def cost(self, work: Work) -> int:
        """Each byte also counts as an operation, which covers kernels that state only bytes."""
        operations = work.flops + work.effort + work.nbytes
        return operations * self._operation_cost + work.nbytes * _COST_PER_BYTE

    def groups_per_launch(self, work: Work, groups: int) -> int:
        """How many of the `groups` that share `work` fit the budget.

        Groups on different compute units run at the same time, so each launch gets a whole number
        of groups for every unit, and at least one.
        """
        if (cost := self.cost(work)) <= self.most:
            return groups
        waves = max(int(groups * self.most / cost) // self._compute_units, 1)
        return min(waves * self._compute_units, groups)

    def serial_steps(self, effort: int) -> int:
        """How many steps of this `effort` one group may take in a launch, on its one unit."""
        return max(int(self.most / (effort * self._operation_cost * self._compute_units)), 1)

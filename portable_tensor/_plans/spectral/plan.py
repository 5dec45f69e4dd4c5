"""Shapes the work-groups of the spectral kernels: see cl_kernels/spectral/lines.cl.mako."""

from typing import Any, NamedTuple

from ..common import Device, DType, Launch, Work, cached_plan

_CPU_VECTOR_BYTES = 64
_SHORTEST_VECTOR_LINE = 32  # padding would swell shorter ones
_CPU_UNITS_PER_ITEM = 32
_GPU_UNITS_PER_GROUP = 64
_LOCAL_BYTES_PER_ITEM = 64  # four doubles, and as much to spare


class Team(NamedTuple):
    """A work-group's shape. A crew of its items shares a line."""

    dtype: DType
    group_size: int
    crew_size: int = 1
    lanes: int = 1
    units_per_item: int = 1
    held: int = 0  # elements of its line that an item keeps in registers

    @property
    def crews(self) -> int:
        return self.group_size // self.crew_size


def _largest_group(device: Device) -> int:
    settings = device.settings
    most = min(settings.spectral.group_size, settings.limits.local_memory // _LOCAL_BYTES_PER_ITEM)
    return 1 << (most.bit_length() - 1)


@cached_plan
def line_team(device: Device, dtype: DType, length: int) -> Team:
    if device.settings.spectral.form == "cpu":
        is_long = length >= _SHORTEST_VECTOR_LINE
        return Team(dtype, 1, lanes=_CPU_VECTOR_BYTES // dtype.itemsize if is_long else 1)
    group_size = min(_largest_group(device), 32) if length <= 16 else _largest_group(device)
    # Each item adds up the whole crew's partial sums, which costs more where that is emulated.
    widest = 16 if device.settings.emulates(dtype) else 32
    crew_size = min(4 if length <= 16 else 8 if length <= 128 else widest, group_size)
    held = device.settings.held_bytes(device.settings.spectral, dtype) // dtype.itemsize
    if 2 * length <= held * crew_size:
        held //= 2
    held = min(held, crew_size) if crew_size > 1 else 0
    return Team(dtype, group_size, crew_size, held=held)


def unit_team(device: Device, dtype: DType, is_wide: bool) -> Team:
    """For kernels whose items work alone."""
    if device.settings.spectral.form == "cpu":
        lanes = _CPU_VECTOR_BYTES // dtype.itemsize if is_wide else 1
        return Team(dtype, 1, 1, lanes, _CPU_UNITS_PER_ITEM)
    return Team(dtype, min(_GPU_UNITS_PER_GROUP, _largest_group(device)))


@cached_plan
def plan_step(
    device: Device,
    work: Work,
    team: Team,
    groups: int,
    variant: tuple[tuple[str, Any], ...],
    constants: tuple[tuple[str, int], ...],
) -> Launch:
    kernel = device.compiler.kernel(work.variant, team=team, **dict(variant))
    return Launch(kernel, groups, team.group_size, dict(constants), work)

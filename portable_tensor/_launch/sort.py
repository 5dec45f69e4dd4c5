"""Plans the merge sort: one launch sorts tiles, and each further one doubles the sorted runs."""

from typing import Any, NamedTuple

from .._core import loops
from .._core.dtypes import DType
from .._core.loops import ceil_div
from .._core.options import Options
from .._runtime.device import Device
from .._runtime.launches import Launch
from .._runtime.profiler import Work
from .._tensor import Tensor
from .operands import cached_plan
from .scratch import Scratch

_CPU_TILE = 2048
_PER_GPU_ITEM = 7


class SortPlan(NamedTuple):
    launches: tuple[Launch, ...]
    values: Scratch
    positions: Scratch | None

    def __call__(self, result: Tensor, source: Tensor) -> None:
        """Both are contiguous rows. The launches take turns on two sides, to end on `result`."""
        passes = len(self.launches)
        if self.positions is None:
            before = [source]
            sides = [[result], [self.values.allocate() if passes > 1 else result]]
        else:
            # The last launch writes no values, and the first reads no positions.
            spare = [self.values.allocate() if passes > needs else result for needs in (2, 1)]
            others = self.positions.allocate() if passes > 1 else result
            before, sides = [source, source], [[spare[0], result], [spare[1], others]]
        for number, launch in enumerate(self.launches):
            after = sides[(passes - 1 - number) % 2]
            launch([tensor for pair in zip(after, before) for tensor in pair])
            before = after


@cached_plan
def plan_sort(
    device: Device,
    options: Options,
    dtype: DType,
    rows: int,
    length: int,
    descending: bool,
    positions: bool,
) -> SortPlan:
    """Plan `sort`, or with `positions` `argsort`, of at least one element."""
    size, settings = rows * length, device._settings.sort
    index_dtype = loops.index_dtype_for(size, options.index_dtype)
    element_bytes = dtype.itemsize + positions * index_dtype.itemsize
    parameters: dict[str, Any] = {
        "dtype": dtype,
        "positions": positions,
        "index_dtype": index_dtype,
    }
    if settings.form == "cpu":
        group_size, tile = 1, _CPU_TILE
        parameters["tile"] = tile
        tiles_per_item = max(tile // length, 1)
        tiling = {"tiles_per_item": tiles_per_item}
        groups = ceil_div(rows * ceil_div(length, tile), tiles_per_item)
    else:
        room = device._settings.limits.local_memory * 3 // 4 // (_PER_GPU_ITEM * element_bytes)
        group_size = min(settings.group_size, loops.power_of_two_below(room))
        tile = group_size * _PER_GPU_ITEM
        parameters |= {"per_item": _PER_GPU_ITEM, "group_size": group_size}
        items_per_row = min(loops.power_of_two_above(ceil_div(length, _PER_GPU_ITEM)), group_size)
        tiling = {"row_shift": items_per_row.bit_length() - 1}
        groups = ceil_div(rows, group_size // items_per_row) * ceil_div(length, tile)

    tiles_per_row = ceil_div(length, tile)
    merges = (tiles_per_row - 1).bit_length()
    steps = [("tiles", groups, tiling)]
    steps += [("merge", rows * tiles_per_row, {"width": tile << level}) for level in range(merges)]
    shared = {"rows": rows, "length": length, "tiles_per_row": tiles_per_row}
    operation, nbytes = "argsort" if positions else "sort", 2 * size * element_bytes
    launches = []
    for number, (name, groups, own) in enumerate(steps):
        template = f"sort/{settings.form}_{name}"
        constants = shared | own | {"descending": descending, "is_last": number == merges}
        work = Work(operation, template, nbytes, 0, number == 0)
        kernel = device._programs.kernel(template, **parameters)
        launches.append(Launch(kernel, groups, group_size, constants, work))
    return SortPlan(
        tuple(launches),
        Scratch(device, size * dtype.itemsize),
        Scratch(device, size * index_dtype.itemsize) if positions else None,
    )

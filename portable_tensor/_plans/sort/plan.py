"""Plans sorts: by radix for long rows of real numbers, and by merging for all others."""

from ..._core.loops import ceil_div, index_dtype_for, power_of_two_above, power_of_two_below
from ..common import Device, DType, Options, cached_plan
from ..common.scratch import Scratch
from .passes import Pass, Sorting, SortPlan

_CPU_MERGE_TILE = 2048
_CPU_RADIX_TILE = 2**16
_LEAST_CPU_RADIX_LENGTH = 2**14
# Odd, so that items with neighbouring stretches of local memory use different banks.
_PER_GPU_ITEM, _PER_GPU_ITEM_OF_NARROW_RADIX = 7, 15
_DIGITS = 256


def _group_size(device: Device, local_bytes_per_item: int) -> int:
    """A quarter of local memory is left for small arrays and for the driver."""
    room = device.settings.limits.local_memory * 3 // 4 // local_bytes_per_item
    return min(device.settings.sort.group_size, power_of_two_below(room))


def _by_merging(sorting: Sorting) -> SortPlan:
    """One pass sorts tiles, and each further one doubles the sorted runs."""
    rows, length = sorting.rows, sorting.length
    if sorting.device.settings.sort.form == "cpu":
        group_size, tile = 1, _CPU_MERGE_TILE
        parameters = {"tile": tile}
        tiles_per_item = max(tile // length, 1)
        tiling = {"tiles_per_item": tiles_per_item}
        groups = ceil_div(rows * ceil_div(length, tile), tiles_per_item)
    else:
        group_size = _group_size(sorting.device, _PER_GPU_ITEM * sorting.element_bytes)
        tile = group_size * _PER_GPU_ITEM
        parameters = {"per_item": _PER_GPU_ITEM, "group_size": group_size}
        items_per_row = min(power_of_two_above(ceil_div(length, _PER_GPU_ITEM)), group_size)
        tiling = {"row_shift": items_per_row.bit_length() - 1}
        groups = ceil_div(rows, group_size // items_per_row) * ceil_div(length, tile)

    tiles = ceil_div(length, tile)
    widths = [tile << level for level in range((tiles - 1).bit_length())]
    steps = [("tiles", groups, tiling), *(("merge", rows * tiles, {"width": w}) for w in widths)]
    shared = {"tiles_per_row": tiles}
    moves = (
        sorting.move(name, parameters, groups, group_size, shared | own, number, len(steps))
        for number, (name, groups, own) in enumerate(steps)
    )
    return SortPlan(sorting, tuple(map(Pass, moves)))


def _by_radix(sorting: Sorting) -> SortPlan:
    """A pass for each byte of an element: see cl_kernels/sort/radix.cl.mako."""
    device, rows, dtype = sorting.device, sorting.rows, sorting.dtype
    index_bytes = sorting.index_dtype.itemsize
    parameters: dict[str, int | str]
    if device.settings.sort.form == "cpu":
        group_size, tile = 1, _CPU_RADIX_TILE
        parameters = {"tile": tile}
    else:
        is_wide = 8 in (dtype.itemsize, sorting.positions * index_bytes)
        per_item = _PER_GPU_ITEM if is_wide else _PER_GPU_ITEM_OF_NARROW_RADIX
        # Besides its elements, an item has up to 11 words of counters and partial sums.
        group_size = min(_group_size(device, per_item * (8 if is_wide else 4) + 44), 1024)
        tile = group_size * per_item
        word = "ulong" if is_wide else "uint"
        parameters = {"per_item": per_item, "group_size": group_size, "word": word}

    tiles = ceil_div(sorting.length, tile)
    totals = rows * _DIGITS * tiles
    row_totals = totals + rows * _DIGITS
    scans = tuple(
        sorting.launch(
            "scan",
            {"group_size": group_size},
            lines,
            group_size,
            {"first": first, "entries": entries, "sums": first + lines * entries},
            2 * lines * entries * index_bytes,
        )
        for first, lines, entries in ((0, rows * _DIGITS, tiles), (totals, rows, _DIGITS))
    )
    counting = {"dtype": dtype, "group_size": group_size, "tile": tile}
    nbytes, passes = rows * sorting.length * dtype.itemsize, []
    for byte in range(dtype.itemsize):
        constants = {"tiles_per_row": tiles, "totals": totals, "digit_shift": 8 * byte}
        grid = rows * tiles, group_size, constants
        move = sorting.move("scatter", parameters, *grid, byte, dtype.itemsize)
        passes.append(Pass(move, sorting.launch("count", counting, *grid, nbytes), scans))
    return SortPlan(sorting, tuple(passes), Scratch(device, (row_totals + rows) * index_bytes))


def _suits_radix(sorting: Sorting) -> bool:
    if sorting.dtype.kind == "c":
        return False
    settings = sorting.device.settings.sort
    if settings.form == "cpu":
        return sorting.length >= _LEAST_CPU_RADIX_LENGTH
    # A byte costs about as much as a merge, which doubles the length. In small groups, the table
    # of counts would outgrow the elements.
    return settings.group_size >= 64 and sorting.length >= 2 ** (12 + sorting.dtype.itemsize)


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
    """Plan `sort`, or with `positions` `argsort`. Call it with the result and the source.

    Both are aligned, contiguous and apart, and have at least one element.
    """
    index_dtype = index_dtype_for(rows * length, options.index_dtype)
    sorting = Sorting(device, dtype, rows, length, descending, positions, index_dtype)
    return _by_radix(sorting) if _suits_radix(sorting) else _by_merging(sorting)

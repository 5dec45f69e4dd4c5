"""Plans sorts: by radix for long rows of real numbers, and by merging for all others."""

from typing import Any, NamedTuple, TypeAlias

from ..._core.loops import ceil_div, index_dtype_for, power_of_two_above, power_of_two_below
from ..._runtime.memory.region import Region
from ..common import Device, DType, Launch, Options, Scratch, Work, cached_plan, launch_of

Grid: TypeAlias = tuple[int, int, dict[str, int]]  # the groups, their size, and the constants
_CPU_MERGE_TILE = 2048
_CPU_RADIX_TILE = 2**16
_LEAST_CPU_RADIX_LENGTH = 2**14
# Odd, so that items with neighbouring stretches of local memory use different banks.
_PER_GPU_ITEM, _PER_GPU_ITEM_OF_NARROW_RADIX = 7, 15
_DIGITS = 256


class Pass(NamedTuple):
    """Moves every element once. A radix pass first fills a table, by a count and its scans."""

    move: Launch
    counting: Launch | None = None
    scans: tuple[Launch, ...] = ()


class Sorting(NamedTuple):
    """Contiguous rows to sort. With `positions`, the result is that of `argsort`."""

    device: Device
    dtype: DType
    rows: int
    length: int
    descending: bool
    positions: bool
    index_dtype: DType

    @property
    def element_bytes(self) -> int:
        return self.dtype.itemsize + self.positions * self.index_dtype.itemsize

    def launch(
        self, name: str, grid: Grid, nbytes: int, is_call: bool = False, **variant: Any
    ) -> Launch:
        groups, size, constants = grid
        shared = {"rows": self.rows, "length": self.length, "descending": self.descending}
        work = Work("argsort" if self.positions else "sort", f"sort/{name}", nbytes, 0, is_call)
        index = self.index_dtype
        return launch_of(self.device, work, index, groups, size, shared | constants, **variant)

    def move(self, name: str, grid: Grid, number: int, passes: int, **variant: Any) -> Launch:
        """The launch that moves the elements in pass `number`, in the device's form."""
        form, (groups, size, constants) = self.device.settings.sort.form, grid
        grid = groups, size, constants | {"is_last": number == passes - 1}
        variant |= {"dtype": self.dtype, "positions": self.positions}
        nbytes = 2 * self.rows * self.length * self.element_bytes
        return self.launch(f"{form}_{name}", grid, nbytes, number == 0, **variant)


class SortPlan(NamedTuple):
    sorting: Sorting
    passes: tuple[Pass, ...]
    table: Scratch | None = None

    def __call__(self, result: Region, source: Region) -> None:
        """The passes write to two sides in turn, so that the last writes to `result`."""
        sorting, passes = self.sorting, len(self.passes)

        def spare(dtype: DType, least_passes: int) -> Region:
            nbytes = sorting.rows * sorting.length * dtype.itemsize
            return Scratch(sorting.device, nbytes).allocate() if passes >= least_passes else result

        before, sides = [source], [[result], [spare(sorting.dtype, 2)]]
        if sorting.positions:  # the first pass reads no positions, and the last writes no values
            before.append(source)
            sides[0].insert(0, spare(sorting.dtype, 3))
            sides[1].append(spare(sorting.index_dtype, 2))
        table = [] if self.table is None else [self.table.allocate()]
        for number, (move, counting, scans) in enumerate(self.passes):
            if counting is not None:
                counting([*table, before[0]])
            for scan in scans:
                scan(table)
            after = sides[(passes - 1 - number) % 2]
            move([*table, *(tensor for pair in zip(after, before) for tensor in pair)])
            before = after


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
        parameters = {"per_item": _PER_GPU_ITEM}
        items_per_row = min(power_of_two_above(ceil_div(length, _PER_GPU_ITEM)), group_size)
        tiling = {"row_shift": items_per_row.bit_length() - 1}
        groups = ceil_div(rows, group_size // items_per_row) * ceil_div(length, tile)

    tiles = ceil_div(length, tile)
    widths = [tile << level for level in range((tiles - 1).bit_length())]
    steps = [("tiles", groups, tiling), *(("merge", rows * tiles, {"width": w}) for w in widths)]
    shared = {"tiles_per_row": tiles}
    moves = (
        sorting.move(name, (groups, group_size, shared | own), number, len(steps), **parameters)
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
        parameters = {"per_item": per_item, "word": word}

    tiles = ceil_div(sorting.length, tile)
    totals = rows * _DIGITS * tiles
    row_totals = totals + rows * _DIGITS
    scans = []
    for first, lines, entries in ((0, rows * _DIGITS, tiles), (totals, rows, _DIGITS)):
        constants = {"first": first, "entries": entries, "sums": first + lines * entries}
        nbytes = 2 * lines * entries * index_bytes
        scans.append(sorting.launch("scan", (lines, group_size, constants), nbytes))
    nbytes, passes = rows * sorting.length * dtype.itemsize, []
    for byte in range(dtype.itemsize):
        constants = {"tiles_per_row": tiles, "totals": totals, "digit_shift": 8 * byte}
        grid = rows * tiles, group_size, constants
        move = sorting.move("scatter", grid, byte, dtype.itemsize, **parameters)
        counting = sorting.launch("count", grid, nbytes, dtype=dtype, tile=tile)
        passes.append(Pass(move, counting, tuple(scans)))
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

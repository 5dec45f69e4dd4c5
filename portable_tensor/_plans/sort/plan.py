"""Plans sorts and selections: by radix for long rows of real numbers, or else by merging."""

from typing import Any, NamedTuple, TypeAlias

from ..._core.loops import ceil_div, index_dtype_for, power_of_two_above, power_of_two_below
from ..._runtime.instructions import Instruction, Place, inputs
from ..._runtime.programs.program import Program
from ..common import Device, DType, Launch, Options, Scratch, Work, cached_plan, launch_of

Grid: TypeAlias = tuple[int, int, dict[str, int]]  # the groups, their size, and the constants
_CPU_MERGE_TILE = 2048
_CPU_RADIX_TILE = 2**16
_LEAST_CPU_RADIX_LENGTH = 2**14
# Odd, so that items with neighbouring stretches of local memory use different banks.
_PER_GPU_ITEM, _PER_GPU_ITEM_OF_NARROW_RADIX = 7, 15
_DIGITS = 256
# A row is counted in chunks, of which there are enough to fill a device and few enough to scan.
_MOST_CHUNKS, _LEAST_WHOLE_ROWS = 1024, 128
_MOST_RANKS = 8
_RESULT, _SOURCE, _GIVEN = inputs(3)


class Sorting(NamedTuple):
    """Contiguous rows, and what to do with them. With `positions`, the result has indices."""

    dtype: DType
    rows: int
    length: int
    passes: int  # The elements of a row differ in no more than so many of their lowest bytes.
    method: str = "sort"  # See cl_kernels/sort/radix.cl.mako.
    positions: bool = False
    descending: bool = False
    ranks: int = 0
    shares_ranks: bool = True


class _Planner(NamedTuple):
    device: Device
    sorting: Sorting
    index_dtype: DType

    @property
    def element_bytes(self) -> int:
        return self.sorting.dtype.itemsize + self.sorting.positions * self.index_dtype.itemsize

    def launch(
        self, name: str, grid: Grid, nbytes: int, is_call: bool = False, **variant: Any
    ) -> Launch:
        (groups, size, constants), own = grid, self.sorting
        shared = {"rows": own.rows, "length": own.length, "descending": own.descending}
        work = Work("arg" * own.positions + own.method, f"sort/{name}", nbytes, 0, is_call)
        index = self.index_dtype
        return launch_of(self.device, work, index, groups, size, shared | constants, **variant)

    def move(self, name: str, grid: Grid, is_first: bool, **variant: Any) -> Launch:
        """A launch that moves the elements, in the device's form."""
        form, own = self.device.settings.sort.form, self.sorting
        variant |= {"dtype": own.dtype, "positions": own.positions}
        nbytes = 2 * own.rows * own.length * self.element_bytes
        return self.launch(f"{form}_{name}", grid, nbytes, is_first, **variant)

    def spare(self, count: int, dtype: DType | None = None) -> Place:
        return Scratch(
            self.device, count * (self.index_dtype if dtype is None else dtype).itemsize
        ).temporary()

    def sides(self, passes: int) -> list[Place]:
        """The even and the odd side of the values and of any positions. The last pass is even."""
        own = self.sorting

        def spare(least_passes: int, dtype: DType | None = None) -> Place:
            return self.spare(own.rows * own.length, dtype) if passes >= least_passes else _RESULT

        if own.positions:  # The last pass writes no values.
            return [spare(3, own.dtype), spare(2, own.dtype), _RESULT, spare(2)]
        return [_RESULT, spare(2, own.dtype)]


def _group_size(device: Device, local_bytes_per_item: int) -> int:
    """A quarter of local memory is left for small arrays and for the driver."""
    room = device.settings.limits.local_memory * 3 // 4 // local_bytes_per_item
    return min(device.settings.sort.group_size, power_of_two_below(room))


def _by_merging(planner: _Planner) -> list[Instruction]:
    """One pass sorts tiles, and each further one doubles the sorted runs."""
    rows, length = planner.sorting.rows, planner.sorting.length
    if planner.device.settings.sort.form == "cpu":
        group_size, tile = 1, _CPU_MERGE_TILE
        parameters = {"tile": tile}
        tiles_per_item = max(tile // length, 1)
        tiling = {"tiles_per_item": tiles_per_item}
        groups = ceil_div(rows * ceil_div(length, tile), tiles_per_item)
    else:
        group_size = _group_size(planner.device, _PER_GPU_ITEM * planner.element_bytes)
        tile = group_size * _PER_GPU_ITEM
        parameters = {"per_item": _PER_GPU_ITEM}
        items_per_row = min(power_of_two_above(ceil_div(length, _PER_GPU_ITEM)), group_size)
        tiling = {"row_shift": items_per_row.bit_length() - 1}
        groups = ceil_div(rows, group_size // items_per_row) * ceil_div(length, tile)

    tiles = ceil_div(length, tile)
    widths = [tile << level for level in range((tiles - 1).bit_length())]
    steps = [("tiles", groups, tiling), *(("merge", rows * tiles, {"width": w}) for w in widths)]
    sides, before, instructions = planner.sides(len(steps)), [_SOURCE, _SOURCE], []
    for number, (name, groups, own) in enumerate(steps):
        later = len(steps) - 1 - number
        grid = groups, group_size, own | {"tiles_per_row": tiles, "is_last": later == 0}
        move, after = planner.move(name, grid, number == 0, **parameters), sides[later % 2 :: 2]
        instructions += move.applied_to([x for pair in zip(after, before) for x in pair])
        before = after
    return instructions


def _by_radix(planner: _Planner) -> list[Instruction]:
    device, own, index_bytes = planner.device, planner.sorting, planner.index_dtype.itemsize
    rows, dtype, selects = own.rows, own.dtype, own.method == "select"
    parameters: dict[str, int | str]
    if device.settings.sort.form == "cpu":
        group_size, tile = 1, _CPU_RADIX_TILE
        parameters = {"tile": tile}
    else:
        is_wide = 8 in (dtype.itemsize, own.positions * index_bytes)
        per_item = _PER_GPU_ITEM if is_wide else _PER_GPU_ITEM_OF_NARROW_RADIX
        # Besides its elements, an item has up to 11 words of counters and partial sums.
        group_size = min(_group_size(device, per_item * (8 if is_wide else 4) + 44), 1024)
        tile = group_size * per_item
        parameters = {"per_item": per_item, "word": "ulong" if is_wide else "uint"}

    tiles, lines = ceil_div(own.length, tile), rows * own.ranks if selects else rows
    per_chunk = ceil_div(tiles, _MOST_CHUNKS // rows if rows < _LEAST_WHOLE_ROWS else 1)
    chunks = ceil_div(tiles, per_chunk)
    totals, varying = planner.spare(lines * _DIGITS), planner.spare(1)
    counts = planner.spare(lines * _DIGITS * chunks) if chunks > 1 else totals
    earlier = planner.spare(lines if selects else rows * tiles * _DIGITS)
    even, odd, *positions = planner.sides(1 if selects else own.passes)
    found = _RESULT if selects else _GIVEN if own.ranks else _SOURCE
    places = [earlier, counts, totals, varying, _SOURCE, even, odd, found]

    def scan(table: Place, sums: Place, groups: int, entries: int) -> list[Instruction]:
        grid, nbytes = (groups, group_size, {"entries": entries}), groups * entries * index_bytes
        return planner.launch("scan", grid, 2 * nbytes).applied_to([table, sums])

    scans = scan(counts, totals, lines * _DIGITS, chunks) if chunks > 1 else []
    scans += scan(totals, planner.spare(lines), lines, _DIGITS)
    steps = scan(totals, varying, 1, 0) if own.passes > 1 else []  # An empty sum clears it.
    nbytes = rows * own.length * dtype.itemsize
    variant: dict[str, Any] = {"dtype": dtype, "method": own.method, "ranks": own.ranks}
    tiling = {"tiles_per_row": tiles, "tiles_per_chunk": per_chunk, "chunks_per_row": chunks}
    for number, byte in enumerate(range(own.passes)[:: -1 if selects else 1]):
        is_first = number == 0
        constants = tiling | {"digit_shift": 8 * byte, "is_first": is_first, "passes": own.passes}
        grid = lines * chunks, group_size, constants
        steps += planner.launch("count", grid, nbytes, tile=tile, **variant).applied_to(places)
        if selects:
            grid = rows, 1, constants
            pick = planner.launch("pick", grid, 0, is_first, shares=own.shares_ranks, **variant)
            steps += scans + pick.applied_to([*places, _GIVEN])
        else:
            grid = rows * tiles, group_size, constants
            move = planner.move("scatter", grid, is_first, **variant, **parameters)
            steps += scans + move.applied_to(places + positions)
    return steps


def suits_radix(device: Device, sorting: Sorting) -> bool:
    """Whether the radix kernels are quicker than merging, or for a selection than any sort."""
    length, is_cpu = sorting.length, device.settings.sort.form == "cpu"
    # In small groups, the table of counts would outgrow the elements.
    if sorting.dtype.kind == "c" or not (is_cpu or device.settings.sort.group_size >= 64):
        return False
    least = 2 ** (12 + sorting.passes)  # A byte costs about a merge, which doubles the length.
    if sorting.method == "sort":
        return length >= (_LEAST_CPU_RADIX_LENGTH if is_cpu else least)
    # Each rank scans its own counts for each byte, which a short row does not repay.
    is_long = length >= max(2**10 if is_cpu else 2**14, _DIGITS * sorting.ranks * sorting.passes)
    return is_long and sorting.rows * length >= least and 0 < sorting.ranks <= _MOST_RANKS


@cached_plan
def plan_sort(device: Device, options: Options, sorting: Sorting) -> Program:
    """The program takes the result, the source, and a selection's ranks or a partition's pivots.

    All are aligned, contiguous and apart, and have at least one element.
    """
    index_dtype = index_dtype_for(sorting.rows * sorting.length, options.index_dtype)
    planner = _Planner(device, sorting, index_dtype)
    is_merged = sorting.method == "sort" and not suits_radix(device, sorting)
    return Program(_by_merging(planner) if is_merged else _by_radix(planner))

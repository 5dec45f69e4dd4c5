"""What a sort is asked to do, and the passes that either algorithm answers with."""

from typing import Any, NamedTuple

from ..._runtime.memory.region import Region
from ..common import Device, DType, Launch, Work
from ..common.scratch import Scratch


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
        self,
        template: str,
        parameters: dict[str, Any],
        groups: int,
        group_size: int,
        constants: dict[str, int],
        nbytes: int,
        is_call: bool = False,
    ) -> Launch:
        template = f"sort/{template}"
        kernel = self.device.compiler.kernel(template, index_dtype=self.index_dtype, **parameters)
        shared = {"rows": self.rows, "length": self.length, "descending": self.descending}
        work = Work("argsort" if self.positions else "sort", template, nbytes, 0, is_call)
        return Launch(kernel, groups, group_size, shared | constants, work)

    def move(
        self,
        name: str,
        parameters: dict[str, Any],
        groups: int,
        group_size: int,
        constants: dict[str, int],
        number: int,
        passes: int,
    ) -> Launch:
        """The launch that moves the elements in pass `number`, in the device's form."""
        return self.launch(
            f"{self.device.settings.sort.form}_{name}",
            parameters | {"dtype": self.dtype, "positions": self.positions},
            groups,
            group_size,
            constants | {"is_last": number == passes - 1},
            2 * self.rows * self.length * self.element_bytes,
            number == 0,
        )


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

"""Plans sums at indices, which need no sort and give the same bits on every run.

The values are first summed in cells, one for each element that they can reach, and a last launch
adds the cells to the target. A GPU sums with integer atomics. A CPU gives each work item a copy of
the cells, in double precision.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core import Axis, ceil_div, count_of, dense_layout, dtypes, identity, loops
from ..._runtime.instructions import Instruction, Place, inputs
from ..._runtime.programs.program import Program
from ..common import Device, DType, Launch, Layout, Options, Scratch, Shape, Work
from ..common.operands import cached_plan, element_strides
from ..map.plan import plan_copy, plan_map
from .plan import plan_walk

# Every element of the target gets a cell, if that makes at most this many for each value and a few
# more. Otherwise every value gets a cell.
_CELLS_PER_VALUE, _FREE_CELLS = 4, {"cpu": 2**12, "gpu": 2**18}
_MOST_ELECTED = 2**30  # the hash table numbers them in an int32
# A copy must be cleared and read again, so it pays only with several values for each of its cells.
_LEAST_VALUES_PER_CELL, _LEAST_VALUES_PER_COPY, _COPIES_PER_CORE = 8, 2**15, 4
_LEAST_SHARED_ROW = 16
# The smaller table leaves room for more groups at once.
_SMALL_LOCAL_BYTES, _MOST_LOCAL_BYTES = 8 * 2**10, 48 * 2**10
_GROUPS_PER_UNIT, _LEAST_VALUES_PER_ITEM, _MOST_VALUES_PER_ITEM = 8, 4, 256
_ATOMIC_EFFORT = 256  # an atomic takes as long as this many operations

_TABLE, _VALUES, _SLOTS = inputs(3)


class _Sum(NamedTuple):
    """A call's operands as real numbers: a complex number has a last axis of its two parts."""

    device: Device
    options: Options
    operation: str
    table: Layout
    slots: Layout
    values: Layout
    axis: int

    def spread(self, strides: Shape) -> Shape:
        """Strides along the table's axes, as strides along the values' that stay at slot 0."""
        return (*strides[: self.axis], *[0] * len(self.slots.shape), *strides[self.axis + 1 :])

    def slot_strides(self, slots: Layout) -> Shape:
        after = len(self.table.shape) - self.axis - 1
        return (*[0] * self.axis, *element_strides(slots), *[0] * after)

    def walk(
        self, cells: Layout, slots: Layout, **constants: int
    ) -> tuple[list[Axis], int, dict[str, int]]:
        """The axes of (values, cells, slots), their reach, and a walk's constants."""
        strides, extent = element_strides(cells), cells.shape[self.axis]
        walked = element_strides(self.values), self.spread(strides), self.slot_strides(slots)
        axes = loops.axes_of(self.values.shape, walked)
        reach = loops.reach_of(axes) + extent * max(abs(strides[self.axis]), 1)
        return axes, reach, constants | {"extent": extent, "axis_stride": strides[self.axis]}

    def temporary(self, x: Layout) -> Place:
        return Scratch(self.device, x.size * x.dtype.itemsize).temporary()

    def zeros(self, size: int, dtype: DType) -> tuple[Place, list[Instruction]]:
        """Working memory, and its clearing. Floats start as -0.0, which changes no number."""
        layout, name = dense_layout((size,), dtype), f"{self.operation}.at"
        fill = plan_map(
            self.device, self.options, name, identity([dtype]), (layout,), (None,), False
        )
        assert fill is not None
        place = self.temporary(layout)
        return place, fill.applied_to([place], [dtype.type(-0.0)])

    def work(self, template: str, elements: int, is_call: bool = False) -> Work:
        nbytes, effort = elements * self.values.dtype.itemsize, elements * _ATOMIC_EFFORT
        return Work(f"{self.operation}.at", f"take/{template}", nbytes, 0, is_call, effort)


def _in_copies(job: _Sum, cells: Layout, slots: Layout, copies: int, is_target: bool) -> Launch:
    """The CPU's pass. Without copies, cores can still share long rows: each takes some slots."""
    axes, reach, constants = job.walk(cells, slots, copy_stride=0 if is_target else cells.size)
    windows = 1
    if copies == 1 and job.values.size >= _LEAST_SHARED_ROW * slots.size:
        windows = min(ceil_div(job.values.size, _LEAST_VALUES_PER_COPY), job.device.compute_units)
    return plan_walk(
        job.device,
        job.options,
        job.work("scatter", job.values.size, is_call=True),
        [Axis(extent, (*strides, 0)) for extent, strides in axes],
        ["values", "target", "indices", "turn"],
        max(reach, copies * cells.size),
        constants | {"window": ceil_div(constants["extent"], windows)},
        sharers=copies,
        walks=windows,
        is_windowed=windows > 1,
        word=None,
        dtype=slots.dtype,
        is_claimed=False,
        combining=(job.operation, cells.dtype, job.values.dtype),
    )


def _local_entries(job: _Sum, cells: Layout, entries: int, entry: DType) -> tuple[int, int]:
    """The size of a group's table in local memory or 0, and the values that each item takes."""
    settings = job.device.settings
    items = _GROUPS_PER_UNIT * job.device.compute_units * settings.sort.group_size
    per_item = min(
        max(ceil_div(job.values.size, items), _LEAST_VALUES_PER_ITEM), _MOST_VALUES_PER_ITEM
    )
    # A group hands on its whole table, so it must have more values than that to collect.
    if cells.is_contiguous() and 2 * entries <= per_item * settings.sort.group_size:
        # A driver keeps a little local memory for itself.
        most = min(settings.limits.local_memory, _MOST_LOCAL_BYTES) - 256
        for nbytes in (_SMALL_LOCAL_BYTES, most):
            if entries * entry.itemsize <= nbytes:
                return nbytes // entry.itemsize, per_item
    return 0, _LEAST_VALUES_PER_ITEM


def _with_atomics(
    job: _Sum, cells: Layout, slots: Layout, stage: str, entry: DType, words: int = 1, **fixed: int
) -> Launch:
    """One of the GPU's passes. `cells` counts in whole cells."""
    entries = cells.size * words
    axes, reach, constants = job.walk(cells, slots, entries=entries, scales_start=0, digit_bits=0)
    local_size, per_item = _local_entries(job, cells, entries, entry)
    return plan_walk(
        job.device,
        job.options,
        job.work("accumulate", job.values.size, is_call=stage != "scales"),
        axes,
        ["values", "cell", "indices"],
        reach * words,
        constants | fixed | {"is_negated": job.operation == "subtract"},
        per_gpu_item=per_item,
        stage=stage,
        given=job.values.dtype,
        entry=entry,
        words=words,
        local_size=local_size,
        dtype=slots.dtype,
    )


def _finish(job: _Sum, elects: bool, constants: dict[str, int], **parameters: Any) -> Launch:
    table, strides = job.table, element_strides(job.table)
    shape, walked = table.shape, [strides, (0,) * len(strides)]
    if elects:
        shape, walked = job.values.shape, [job.spread(strides), job.slot_strides(job.slots)]
    axes = loops.axes_of(shape, [dense_layout(shape, dtypes.uint8).strides, *walked])
    extent, step = table.shape[job.axis], strides[job.axis]
    entries = count_of(axes) * constants["copies"] * max(parameters["words"], 1)
    return plan_walk(
        job.device,
        job.options,
        job.work("add_cells", count_of(axes)),
        axes,
        ["cell", "target", "indices"],
        max(loops.reach_of(axes) + extent * max(abs(step), 1), entries),
        constants | {"extent": extent, "axis_stride": step, "copy_stride": count_of(axes)},
        kept=table.dtype,
        dtype=job.slots.dtype if elects else None,
        **parameters,
    )


class _Passes(NamedTuple):
    """The launches that sum the values in cells, and the one that adds those to the table."""

    size: int  # of the cells' buffer, in elements of `dtype`
    dtype: DType
    summing: list[Launch]
    finish: Launch


def _fixed_point(job: _Sum, cells: Layout, slots: Layout, elects: bool) -> _Passes:
    """See cl_kernels/take/fixed_point.cl.mako."""
    given, carry_bits = job.values.dtype, (slots.size - 1).bit_length()
    # Even if every term goes to one cell, all that is dropped is below an ulp of the largest.
    digit_bits = 63 - carry_bits
    words = ceil_div(np.finfo(given).nmant + 1 + carry_bits, digit_bits)
    fixed = {"scales_start": 8 * words * cells.size, "digit_bits": digit_bits}
    summing = [
        _with_atomics(job, cells, slots, "scales", dtypes.uint32, **fixed),
        _with_atomics(job, cells, slots, "digits", dtypes.uint64, words, **fixed),
    ]
    working = np.promote_types(given, dtypes.float32)
    finish = _finish(job, elects, fixed | {"copies": 1}, working=working, given=given, words=words)
    return _Passes(words * cells.size + ceil_div(cells.size, 2), dtypes.uint64, summing, finish)


def _passes(job: _Sum, cells: Layout, slots: Layout, copies: int, elects: bool) -> _Passes:
    if job.device.settings.sort.form == "cpu":
        summing = _in_copies(job, cells, slots, copies, is_target=False)
    elif cells.dtype.kind == "u":
        summing = _with_atomics(job, cells, slots, "integers", cells.dtype)
    else:
        return _fixed_point(job, cells, slots, elects)
    constants = {"copies": copies, "scales_start": 0, "digit_bits": 0}
    finish = _finish(job, elects, constants, working=cells.dtype, given=None, words=0)
    return _Passes(copies * cells.size, cells.dtype, [summing], finish)


def _election(job: _Sum, turns: Place) -> list[Instruction]:
    """Fills `turns` as cl_kernels/take/elect.cl.mako does."""
    device, options, count = job.device, job.options, job.slots.size
    slots, steps = _SLOTS, []
    if not job.slots.is_contiguous():
        dense = dense_layout(job.slots.shape, job.slots.dtype)
        copy = plan_copy(device, options, "copy", dense, job.slots)
        assert copy is not None
        steps = copy.applied_to([slots := job.temporary(dense), _SLOTS])
    extent, table_bits = job.table.shape[job.axis], (2 * count - 1).bit_length()
    table, clearing = job.zeros(2**table_bits, dtypes.int32)
    walk = job.work("elect", count), [Axis(count, (1,))], ["indices"], max(count, extent)
    constants = {"extent": extent, "table_bits": table_bits}
    launch = plan_walk(device, options, *walk, constants, dtype=job.slots.dtype)
    return steps + clearing + launch.applied_to([turns, table, slots])


@cached_plan
def plan_sums(
    device: Device,
    options: Options,
    operation: str,
    table: Layout,
    values: Layout,
    slots: Layout,
    axis: int,
) -> Launch | Program:
    """Adds or subtracts `values` at the `slots` of the table's `axis`. Call it with those three.

    All are aligned, and none is empty. The values have the shape of the selection, and the table's
    dtype or a wider one of its kind.
    """
    table, values = (
        x.in_parts(dtypes.real_of(x.dtype)) if x.dtype.kind == "c" else x for x in (table, values)
    )
    form = device.settings.sort.form
    job = _Sum(device, options, operation, table, slots, values, axis)
    is_float = table.dtype.kind == "f"
    entry = dtypes.float64 if is_float else dtypes.unsigned_of_size(max(table.dtype.itemsize, 4))
    copies = 1
    if form == "cpu":
        worthwhile = values.size // max(_LEAST_VALUES_PER_CELL * table.size, _LEAST_VALUES_PER_COPY)
        copies = max(min(worthwhile, _COPIES_PER_CORE * device.compute_units), 1)

    # Where the table's own elements can hold the running sums, no cells are needed.
    if form == "cpu" and copies == 1 and (table.dtype == entry or not is_float):
        return _in_copies(job, table, slots, 1, is_target=True)
    if form == "gpu" and not is_float and entry.itemsize == table.dtype.itemsize:
        return _with_atomics(job, table, slots, "integers", entry)

    most_cells = _CELLS_PER_VALUE * values.size + _FREE_CELLS[form]
    elects = table.size > most_cells and slots.size <= _MOST_ELECTED
    shape, places, steps = table.shape, _SLOTS, []
    if elects:  # The elected turns stand in for the slots, and number the cells.
        shape = (*shape[:axis], slots.size, *shape[axis + 1 :])
        slots = dense_layout(slots.shape, dtypes.int32)
        steps = _election(job, places := job.temporary(slots))
    passes = _passes(job, dense_layout(shape, entry), slots, copies, elects)
    cells, clearing = job.zeros(passes.size, passes.dtype)
    steps += clearing
    for launch in passes.summing:
        steps += launch.applied_to([cells, _VALUES, places])
    return Program(steps + passes.finish.applied_to([_TABLE, cells, _SLOTS]))

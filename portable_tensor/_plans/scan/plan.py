"""Plans scans, and the search for true elements: see cl_kernels/scan/state.cl.mako."""

from typing import Any, NamedTuple

import numpy as np

from ..._core import Axis, ceil_div, count_of, dense_layout, dtypes, loops
from ..._runtime.memory.region import Region
from ..._tensor.view import Kind, View
from ..common import Device, DType, Launch, Layout, Options, Scratch, Work, launch_of
from ..common.nests import capped_groups, in_blocks, nest_constants, stride_constants
from ..common.operands import cached_plan, element_strides

_OPERANDS = ("out", "source", "totals", "start", "column")
_CPU_WIDTH = 512
_ELEMENTS_PER_CPU_ITEM = 2**15
_ITEMS_PER_CORE, _ITEMS_PER_GPU_UNIT = 4, 2048
_LEAST_GPU_RUN = 32
# Beyond this many steps in a row, the rounding of a float32 error term would begin to show.
_MOST_COMPENSATED_RUN = 2**12
_LEAST_TEAM_LENGTH, _LEAST_TEAM = 9, 4


class ScanRecipe(NamedTuple):
    """Elements are cast to `dtype`, and combined as `carrier` by the scalar `operation`.

    A segmented scan starts afresh at each place along the axis where a vector of bools is true.
    """

    operation: str
    dtype: DType
    carrier: DType
    is_segmented: bool = False

    @property
    def is_compensated(self) -> bool:
        """Sums carry their rounding error, unless the carrier is a wider double."""
        is_widened = self.carrier != self.dtype and dtypes.is_double(self.carrier)
        return self.operation == "add" and self.carrier.kind in "fc" and not is_widened

    @property
    def is_scaled(self) -> bool:
        """Products carry an exponent: a chunk's may overflow where no running product does."""
        return self.operation == "multiply" and self.carrier.kind in "fc"

    @property
    def fields(self) -> list[tuple[str, DType]]:
        return [
            ("value", self.carrier),
            *[("error", self.carrier)] * self.is_compensated,
            *[("exponent", dtypes.int64)] * self.is_scaled,
            *[("has_head", dtypes.int32)] * self.is_segmented,
        ]

    @property
    def state_bytes(self) -> int:
        return np.dtype(self.fields, align=True).itemsize


class ScanPlan(NamedTuple):
    """With several chunks in a line, `totalling` fills `totals`, which `upper` scans in place."""

    scanning: Launch
    totalling: Launch | None = None
    totals: Scratch | None = None
    upper: "ScanPlan | None" = None

    def __call__(self, out: Region, source: Region, *heads: Region) -> None:
        totals = source  # a stand-in that is not read
        if self.totalling and self.totals and self.upper:
            totals = self.totals.allocate()
            self.totalling([totals, source, *heads])
            self.upper(totals, totals)
        self.scanning([out, totals, source, *heads])


class _Cut(NamedTuple):
    """How a kernel cuts its lines: into chunks of `run`, and `width` lines side by side."""

    template: str
    run: int
    width: int
    group_size: int
    units_per_group: int
    parameters: dict[str, Any]
    constants: dict[str, int]


class _Scanning(NamedTuple):
    """One level of a scan. Axes have the strides of the output and of the source."""

    device: Device
    options: Options
    name: str
    recipe: ScanRecipe
    source: DType | None  # None for the states of a lower level
    index_dtype: DType
    others: list[Axis]
    along: Axis

    @property
    def is_across(self) -> bool:
        """Whether neighbouring lines lie closer together than a line's own elements."""
        return bool(self.others) and abs(self.others[-1].strides[0]) < abs(self.along.strides[0])

    def cut(self, needs_teams: bool = False) -> _Cut:
        """`needs_teams` is for a kernel that has no serial variant on a GPU."""
        suits_teams = needs_teams or not (self.is_across or self.along.extent < _LEAST_TEAM_LENGTH)
        is_cpu = self.device.settings.scan.form == "cpu"
        return self._teams() if suits_teams and not is_cpu else self._serial()

    def _teams(self) -> _Cut:
        settings, state_bytes = self.device.settings, self.recipe.state_bytes
        staged_bytes = state_bytes if self.source is None else self.recipe.dtype.itemsize
        # Just above a power of two, so that a line of such a length fits one team.
        per_item = 17 if staged_bytes <= 4 else 9 if staged_bytes <= 8 else 3
        room = settings.limits.local_memory * 3 // 4 // (per_item * staged_bytes + 2 * state_bytes)
        group_size = min(settings.scan.group_size, loops.power_of_two_below(room))
        team = loops.power_of_two_above(ceil_div(self.along.extent, per_item))
        if team > group_size:  # several chunks in any case: keep the last one's idle items few
            team //= 8
        team = min(max(team, _LEAST_TEAM), group_size)
        parameters, constants = {"per_item": per_item}, {"team_shift": team.bit_length() - 1}
        return _Cut(
            "teams", team * per_item, 1, group_size, group_size // team, parameters, constants
        )

    def _serial(self) -> _Cut:
        device, length, lines = self.device, self.along.extent, count_of(self.others)
        is_cpu = device.settings.scan.form == "cpu"
        width = _CPU_WIDTH if is_cpu and self.is_across else 1
        lanes = min(width, self.others[-1].extent) if self.is_across else 1
        wanted = device.compute_units * (_ITEMS_PER_CORE if is_cpu else _ITEMS_PER_GPU_UNIT)
        least_run = _ELEMENTS_PER_CPU_ITEM // lanes if is_cpu else _LEAST_GPU_RUN
        run = max(ceil_div(length, ceil_div(wanted * lanes, lines)), least_run)
        is_delicate = self.recipe.is_compensated and not dtypes.is_double(self.recipe.carrier)
        most_run = _MOST_COMPENSATED_RUN if is_delicate else 2**30
        run = min(run, length, most_run, device.settings.quirks.most_loop_steps // 1024)
        group_size = 1 if is_cpu else device.settings.scan.group_size
        per_item = max(least_run // run, 1) if is_cpu else 1
        constants = {"run": run, "units_per_item": per_item}
        return _Cut(
            "serial", run, width, group_size, group_size * per_item, {"width": width}, constants
        )

    def _axes(self, cut: _Cut) -> tuple[list[Axis], int]:
        """The lines' axes with that of the chunks, for every operand; and the place of the last."""
        place = len(self.others) - self.is_across
        axes = [*self.others[:place], in_blocks(self.along, cut.run), *self.others[place:]]
        totals = dense_layout(tuple(axis.extent for axis in axes), dtypes.uint8).strides
        return [
            Axis(extent, (*strides, totals[number], cut.run * (number == place), number > place))
            for number, (extent, strides) in enumerate(axes)
        ], place

    def launch(self, cut: _Cut, is_totals: bool) -> Launch:
        axes, place = self._axes(cut)
        nest = loops.padded([*axes[:-1], in_blocks(axes[-1], cut.width)], len(_OPERANDS), (3, 8))
        variant = cut.parameters | {"recipe": self.recipe, "source": self.source}
        variant |= {"is_totals": is_totals, "rank": len(nest)}
        groups = blocks = ceil_div(count_of(nest), cut.units_per_group)
        if cut.template == "serial":
            groups = capped_groups(blocks, self.device, self.options._replace(max_groups=None))
        constants = (
            cut.constants
            | {"out_step": self.along.strides[0], "source_step": self.along.strides[1]}
            | {"totals_step": axes[place].strides[2], "length": self.along.extent}
            | {"units": count_of(nest), "blocks": blocks, "columns": axes[-1].extent}
            | nest_constants("unit", nest, _OPERANDS, self.index_dtype)
            | stride_constants("lane", axes[-1], _OPERANDS)
        )
        moved = 0
        if self.source is not None:
            moved = self.source.itemsize + (0 if is_totals else self.recipe.dtype.itemsize)
        is_call = self.source is not None and not is_totals
        nbytes = moved * count_of([*self.others, self.along])
        work, size = Work(self.name, f"scan/{cut.template}", nbytes, 0, is_call), cut.group_size
        return launch_of(self.device, work, self.index_dtype, groups, size, constants, **variant)

    def of_totals(self, cut: _Cut) -> "_Scanning":
        axes, place = self._axes(cut)
        others = [Axis(extent, (strides[2],) * 2) for extent, strides in axes]
        along = others.pop(place)
        return self._replace(source=None, others=loops.merged(others), along=along)

    def plan(self) -> ScanPlan:
        cut = self.cut()
        if cut.run >= self.along.extent:
            return ScanPlan(self.launch(cut, False))
        upper = self.of_totals(cut)
        nbytes = count_of([*upper.others, upper.along]) * self.recipe.state_bytes
        launches = self.launch(cut, False), self.launch(cut, True)
        return ScanPlan(*launches, Scratch(self.device, nbytes), upper.plan())


def _carrier(device: Device, operation: str, dtype: DType) -> DType:
    """A CPU adds doubles as fast as floats, and faster than it compensates."""
    if dtype.kind not in "fc":
        return dtype
    widens = operation == "add" and device.settings.scan.form == "cpu"
    return device.widened(dtype) if widens else np.result_type(dtype, dtypes.float32)


@cached_plan
def plan_scan(
    device: Device,
    options: Options,
    name: str,
    operation: str,
    out: Layout,
    source: Layout,
    axis: int,
    is_segmented: bool = False,
) -> ScanPlan:
    """Call the plan with `out` and the source, and if `is_segmented` with contiguous bools.

    The two are aligned, not empty, of one shape, and either apart or the same view.
    """
    axes = loops.axes_of(out.shape, [element_strides(out), element_strides(source)])
    index_dtype = loops.index_dtype_for(loops.reach_of(axes), options.index_dtype)
    recipe = ScanRecipe(operation, out.dtype, _carrier(device, operation, out.dtype), is_segmented)
    along = axes.pop(axis)
    others = loops.merged(axes, leader=0)
    return _Scanning(device, options, name, recipe, source.dtype, index_dtype, others, along).plan()


class PositionsPlan(NamedTuple):
    counts: Layout
    counting: Launch
    upper: ScanPlan | None
    placing: Launch

    def __call__(self, flags: Kind) -> Kind:
        """Waits for the count, which is the result's length."""
        counts = View.allocated(flags.device, self.counts, self.counts.byte_range()[1])
        self.counting([counts, flags])
        if self.upper:
            self.upper(counts, counts)
        last = counts.with_layout(Layout((), (), counts.dtype), counts.nbytes - counts.itemsize)
        positions = flags.empty(flags.device, (int(last.to_host()),), dtypes.int64, dense=True)
        if positions.size:
            self.placing([positions, counts, flags])
        return positions


@cached_plan
def plan_positions(device: Device, options: Options, length: int) -> PositionsPlan:
    """Call the plan with `length` > 0 contiguous bools, for the positions of the true ones."""
    index_dtype = loops.index_dtype_for(length, options.index_dtype)
    recipe, along = ScanRecipe("add", index_dtype, index_dtype), Axis(length, (1, 1))
    counting = _Scanning(device, options, "nonzero", recipe, dtypes.bool_, index_dtype, [], along)
    cut = counting.cut(needs_teams=True)
    upper = counting.of_totals(cut)
    variant = {"recipe": recipe, "per_item": cut.parameters.get("per_item", 0)}
    constants = {"length": length, "run": cut.run}
    chunks, work = upper.along.extent, Work("nonzero", "scan/positions", length)
    return PositionsPlan(
        dense_layout((chunks,), index_dtype),
        counting.launch(cut, True),
        upper.plan() if chunks > 1 else None,
        launch_of(device, work, index_dtype, chunks, cut.group_size, constants, **variant),
    )

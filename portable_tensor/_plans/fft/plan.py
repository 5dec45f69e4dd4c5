"""Plans the Fourier transform of every signal along one axis.

A smooth length takes one pass if it fits a group's memory, and else a pass for each of a few
factors. Any other length is a convolution with a chirp (Bluestein), by two smooth transforms.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._core import Axis, ceil_div, count_of, dense_layout, dtypes, loops, order_like
from ..._runtime.memory.region import Constant, Region
from ..._runtime.recording import paused
from ..._tensor.view import View
from ..common import Device, DType, Launch, Layout, Options, Work, launch_of, nest_constants
from ..common.operands import cached_plan, element_strides
from ..common.scratch import Scratch
from .forms import has_butterflies, longest_line, spread_lines
from .radices import factors, roomy_length
from .tables import Tables, Twist, fine_shift, split_roots, uploaded

_LONGEST_KEPT_CHIRP = 2**21
_OPERANDS = ("out", "source", "to", "from", "phase")

# Takes the output, the source, and a factor for the results.
Plan: TypeAlias = Callable[[Region, Region, float], None]


class Transform(NamedTuple):
    """The forward transform of `period` points. An inverse conjugates before and after it.

    The source is cut or padded with zeros, and the output takes as many results as it has room
    for. A real output's source is the first half of a Hermitian signal.
    """

    operation: str
    axis: int
    period: int
    source_sign: int = 1
    out_sign: int = 1
    is_call: bool = True


class Ends(NamedTuple):
    """What a kernel does to elements as it reads and writes them."""

    is_source_real: bool = False
    is_hermitian: bool = False
    has_chirp: bool = False  # each element is divided by the chirp at its position
    twist: Twist = ""
    has_phase: bool = False  # result k is turned by k times the line's phase
    has_weights: bool = False  # each result is multiplied by the weight at its position
    is_out_real: bool = False


class _Pass(NamedTuple):
    launch: Launch
    tables: Tables
    ends: Ends
    out: Layout


@cached_plan
def plan_transform(
    device: Device, options: Options, transform: Transform, out: Layout, source: Layout
) -> Plan:
    """Both tensors are aligned, not empty, apart from each other, and of one precision."""
    axis, period = transform.axis, transform.period
    ends = Ends(
        is_source_real=source.dtype.kind == "f",
        is_hermitian=out.dtype.kind == "f",
        is_out_real=out.dtype.kind == "f",
    )
    source = _with_extent(source, axis, min(source.shape[axis], period))
    planner = _Planner(device, options, np.result_type(source.dtype, dtypes.complex64))
    if not has_butterflies(device, planner.dtype, period):
        return _by_chirp(planner, transform, ends, out, source)
    if period % 2 == 0 and period // 2 <= planner.longest(axis, out, source):
        if ends.is_out_real and (pairs := _as_pairs(out, axis)):
            out, ends = pairs, Ends(is_hermitian=True, twist="before")
        elif out.shape[axis] == period // 2 + 1 and (pairs := _as_pairs(source, axis)):
            source, ends = pairs, Ends(twist="after")
    if ends.twist:  # conjugating a real signal changes nothing, but would negate half of the pairs
        real_side = "out_sign" if ends.twist == "before" else "source_sign"
        transform = transform._replace(**{real_side: 1})  # type: ignore[arg-type]
    passes = planner.passes(transform, period // 2 if ends.twist else period, ends, out, source)
    factor = 0.5 if ends.twist == "after" else 1
    return lambda out, source, scale: _run(planner.device, passes, out, source, scale * factor)


def _with_extent(layout: Layout, axis: int, extent: int) -> Layout:
    return layout._replace(shape=(*layout.shape[:axis], extent, *layout.shape[axis + 1 :]))


def _as_pairs(x: Layout, axis: int) -> Layout | None:
    """Real neighbours along `axis` as complex numbers, if they lie as those would."""
    size = x.dtype.itemsize
    if x.dtype.kind != "f" or x.shape[axis] % 2 or x.strides[axis] != size:
        return None
    pairs = _with_extent(x, axis, x.shape[axis] // 2)._replace(
        strides=(*x.strides[:axis], 2 * size, *x.strides[axis + 1 :]),
        dtype=np.result_type(x.dtype, dtypes.complex64),
    )
    return pairs if pairs.is_aligned else None


def _is_across(element_stride: int, line_strides: Sequence[int]) -> bool:
    """Whether a neighbouring line is nearer in memory than a neighbouring element."""
    return any(0 < abs(stride) < abs(element_stride) for stride in line_strides)


class _Planner(NamedTuple):
    device: Device
    options: Options
    dtype: DType

    def longest(self, axis: int, *layouts: Layout) -> int:
        is_across = any(
            _is_across(x.strides[axis], [step for step, n in zip(x.strides, x.shape) if n > 1])
            for x in layouts
        )
        return longest_line(self.device, self.dtype, is_across)

    def scratch(self, like: Layout, axis: int, length: int) -> Layout:
        shape = _with_extent(like, axis, length).shape
        return dense_layout(shape, self.dtype, order_like(like, "K"))

    def passes(
        self, transform: Transform, length: int, ends: Ends, out: Layout, source: Layout
    ) -> list[_Pass]:
        """A transform of `length`, whose first pass reads as `ends` says, and whose last writes."""
        if length <= self.longest(transform.axis, out, source):
            return [self._pass(transform, (1, length, 1), ends, out, source)]
        *early, last = factors(length, longest_line(self.device, self.dtype, True))
        between, passes, done = self.scratch(out, transform.axis, length), [], 1
        reading = ends._replace(has_phase=True, has_weights=False, is_out_real=False)
        for factor in early:
            split = done, factor, length // (done * factor)
            passes.append(
                self._pass(transform._replace(out_sign=1), split, reading, between, source)
            )
            transform = transform._replace(source_sign=1, is_call=False)
            source, reading, done = between, Ends(has_phase=True), done * factor
        writing = Ends(has_weights=ends.has_weights, is_out_real=ends.is_out_real)
        return [*passes, self._pass(transform, (done, last, 1), writing, out, source)]

    def _pass(
        self,
        transform: Transform,
        split: tuple[int, int, int],
        ends: Ends,
        out: Layout,
        source: Layout,
    ) -> _Pass:
        """Signals go from [length][rest][done] to [rest][length][done]."""
        done, length, rest = split
        whole = math.prod(split)
        signals = loops.axes_of(out.shape, [element_strides(x) for x in (out, source)])
        out_stride, source_stride = signals.pop(transform.axis).strides

        def steps(axis: Axis) -> tuple[int, int]:
            """In the source's memory and in the output's."""
            out_step, source_step, to, start, _ = axis.strides
            return source_step + start * source_stride, out_step + to * out_stride

        axes = [Axis(extent, (*strides, 0, 0, 0)) for extent, strides in signals]
        axes += [Axis(rest, (0, 0, length * done, done, done)), Axis(done, (0, 0, 1, 1, 0))]
        axes.sort(key=lambda axis: loops.slowest_first(steps(axis)[0]))
        nest = loops.padded(loops.merged(axes), len(_OPERANDS), (2, 4))
        source_step, out_step = steps(nest[-1])
        spread = spread_lines(
            self.device,
            self.dtype,
            length,
            _is_across(source_stride * rest * done, [source_step]),
            _is_across(out_stride * done, [out_step]),
        )
        reach = loops.reach_of([*signals, Axis(whole + 1, (out_stride, source_stride))])
        index_dtype = loops.index_dtype_for(max(reach, 2 * whole), self.options.index_dtype)
        variant = {"dtype": self.dtype, "ends": ends, "rank": len(nest), **spread.parameters}
        kernel = self.device.compiler.kernel(spread.template, index_dtype=index_dtype, **variant)
        form = self.device.settings.fft.form
        tables = Tables(self.dtype, spread.radices, form, ends.twist, whole * ends.has_phase)
        lines = count_of(nest)
        constants = nest_constants("line", nest, _OPERANDS, index_dtype)
        constants |= spread.constants | tables.constants
        constants |= {
            "lines": lines,
            "period": transform.period,
            "source_stride": source_stride,
            "from_step": rest * done,
            "source_count": source.shape[transform.axis],
            "source_sign": transform.source_sign,
            "out_stride": out_stride,
            "to_step": done,
            "out_count": out.shape[transform.axis],
            "out_sign": transform.out_sign,
        }
        features = {"pairs": ends.twist, "split": length < whole, "chirp": ends.has_weights}
        work = Work(
            transform.operation,
            "+".join([spread.template, *(name for name, is_on in features.items() if is_on)]),
            sum(x.size * x.dtype.itemsize for x in (out, source)),
            round(5 * lines * length * math.log2(length)),
            transform.is_call,
        )
        groups = ceil_div(lines, spread.lines_per_group)
        return _Pass(Launch(kernel, groups, spread.group_size, constants, work), tables, ends, out)


def _run(
    device: Device,
    passes: Sequence[_Pass],
    out: Region,
    source: Region,
    scale: float,
    chirp: Region | None = None,
    weights: Region | None = None,
) -> None:
    for each in passes:
        is_last = each is passes[-1]
        target = out if is_last else Scratch(device, each.out.byte_range()[1]).allocate()
        table, *order = uploaded(device, each.tables)
        used = ((chirp, each.ends.has_chirp), (weights, each.ends.has_weights))
        multipliers = [x for x, is_used in used if is_used and x is not None]
        factor = dtypes.real_of(each.tables.dtype).type(scale if is_last else 1)
        each.launch((target, source, table, *multipliers, *order), (factor,))
        source = target


def _by_chirp(
    planner: _Planner, transform: Transform, ends: Ends, out: Layout, source: Layout
) -> Plan:
    """Since 2jk = j^2 + k^2 - (k - j)^2: divide by the chirp, convolve with it, divide again."""
    length = roomy_length(2 * transform.period - 1)
    between = planner.scratch(out, transform.axis, length)
    reading = ends._replace(has_chirp=True, has_weights=True, is_out_real=False)
    writing = Ends(has_weights=True, is_out_real=ends.is_out_real)
    there = planner.passes(transform._replace(out_sign=-1), length, reading, between, source)
    inverse = transform._replace(source_sign=1, out_sign=-transform.out_sign, is_call=False)
    back = planner.passes(inverse, length, writing, out, between)
    find_chirp = _kept_chirp if length <= _LONGEST_KEPT_CHIRP else _chirp

    def run(out: Region, source: Region, scale: float) -> None:
        chirp, spectrum = find_chirp(planner, transform.period, length)
        product = Scratch(planner.device, between.byte_range()[1]).allocate()
        _run(planner.device, there, product, source, 1, chirp, spectrum)
        _run(planner.device, back, out, product, scale, weights=chirp)

    return run


@paused()
def _chirp(planner: _Planner, period: int, length: int) -> tuple[Region, Region]:
    """The chirp, and its spectrum over its length."""
    device, options, dtype = planner
    chirp, spectrum = (View.empty(device, (length,), dtype) for _ in range(2))
    group_size = device.settings.fft.group_size
    index_dtype = loops.index_dtype_for(2 * length, options.index_dtype)
    constants = {"length": length, "period": period, "fine_shift": fine_shift(2 * period)}
    work, groups = Work("chirp", "fft/chirp", chirp.nbytes), ceil_div(length, group_size)
    launch = launch_of(device, work, index_dtype, groups, group_size, constants, dtype=dtype)
    launch((chirp, View.from_host(split_roots(2 * period).astype(dtype), device)))
    transform = Transform("chirp", 0, length, is_call=False)
    plan_transform(device, options, transform, spectrum.layout, chirp.layout)(
        spectrum, chirp, 1 / length
    )
    return Constant(chirp.buffer), Constant(spectrum.buffer)


_kept_chirp = functools.lru_cache(maxsize=8)(_chirp)
